package migrate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
)

// MaxIdleTime is ClickHouse's default old_parts_lifetime. An inserted part that
// was merged stays in system.parts for that long.
const MaxIdleTime = 8 * time.Minute

const stringLiteralPattern = `('(?:[^'\\]|\\.)*')`

var distributedEnginePattern = regexp.MustCompile(`^Distributed\(` + stringLiteralPattern + `, ` + stringLiteralPattern + `, ` + stringLiteralPattern)

// storageLocation is where a table's parts are. Each field is an SQL string literal,
// except that cluster is empty for a single node.
type storageLocation struct{ cluster, database, table string }

// locateStorage follows a Distributed table to its local table.
func (s *Snapshot) locateStorage(name string) storageLocation {
	if match := distributedEnginePattern.FindStringSubmatch(s.Objects[name].EngineDefinition); match != nil {
		return storageLocation{cluster: match[1], database: match[2], table: match[3]}
	}
	location := storageLocation{database: schema.QuoteLiteral(s.Layout.Database), table: schema.QuoteLiteral(name)}
	if s.Layout.Cluster != "" {
		location.cluster = schema.QuoteLiteral(s.Layout.Cluster)
	}
	return location
}

// buildSystemTableExpr returns a table expression with the rows of every node.
func (l storageLocation) buildSystemTableExpr(name string) string {
	if l.cluster == "" {
		return "system." + name
	}
	return "clusterAllReplicas(" + l.cluster + ", system." + name + ")"
}

// CheckDirectWrites returns an error that names each table that was written under its original
// name within idleTime. Adoption would make such inserts fail.
func (s *Snapshot) CheckDirectWrites(ctx context.Context, conn driver.Conn, idleTime time.Duration) error {
	var errs []error
	for _, view := range s.listInsertTargets() {
		if s.findContribTable(view) == view {
			errs = append(errs, s.checkWrites(ctx, conn, view, view, idleTime))
		}
	}
	return errors.Join(errs...)
}

// CheckAliasWrites returns an error that names each write alias that was written within idleTime.
func (s *Snapshot) CheckAliasWrites(ctx context.Context, conn driver.Conn, idleTime time.Duration) error {
	var errs []error
	for _, view := range s.listInsertTargets() {
		if s.hasWriteAlias(view) && s.findContribTable(view) != "" {
			errs = append(errs, s.checkWrites(ctx, conn, view, view+schema.WriteAliasSuffix, idleTime))
		}
	}
	return errors.Join(errs...)
}

// checkWrites returns an error if view's contrib table was written within idleTime, unless
// system.query_log shows that the inserts used a name other than insertName.
func (s *Snapshot) checkWrites(ctx context.Context, conn driver.Conn, view, insertName string, idleTime time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	table, qualifiedName := s.findContribTable(view), s.Layout.QualifiedName(insertName)
	location := s.locateStorage(table)
	var partCount uint64
	var lastWrite time.Time
	// A merge increases level, and a mutation increases data_version.
	err := conn.QueryRow(ctx, fmt.Sprintf(`SELECT count(), max(modification_time) FROM %s
		WHERE database = %s AND table = %s AND level = 0 AND data_version = min_block_number AND modification_time >= now() - %f`,
		location.buildSystemTableExpr("parts"), location.database, location.table, idleTime.Seconds())).Scan(&partCount, &lastWrite)
	if err != nil {
		return fmt.Errorf("the last write to %s cannot be read from system.parts: %w", qualifiedName, err)
	}
	if partCount == 0 {
		return nil
	}
	description := qualifiedName + " was last written at " + lastWrite.UTC().Format(time.RFC3339)
	if table != view || !s.hasWriteAlias(view) {
		return errors.New(description)
	}
	inserts, err := s.queryLastInserts(ctx, conn, view, location, idleTime)
	if err != nil {
		return fmt.Errorf("%s, and system.query_log, which shows whether the insert used the alias, cannot be read: %w", description, err)
	}
	if len(inserts) == 0 {
		return fmt.Errorf("%s, and system.query_log has no entry that shows whether the insert used the alias", description)
	}
	if i := slices.IndexFunc(inserts, func(insert loggedInsert) bool { return insert.Table == insertName }); i >= 0 {
		return fmt.Errorf("%s was last written at %s, by user %s from %s", qualifiedName, inserts[i].Time.UTC().Format(time.RFC3339), inserts[i].User, inserts[i].Address)
	}
	return nil
}

