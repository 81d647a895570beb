package schema

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// History records each migration's state changes. The latest row of a version is its state.
var History = &Table{
	Name: "schema_migrations",
	Groups: []ColumnGroup{{Columns: []Column{
		{Name: "version", Type: uint32Type},
		{Name: "name", Type: stringType},
		{Name: "state", Type: newEnumType("applied", "reversed")},
		{Name: "checksum", Type: uint64Type},
		{Name: "changed_at", Type: dateTime64Type},
	}}},
	OrderBy: "(version, changed_at)",
	ShardBy: "version",
}

// HistoryObjects returns the objects of History, which are created before the first migration.
func (l Layout) HistoryObjects() []Object { return l.buildTableObjects(History) }

// HistoryTable returns the qualified table of migration states. With EachNode, each
// node has a separate history.
func (l Layout) HistoryTable() string {
	if l.EachNode {
		return l.QualifiedLocalName(History.Name)
	}
	return l.QualifiedName(History.Name)
}

// Migration is one versioned schema change. Every statement is idempotent, and safe
// to run from several collectors concurrently.
type Migration struct {
	Version uint32
	Name    string
	// Objects are created in order and dropped in the opposite order.
	Objects []Object
	// Alter runs after the objects are created, and Revert before they are dropped.
	Alter, Revert []string
	// Additions describes the statements of Alter that only add columns and indexes to a local table.
	Additions []Addition
	// Redefinitions run after Alter, and are reversed before Revert.
	Redefinitions []Redefinition
	// Backfill processes the rows that were inserted before the materialized views existed.
	Backfill []string
	// Disabled is set if the layout does not enable the migration.
	Disabled bool
	// DependsOnConfig is set if the migration runs again when its Checksum changes.
	DependsOnConfig bool
	// IsOptional is set if no write depends on the migration. A collector skips it if a grant
	// is missing. Unless it has Objects, it needs no reversal before the tables are dropped.
	IsOptional bool
	// IsExtension is set if an extension applies the migration. See Extension.
	IsExtension bool
}

// Addition is an ALTER TABLE statement, and the equivalent elements of a CREATE TABLE statement.
type Addition struct {
	Table, Statement string
	Definitions      []string
}

// The names of the migrations.
const (
	TablesMigration      = "tables"
	MetaViewsMigration   = "meta_views"
	RollupMigration      = "rollup_view"
	ColdMigration        = "cold_storage"
	PromotedMigration    = "promoted_attributes"
	ViewsMigration       = "contrib_views"
	AliasesMigration     = "alias_columns"
	MetricViewsMigration = "metric_views"
	SignalMetaMigration  = "span_log_meta"
	SignalViewsMigration = "span_log_views"

	ExpiryMigration        = "part_expiry"
	DeduplicationMigration = "deduplication_window"
)

// Migrations returns the exporter's migrations in the order in which they apply.
// The versions of Extensions are in use too.
func (l Layout) Migrations() []Migration {
	return []Migration{
		l.buildTablesMigration(), l.buildMetaViewsMigration(), l.buildRollupMigration(), l.buildColdStorageMigration(), l.buildPromotedMigration(), l.buildViewsMigration(),
		l.buildAliasesMigration(), l.buildMetricViewsMigration(), l.buildSignalMetaMigration(), l.buildSignalViewsMigration(),
		l.buildExpiryMigration(), l.buildDeduplicationMigration(),
	}
}

func (l Layout) buildTablesMigration() Migration {
	var local, distributed []Object
	for _, t := range TelemetryTables {
		objects := l.buildTableObjects(t)
		local, distributed = append(local, objects[0]), append(distributed, objects[1:]...)
	}
	return Migration{Version: 1, Name: TablesMigration, Objects: slices.Concat(local, distributed, l.buildShardView(MetricsView, l.buildMetricsViewQuery()))}
}

func (l Layout) buildMetaViewsMigration() Migration {
	m := Migration{Version: 2, Name: MetaViewsMigration}
	for _, t := range []*Table{Meta, MetaValues} {
		m.Objects = append(m.Objects, l.buildMaterializedView(t, Series, BuildMetaQuery(t, l.QualifiedLocalName(Series.Name))))
		// One statement covers every shard, unless nodes are migrated separately.
		name := l.QualifiedName
		if l.EachNode {
			name = l.QualifiedLocalName
		}
		m.Backfill = append(m.Backfill, fmt.Sprintf("INSERT INTO %s (%s)\nSETTINGS max_partitions_per_insert_block = 0, distributed_foreground_insert = 1\n%s",
			name(t.Name), JoinColumnNames(t.Columns()), BuildMetaQuery(t, name(Series.Name))))
	}
	return m
}

func (l Layout) buildRollupMigration() Migration {
	return Migration{Version: 3, Name: RollupMigration, Objects: []Object{l.buildRollupView()}, Disabled: !l.Rollup}
}

// coldTables lists the tables whose parts ColdMigration moves.
var coldTables = slices.Concat([]*Table{Spans, Logs, Rollup}, PointTables)

func (l Layout) buildColdStorageMigration() Migration {
	m := Migration{Version: 4, Name: ColdMigration, Disabled: l.Cold == ColdStorage{}, DependsOnConfig: true}
	for _, t := range coldTables {
		table := l.newExpiringTable(t)
		m.Revert = append(m.Revert, table.alter+"MODIFY TTL "+table.ConditionalRule())
		if !m.Disabled {
			m.Alter = append(m.Alter,
				table.alter+"MODIFY SETTING storage_policy = "+QuoteLiteral(l.Cold.Policy),
				table.alter+"MODIFY TTL "+table.MoveRule+", "+table.ConditionalRule())
		}
	}
	return m
}

// UpStatements lists the statements that apply m.
func (m Migration) UpStatements() []string {
	var statements []string
	for _, o := range m.Objects {
		statements = append(statements, o.Create)
	}
	statements = append(statements, m.Alter...)
	for _, r := range m.Redefinitions {
		statements = append(statements, r.Up...)
	}
	return append(statements, m.Backfill...)
}

// DownStatements lists the statements that reverse m.
func (l Layout) DownStatements(m Migration) []string {
	var statements []string
	for _, r := range m.Redefinitions {
		statements = append(statements, r.Down...)
	}
	statements = append(statements, m.Revert...)
	for _, o := range slices.Backward(m.Objects) {
		statements = append(statements, l.DropStatement(o))
	}
	return statements
}

// DeletesData reports whether reversing m loses rows.
func (m Migration) DeletesData() bool {
	return slices.ContainsFunc(m.Objects, func(o Object) bool { return o.HoldsRows })
}

// Checksum returns a hash of UpStatements, which depend on the configuration.
func (m Migration) Checksum() uint64 {
	digest := xxhash.New()
	for _, sql := range m.UpStatements() {
		_, _ = digest.WriteString(sql)
	}
	return digest.Sum64()
}
