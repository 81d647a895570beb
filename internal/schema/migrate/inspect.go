// Package migrate compares a server with the declared schema, and plans and runs migrations.
package migrate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
)

// The minimum server version: the schema uses text indexes and TTLs on 64-bit times.
const (
	minMajorVersion = 26
	minMinorVersion = 3
)

const inspectTimeout = 30 * time.Second

// Snapshot is the state of the configured database on one server.
type Snapshot struct {
	// Layout is the configured layout, adjusted to the database's engine and existing objects.
	Layout      schema.Layout
	HasDatabase bool
	Objects     map[string]TableInfo
	// History is keyed by version. It is empty until ReadHistory is called.
	History map[uint32]HistoryRecord

	// foreignClusterTables lists the foreign tables of all nodes. It is unknown if clusterQueryFailed.
	foreignClusterTables []string
	clusterQueryFailed   bool
	skippedPromoted      []schema.Promoted
}

// TableInfo is a table or view on the server.
type TableInfo struct {
	Engine  string
	IsOwned bool
	Comment string
	// EngineDefinition is the engine with its arguments and clauses. Query is the SELECT of a materialized view.
	// ReadDefinitions sets them.
	EngineDefinition, Query string
	// Columns maps names to types.
	Columns map[string]string
	// Comments maps column names to comments.
	Comments map[string]string
	// Expressions maps the ALIAS, MATERIALIZED and DEFAULT columns to their SQL.
	Expressions map[string]string
}

// HistoryRecord is the latest state of a migration.
type HistoryRecord struct {
	Name      string
	Reversed  bool
	Checksum  uint64
	ChangedAt time.Time
}

// Inspect returns a Snapshot without History and definitions. It requires no privilege, but omits
// the tables on which the user has none.
func Inspect(ctx context.Context, conn driver.Conn, layout schema.Layout) (*Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	s := &Snapshot{Layout: layout, Objects: map[string]TableInfo{}, History: map[uint32]HistoryRecord{}}
	database := clickhouse.Named("database", layout.Database)

	var version, engine string
	err := conn.QueryRow(ctx, "SELECT version(), max(engine) FROM system.databases WHERE name = {database:String}", database).Scan(&version, &engine)
	if err != nil {
		return nil, err
	}
	if err := CheckVersion(version); err != nil {
		return nil, err
	}
	s.HasDatabase, s.Layout = engine != "", layout.WithDatabaseEngine(engine)

	var tables []struct {
		Name    string `ch:"name"`
		Engine  string `ch:"engine"`
		Comment string `ch:"comment"`
	}
	if err := conn.Select(ctx, &tables, "SELECT name, engine, comment FROM system.tables WHERE database = {database:String}", database); err != nil {
		return nil, err
	}
	for _, t := range tables {
		s.Objects[t.Name] = TableInfo{Engine: t.Engine, Comment: t.Comment, IsOwned: strings.HasPrefix(t.Comment, schema.OwnershipComment), Columns: map[string]string{}, Comments: map[string]string{}, Expressions: map[string]string{}}
	}
	var columns []struct {
		Table   string `ch:"table"`
		Name    string `ch:"name"`
		Type    string `ch:"type"`
		Comment string `ch:"comment"`
		Default string `ch:"default_expression"`
	}
	if err := conn.Select(ctx, &columns, "SELECT table, name, type, comment, default_expression FROM system.columns WHERE database = {database:String}", database); err != nil {
		return nil, err
	}
	for _, c := range columns {
		if t, ok := s.Objects[c.Table]; ok {
			t.Columns[c.Name], t.Comments[c.Name] = c.Type, c.Comment
			if c.Default != "" {
				t.Expressions[c.Name] = c.Default
			}
		}
	}
	s.foreignClusterTables = s.queryForeignClusterTables(ctx, conn)
	s.resolveViewConflicts()
	s.resolveStoredMapsDefault()
	s.resolvePromotedConflicts()
	s.resolveAliasConflicts()
	return s, nil
}

// CheckVersion returns an error if the server version is not supported.
func CheckVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("server version %q: %w", version, err)
	}
	if major < minMajorVersion || major == minMajorVersion && minor < minMinorVersion {
		return fmt.Errorf("the server is ClickHouse %s, and Typehouse needs %d.%d or later: upgrade it", version, minMajorVersion, minMinorVersion)
	}
	return nil
}

// ReadDefinitions populates EngineDefinition and Query, for the objects whose definition a plan depends on.
// The server parses the DDL of each, which takes several times as long as the rest of an inspection.
func (s *Snapshot) ReadDefinitions(ctx context.Context, conn driver.Conn) error {
	if len(s.Objects) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var tables []struct {
		Name             string `ch:"name"`
		EngineDefinition string `ch:"engine_full"`
		Query            string `ch:"as_select"`
	}
	err := conn.Select(ctx, &tables, `SELECT name, engine_full, as_select FROM system.tables
		WHERE database = {database:String} AND engine NOT IN ('View', 'Merge', 'Join')`, clickhouse.Named("database", s.Layout.Database))
	for _, t := range tables {
		if table, ok := s.Objects[t.Name]; ok {
			table.EngineDefinition, table.Query = t.EngineDefinition, t.Query
			s.Objects[t.Name] = table
		}
	}
	return err
}

// ReadHistory populates History. It requires SELECT on schema_migrations.
func (s *Snapshot) ReadHistory(ctx context.Context, conn driver.Conn) error {
	for _, o := range s.Layout.HistoryObjects() {
		if !s.Objects[o.Name].IsOwned {
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var rows []struct {
		Version   uint32    `ch:"version"`
		Name      string    `ch:"name"`
		State     string    `ch:"state"`
		Checksum  uint64    `ch:"checksum"`
		ChangedAt time.Time `ch:"changed_at"`
	}
	query := "SELECT " + schema.JoinColumnNames(schema.History.Columns()) + " FROM " + s.Layout.HistoryTable() + " ORDER BY changed_at"
	if err := conn.Select(ctx, &rows, query); err != nil {
		return err
	}
	for _, r := range rows {
		s.History[r.Version] = HistoryRecord{Name: r.Name, Reversed: r.State == "reversed", Checksum: r.Checksum, ChangedAt: r.ChangedAt}
	}
	s.Layout.Existing.HidePromoted = s.State(s.findMigration(schema.PromotedMigration)) == Reversed
	return nil
}
