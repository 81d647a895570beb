// Package db is the replicator's ClickHouse client. It runs queries with the
// replicator's settings and an idle timeout, and describes tables.
package db

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

const defaultIdleTimeout = 5 * time.Minute

var errIdleTimeout = errors.New("idle timeout: ClickHouse sent neither a result nor progress")

// Settings are ClickHouse settings for one query.
type Settings = clickhouse.Settings

// baseSettings are sent in addition to chclient's pinned settings.
var baseSettings = Settings{
	// The status query needs default values, not NULL, from its outer joins.
	"join_use_nulls": 0,
	// A query can contain hundreds of presigned URLs, or megabytes of items.
	"max_query_size":            1 << 28,
	"max_ast_elements":          1 << 20,
	"max_expanded_ast_elements": 1 << 22,
	// NULL selects a column's default, and copies between staging tables include MATERIALIZED columns.
	"insert_null_as_default":            1,
	"insert_allow_materialized_columns": 1,
	// A staging table must have exactly the columns of its destination.
	"flatten_nested":                         0,
	"allow_suspicious_low_cardinality_types": 1,
}

// Client is a connection pool for the server that stores the replicator's state.
type Client struct {
	conn     driver.Conn
	database string
	// idleTimeout cancels a query for which the server sends neither a result nor progress.
	idleTimeout time.Duration
}

// Dial connects on first use, and only to the first address: the state is on one
// server, so a failover would load everything again. Cancelling lifetime closes the sockets.
func Dial(lifetime context.Context, config *chclient.Config) (*Client, error) {
	target, err := config.Resolve(lifetime)
	if err != nil {
		return nil, err
	}
	conn, err := target.WithAddress(target.Addresses[0]).Open(lifetime)
	if err != nil {
		return nil, err
	}
	client := &Client{conn: conn, database: target.Database, idleTimeout: defaultIdleTimeout}
	if target.IsHTTP() {
		// HTTP reports no progress, so a long load looks idle. The DSN's read_timeout bounds it.
		client.idleTimeout = math.MaxInt64
	}
	return client, nil
}

// Close closes the connections.
func (c *Client) Close() error { return c.conn.Close() }

// Database returns the configured database, which holds the state and staging tables.
func (c *Client) Database() string { return c.database }

// QualifyTable returns the name of table in the configured database.
func (c *Client) QualifyTable(table string) TableName { return TableName{c.database, table} }

// runQuery calls run with the idle timeout, and with settings applied over baseSettings.
func (c *Client) runQuery(ctx context.Context, settings Settings, run func(context.Context) error) error {
	merged := maps.Clone(baseSettings)
	maps.Copy(merged, settings)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(c.idleTimeout, func() { cancel(errIdleTimeout) })
	defer idleTimer.Stop()
	resetOnProgress := clickhouse.WithProgress(func(*clickhouse.Progress) { idleTimer.Reset(c.idleTimeout) })
	if err := run(clickhouse.Context(chclient.WithSettings(ctx, merged), resetOnProgress)); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// Exec runs a statement. settings may be nil.
func (c *Client) Exec(ctx context.Context, sql string, settings Settings) error {
	return c.runQuery(ctx, settings, func(ctx context.Context) error { return c.conn.Exec(ctx, sql) })
}

// ExecUserDDL runs a user's statement without the replicator's settings, as the user's own client would.
func (c *Client) ExecUserDDL(ctx context.Context, sql string) error {
	return c.conn.Exec(chclient.WithoutPinnedSettings(ctx), sql)
}

// QueryRows returns one T for each row. scanTargets returns pointers to the fields of a T, in column order.
func QueryRows[T any](ctx context.Context, c *Client, sql string, settings Settings, scanTargets func(*T) []any) ([]T, error) {
	var results []T
	err := c.runQuery(ctx, settings, func(ctx context.Context) error {
		rows, err := c.conn.Query(ctx, sql)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var result T
			if err := rows.Scan(scanTargets(&result)...); err != nil {
				return err
			}
			results = append(results, result)
		}
		return rows.Err()
	})
	return results, err
}

// QueryColumn returns the values of a query that selects one column.
func QueryColumn[T any](ctx context.Context, c *Client, sql string, settings Settings) ([]T, error) {
	return QueryRows(ctx, c, sql, settings, func(value *T) []any { return []any{value} })
}

// DescribeColumns returns the columns of a table function or a parenthesized query.
func (c *Client) DescribeColumns(ctx context.Context, expression string, settings Settings) ([]Column, error) {
	merged := Settings{"describe_compact_output": 1, "print_pretty_type_names": 0}
	maps.Copy(merged, settings)
	return QueryRows(ctx, c, "DESCRIBE "+expression, merged, func(column *Column) []any { return []any{&column.Name, &column.Type} })
}

// FormatStatement returns sql in the server's canonical formatting, on one line.
func (c *Client) FormatStatement(ctx context.Context, sql string) (string, error) {
	lines, err := QueryColumn[string](ctx, c, "SELECT formatQuerySingleLine("+schema.QuoteLiteral(sql)+")", nil)
	if err != nil {
		return "", err
	}
	return lines[0], nil
}

// ValidateQuery runs a SELECT and discards its rows.
func (c *Client) ValidateQuery(ctx context.Context, query string, settings Settings) error {
	return c.Exec(ctx, query+" FORMAT Null", settings)
}

// ApplyMigration creates the missing tables of extension in the configured database.
func (c *Client) ApplyMigration(ctx context.Context, extension *schema.Extension) (status migrate.ExtensionStatus, err error) {
	err = c.runQuery(ctx, nil, func(ctx context.Context) (err error) {
		status, err = migrate.ApplyExtension(ctx, c.conn, c.database, extension)
		return err
	})
	return status, err
}

// EnsureDatabase creates a missing database. If it exists, no CREATE DATABASE grant is needed.
func (c *Client) EnsureDatabase(ctx context.Context, name string) error {
	existing, err := QueryColumn[string](ctx, c, "SELECT name FROM system.databases WHERE name = "+schema.QuoteLiteral(name), nil)
	if err != nil || len(existing) > 0 {
		return err
	}
	return c.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+schema.QuoteIdentifier(name), nil)
}
