package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const swapKeyword = "PARALLEL WITH"

func TestCanceledRetentionLeavesEveryRowVisibleAndNoWorkTable(t *testing.T) {
	t.Parallel()
	for _, statement := range []string{"INSERT INTO", "MODIFY COMMENT", swapKeyword, "DROP DETACHED"} {
		h := newHarness(t)
		h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
		digest, tables := h.computeDigest(), h.listTables()
		ctx, cancel := context.WithCancel(t.Context())
		err := h.writeConfig("retention_days: {traces: 30}").newRewriter(func(sql string) error {
			if strings.Contains(sql, statement) {
				cancel()
			}
			return nil
		}).Run(ctx, func(string, string) {})
		cancel()
		require.ErrorIs(t, err, context.Canceled, statement)
		assert.Equal(t, digest, h.computeDigest(), statement)
		assert.Equal(t, tables, h.listTables(), statement)
		assert.Equal(t, "0", h.countDetachedParts(), statement)
	}
}

func (h *harness) countDetachedParts() string {
	return h.runSQL("SELECT count() FROM system.detached_parts WHERE database = '" + h.database + "'")
}

// startDisconnectingProxy forwards connections to addr until a client sends trigger. After
// forwarding that, it closes every connection and accepts no more, as if the client was killed.
func startDisconnectingProxy(t *testing.T, addr, trigger string) (proxyAddr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, disconnect := context.WithCancel(t.Context())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var workers sync.WaitGroup
	t.Cleanup(func() { disconnect(); workers.Wait() })
	workers.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", addr)
			if !assert.NoError(t, err) {
				return
			}
			context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })
			workers.Go(func() { _, _ = io.Copy(client, server) })
			workers.Go(func() {
				buffer := make([]byte, 1<<16)
				for length, err := client.Read(buffer); err == nil; length, err = client.Read(buffer) {
					if _, _ = server.Write(buffer[:length]); bytes.Contains(buffer[:length], []byte(trigger)) {
						disconnect()
					}
				}
				_ = server.Close()
			})
		}
	})
	return listener.Addr().String()
}

func TestServerCompletesSwapAfterClientDisconnects(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.mustRunCommand("up")
	h.runSQL("INSERT INTO db.spans (tenant, timestamp) SELECT toString(number % 20), now() FROM numbers(1000)")
	var tenants []string
	for i := range 20 {
		tenants = append(tenants, fmt.Sprintf("'%d': {traces: %d}", i, i+1))
	}
	retentionKey := "retention_days: {tenants: {" + strings.Join(tenants, ", ") + "}}"
	h.endpoint = startDisconnectingProxy(t, h.server.Addr(), swapKeyword)
	_, err := h.writeConfig(retentionKey).runCommand("retention")
	require.Error(t, err)
	h.waitUntilResult("SELECT count(), uniqExact(retention_days) FROM db.spans", "1000\t20")

	h.endpoint = h.server.Addr()
	h.writeConfig(retentionKey).mustRunCommand("retention")
	assert.Equal(t, "1000", h.runSQL("SELECT count() FROM db.spans"))
	assert.Equal(t, "0", h.countDetachedParts())
}

func TestRetentionRecoversFromChangesBeforeAndDuringSwap(t *testing.T) {
	t.Parallel()
	for name, interfere := range map[string]func(h *harness, swap string) error{
		"the part is merged": func(h *harness, _ string) error {
			h.runSQL("OPTIMIZE TABLE db.spans FINAL")
			return nil
		},
		"the server fails after the first statement": func(h *harness, swap string) error {
			detach, _, _ := strings.Cut(swap, swapKeyword)
			h.server.Exec(h.t, detach)
			return errKilled
		},
	} {
		h := newHarness(t)
		h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann", "bob")
		digest, hasInterfered := h.computeDigest(), false
		err := h.writeConfig("retention_days: {traces: 30}").runRewriter(func(sql string) error {
			if hasInterfered || !strings.Contains(sql, swapKeyword) || !strings.Contains(sql, "`spans`") {
				return nil
			}
			hasInterfered = true
			return interfere(h, sql)
		})
		require.True(t, hasInterfered, name)
		assert.Equal(t, digest, h.computeDigest(), name)
		if err != nil {
			require.ErrorIs(t, err, errKilled, name)
			h.mustRunCommand("retention")
		}
		assert.Equal(t, "ann:30 bob:30", h.queryRetentions()["spans"], name)
		assert.Equal(t, "0", h.countDetachedParts(), name)
	}
}
