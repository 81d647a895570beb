package devserver_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestDataSurvivesStopAndKill(t *testing.T) {
	s := chtest.Start(t, devserver.Options{})
	s.Exec(t, "CREATE DATABASE other")
	assert.Equal(t, "Atomic", s.QueryText(t, "SELECT engine FROM system.databases WHERE name = 'other'"))
	_, err := s.Query(t.Context(), "INSERT INTO default.missing VALUES (1)")
	require.ErrorContains(t, err, "UNKNOWN_TABLE")
	databases := []string{"default", "other"}
	for _, db := range databases {
		s.Exec(t, "CREATE TABLE "+db+".t (n UInt8) ENGINE MergeTree ORDER BY n")
		s.Exec(t, "CREATE MATERIALIZED VIEW "+db+".v ENGINE MergeTree ORDER BY n AS SELECT n FROM "+db+".t")
	}
	idleClient, err := ch.Dial(t.Context(), ch.Options{Address: s.Addr()})
	require.NoError(t, err)
	defer idleClient.Close() // an open connection must not block Stop
	for round, terminate := range []func() error{s.Stop, s.Kill, s.Stop} {
		for _, db := range databases {
			s.Exec(t, "INSERT INTO "+db+".t VALUES (1)")
		}
		require.NoError(t, terminate())
		assert.Zero(t, s.PID())
		require.NoError(t, s.Restart(t.Context()))
		assert.NotZero(t, s.PID())
		for _, db := range databases {
			assert.Equal(t, round+1, s.QueryInt(t, "SELECT count() FROM "+db+".t"))
			assert.Equal(t, round+1, s.QueryInt(t, "SELECT count() FROM "+db+".v"))
		}
	}
}

func TestOptionsAreApplied(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a & b")
	s := chtest.Start(t, devserver.Options{
		Dir:       dir,
		ConfigXML: "<macros><shard>7</shard></macros>",
		UsersXML:  "<users><ann><password>secret</password></ann></users>",
		Timezone:  "Asia/Shanghai",
		QueryLog:  true,
		PartLog:   true,
	})
	assert.Equal(t, "7\tAsia/Shanghai", s.QueryText(t, "SELECT getMacro('shard'), timezone()"))

	_, err := ch.Dial(t.Context(), ch.Options{Address: s.Addr(), User: "ann", Password: "wrong"})
	require.ErrorContains(t, err, "AUTHENTICATION_FAILED")
	client, err := ch.Dial(t.Context(), ch.Options{Address: s.Addr(), User: "ann", Password: "secret"})
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.Do(t.Context(), ch.Query{Body: "CREATE TABLE t ENGINE MergeTree ORDER BY n AS SELECT 1 AS n"}))

	s.Exec(t, "SYSTEM FLUSH LOGS")
	assert.Positive(t, s.QueryInt(t, "SELECT count() FROM system.query_log WHERE user = 'ann'"))
	assert.Equal(t, 1, s.QueryInt(t, "SELECT count() FROM system.part_log WHERE event_type = 'NewPart'"))

	log, err := os.ReadFile(filepath.Join(dir, "server.log"))
	require.NoError(t, err)
	assert.Contains(t, string(log), "AUTHENTICATION_FAILED")
	assert.NotContains(t, string(log), "<Trace>", "trace logging would distort benchmarks")
}

func TestServerSurvivesFailedHandshakes(t *testing.T) {
	dir := t.TempDir()
	s := chtest.Start(t, devserver.Options{Dir: dir})
	pid := s.PID()

	_, err := ch.Dial(t.Context(), ch.Options{Address: s.Addr(), Password: "wrong"})
	require.ErrorContains(t, err, "AUTHENTICATION_FAILED")

	conn, err := net.Dial("tcp", s.Addr())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Write([]byte("\x7fmalformed handshake"))
	require.NoError(t, err)
	response, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Contains(t, string(response), "Unexpected packet from client")

	assert.Equal(t, 1, s.QueryInt(t, "SELECT 1"))
	assert.Equal(t, pid, s.PID())
	// An aborting server still serves queries while it logs its stack trace, so also check the complete log.
	require.NoError(t, s.Stop())
	log, err := os.ReadFile(filepath.Join(dir, "server.log"))
	require.NoError(t, err)
	assert.NotContains(t, string(log), "<Fatal>")
}

// A listener that fails to bind must make the server exit, not wait at the interactive prompt.
func TestStartReportsListenerFailure(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	port := chtest.FindFreePort(t)
	_, err := devserver.Start(ctx, devserver.Options{TCPPort: port, HTTPPort: port})
	require.ErrorIs(t, err, devserver.ErrPortInUse)
	require.NoError(t, ctx.Err())
}

func TestStartReportsCauseOfFailure(t *testing.T) {
	port := chtest.FindFreePort(t)
	listener, err := net.Listen("tcp", devserver.FormatLoopbackAddr(port))
	require.NoError(t, err)
	defer listener.Close()
	_, err = devserver.Start(t.Context(), devserver.Options{HTTPPort: port})
	require.ErrorContains(t, err, fmt.Sprintf("port %d is already in use", port))

	_, err = devserver.Start(t.Context(), devserver.Options{ConfigXML: "<unclosed>"})
	require.ErrorContains(t, err, "extra.xml")
}

func TestParentExitKillsServerAndRemovesData(t *testing.T) {
	const parentEnv = "DEVSERVER_TEST_PARENT"
	if os.Getenv(parentEnv) != "" {
		fmt.Println(chtest.Start(t, devserver.Options{}).HTTPAddr())
		_, err := io.Copy(io.Discard, os.Stdin) // blocks until this process is killed
		require.NoError(t, err)
		return
	}
	tmp := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentEnv+"=1", "TMPDIR="+tmp)
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	lines := bufio.NewScanner(out)
	require.True(t, lines.Scan())
	server := devserver.Attach("", lines.Text())
	_, err = server.Query(t.Context(), "SELECT 1")
	require.NoError(t, err)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := server.Query(t.Context(), "SELECT 1")
		assert.Error(c, err)
		entries, err := os.ReadDir(tmp)
		assert.NoError(c, err)
		assert.Empty(c, entries)
	}, 30*time.Second, 50*time.Millisecond)
}
