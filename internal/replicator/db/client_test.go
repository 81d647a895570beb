package db

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

func TestIdleTimeoutCancelsAQueryUnlessItReportsProgress(t *testing.T) {
	server := chtest.SharedServer(t)
	proxy := faultproxy.Start(t, server.Addr())
	table := TableName{chtest.NewDatabaseName(t), "numbers"}
	server.Exec(t, "CREATE DATABASE "+table.Database)
	server.Exec(t, "CREATE TABLE "+table.SQL()+" (n UInt8) ENGINE = MergeTree ORDER BY n")
	client, err := Dial(context.Background(), &chclient.Config{Endpoint: configopaque.String(proxy.Addr()), Database: table.Database})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })

	client.idleTimeout = 2 * time.Second
	require.NoError(t, client.Exec(t.Context(), "INSERT INTO "+table.SQL()+" (n) SELECT sleep(2.5)", nil))
	proxy.StallReplies(1, "")
	require.ErrorIs(t, client.Exec(t.Context(), "INSERT INTO "+table.SQL()+" (n) SELECT 1", nil), errIdleTimeout)
}

func TestLargeStatementAndTableFunctionOverHTTP(t *testing.T) {
	address := chtest.SharedServer(t).HTTPAddr()
	client, err := Dial(context.Background(), &chclient.Config{Endpoint: configopaque.String("http://" + address), Compress: "zstd"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })

	lengths, err := QueryColumn[uint64](t.Context(), client, "SELECT length('"+strings.Repeat("x", 3<<20)+"') AS n", nil)
	require.NoError(t, err)
	require.Equal(t, []uint64{3 << 20}, lengths)
	columns, err := client.DescribeColumns(t.Context(), "url('http://"+address+"/ping', 'LineAsString')", nil)
	require.NoError(t, err)
	require.Equal(t, []Column{{Name: "line", Type: "String"}}, columns)
}