// loggedInsert is the latest INSERT statement that names Table.
type loggedInsert struct {
	Table   string    `ch:"insert_table"`
	Time    time.Time `ch:"last_time"`
	User    string    `ch:"last_user"`
	Address string    `ch:"last_address"`
}

// queryLastInserts returns the latest insert within idleTime into view and into its write alias.
// It matches the statement's text, because the column `tables` also lists an alias's target.
func (s *Snapshot) queryLastInserts(ctx context.Context, conn driver.Conn, view string, location storageLocation, idleTime time.Duration) ([]loggedInsert, error) {
	// Without the privilege, or on another node, the log lags by its flush interval of a few seconds.
	_ = conn.Exec(ctx, "SYSTEM FLUSH LOGS query_log")
	pattern := `^\s*(?i:INSERT\s+INTO)\s+(?:` + regexp.QuoteMeta(s.Layout.Database) + `\.)?(` + regexp.QuoteMeta(view) + `(?:` + schema.WriteAliasSuffix + `)?)[\s(]`
	var inserts []loggedInsert
	err := conn.Select(ctx, &inserts, fmt.Sprintf(`SELECT extract(replaceRegexpAll(query, %s, ''), %s) AS insert_table, max(event_time) AS last_time,
		toString(argMax(user, event_time)) AS last_user, replaceOne(toString(argMax(address, event_time)), '::ffff:', '') AS last_address
		FROM %s WHERE event_date >= yesterday() AND event_time >= now() - %f AND query_kind = 'Insert' AND is_initial_query AND has(databases, %s) AND insert_table != ''
		GROUP BY insert_table`,
		schema.QuoteLiteral("[`\"]"), schema.QuoteLiteral(pattern), location.buildSystemTableExpr("query_log"), idleTime.Seconds(), schema.QuoteLiteral(s.Layout.Database)))
	return inserts, err
}

// DescribeDependentViews returns a sentence for each user-defined materialized view,
// in any database and on any node, that adoption would disconnect from one of contrib's tables.
func (s *Snapshot) DescribeDependentViews(ctx context.Context, conn driver.Conn) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var descriptions []string
	for _, view := range s.listConflictingViews() {
		location := s.locateStorage(view)
		var dependents []struct {
			Name     string `ch:"dependent"`
			IsWriter uint8  `ch:"is_writer"`
		}
		err := conn.Select(ctx, &dependents, fmt.Sprintf(`SELECT DISTINCT * FROM (
			SELECT arrayJoin(arrayMap((d, t) -> concat(d, '.', t), dependencies_database, dependencies_table)) AS dependent, 0 AS is_writer
			FROM %[1]s WHERE (database, name) IN ((%[2]s, %[3]s), (%[2]s, concat(%[3]s, %[7]s)), (%[4]s, %[5]s))
			UNION ALL
			SELECT concat(database, '.', name), 1 FROM %[1]s
			WHERE engine = 'MaterializedView' AND position(replaceAll(create_table_query, %[6]s, ''), concat(' TO ', %[2]s, '.', %[3]s, ' ')) > 0
			) ORDER BY ALL`,
			location.buildSystemTableExpr("tables"), schema.QuoteLiteral(s.Layout.Database), schema.QuoteLiteral(view), location.database, location.table,
			schema.QuoteLiteral("`"), schema.QuoteLiteral(schema.WriteAliasSuffix)))
		if err != nil {
			return nil, fmt.Errorf("list the materialized views on %s: %w", s.Layout.QualifiedName(view), err)
		}
		for _, dependent := range dependents {
			if dependent.Name == s.Layout.Database+"."+s.Layout.Views.TraceTimesName()+"_mv" && s.hasContribTraceTimesView() {
				continue
			}
			format := "The materialized view %s selects from %s, and will not receive the rows that Typehouse writes."
			if dependent.IsWriter != 0 {
				format = "The materialized view %s writes to %s, so inserts into its source table will fail after adoption."
			}
			descriptions = append(descriptions, fmt.Sprintf(format, dependent.Name, s.Layout.QualifiedName(view)))
		}
	}
	return descriptions, nil
}
