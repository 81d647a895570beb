//go:build replicator

package replicatore2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/awsserver"
	"github.com/typehouse/typehouse/internal/testutil/replicatortest"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 100 * time.Millisecond
)

func buildCollectorConfig(h *replicatortest.Harness, server *awsserver.Server, mappings string) string {
	return fmt.Sprintf(`
extensions:
  typehouse_replicator:
    clickhouse: {endpoint: %q, database: %s}
    poll_interval: 300ms
    aws: %s
    %s
receivers:
  otlp: {protocols: {http: {endpoint: "127.0.0.1:0"}}}
exporters:
  otlp_grpc: {endpoint: "127.0.0.1:1"}
service:
  extensions: [typehouse_replicator]
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_grpc]}
`, h.Server.Addr(), h.Database, server.YAML(), mappings)
}

// killRandomCollector kills and restarts one collector. The random delay varies the point in a poll at which it
// is killed.
func killRandomCollector(random *rand.Rand, collectors []*collectortest.Collector) {
	time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
	collector := collectors[random.IntN(len(collectors))]
	collector.Kill()
	collector.Restart()
}

func TestEachObjectLoadsOnceUnderKills(t *testing.T) {
	t.Parallel()
	const objectCount, roundCount, rowsPerObject, invalidObjectInterval = 2000, 20, 3, 400
	h := newS3Harness(t, getSeaweedFS(t), "n Int32")
	h.RunSQL("CREATE OR REPLACE TABLE db.runs (n Int32, hex String, " + metaColumnDefinition + ") ENGINE = MergeTree PARTITION BY n % 3 ORDER BY n")
	config := buildCollectorConfig(h.Harness, getSeaweedFS(t), fmt.Sprintf("s3: [{bucket: %s, prefix: %s, table: runs}]", bucket, h.prefix))
	collectors := []*collectortest.Collector{collectortest.Start(t, config), collectortest.Start(t, config)}
	random := rand.New(rand.NewPCG(7, 7))
	// SeaweedFS converts a backslash in a key to a slash.
	parts := slices.DeleteFunc(slices.Clone(specialKeyParts), func(part string) bool { return strings.Contains(part, `\`) })
	parts = append(parts, "line\nend")
	for round := range roundCount {
		contents := map[string]string{}
		for i := round * objectCount / roundCount; i < (round+1)*objectCount/roundCount; i++ {
			key := fmt.Sprintf("%s-%d.json", parts[random.IntN(len(parts))], i)
			for row := range rowsPerObject {
				contents[key] += fmt.Sprintf(`{"n":%d,"hex":"%X"}`+"\n", i*rowsPerObject+row, h.prefix+key)
			}
			if i%invalidObjectInterval == 0 {
				contents[key] += `{"n":`
			}
		}
		h.putObjects(contents)
		killRandomCollector(random, collectors)
	}
	const validCount = objectCount - objectCount/invalidObjectInterval
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, fmt.Sprint(validCount), h.RunSQL("SELECT uniqExact(key) FROM db.replicator_objects"))
		assert.Len(t, h.readCauses(), objectCount-validCount)
	}, waitTimeout, pollInterval)
	for _, c := range collectors {
		c.Stop()
		assert.NotRegexp(t, "(?i)x-amz|"+awsserver.AccessKeyID+"|"+awsserver.SecretAccessKey, c.Log())
	}
	assert.Equal(t, fmt.Sprintf("%d\t%[1]d\t%[1]d", validCount*rowsPerObject),
		h.RunSQL(fmt.Sprintf("SELECT count(), uniqExact(n), countIf(hex = hex(_meta.key) AND intDiv(n, %d) %% %d != 0) FROM db.runs", rowsPerObject, invalidObjectInterval)))

	c := collectors[0]
	c.Restart()
	h.putObjects(map[string]string{"last.json": `{"n":-1}{"n":-2}`, "last.csv": "x\n1\n"})
	labels := fmt.Sprintf(`source="s3://%s/%s",%%stable="%s.runs"} `, bucket, h.prefix, h.Database)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		metrics := c.Metrics()
		assert.Contains(t, metrics, "otelcol_replicator_rows{"+fmt.Sprintf(labels, "")+"2\n")
		assert.Contains(t, metrics, "otelcol_replicator_failures{"+fmt.Sprintf(labels, `state="failed",`)+"1\n")
		assert.Contains(t, metrics, "otelcol_replicator_lag{"+fmt.Sprintf(labels, ""))
		assert.Equal(t, "5", h.RunSQL("SELECT count() FROM system.tables WHERE database = '"+h.Database+"' AND name LIKE 'replicator%'"), "no staging table may remain")
	}, waitTimeout, pollInterval)
}

func createJobsTable(t *testing.T, name string) *dynamodb.Client {
	client := dynamodb.NewFromConfig(getMoto(t).Config())
	_, err := client.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName:   &name,
		BillingMode: types.BillingModePayPerRequest,
		KeySchema:   []types.KeySchemaElement{{AttributeName: new("repo"), KeyType: types.KeyTypeHash}, {AttributeName: new("id"), KeyType: types.KeyTypeRange}},
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: new("repo"), AttributeType: types.ScalarAttributeTypeS}, {AttributeName: new("id"), AttributeType: types.ScalarAttributeTypeN},
		},
		StreamSpecification: &types.StreamSpecification{StreamEnabled: new(true), StreamViewType: types.StreamViewTypeNewAndOldImages},
	})
	require.NoError(t, err)
	return client
}

type item = map[string]types.AttributeValue

func newNumberAttribute(n any) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: fmt.Sprint(n)}
}

func newJobKey(repo string, id int) item {
	return item{"repo": &types.AttributeValueMemberS{Value: repo}, "id": newNumberAttribute(id)}
}

func TestTableMatchesScanAfterKills(t *testing.T) {
	t.Parallel()
	h := replicatortest.New(t, getMoto(t).Endpoint)
	client := createJobsTable(t, h.Database)
	h.RunSQL("CREATE TABLE db.jobs (repo String, id UInt32, n Decimal(38, 20), _version UInt64, _deleted UInt8) ENGINE = ReplacingMergeTree(_version, _deleted) ORDER BY (repo, id)")
	random := rand.New(rand.NewPCG(8, 8))
	applyRandomChanges := func(changeCount int) {
		for range changeCount {
			key, n := newJobKey(specialKeyParts[random.IntN(6)], random.IntN(10)), newNumberAttribute(fmt.Sprintf("%d.%019d1", random.IntN(1e15), random.Int64()))
			var err error
			switch random.IntN(3) {
			case 0:
				_, err = client.DeleteItem(t.Context(), &dynamodb.DeleteItemInput{TableName: &h.Database, Key: key})
			case 1:
				_, err = client.UpdateItem(t.Context(), &dynamodb.UpdateItemInput{TableName: &h.Database, Key: key, UpdateExpression: new("SET n = :n"), ExpressionAttributeValues: item{":n": n}})
			default:
				key["n"] = n
				_, err = client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &h.Database, Item: key})
			}
			require.NoError(t, err)
		}
	}
	applyRandomChanges(60)
	config := buildCollectorConfig(h, getMoto(t), "dynamodb: [{source: "+h.Database+", table: jobs}]")
	collectors := []*collectortest.Collector{collectortest.Start(t, config), collectortest.Start(t, config)}
	for range 12 {
		applyRandomChanges(25)
		killRandomCollector(random, collectors)
	}
	scan, err := client.Scan(t.Context(), &dynamodb.ScanInput{TableName: &h.Database, ConsistentRead: new(true)})
	require.NoError(t, err)
	var expected []string
	for _, job := range scan.Items {
		expected = append(expected, job["repo"].(*types.AttributeValueMemberS).Value+"\t"+job["id"].(*types.AttributeValueMemberN).Value+"\t"+job["n"].(*types.AttributeValueMemberN).Value)
	}
	require.NotEmpty(t, expected)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, expected, strings.Split(h.RunSQL("SELECT repo, id, n FROM db.jobs FINAL"), "\n"))
	}, waitTimeout, pollInterval)
	assert.Empty(t, h.ReadFailures())
	assert.NotContains(t, collectors[0].Log()+collectors[1].Log(), "Scanning the DynamoDB table again")
}
