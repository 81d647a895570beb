package migrate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

func (s *Snapshot) isMetaStateMissing() bool {
	return slices.ContainsFunc(schema.SignalMetas, func(m *schema.SignalMeta) bool {
		return slices.ContainsFunc(s.listTableInfos(m.Source), func(table TableInfo) bool { return table.Columns[schema.MetaStateColumn] == "" })
	})
}

// fillSettings let a statement process a day of any size, and make a mutation wait for every replica.
var fillSettings = clickhouse.Settings{"max_execution_time": 0, "mutations_sync": 2}

// MetaFill records stored spans and log records in their meta tables, one partition at a time. It can be
// interrupted or run concurrently, and collectors can continue to write.
type MetaFill struct {
	Conn   driver.Conn
	Layout schema.Layout
	// ExcludedScopes is a regular expression for the scopes whose rows stay unrecorded, or "".
	ExcludedScopes string
	// ReportProgress is called after each partition.
	ReportProgress func(table, day string)
}

// CheckMetaFill returns an error unless the schema permits a MetaFill.
func (s *Snapshot) CheckMetaFill() error {
	if s.State(s.findMigration(schema.SignalMetaMigration)) != Applied {
		return errors.New("migration " + schema.SignalMetaMigration + " is not applied: run `typehouse schema up`")
	}
	return nil
}

// Run fills the meta table m.
func (f MetaFill) Run(ctx context.Context, m *schema.SignalMeta) error {
	ctx = chclient.WithSettings(ctx, fillSettings)
	included := "true"
	if f.ExcludedScopes != "" {
		included = "NOT match(scope_name, " + schema.QuoteLiteral(f.ExcludedScopes) + ")"
	}
	metaTable := f.Layout.QualifiedName(m.Table.Name)
	var partitions []fillPartition
	if err := f.Conn.Select(ctx, &partitions, fmt.Sprintf(`SELECT retention_days, toString(day) AS day_text, groupArrayIf(name, name != '') AS lost_buffers FROM (
    SELECT DISTINCT retention_days, toDate32(timestamp) AS day, '' AS name FROM %s WHERE %s AND %s UNION ALL SELECT retention_days, day, name FROM (%s)
) GROUP BY retention_days, day ORDER BY day DESC`, f.Layout.QualifiedName(m.Source.Name), schema.UnrecordedCondition, included, schema.BuildLostBuffersQuery(metaTable+" WHERE true"))); err != nil {
		return err
	}
	for _, p := range partitions {
		for _, sql := range f.buildStatements(m, p, included) {
			if err := f.Conn.Exec(ctx, sql); err != nil {
				return fmt.Errorf("%s, day %s: %w", m.Table.Name, p.Day, err)
			}
		}
		f.ReportProgress(m.Table.Name, p.Day)
	}
	return nil
}

// fillPartition is a partition that has unrecorded rows or lost buffers.
type fillPartition struct {
	RetentionDays uint16   `ch:"retention_days"`
	Day           string   `ch:"day_text"`
	LostBuffers   []string `ch:"lost_buffers"`
}

// buildStatements first gives the unrecorded rows a random state, and finally marks only the rows that
// still have it. A row that arrives in between, or that another run claims, therefore stays unrecorded.
func (f MetaFill) buildStatements(m *schema.SignalMeta, p fillPartition, included string) []string {
	const firstClaim = schema.MetaStateRecorded + 1
	claim := firstClaim + rand.IntN(256-firstClaim)
	dayLiteral := "toDate32(" + schema.QuoteLiteral(p.Day) + ")"
	inPartition := fmt.Sprintf("retention_days = %d AND toDate32(timestamp) = %s", p.RetentionDays, dayLiteral)
	isClaimed := fmt.Sprintf("%s AND %s = %d", inPartition, schema.MetaStateColumn, claim)
	buildUpdate := func(state int, condition string) string {
		return fmt.Sprintf("ALTER TABLE %s%s UPDATE %s = %d IN PARTITION (%d, %s) WHERE %s",
			f.Layout.QualifiedLocalName(m.Source.Name), f.Layout.OnCluster(), schema.MetaStateColumn, state, p.RetentionDays, schema.QuoteLiteral(p.Day), condition)
	}
	// The values of a lost buffer belong to rows that are marked as recorded, so the entire partition is read.
	toRead := isClaimed
	if len(p.LostBuffers) > 0 {
		toRead = inPartition + " AND " + included
	}
	statements := slices.Concat(
		[]string{buildUpdate(claim, inPartition+" AND "+schema.UnrecordedCondition+" AND "+included)},
		f.Layout.BuildFillStatements(m, toRead),
		[]string{buildUpdate(schema.MetaStateRecorded, isClaimed)},
	)
	for _, name := range p.LostBuffers {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s (tenant, retention_days, day, name, entry) SETTINGS distributed_foreground_insert = 1\nSELECT DISTINCT tenant, retention_days, day, name, %s FROM %[1]s WHERE day = %[3]s AND entry = %[4]s AND name = %[5]s",
			f.Layout.QualifiedName(m.Table.Name), schema.BufferClosedEntry.SQL(), dayLiteral, schema.BufferOpenedEntry.SQL(), schema.QuoteLiteral(name)))
	}
	return statements
}
