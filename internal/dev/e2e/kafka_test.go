package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/dev/producer"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

const metricsTopic = "ferris.metrics"

// kafkaHarness is a broker with one partition, so that any message can block all later ones.
type kafkaHarness struct {
	t                               *testing.T
	client                          *kgo.Client
	brokerAddr, database, queryAddr string
}

func newKafkaHarness(t *testing.T) *kafkaHarness {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, metricsTopic),
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": "4000000"}))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	k := &kafkaHarness{t: t, brokerAddr: cluster.ListenAddrs()[0], database: chtest.NewDatabaseName(t), queryAddr: collectortest.FindFreeAddr(t)}
	k.client, err = kgo.NewClient(kgo.SeedBrokers(k.brokerAddr), kgo.ProducerBatchMaxBytes(4_000_000))
	require.NoError(t, err)
	t.Cleanup(k.client.Close)
	return k
}

func (k *kafkaHarness) startCollector(config, clickHouseAddr string) *collectortest.Collector {
	return collectortest.Start(k.t, config,
		"KAFKA_BROKER="+k.brokerAddr, "CLICKHOUSE_ADDR="+clickHouseAddr, "CLICKHOUSE_DATABASE="+k.database, "QUERY_ADDR="+k.queryAddr)
}

func (k *kafkaHarness) produceMessages(messages ...string) {
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = &kgo.Record{Topic: metricsTopic, Value: []byte(message)}
	}
	require.NoError(k.t, k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

type retrievedPoint struct {
	Key   string      `json:"metric_key"`
	Value json.Number `json:"metric_value"`
	Time  string      `json:"update_time"`
}

func (k *kafkaHarness) queryPoints(pattern string) []retrievedPoint {
	response, err := http.Get("http://" + k.queryAddr + "/api/v1/metrics?time_from=2020-01-01T00:00:00Z&time_to=2100-01-01T00:00:00Z&metric_type=" + pattern)
	require.NoError(k.t, err)
	defer response.Body.Close()
	require.Equal(k.t, http.StatusOK, response.StatusCode)
	var body struct{ Metrics []retrievedPoint }
	require.NoError(k.t, json.NewDecoder(response.Body).Decode(&body))
	return body.Metrics
}

func TestKafkaStoresValidMessagesAndSkipsInvalidOnes(t *testing.T) {
	t.Parallel()
	k, server := newKafkaHarness(t), chtest.SharedServer(t)
	k.produceMessages(
		`{"metric_key":"dataplatform.jupyter.users","metric_value":28,"update_time":"2020-10-24T12:42:11Z"}`,
		`not JSON`, ``,
		// The extension accepts this message, and the exporter rejects it permanently: as OTLP/JSON it exceeds 16 MiB.
		`{"metric_key":"huge","metric_value":1,"list":[`+strings.Repeat("1,", 1_200_000)+`1]}`,
		`[{"metric_key":"dataplatform.bad","metric_value":"many"},
		  {"metric_key":"dataplatform.bytes","metric_value":"9007199254740993","update_time":"2020-10-24 14:42:11.5+02:00","node":7,"zone":"a"}]`)
	collector := k.startCollector(readDocsFile(t, "configs/kafka.yaml"), server.Addr())
	sendStart := time.Now()
	require.NoError(t, producer.Send(t.Context(), k.client, "example.load", 0.5))
	sendEnd := time.Now()

	waitForQueryResult(t, server, "SELECT count() FROM "+k.database+".metrics", "3")
	assert.Equal(t, "7\ta", server.QueryText(t, "SELECT attr_int['node'], attr_str['zone'] FROM "+k.database+".metrics WHERE metric_name = 'dataplatform.bytes'"))
	assert.Regexp(t, `metric_json_bad_messages\{cause="not_json"\} 1\n`, collector.Metrics())
	assert.Regexp(t, `metric_json_bad_messages\{cause="bad_value"\} 1\n`, collector.Metrics())
	assert.Regexp(t, `typehouse_dropped_items\{cause="too_large".*\} 1\n`, collector.Metrics())
	assert.Contains(t, collector.Log(), `metric_value \"many\" is not a number`)

	assert.ElementsMatch(t, []retrievedPoint{
		{"dataplatform.jupyter.users", "28", "2020-10-24T12:42:11Z"}, {"dataplatform.bytes", "9007199254740993", "2020-10-24T12:42:11.5Z"},
	}, k.queryPoints("dataplatform.*"))
	example := k.queryPoints("example.load")
	require.Len(t, example, 1)
	assert.EqualValues(t, "0.5", example[0].Value)
	timestamp, err := time.Parse(time.RFC3339, example[0].Time)
	require.NoError(t, err)
	assert.WithinRange(t, timestamp, sendStart, sendEnd)
}

// ClickHouse is unavailable and the queue is small, so the receiver is stopped, and later killed,
// while the exporter rejects messages.
func TestKafkaLosesNoMessageOnStopOrKill(t *testing.T) {
	t.Parallel()
	const initialCount, queueSize, totalCount = 150, 200, 600
	k := newKafkaHarness(t)
	server, proxy := startOutage(t)
	messages := make([]string, totalCount)
	for n := range messages {
		messages[n] = fmt.Sprintf(`{"metric_key":"numbered","metric_value":%d}`, n)
	}
	shippedConfig := readDocsFile(t, "configs/kafka.yaml")
	buildConfigWithQueueSize := func(size int) string {
		return strings.Replace(shippedConfig, "sending_queue:", fmt.Sprint("sending_queue:\n      queue_size: ", size), 1)
	}

	k.produceMessages(messages[:initialCount]...)
	collector := k.startCollector(buildConfigWithQueueSize(queueSize), proxy.Addr())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.EqualValues(c, initialCount, k.fetchCommittedOffset(c))
	}, deliveryTimeout, 100*time.Millisecond, "queued messages should be committed")

	// The receiver commits all marked offsets at shutdown, so the result does not depend on its commit interval.
	k.produceMessages(messages[initialCount:]...)
	collector.WaitForLog("sending queue is full")
	collector.Stop()
	require.EqualValues(t, queueSize, k.fetchCommittedOffset(t), "exactly the queued messages should be committed")

	// At the kill there are messages in each state: queued and committed, queued but not committed,
	// rejected, and fetched but not processed.
	collector.Configure(buildConfigWithQueueSize(2 * queueSize))
	collector.Restart()
	collector.WaitForLog("sending queue is full")
	collector.Kill()

	proxy.StartListening()
	collector.Configure(shippedConfig)
	collector.Restart()
	waitForQueryResult(t, server, "SELECT uniqExact(value), max(value) FROM "+k.database+".metrics", fmt.Sprintf("%d\t%d", totalCount, totalCount-1))
}

// fetchCommittedOffset returns the consumer group's offset, and fails t if the group has none.
func (k *kafkaHarness) fetchCommittedOffset(t require.TestingT) int64 {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = "typehouse"
	response, err := request.RequestWith(k.t.Context(), k.client)
	require.NoError(t, err)
	require.Len(t, response.Topics, 1)
	require.Len(t, response.Topics[0].Partitions, 1)
	return response.Topics[0].Partitions[0].Offset
}

func TestKafkaDocsQuoteTheProducerSource(t *testing.T) {
	source, err := os.ReadFile("../producer/producer.go")
	require.NoError(t, err)
	_, function, found := strings.Cut(string(source), "\n// Send ")
	require.True(t, found)
	assert.Contains(t, readDocsFile(t, "kafka.md"), function)
}
