package chtest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// ZooKeeperClasspathEnv overrides the Java class path of ZooKeeper, whose default is that of Debian's package.
const ZooKeeperClasspathEnv = "TYPEHOUSE_TEST_ZOOKEEPER_CLASSPATH"

const (
	debianZooKeeperJar    = "/usr/share/java/zookeeper.jar"
	zooKeeperStartTimeout = 2 * time.Minute
)

// StartZooKeeper starts a ZooKeeper on a loopback port, and returns the devserver.Options.ConfigXML
// of a server that uses it. With it, chDB creates replicated tables, but they are read-only.
func StartZooKeeper(t testing.TB) (configXML string) {
	t.Helper()
	classpath := os.Getenv(ZooKeeperClasspathEnv)
	if classpath == "" {
		classpath = debianZooKeeperJar
		require.FileExists(t, classpath, "run `apt-get install zookeeper`, or set "+ZooKeeperClasspathEnv)
	}
	directory, port := t.TempDir(), FindFreePort(t)
	configPath := filepath.Join(directory, "zoo.cfg")
	config := fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\nforceSync=no\npreAllocSize=1024\n", directory, port)
	require.NoError(t, os.WriteFile(configPath, []byte(config), 0o600))
	process, err := child.Start(exec.Command("java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-cp", classpath, "org.apache.zookeeper.server.ZooKeeperServerMain", configPath), filepath.Join(directory, "zookeeper.log"))
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	for deadline := time.Now().Add(zooKeeperStartTimeout); !isZooKeeperServing(port); {
		require.False(t, process.Wait(50*time.Millisecond) || time.Now().After(deadline), "ZooKeeper did not start: %s", process.Output())
	}
	return fmt.Sprintf("<zookeeper><node><host>127.0.0.1</host><port>%d</port></node></zookeeper>", port)
}

// isZooKeeperServing sends the status command, since ZooKeeper listens before it accepts sessions.
func isZooKeeperServing(port int) bool {
	conn, err := net.Dial("tcp", devserver.FormatLoopbackAddr(port))
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = conn.Write([]byte("srvr")) // the read reports a failure
	reply, _ := io.ReadAll(conn)
	return bytes.Contains(reply, []byte("Mode: standalone"))
}
