package query

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestJaegerQueriesOnTwoShards(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	topology := fmt.Sprintf(`<remote_servers><pair>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
	</pair></remote_servers>`, ports[0], ports[1])
	db := &testDatabase{t, chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}), "otel"}
	secondShard := chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology})
	s := newFixture()
	for i := range 8 {
		s.addSpanRows(i+1, noon, spanRow{"front", "a", ptrace.SpanKindClient, 1, 0}, spanRow{"middle", "b", ptrace.SpanKindServer, 1, 0}, spanRow{"back", "c", ptrace.SpanKindServer, 2, 1})
	}
	s.addDetailedSpan(9)
	s.addSpanRows(10, noon.Add(day), spanRow{"a", "a", ptrace.SpanKindClient, 1, 0}, spanRow{"b", "b", ptrace.SpanKindServer, 2, 1})
	a := db.writeFixture(s, "{cluster_name: pair, migrate_each_node: true}", fmt.Sprintf("endpoint: %q", db.server.Addr()+","+secondShard.Addr())).startExtension()
	require.Equal(t, 2, db.server.QueryInt(t, "SELECT uniqExact(_shard_num) FROM otel.spans"))

	assert.Equal(t, []string{"front middle 8", "middle back 8"}, a.listFields("parent child call_count", "dependencies", "service=middle"))
	assert.Equal(t, "9", a.searchJaegerTraces("tag=event:exception&tag=payload:BQ%3D%3D&tag=error:true&"+noonRangeQuery))
	assert.Equal(t, []string{"a b"}, a.listFields("parent child", "dependencies", formatTimeFrom(noon.Add(day))))
	assert.Equal(t, "total [24]; server [16]; more", a.formatCounts("spans", "group_by=kind", "service=front", "service=middle", "service=back", "kind=client,server", "max_groups=1", "step=1h", formatTimeFrom(noon), formatTimeTo(noon.Add(time.Hour))))
	assert.Len(t, a.listJaegerItems(jaeger.TraceReader, "FindTraceSummaries", nil), 10)
}
