package faultproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// inserter inserts one row that contains value, over a new connection.
type inserter func(ctx context.Context, addr string, tlsConfig *tls.Config, table, value string) error

func newChGoInserter(compression ch.Compression) inserter {
	return func(ctx context.Context, addr string, tlsConfig *tls.Config, table, value string) error {
		client, err := ch.Dial(ctx, ch.Options{Address: addr, TLS: tlsConfig, Compression: compression})
		if err != nil {
			return err
		}
		defer client.Close()
		var column proto.ColStr
		column.Append(value)
		return client.Do(ctx, ch.Query{
			Body:     "INSERT INTO " + table + " VALUES",
			Input:    proto.Input{{Name: "s", Data: &column}},
			Settings: []ch.Setting{ch.SettingInt("async_insert", 0)},
		})
	}
}

func newClickHouseGoInserter(method clickhouse.CompressionMethod) inserter {
	return func(ctx context.Context, addr string, tlsConfig *tls.Config, table, value string) error {
		conn, err := clickhouse.Open(&clickhouse.Options{
			Addr: []string{addr}, TLS: tlsConfig,
			Compression: &clickhouse.Compression{Method: method},
			Settings:    clickhouse.Settings{"async_insert": 0},
		})
		if err != nil {
			return err
		}
		defer conn.Close()
		batch, err := conn.PrepareBatch(ctx, "INSERT INTO "+table)
		if err != nil {
			return err
		}
		if err := batch.Append(value); err != nil {
			return err
		}
		return batch.Send()
	}
}

type fixture struct {
	*Proxy
	t         *testing.T
	table     string
	tlsConfig *tls.Config
	driver    inserter
}

func newFixture(t *testing.T, start func(testing.TB, string) *Proxy, driver inserter) *fixture {
	server, db := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	server.Exec(t, "CREATE DATABASE "+db)
	server.Exec(t, "CREATE TABLE "+db+".t (s String, CONSTRAINT c CHECK s != 'bad') ENGINE MergeTree ORDER BY ()")
	f := &fixture{Proxy: start(t, server.Addr()), t: t, table: db + ".t", driver: driver}
	if f.CAPEM() != "" {
		f.tlsConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		require.True(t, f.tlsConfig.RootCAs.AppendCertsFromPEM([]byte(f.CAPEM())))
	}
	return f
}

func (f *fixture) insert(value string) error {
	return f.driver(f.t.Context(), f.Addr(), f.tlsConfig, f.table, value)
}

func (f *fixture) countRows() int {
	return chtest.SharedServer(f.t).QueryInt(f.t, "SELECT count() FROM "+f.table)
}

func TestInsertFaults(t *testing.T) {
	for name, driver := range map[string]inserter{
		"ch-go":             newChGoInserter(ch.CompressionDisabled),
		"ch-go lz4":         newChGoInserter(ch.CompressionLZ4),
		"clickhouse-go":     newClickHouseGoInserter(clickhouse.CompressionNone),
		"clickhouse-go lz4": newClickHouseGoInserter(clickhouse.CompressionLZ4),
	} {
		t.Run(name, func(t *testing.T) { testInsertFaults(t, newFixture(t, Start, driver)) })
		t.Run(name+" tls", func(t *testing.T) { testInsertFaults(t, newFixture(t, StartTLS, driver)) })
	}
}

