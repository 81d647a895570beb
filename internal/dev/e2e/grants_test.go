package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// readDocumentedGrants returns each user's GRANT statements from docs/deploy.md, split into one per privilege.
func readDocumentedGrants(t *testing.T) map[string][]string {
	grants := map[string][]string{}
	for _, match := range regexp.MustCompile(`(?m)^GRANT (.+) ON (\S+) TO (\w+);`).FindAllStringSubmatch(readDocsFile(t, "deploy.md"), -1) {
		for privilege := range strings.SplitSeq(match[1], ", ") {
			grants[match[3]] = append(grants[match[3]], "GRANT "+privilege+" ON "+match[2])
		}
	}
	return grants
}

// formatUserXML returns a users.xml entry. The password is numeric, to verify that YAML does not parse it as a
// number.
func formatUserXML(name, database string, grants []string) string {
	queries := strings.ReplaceAll(strings.Join(grants, "</query><query>"), " otel.", " "+database+".")
	return fmt.Sprintf("<%[1]s><password>0123</password><grants><query>%s</query></grants></%[1]s>", name, queries)
}

func TestDocumentedGrantsAreSufficientAndNecessary(t *testing.T) {
	t.Parallel()
	grants := readDocumentedGrants(t)
	require.Len(t, grants, 3)
	ownerGrants, usersXML := grants["otel_owner"], ""
	for name, userGrants := range grants {
		usersXML += formatUserXML(name, "otel", userGrants)
	}
	for i := range ownerGrants {
		name := fmt.Sprint("restricted", i)
		usersXML += formatUserXML(name, name, slices.Delete(slices.Clone(ownerGrants), i, i+1))
	}
	server := chtest.Start(t, devserver.Options{UsersXML: "<users>" + usersXML + "</users>"})
	startAsUser := func(t *testing.T, user, database, keys string) *otlpCollector {
		return startCollector(t, user+":0123@"+server.Addr(), database, directoryQueueKeys+", "+rollupKeys+", "+keys)
	}

	roundCount := 0
	for _, launch := range []func() *otlpCollector{
		func() *otlpCollector {
			return startGateway(t, server.Addr(), "otel", "CLICKHOUSE_USER=otel_owner", "CLICKHOUSE_PASSWORD=0123")
		},
		func() *otlpCollector { return startAsUser(t, "otel_owner", "otel", "") },
		func() *otlpCollector { return startAsUser(t, "otel_writer", "otel", "create_schema: false") },
	} {
		collector := launch()
		sender := newRoundSender(t, collector.httpAddr)
		sender.roundCount = roundCount
		sender.sendRounds(t, 1)
		roundCount++
		collector.WaitDrained()
		collector.Stop()
		require.NotContains(t, collector.Log(), "privileges")
		require.Equal(t, exactlyOnce, sender.countErrors(t, server, "otel"))
	}

	target, err := (&chclient.Config{Endpoint: configopaque.String("otel_reader:0123@" + server.Addr())}).Resolve(t.Context())
	require.NoError(t, err)
	conn, err := target.Open(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	md, err := reader.New(conn, "otel").ReadMetrics(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, roundCount*itemsPerRequest, md.DataPointCount())
	for query, expected := range map[string]int{
		"SELECT count() FROM otel.metrics":                         roundCount * itemsPerRequest,
		"SELECT sum(count) FROM otel.metric_rollup_hourly":         2 * itemsPerRequest,
		"SELECT uniqExact(tag_value) FROM otel.metric_meta_values": roundCount,
	} {
		var actual uint64
		require.NoError(t, conn.QueryRow(t.Context(), query).Scan(&actual))
		assert.EqualValues(t, expected, actual, query)
	}
	assert.ErrorContains(t, conn.Exec(t.Context(), "TRUNCATE TABLE otel.spans"), "Not enough privileges")

	for i, grant := range ownerGrants {
		t.Run("without "+grant, func(t *testing.T) {
			name := fmt.Sprint("restricted", i)
			startAsUser(t, name, name, "").WaitForLog("Not enough privileges")
		})
	}
}
