//go:build replicator

package replicatore2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// The test runs the typehouse binary, and loads data with only the grants that docs/custom-tables.md lists.
func TestInferApplyAndLoadWithDocumentedGrants(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/custom-tables.md")
	require.NoError(t, err)
	var grants string
	for _, match := range regexp.MustCompile(`(?m)^(GRANT .+) TO replicator;`).FindAllSubmatch(page, -1) {
		grants += fmt.Sprintf("<query>%s</query>", match[1])
	}
	server := chtest.Start(t, devserver.Options{UsersXML: "<users><replicator><password>pw</password><grants>" + grants + "</grants></replicator></users>"})
	server.Exec(t, "CREATE DATABASE otel")
	aws, dir := getMoto(t), t.TempDir()
	runTableCommand := func(user string, args ...string) (string, error) {
		config := fmt.Sprintf(`yaml:extensions::typehouse_replicator: {clickhouse: {endpoint: "tcp://%s@%s/otel"}, aws: %s,
  s3: [{bucket: %s, prefix: manual/, table: ci.runs}], dynamodb: [{source: manual, table: ci.jobs}]}`, user, server.Addr(), aws.YAML(), bucket)
		output, err := exec.CommandContext(t.Context(), "../../../bin/typehouse", append([]string{"table", "--config", config}, args...)...).CombinedOutput()
		return string(output), err
	}
	mustRunTableCommand := func(user string, args ...string) string {
		output, err := runTableCommand(user, args...)
		require.NoError(t, err, output)
		return output
	}
	putObject := func(key, content string) {
		_, err := aws.S3().PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(bucket), Key: new("manual/" + key), Body: strings.NewReader(content)})
		require.NoError(t, err)
	}
	putObject("a.json.gz", compressGzip(t, runsJSON))
	putObject("b.csv", runsCSV)
	jobs := createJobsTable(t, "manual")
	for id := range 2 {
		_, err = jobs.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new("manual"), Item: newJobKey("a", id)})
		require.NoError(t, err)
	}

	inferredDDL := mustRunTableCommand("default", "infer", "s3://"+bucket+"/manual/") + mustRunTableCommand("default", "infer", "dynamodb://manual")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tables.sql"), []byte(inferredDDL), 0o600))
	mustRunTableCommand("default", "check", "--sources", dir)
	mustRunTableCommand("default", "apply", dir)
	putObject("c.json", `{"name":"c","extra":1}`)
	output, err := runTableCommand("replicator:pw", "retry")
	require.Error(t, err)
	assert.Regexp(t, `ci.runs +2 objects loaded +\ds +1\n.*ci.jobs +2 items scanned, following the stream +\ds +0\n`, output)
	assert.Regexp(t, "failed `manual/c.json`: .*extra", mustRunTableCommand("replicator:pw", "status", "ci.runs"))

	server.Exec(t, "ALTER TABLE ci.runs ADD COLUMN extra Int8")
	_, err = jobs.DeleteItem(t.Context(), &dynamodb.DeleteItemInput{TableName: new("manual"), Key: newJobKey("a", 0)})
	require.NoError(t, err)
	mustRunTableCommand("replicator:pw", "retry")
	assert.Equal(t, "5\t[1]", server.QueryText(t, "SELECT (SELECT count() FROM ci.runs), (SELECT groupArray(id) FROM ci.jobs FINAL)"))
}
