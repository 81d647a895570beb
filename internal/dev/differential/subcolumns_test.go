package differential

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// The server rewrites these functions into reads of subcolumns, which a view's source column may lack.
func TestFunctionsThatReadSubcolumnsEqualContrib(t *testing.T) {
	t.Parallel()
	p := newDatabasePair(t, chtest.SharedServer(t), generateWorkload(6, 1000), "")
	for _, view := range schema.DefaultViewNames.List() {
		if strings.HasSuffix(view, "_trace_id_ts") {
			continue // its row count differs by design
		}
		counts := p.server.QueryText(t, fmt.Sprintf(`SELECT arrayStringConcat(groupArray(multiIf(
				startsWith(type, 'Map'), format('sum(length("{0}")), sum(length(mapKeys("{0}"))), countIf(mapContains("{0}", \'service.name\'))', name),
				startsWith(type, 'Array'), format('sum(length("{0}")), countIf(empty("{0}"))', name),
				format('sum(length("{0}")), countIf("{0}" = \'\')', name))), ', ')
			FROM system.columns WHERE database = '%s' AND table = '%s' AND default_kind = '' AND match(type, 'String|Array') FORMAT TSVRaw`, p.contribDatabase, view))
		require.NotEmpty(t, counts, view)
		query := "SELECT " + counts + " FROM %s." + view
		assert.Equal(t, p.server.QueryText(t, fmt.Sprintf(query, p.contribDatabase)), p.server.QueryText(t, fmt.Sprintf(query, p.typehouseDatabase)), view)
	}
}
