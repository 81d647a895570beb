package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	prometheus "github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// scrapeStore holds a collector's metrics. Its clock advances by a minute for each scrape.
type scrapeStore struct {
	t       *testing.T
	storage *teststorage.TestStorage
	now     time.Time
}

func (s *scrapeStore) scrape(c *otlpCollector) {
	s.now = s.now.Add(time.Minute)
	appender, textParser := s.storage.Appender(s.t.Context()), textparse.NewPromParser([]byte(c.Metrics()), labels.NewSymbolTable(), false)
	for entry, err := textParser.Next(); !errors.Is(err, io.EOF); entry, err = textParser.Next() {
		require.NoError(s.t, err)
		if entry == textparse.EntrySeries {
			var l labels.Labels
			textParser.Labels(&l)
			_, _, value := textParser.Series()
			_, err := appender.Append(0, labels.NewBuilder(l).Set("instance", "gateway").Labels(), s.now.UnixMilli(), value)
			require.NoError(s.t, err)
		}
	}
	require.NoError(s.t, appender.Commit())
}

func (s *scrapeStore) evaluate(expression string) prometheus.Vector {
	query, err := promql.NewEngine(promql.EngineOptions{}).NewInstantQuery(s.t.Context(), s.storage, nil, expression, s.now)
	require.NoError(s.t, err, expression)
	vector, err := query.Exec(s.t.Context()).Vector()
	require.NoError(s.t, err, expression)
	return vector
}

type alertRule struct{ Alert, Expr string }

func (s *scrapeStore) listActiveAlerts(rules []alertRule) (names []string) {
	for _, rule := range rules {
		if len(s.evaluate(rule.Expr)) > 0 {
			names = append(names, strings.TrimPrefix(rule.Alert, "Typehouse"))
		}
	}
	return names
}

func TestAlertsAndDashboardOnRealMetrics(t *testing.T) {
	t.Parallel()
	var ruleFile struct{ Groups []struct{ Rules []alertRule } }
	require.NoError(t, yaml.Unmarshal([]byte(readDocsFile(t, "monitoring/alerts.yaml")), &ruleFile))
	rules := ruleFile.Groups[0].Rules
	proxy := faultproxy.Start(t, chtest.SharedServer(t).Addr())
	c := startCollector(t, proxy.Addr(), chtest.NewDatabaseName(t), directoryQueueKeys+
		", sending_queue: {queue_size: 4, batch: {flush_timeout: 10ms}}, retry_on_failure: {initial_interval: 10ms, max_interval: 20ms}")
	store := &scrapeStore{t, teststorage.New(t), time.Now()}
	generator, sender := workload.New(1, workload.Options{}), otlptest.NewHTTPSender(c.httpAddr)
	defer func() { require.NoError(t, sender.Close()) }()
	sendAllSignals := func() (err error) {
		for _, request := range []otlptest.Request{otlptest.TracesRequest(generator.Traces(10)), otlptest.MetricsRequest(generator.Metrics(10)), otlptest.LogsRequest(generator.Logs(10))} {
			err = errors.Join(err, sender.Send(t.Context(), request))
		}
		return err
	}
	for range 3 {
		require.NoError(t, sendAllSignals())
		c.WaitDrained()
		store.scrape(c)
	}
	assert.Empty(t, store.listActiveAlerts(rules))

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readDocsFile(t, "monitoring/dashboard.json")), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	proxy.StopListening()
	for range 7 {
		_ = sendAllSignals() // a full queue refuses them
		time.Sleep(50 * time.Millisecond)
		store.scrape(c)
	}
	assert.ElementsMatch(t, []string{"WritesStopped", "QueueNearlyFull", "RefusingRequests", "Retrying"}, store.listActiveAlerts(rules))

	c.Kill()
	for _, path := range c.globQueue(t, "*/*.wal") {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(path, info.Size()/2))
	}
	proxy.StartListening()
	c.Restart()
	c.WaitDrained()
	store.scrape(c)
	assert.Subset(t, store.listActiveAlerts(rules), []string{"DroppingData", "QueueCorrupt"})
	store.scrape(c)

	variables := strings.NewReplacer("$instance", "gateway", "$__rate_interval", "1h")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			assert.NotEmpty(t, store.evaluate(variables.Replace(target.Expr)), target.Expr)
		}
	}
	for _, rule := range rules {
		expression, err := promql.NewParser().ParseExpr(rule.Expr)
		require.NoError(t, err)
		parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
			if selector, ok := node.(*parser.VectorSelector); ok && len(store.evaluate(selector.Name)) == 0 {
				assert.Contains(t, readDocsFile(t, "../exporter/documentation.md"), "### "+selector.Name+"\n", rule.Alert)
			}
			return nil
		})
	}
}
