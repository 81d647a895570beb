package chtest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// These environment variables specify an external cluster for OpenCluster. It needs two
// or more shards, and the user `default` of each node must have no password.
const (
	// ClusterEnv is the cluster's name.
	ClusterEnv = "TYPEHOUSE_TEST_CLUSTER"
	// ClusterTCPEnv and ClusterHTTPEnv list the host:port of every node, comma-separated and in the same order.
	ClusterTCPEnv  = "TYPEHOUSE_TEST_CLUSTER_TCP"
	ClusterHTTPEnv = "TYPEHOUSE_TEST_CLUSTER_HTTP"
	// ClusterKeysEnv is optional YAML with more keys of the exporter, such as `table_engine: {name: ReplicatedMergeTree}`.
	ClusterKeysEnv = "TYPEHOUSE_TEST_CLUSTER_KEYS"
)

// Cluster is a sharded cluster, and a database on it that one test uses.
type Cluster struct {
	Nodes    []*Server
	Database string
	// Keys has the lines of YAML that configure an exporter for the cluster, except endpoint and database.
	Keys []string
}

// OpenCluster returns the cluster that ClusterEnv names, or else starts two shards without Keeper.
// The test must not stop or reconfigure its nodes.
func OpenCluster(t testing.TB) Cluster {
	t.Helper()
	c := Cluster{Database: NewDatabaseName(t)}
	name := os.Getenv(ClusterEnv)
	if name == "" {
		c.Nodes, c.Keys = StartCluster(t, devserver.Options{}, 1, 1), []string{"cluster_name: '{cluster}'", "migrate_each_node: true"}
		return c
	}
	addrs, httpAddrs := strings.Split(os.Getenv(ClusterTCPEnv), ","), strings.Split(os.Getenv(ClusterHTTPEnv), ",")
	require.True(t, len(addrs) > 1 && len(addrs) == len(httpAddrs), "%s and %s must each list every node of %s", ClusterTCPEnv, ClusterHTTPEnv, ClusterEnv)
	for i, addr := range addrs {
		node := &Server{devserver.Attach(strings.TrimSpace(addr), strings.TrimSpace(httpAddrs[i]))}
		c.Nodes = append(c.Nodes, node)
		t.Cleanup(func() { node.Exec(t, "DROP DATABASE IF EXISTS "+c.Database+" SYNC") })
	}
	c.Keys = append(strings.Split(os.Getenv(ClusterKeysEnv), "\n"), fmt.Sprintf("cluster_name: %q", name))
	return c
}

// Endpoint lists the native addresses of all nodes.
func (c Cluster) Endpoint() string { return JoinAddrs(c.Nodes...) }

// SyncReplicas waits until every replica has the rows that were inserted before the call.
func (c Cluster) SyncReplicas(t testing.TB) {
	t.Helper()
	for _, node := range c.Nodes {
		for table := range strings.FieldsSeq(node.QueryText(t, "SELECT name FROM system.tables WHERE engine LIKE 'Replicated%' AND database = '"+c.Database+"'")) {
			node.Exec(t, "SYSTEM SYNC REPLICA "+c.Database+"."+table)
		}
	}
}

// JoinAddrs returns an endpoint with the native address of each server.
func JoinAddrs(servers ...*Server) string {
	addrs := make([]string, len(servers))
	for i, server := range servers {
		addrs[i] = server.Addr()
	}
	return strings.Join(addrs, ",")
}

// StartCluster starts the cluster `main`, whose shards have replicaCounts nodes, and returns the nodes in that
// order. Each has opts and the macros `cluster`, `shard` and `replica`.
func StartCluster(t testing.TB, opts devserver.Options, replicaCounts ...int) []*Server {
	t.Helper()
	var (
		shardXMLs   []string
		nodeOptions []devserver.Options
	)
	for shard, replicaCount := range replicaCounts {
		shardXML := "<shard><internal_replication>true</internal_replication>"
		for replica := range replicaCount {
			node := opts
			node.TCPPort = FindFreePort(t)
			node.ConfigXML += fmt.Sprintf("<macros><cluster>main</cluster><shard>s%d</shard><replica>r%d</replica></macros>", shard+1, replica+1)
			nodeOptions = append(nodeOptions, node)
			shardXML += fmt.Sprintf("<replica><host>127.0.0.1</host><port>%d</port></replica>", node.TCPPort)
		}
		shardXMLs = append(shardXMLs, shardXML+"</shard>")
	}
	nodes := make([]*Server, len(nodeOptions))
	for i, node := range nodeOptions {
		node.ConfigXML += "<remote_servers><main>" + strings.Join(shardXMLs, "") + "</main></remote_servers>"
		nodes[i] = Start(t, node)
	}
	return nodes
}
