package migrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// ttlToken matches a quoted string or identifier, a bracket, a comma, or a keyword that delimits the TTL clause.
var ttlToken = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`" + `|[(\[\]),]| TTL | SETTINGS |$`)

// parseTTLRules returns the TTL rules in a value of system.tables.engine_full.
func parseTTLRules(engineDefinition string) (rules []string) {
	depth, ruleStart := 0, -1
	for _, bounds := range ttlToken.FindAllStringIndex(engineDefinition+" ", -1) {
		switch token := (engineDefinition + " ")[bounds[0]:bounds[1]]; {
		case token == "(" || token == "[":
			depth++
		case token == ")" || token == "]":
			depth--
		case depth == 0 && token == " TTL " && ruleStart < 0:
			ruleStart = bounds[1]
		case depth == 0 && ruleStart >= 0 && (token == "," || token == " SETTINGS " || token == ""):
			rules = append(rules, strings.TrimSpace((engineDefinition + " ")[ruleStart:bounds[0]]))
			if ruleStart = bounds[1]; token != "," {
				return rules
			}
		}
	}
	return rules
}

// ruleNormalizer removes what the server's formatting of a rule adds or omits.
var ruleNormalizer = strings.NewReplacer("(", "", ")", "", " DELETE", "")

// cutRule returns rules without those that equal rule, and whether there were any.
func cutRule(rules []string, rule string) (otherRules []string, found bool) {
	otherRules = slices.DeleteFunc(slices.Clone(rules), func(r string) bool { return ruleNormalizer.Replace(r) == ruleNormalizer.Replace(rule) })
	return otherRules, len(otherRules) < len(rules)
}

// listTTLRules returns nil for a table that is missing or foreign.
func (s *Snapshot) listTTLRules(t schema.ExpiringTable) []string {
	if table := s.Objects[t.Name]; table.IsOwned {
		return parseTTLRules(table.EngineDefinition)
	}
	return nil
}

// hasConditionalTTL also detects the rule that release 0.1.0 restores when it applies or reverses ColdMigration.
func (s *Snapshot) hasConditionalTTL() bool {
	return slices.ContainsFunc(s.Layout.ListExpiringTables(), func(t schema.ExpiringTable) bool {
		_, found := cutRule(s.listTTLRules(t), t.ConditionalRule())
		return found
	})
}

// resolveExpiryStatements returns ExpiryMigration with statements for the existing tables, which keep their
// other TTL rules. It skips a table whose DELETE rule a user has changed, and returns any other m unchanged.
func (s *Snapshot) resolveExpiryStatements(m schema.Migration, precedingSteps []Step) schema.Migration {
	if m.Name != schema.ExpiryMigration {
		return m
	}
	// The snapshot's rules can predate ColdMigration, in this plan or in a concurrent one.
	hasColdStorage := s.State(s.findMigration(schema.ColdMigration)) == Applied || includesMigration(precedingSteps, schema.ColdMigration)
	// An interrupted ON CLUSTER statement can have altered this node only.
	mayDifferByNode := s.Layout.OnCluster() != ""
	m.Alter, m.Revert = nil, nil
	for _, t := range s.Layout.ListExpiringTables() {
		rules, isConditional := cutRule(s.listTTLRules(t), t.ConditionalRule())
		rules, isUnconditional := cutRule(rules, t.UnconditionalRule())
		if !isConditional && !isUnconditional {
			continue
		}
		if hasColdStorage && t.MoveRule != "" {
			rules = append([]string{t.MoveRule}, slices.DeleteFunc(rules, func(rule string) bool { return strings.Contains(rule, " TO VOLUME ") })...)
		}
		modifySetting, resetSetting := t.BuildSettingStatements()
		if mayDifferByNode || !strings.Contains(s.Objects[t.Name].EngineDefinition, schema.HorizontalTTLMergeSetting) {
			m.Alter = append(m.Alter, modifySetting)
		}
		if mayDifferByNode || isConditional {
			m.Alter = append(m.Alter, t.BuildModifyTTL(rules, t.UnconditionalRule()))
		}
		m.Revert = append(m.Revert, t.BuildModifyTTL(rules, t.ConditionalRule()), resetSetting)
	}
	return m
}

// useCurrentTTL makes the steps of other migrations define a TTL as ExpiryMigration does, unless
// that remains reversed. A new table then needs no ALTER, and so no privilege for one.
func (s *Snapshot) useCurrentTTL(steps []Step) []Step {
	if s.State(s.findMigration(schema.ExpiryMigration)) == Reversed && !includesMigration(steps, schema.ExpiryMigration) {
		return steps
	}
	replacer := schema.NewExpiryReplacer()
	for i, step := range steps {
		if step.Migration != schema.ExpiryMigration {
			steps[i].SQL = replacer.Replace(step.SQL)
		}
	}
	return steps
}

func includesMigration(steps []Step, name string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool { return step.Migration == name })
}
