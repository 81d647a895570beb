package migrate

import (
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// mergeAdditions moves each of additions into the step that creates its table. Each ALTER would
// take several times as long as that step, and need another privilege.
//
// If another collector creates the table first without them, their migration is pending again. With ON CLUSTER or
// replicas, other nodes may have the table already, and promoted columns must precede the additions. Those layouts keep the ALTERs.
func (s *Snapshot) mergeAdditions(steps []Step, additions []schema.Addition) []Step {
	if l := s.Layout; l.OnCluster() != "" || l.EnginePrefix != "" || len(l.Promoted) > 0 {
		return steps
	}
	for _, addition := range additions {
		if _, exists := s.Objects[addition.Table]; exists {
			continue
		}
		for i := range steps {
			var isCreation bool
			if steps[i].SQL, isCreation = s.Layout.AppendDefinitions(steps[i].SQL, addition.Table, addition.Definitions); isCreation {
				steps = slices.DeleteFunc(steps, func(step Step) bool { return step.SQL == addition.Statement })
				break
			}
		}
	}
	return steps
}
