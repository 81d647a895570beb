package query

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

func TestAllRoutesReturnTheSameOnAClusterAsOnOneNode(t *testing.T) {
	singleNode, cluster := newTestDatabase(t), chtest.OpenCluster(t)
	sharded := &testDatabase{t, cluster.Nodes[0], cluster.Database}
	newData := func() *fixture {
		data := newMarkedFixture("mark")
		for i := range 8 {
			name := fmt.Sprint("service", i)
			data.startResource(name, "lib")
			timestamp := noon.Add(time.Duration(i+1) * time.Second)
			span := data.addSpan(100+i, name, timestamp, time.Duration(i+1)*time.Millisecond)
			putAttribute([]pcommon.Map{span.Attributes(), data.addGauge("shared", timestamp, int64(i)).Attributes(), data.addLogRecord(name, timestamp).Attributes()}, "k", name)
		}
		return data
	}
	singleNode.writeFixture(newData())
	sharded.writeFixture(newData(), strings.Join(cluster.Keys, "\n"), fmt.Sprintf("endpoint: %q", cluster.Endpoint()))
	cluster.SyncReplicas(t)
	for _, table := range []string{"spans", "logs", "metric_points", "span_meta"} {
		require.Greater(t, sharded.server.QueryInt(t, "SELECT uniqExact(_shard_num) FROM "+cluster.Database+"."+table), 1, table)
	}
	collectBodies := func(db *testDatabase) map[string][]string {
		bodies := map[string][]string{}
		for _, call := range db.startExtension().callAllRoutes() {
			assert.True(t, call.ok, "%s: %s", call.route, call.body)
			bodies[call.route] = append(bodies[call.route], string(call.body))
		}
		return bodies
	}
	actual := collectBodies(sharded)
	for route, expected := range collectBodies(singleNode) {
		assert.Equal(t, expected, actual[route], route)
	}
}
