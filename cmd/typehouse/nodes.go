package main

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// node is a connection to one server, and a snapshot of its schema from the start of the command.
type node struct {
	address string
	conn    driver.Conn
	*migrate.Snapshot
}

// nodeSelection determines which addresses of the endpoint a command connects to.
type nodeSelection int

const (
	// distinctSchemas selects the first available address if the servers propagate DDL, and otherwise all addresses.
	distinctSchemas nodeSelection = iota
	// distinctSchemasWithOptionalHistory tolerates an error from the history table, which a new shard causes.
	distinctSchemasWithOptionalHistory
	allAddresses
)

// propagatesDDL reports whether a DDL statement on one node is applied on all nodes.
func propagatesDDL(l schema.Layout) bool {
	return !l.EachNode && (l.Cluster != "" || l.ReplicatedDatabase)
}

// withNodes reads the snapshot of every selected node before it calls runCommand, so that
// an unavailable node fails the command before any node is changed.
func withNodes(ctx context.Context, configSource *configLoader, selection nodeSelection, runCommand func(*config.Exporter, []node) error) error {
	cfg, err := configSource.exporter(ctx)
	if err != nil {
		return err
	}
	target, err := cfg.Resolve(ctx)
	if err != nil {
		return err
	}
	layout := cfg.Layout()
	isDDLPropagated := selection != allAddresses && propagatesDDL(layout)
	var nodes []node
	for i, address := range target.Addresses {
		n := node{address: address}
		if n.conn, err = target.WithAddress(address).Open(ctx); err != nil {
			return err
		}
		defer n.conn.Close()
		n.Snapshot, err = migrate.ReadSnapshot(ctx, n.conn, layout)
		if n.Snapshot != nil && selection == distinctSchemasWithOptionalHistory {
			err = nil
		}
		if err != nil && isDDLPropagated && i < len(target.Addresses)-1 {
			continue
		}
		if err != nil {
			return n.wrapError(err)
		}
		if spans := n.Objects[schema.Spans.Name]; layout.Cluster == "" && spans.IsOwned && spans.Engine == "Distributed" {
			return n.wrapError(fmt.Errorf("database %s belongs to a cluster: pass --config with the collector's cluster_name", layout.Database))
		}
		if !configSource.hasConfig() {
			n.FindViews()
		}
		if nodes = append(nodes, n); isDDLPropagated {
			break
		}
	}
	return runCommand(cfg, nodes)
}

// wrapError prefixes err with the node's address. It returns nil if err is nil.
func (n node) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", n.address, err)
}

func (n node) String() string { return n.address + ", database " + n.Layout.Database }
