package exporter

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

// TestOverHTTP repeats the tests whose outcome depends on the transport.
func TestOverHTTP(t *testing.T) {
	t.Parallel()
	for _, test := range []func(*testing.T){
		TestLostRepliesLeaveOneCopy,
		TestOneTableFailingRepeatsNoOther,
		TestStartsBeforeTheServerAndSurvivesItsCrash,
		TestStallsAndTooManyPartsLoseNothing,
		TestSlowLinkStillDrains,
		TestDroppedDatabaseIsRecreatedWithItsSeries,
		TestFailoverToAnotherAddress,
		TestServerCrashAfterLoggingATokenLosesNothing,
		TestEveryKindOfRowIsFoundAfterARestart,
		TestWriterWithoutSelectResendsAfterAServerCrash,
		TestAmbiguousBlockStaysOnItsAddress,
		TestOneRejectedRowAmongTenThousand,
		TestRejectionAfterAnAmbiguousAttempt,
		TestBlockOverTheMemoryLimitIsBisected,
		TestFailingViewDelaysTheBlockUntilItIsFixed,
		TestProfileCannotDisableDeduplication,
		TestConstSettingThatDisablesDeduplicationIsLogged,
		TestShutdownDoesNotWaitForAStalledServer,
		TestUsersAndNames,
	} {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), "exporter.Test")
		t.Run(name, test)
	}
}

func isOverHTTP(t *testing.T) bool { return strings.HasPrefix(t.Name(), "TestOverHTTP/") }

// selectAddr returns the server's address for the transport of t.
func selectAddr(t *testing.T, server *chtest.Server) string {
	if isOverHTTP(t) {
		return server.HTTPAddr()
	}
	return server.Addr()
}

// selectScheme gives endpoint the scheme for the transport of t.
func selectScheme(t *testing.T, endpoint string) string {
	if endpoint := strings.TrimPrefix(endpoint, "tcp://"); isOverHTTP(t) && !strings.Contains(endpoint, "://") {
		return "http://" + endpoint
	}
	return endpoint
}

// startProxy returns a proxy to server for the transport of t.
func startProxy(t *testing.T, server *chtest.Server) *faultproxy.Proxy {
	if isOverHTTP(t) {
		return faultproxy.StartHTTP(t, server.HTTPAddr())
	}
	return faultproxy.Start(t, server.Addr())
}

func TestEachCompressionOverHTTPS(t *testing.T) {
	t.Parallel()
	db, data := newTestDatabase(t), newFullData()
	proxy, untrusted := faultproxy.StartHTTPS(t, db.server.HTTPAddr()), faultproxy.StartHTTPS(t, db.server.HTTPAddr())
	tlsKeys, expected := "tls: {ca_file: "+proxy.CAFile()+"}\n", concatData()
	for _, method := range []string{"none", "lz4", "zstd", "gzip", "deflate", "br"} {
		db.startAt("https://"+proxy.Addr(), tlsKeys+"compress: "+method).send(data).stop()
		expected = concatData(expected, data)
	}
	db.requireStored(expected)
	db.startAt("https://"+untrusted.Addr(), tlsKeys).waitForLog("tls::ca_file")
}

func TestTokenIsSharedByBothTransports(t *testing.T) {
	t.Parallel()
	db, data := newTestDatabase(t), newNumberedSample("a", 10, noon).Data
	// One address is one destination, so the second exporter replays the log of the first.
	proxy, walKeys := faultproxy.Start(t, db.server.Addr()), formatWALConfig(t.TempDir())
	proxy.DropReplies(faultproxy.Always, "`spans`")
	r := db.startAt(proxy.Addr(), walKeys+fastFlushConfig).send(data)
	waitUntil(t, "a lost reply", func() bool { return proxy.Counts().Dropped > 0 })
	r.shutdown(t.Context())
	require.Equal(t, 10, db.countRows("db.spans"))

	proxy.ClearFaults()
	proxy.SwitchToHTTP(db.server.HTTPAddr())
	r = db.startAt("http://"+proxy.Addr(), walKeys)
	r.stop()
	assert.Equal(t, 10, r.sumCounter("inserted_rows", "table", "spans"))
	db.requireStored(data)
}
