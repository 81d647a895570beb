// Package deletion plans and runs the mutations that delete telemetry by tenant, attribute and time.
//
// Rows are deleted before the rows that identify them: points and meta rows before their
// series, and meta rows before their spans and logs. An interrupted run can therefore be planned
// again from what is still stored. No mutation has a subquery, which could give each replica
// a different result: the planner runs the subqueries, and the mutations list hashes of keys.
package deletion

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/schema/retention"
)

// maxHashesPerStatement keeps a statement below the default max_query_size of 256 KiB.
const maxHashesPerStatement = 5000

// Phase orders the steps of all nodes: a phase must be complete on every node before the next starts.
type Phase int

// The phases.
const (
	DependentRows Phase = iota
	SourceRows
)

// Step is the mutations of one table on one node.
type Step struct {
	Table    string
	Phase    Phase
	RowCount uint64
	// IsUpdate is set if the step clears the attributes of exemplars, and deletes no row.
	IsUpdate bool

	conn                 driver.Conn
	database, localTable string
	statements           []string
}

// Plan is the work on one node.
type Plan struct {
	Steps []Step
	// Skipped describes the tables that the selector cannot be applied to.
	Skipped []string
}

type planner struct {
	Selector
	*migrate.Snapshot
	Plan
	conn driver.Conn
	// err is the first error. Later queries are skipped.
	err error
}

// PlanTelemetry plans the deletion from the exporter's tables and from adopted tables. It changes nothing.
func PlanTelemetry(ctx context.Context, conn driver.Conn, snapshot *migrate.Snapshot, s Selector) (Plan, error) {
	for _, name := range retention.ListWorkTables(snapshot.Layout) {
		if _, ok := snapshot.Objects[name]; ok {
			return Plan{}, fmt.Errorf("the work table %s can hold matching rows: run `typehouse schema retention` to completion first", name)
		}
	}
	p := &planner{Selector: s, Snapshot: snapshot, conn: conn}
	for _, m := range schema.SignalMetas {
		p.planSignal(ctx, m)
	}
	p.planMetrics(ctx)
	for _, name := range slices.Sorted(maps.Keys(snapshot.Objects)) {
		if strings.HasSuffix(name, schema.BackupTableName("")) {
			p.planAdoptedTable(ctx, name)
		} else if strings.HasSuffix(name, schema.WriteBufferName("")) {
			p.Skipped = append(p.Skipped, name+": rows in memory; run `typehouse schema adopt` to completion, and repeat this command")
		}
	}
	return p.Plan, p.err
}

func (p *planner) hasTable(t *schema.Table) bool {
	return p.Objects[p.Layout.LocalName(t.Name)].IsOwned
}

func (p *planner) qualifyTable(t *schema.Table) string { return p.Layout.QualifiedName(t.Name) }

// queryHashConditions runs sql, which selects UInt64 hashes, and returns conditions that
// together test whether hashExpr is one of them.
func (p *planner) queryHashConditions(ctx context.Context, hashExpr, sql string) (conditions []string) {
	var hashes []uint64
	if p.err == nil {
		p.err = p.conn.QueryRow(ctx, "SELECT groupArray(*) FROM ("+sql+")").Scan(&hashes)
	}
	for chunk := range slices.Chunk(hashes, maxHashesPerStatement) {
		literals := make([]string, len(chunk))
		for i, hash := range chunk {
			literals[i] = strconv.FormatUint(hash, 10)
		}
		conditions = append(conditions, hashExpr+" IN ("+strings.Join(literals, ",")+")")
	}
	return conditions
}

// addStep counts the rows of countedTable that match conditions, which must be disjoint, and
// adds step if there are any. alterClause is the SQL between the table name and WHERE.
func (p *planner) addStep(ctx context.Context, step Step, countedTable, alterClause string, conditions []string) {
	step.conn, step.database = p.conn, p.Layout.Database
	for _, condition := range conditions {
		if p.err != nil {
			return
		}
		var rowCount uint64
		if err := p.conn.QueryRow(ctx, "SELECT count() FROM "+countedTable+" WHERE "+condition).Scan(&rowCount); err != nil {
			p.err = fmt.Errorf("count the matching rows of %s: %w", step.Table, err)
		}
		if step.RowCount += rowCount; rowCount > 0 {
			step.statements = append(step.statements, "ALTER TABLE "+p.Layout.QualifiedName(step.localTable)+alterClause+" WHERE "+condition)
		}
	}
	if step.RowCount > 0 {
		p.Steps = append(p.Steps, step)
	}
}