func testInsertFaults(t *testing.T, f *fixture) {
	value := strings.Repeat("INSERT \x05", 30000)
	f.FailInserts(Always, "another_table")
	f.DropReplies(2, f.table)
	require.ErrorContains(t, f.insert("bad"), "onstraint", "a server exception is forwarded and consumes no fault")
	for expected := 1; expected <= 2; expected++ {
		require.Error(t, f.insert(value))
		require.Equal(t, expected, f.countRows(), "the INSERT must commit before the client receives the error")
	}

	f.FailInserts(1, "")
	require.Error(t, f.insert(value))
	f.RejectInserts(1, "", proto.ErrTooManyParts, "slow down")
	require.ErrorContains(t, f.insert(value), "slow down")
	f.TruncateInserts(1, "")
	require.Error(t, f.insert(value))
	require.Equal(t, 2, f.countRows())

	f.StallReplies(1, "")
	result := make(chan error, 1)
	go func() { result <- f.insert(value) }()
	require.Eventually(t, func() bool { return f.Counts().Stalled == 1 }, time.Minute, time.Millisecond)
	require.Equal(t, 3, f.countRows())
	require.Empty(t, result)
	f.CloseConnections()
	require.Error(t, <-result)

	require.NoError(t, f.insert(value))
	assert.Equal(t, 4, f.countRows())
	counts := f.Counts()
	assert.Positive(t, counts.ClosedConnections)
	counts.ClosedConnections, counts.Connections = 0, 0
	assert.Equal(t, Counts{Inserts: 8, Dropped: 2, Failed: 1, Rejected: 1, Truncated: 1, Stalled: 1}, counts)
}

func TestFaultsAffectOnlyInsertsOnReusedConnection(t *testing.T) {
	f := newFixture(t, StartTLS, nil)
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{f.Addr()}, TLS: f.tlsConfig})
	require.NoError(t, err)
	defer conn.Close()
	f.DropReplies(2, "at the end")
	require.NoError(t, conn.Exec(t.Context(), "SELECT 'INSERT at the end'"))
	require.NoError(t, conn.Exec(t.Context(), "INSERT INTO "+f.table+" SELECT 'other'"))
	require.Error(t, conn.Exec(t.Context(), "\n insert into "+f.table+" SELECT '"+strings.Repeat("x", 100_000)+" at the end'"))
	require.Error(t, conn.Exec(t.Context(), "INSERT INTO "+f.table+" VALUES ('at the end')"))
	assert.Equal(t, 3, f.countRows())
	assert.Equal(t, Counts{Connections: 2, Inserts: 3, Dropped: 2}, f.Counts())
}

func TestStopListeningRefusesConnections(t *testing.T) {
	f := newFixture(t, Start, newChGoInserter(ch.CompressionDisabled))
	f.StopListening()
	require.ErrorIs(t, f.insert("a"), syscall.ECONNREFUSED)
	f.StartListening()
	require.NoError(t, f.insert("a"))
}

func TestCertificateFromOtherCAIsRejected(t *testing.T) {
	f := newFixture(t, StartTLS, newChGoInserter(ch.CompressionDisabled))
	f.tlsConfig = newFixture(t, StartTLS, nil).tlsConfig
	require.ErrorAs(t, f.insert("a"), new(x509.UnknownAuthorityError))
}

func TestThrottleLimitsBandwidth(t *testing.T) {
	f := newFixture(t, Start, newChGoInserter(ch.CompressionDisabled))
	f.Throttle(1 << 20)
	start := time.Now()
	require.NoError(t, f.insert(strings.Repeat("x", 1<<18)))
	assert.GreaterOrEqual(t, time.Since(start), 250*time.Millisecond)
}

func TestRandomFaultsAreDeterministicAndCounted(t *testing.T) {
	run := func() (failed []bool) {
		f := newFixture(t, Start, newChGoInserter(ch.CompressionLZ4))
		f.InjectRandomFaults(7, Probabilities{Drop: 0.25, Fail: 0.25, Truncate: 0.25})
		for range 30 {
			failed = append(failed, f.insert("a") != nil)
		}
		counts := f.Counts()
		assert.Positive(t, counts.Dropped*counts.Failed*counts.Truncated)
		f.ClearFaults()
		require.NoError(t, f.insert("a"))
		assert.Equal(t, 31-counts.Failed-counts.Truncated, f.countRows())
		return failed
	}
	assert.Equal(t, run(), run())
}

func FuzzFindInsert(f *testing.F) {
	f.Add([]byte("\x02\x01\x0dINSERT INTO t"))
	f.Add([]byte("\x02\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01INSERT"))
	f.Fuzz(func(t *testing.T, chunk []byte) {
		if query, ok := findInsert(chunk); ok {
			assert.Less(t, query.start, query.end)
			assert.Contains(t, strings.ToUpper(string(chunk[query.start:min(query.end, len(chunk))])), "INSERT")
		}
	})
}
