package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// createContribTables runs contrib's collector until it has created the signal's tables. It sends no items.
func (tb *testbed) createContribTables(ctx context.Context, h *harness, dir string) (err error) {
	creator := &testbed{variant: contrib, scenario: tb.scenario, server: tb.server}
	defer func() { err = errors.Join(err, creator.close()) }()
	address, err := creator.startCollector(h, dir)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	// A collector starts its receivers after its exporters.
	for !creator.collector.Exited() {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return conn.Close()
		}
		if err := waitPollInterval(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("contrib's collector exited:\n%s", creator.collector.Output())
}

// adoptContribTables creates contrib's tables and runs typehouse schema adopt. The adopted tables
// are empty, so every row that a query returns has been written by Typehouse.
func adoptContribTables(ctx context.Context, tb *testbed, h *harness, dir string) error {
	if err := tb.createContribTables(ctx, h, dir); err != nil {
		return err
	}
	root, err := devcollector.FindRepositoryRoot()
	if err != nil {
		return err
	}
	if _, err := tb.writeCollectorConfig(h, dir); err != nil {
		return err
	}
	_, err = runCommand(ctx, root, "go", "run", "./cmd/typehouse", "schema", "adopt", "--config", filepath.Join(dir, collectorConfigFile))
	return err
}

// buildV167Statements returns the DDL that gives the otel_traces of v0.165.1 the columns and indexes of v0.167.
func buildV167Statements() []string {
	const (
		alter     = "ALTER TABLE " + database + ".otel_traces "
		textIndex = " TYPE text(tokenizer = 'array')"
	)
	statements := []string{
		alter + "ADD COLUMN ScopeAttributes Map(LowCardinality(String), String) CODEC(ZSTD(3)) AFTER ScopeVersion",
		alter + "DROP INDEX idx_trace_id",
		alter + "ADD INDEX idx_trace_id TraceId" + textIndex,
	}
	for _, m := range []struct{ prefix, indexPrefix string }{{"Resource", "idx_res_attr"}, {"Span", "idx_span_attr"}} {
		for _, action := range []string{
			"DROP INDEX %[2]s_key, DROP INDEX %[2]s_value",
			"ADD COLUMN %[1]sAttributeItems Array(String) ALIAS arrayMap(pair -> concat(pair.1, '=', pair.2), CAST(%[1]sAttributes, 'Array(Tuple(String, String))'))",
			"ADD INDEX %[2]s_key mapKeys(%[1]sAttributes)" + textIndex,
			"ADD INDEX %[2]s_items %[1]sAttributeItems" + textIndex,
		} {
			statements = append(statements, alter+fmt.Sprintf(action, m.prefix, m.indexPrefix))
		}
	}
	return statements
}

// createV167Schema changes only otel_traces. The other signals' tables are those of v0.165.1.
func createV167Schema(ctx context.Context, tb *testbed, h *harness, dir string) error {
	if tb.scenario.signal != otlptest.Traces {
		return nil
	}
	if err := tb.createContribTables(ctx, h, dir); err != nil {
		return err
	}
	for _, statement := range buildV167Statements() {
		if _, err := tb.server.Query(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