func (p *planner) addMutation(ctx context.Context, t *schema.Table, step Step, command string, conditions ...string) {
	if !p.hasTable(t) {
		return
	}
	step.Table, step.localTable = t.Name, p.Layout.LocalName(t.Name)
	countedTable := p.qualifyTable(t)
	if p.Layout.EachNode {
		countedTable = p.Layout.QualifiedLocalName(t.Name)
	}
	p.addStep(ctx, step, countedTable, p.Layout.OnCluster()+" "+command, conditions)
}

func (p *planner) addDelete(ctx context.Context, t *schema.Table, phase Phase, conditions ...string) {
	p.addMutation(ctx, t, Step{Phase: phase}, "DELETE", conditions...)
}

// addMetaDelete deletes the rows of the meta table t that match directCondition, and those
// whose hashExpr only deleted rows yield. sourceSQL selects a `hash` and `is_deleted` for each
// entry of each source row. overlapCondition selects the rows of t that sourceSQL covers.
func (p *planner) addMetaDelete(ctx context.Context, t *schema.Table, directCondition, overlapCondition, hashExpr, sourceSQL string) {
	if !p.hasTable(t) {
		return
	}
	conditions := []string{directCondition}
	if p.Attribute != nil || p.hasTimeRange() {
		conditions = append(conditions, p.queryHashConditions(ctx, "NOT "+directCondition+" AND "+hashExpr, fmt.Sprintf(
			"SELECT hash FROM (%s) WHERE hash GLOBAL IN (SELECT %s FROM %s WHERE %s AND %s) GROUP BY hash HAVING min(is_deleted) = 1",
			sourceSQL, hashExpr, p.qualifyTable(t), p.buildTenantCondition(), overlapCondition))...)
	}
	p.addDelete(ctx, t, DependentRows, conditions...)
}

// buildEntriesExpr returns SQL for the array of the attributes whose columns have prefix.
// element is the SQL of one element, in terms of the attribute's key k and text v.
func buildEntriesExpr(prefix, element string) string {
	var arrays []string
	for _, typeName := range schema.AttributeTypeNames {
		arrays = append(arrays, fmt.Sprintf("arrayMap((k, v) -> %s, arrayMap(a -> CAST(a.1, 'String'), %[2]s), arrayMap(a -> CAST(a.2, 'String'), %[2]s))", element, prefix+typeName+"_attributes"))
	}
	return "arrayConcat(" + strings.Join(arrays, ", ") + ")"
}

func (p *planner) planSignal(ctx context.Context, m *schema.SignalMeta) {
	condition := joinAnd(p.buildTimeCondition("timestamp"), p.buildRowCondition(m.Source))
	// An entry is (entry, scope, name, value).
	entries := []string{"[('service', '', '', '')]"}
	if m.Source == schema.Spans {
		entries = append(entries, "[('operation', '', CAST(span_name, 'String'), '')]")
	}
	for prefix, scope := range map[string]string{"resource_": schema.ResourceScope, "": m.RecordScope} {
		entries = append(entries, "arrayFlatten("+buildEntriesExpr(prefix, fmt.Sprintf("[('key', '%s', k, ''), ('values_omitted', '%[1]s', k, ''), ('value', '%[1]s', k, v)]", scope))+")")
	}
	sourceSQL := fmt.Sprintf(`SELECT cityHash64(tenant, toDate32(timestamp), service_name, e.1, e.2, e.3, e.4) AS hash, %[1]s AS is_deleted
FROM %[2]s ARRAY JOIN arrayConcat(%[3]s) AS e
WHERE %[4]s AND (tenant, toDate32(timestamp), service_name) GLOBAL IN (SELECT tenant, toDate32(timestamp), service_name FROM %[2]s WHERE %[1]s)`,
		condition, p.qualifyTable(m.Source), strings.Join(entries, ", "), p.buildTenantCondition())
	directCondition := joinAnd(p.buildTenantCondition(), p.buildContainedCondition("day", dayDuration), p.buildAttributeCondition(func(a Attribute) string {
		return joinOr("entry = 'value' AND "+a.buildTextCondition("name", "value"), "service_name != '' AND "+a.buildTextCondition("'service.name'", "service_name"))
	}))
	p.addMetaDelete(ctx, m.Table, directCondition, p.buildOverlapCondition("day", dayDuration), "cityHash64(tenant, day, service_name, toString(entry), scope, name, value)", sourceSQL)
	p.addDelete(ctx, m.Source, SourceRows, condition)
}
