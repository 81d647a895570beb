package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/uuid"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

// recordTimeout bounds the optional INSERT into schema_migrations, which delays an extension's first write.
const recordTimeout = 5 * time.Second

// ForeignTableError reports that a table which Typehouse did not create has the name of an extension's table.
type ForeignTableError struct{ Database, Table string }

func (e *ForeignTableError) Error() string {
	return fmt.Sprintf("table %s.%s was not created by Typehouse: rename it, or set another clickhouse::database", e.Database, e.Table)
}

// ExtensionStatus is the state of an extension's tables on one server.
type ExtensionStatus struct {
	// DatabaseEngine is empty if the database does not exist.
	DatabaseEngine string
	// Tables has the existing tables, by name.
	Tables map[string]ExtensionTableInfo
}

// ExtensionTableInfo is a table's row in system.tables.
type ExtensionTableInfo struct {
	Engine string
	// UUID changes when the table is dropped and created again.
	UUID    uuid.UUID
	isOwned bool
}

// ApplyExtension creates the missing tables of e, and the database if it does not
// exist. It costs one query when all of the tables exist. It is safe to call from
// several collectors at once.
//
//	status, err := migrate.ApplyExtension(ctx, conn, database, schema.ReplicatorState)
//	if err != nil {
//		return err
//	}
//	stateID := status.Tables[schema.ReplicatorCheckpoints.Name].UUID
//
// Every statement runs with ctx, and so with its settings. The error is a
// *ForeignTableError, with nothing created, if a table's name is in use; a server
// exception is wrapped. ExtensionTable.InsertColumnNames returns the INSERT columns.
//
// The tables, not schema_migrations, determine whether the migration is applied:
// they are node-local, and the user may have no privilege on the history.
// ApplyExtension records the migration if it can. It never creates
// schema_migrations, whose definition depends on the exporter's configuration.
// UpAtStartup adds a missing record.
func ApplyExtension(ctx context.Context, conn driver.Conn, database string, e *schema.Extension) (ExtensionStatus, error) {
	status, err := InspectExtension(ctx, conn, database, e)
	if err != nil || len(status.Tables) == len(e.Tables) {
		return status, err
	}
	layout := schema.Layout{Database: database}.WithDatabaseEngine(status.DatabaseEngine)
	// CREATE DATABASE IF NOT EXISTS requires its privilege even if the database exists.
	if status.DatabaseEngine == "" {
		if err := conn.Exec(ctx, layout.CreateDatabaseStatement()); err != nil {
			return status, fmt.Errorf("create database %s: %w", database, err)
		}
	}
	m := layout.BuildExtensionMigration(e)
	for _, o := range m.Objects {
		if _, exists := status.Tables[o.Name]; exists {
			continue
		}
		if err := execDDL(ctx, conn, o.Create); err != nil {
			return status, fmt.Errorf("create %s.%s: %w", database, o.Name, err)
		}
	}
	// IF NOT EXISTS also succeeds on a foreign table that was created concurrently.
	if status, err = InspectExtension(ctx, conn, database, e); err != nil {
		return status, err
	}
	for _, t := range e.Tables {
		if _, exists := status.Tables[t.Name]; !exists {
			return status, fmt.Errorf("table %s.%s is not visible after CREATE TABLE: grant SELECT on it", database, t.Name)
		}
	}
	recordExtension(ctx, conn, database, m)
	return status, nil
}

// InspectExtension reads the state of e's tables with one query, and creates
// nothing. The error is a *ForeignTableError if one lacks schema.OwnershipComment.
func InspectExtension(ctx context.Context, conn driver.Conn, database string, e *schema.Extension) (ExtensionStatus, error) {
	names := make([]string, len(e.Tables))
	for i, t := range e.Tables {
		names[i] = t.Name
	}
	status, err := inspectTables(ctx, conn, database, names)
	for _, name := range names {
		if table, exists := status.Tables[name]; exists && !table.isOwned {
			return status, &ForeignTableError{Database: database, Table: name}
		}
	}
	return status, err
}

func inspectTables(ctx context.Context, conn driver.Conn, database string, names []string) (ExtensionStatus, error) {
	status := ExtensionStatus{Tables: map[string]ExtensionTableInfo{}}
	var existingNames, engines, comments []string
	var ids []uuid.UUID
	err := conn.QueryRow(ctx, `SELECT (SELECT max(engine) FROM system.databases WHERE name = {database:String}),
		groupArray(name), groupArray(engine), groupArray(comment), groupArray(uuid)
		FROM system.tables WHERE database = {database:String} AND name IN {names:Array(String)}`,
		clickhouse.Named("database", database), clickhouse.Named("names", names)).Scan(&status.DatabaseEngine, &existingNames, &engines, &comments, &ids)
	if err != nil {
		return status, err
	}
	for i, name := range existingNames {
		status.Tables[name] = ExtensionTableInfo{Engine: engines[i], UUID: ids[i], isOwned: strings.HasPrefix(comments[i], schema.OwnershipComment)}
	}
	return status, nil
}

// recordExtension inserts m's history row if the user can. A failure is ignored,
// since the tables are usable without the row. On a cluster the row goes into this
// node's local table, so that an unavailable shard cannot delay the extension.
func recordExtension(ctx context.Context, conn driver.Conn, database string, m schema.Migration) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	ctx = chclient.WithoutDeadline(ctx)
	candidates := []string{schema.History.Name + schema.LocalSuffix, schema.History.Name}
	history, err := inspectTables(ctx, conn, database, candidates)
	index := slices.IndexFunc(candidates, func(name string) bool { return history.Tables[name].isOwned })
	if err == nil && index >= 0 {
		table := schema.Layout{Database: database}.QualifiedName(candidates[index])
		_ = conn.Exec(ctx, buildHistoryInsert(table, m, Applied))
	}
}

// ExtensionMigrations returns the extensions' migrations that have a table on the server.
func (s *Snapshot) ExtensionMigrations() []schema.Migration {
	var migrations []schema.Migration
	for _, e := range schema.Extensions {
		if m := s.Layout.BuildExtensionMigration(e); len(s.listMissing(m.Objects)) < len(m.Objects) {
			migrations = append(migrations, m)
		}
	}
	return migrations
}

// recordAppliedExtensions records the migrations that an extension applied without access to schema_migrations.
func (s *Snapshot) recordAppliedExtensions(ctx context.Context, conn driver.Conn) {
	for _, m := range s.ExtensionMigrations() {
		if _, isRecorded := s.History[m.Version]; !isRecorded && s.State(m) == Applied {
			recordExtension(ctx, conn, s.Layout.Database, m)
		}
	}
}
