package schema

import (
	"fmt"
	"slices"
)

// MetaEntry is the value of the column `entry`, which determines what a row of a SignalMeta table means.
type MetaEntry uint8

// The entries, in the order of metaEntryNames.
const (
	ServiceEntry MetaEntry = iota
	// OperationEntry has a span's name and kind.
	OperationEntry
	// KeyEntry has an attribute's scope, key and type, and ValueEntry also its value.
	KeyEntry
	ValueEntry
	// ValuesOmittedEntry marks a key whose values exceed MaxMetaValues or MaxMetaValueLength.
	ValuesOmittedEntry
	// BufferOpenedEntry announces that a collector holds new values in memory, and is renewed until
	// the BufferClosedEntry of the same name. If it expires instead, those values are lost.
	BufferOpenedEntry
	BufferClosedEntry
)

var metaEntryNames = []string{"service", "operation", "key", "value", "values_omitted", "buffer_opened", "buffer_closed"}

// SQL returns the entry as a literal.
func (e MetaEntry) SQL() string { return QuoteLiteral(metaEntryNames[e]) }

const (
	// MaxMetaValues limits the values that a collector records for each service, day, scope, key and type.
	MaxMetaValues = 100
	// MaxMetaValueLength is the byte length of the longest recorded value.
	MaxMetaValueLength = 256

	// MetaStateColumn of spans and logs is MetaStateRecorded if the meta table describes the row. It is 0
	// for a row from any writer that omits it. A materialized view could detect those rows too, but
	// even one that selects nothing adds a third to the fixed cost of an INSERT.
	MetaStateColumn   = "typehouse_meta_state"
	MetaStateRecorded = 1
	// MetaStateIndex lets a query skip the parts in which every row is recorded.
	MetaStateIndex = "by_meta_state"

	// ResourceScope is the value of the column `scope` for a resource attribute.
	ResourceScope = "resource"
)

// UnrecordedCondition selects the spans or log records that the meta table may not describe.
var UnrecordedCondition = fmt.Sprint(MetaStateColumn, " != ", MetaStateRecorded)

// AttributeTypeNames lists the attribute types in the order of their columns.
var AttributeTypeNames = []string{"str", "int", "double", "bool", "complex"}

// SignalMeta is the meta table of spans or logs.
type SignalMeta struct {
	Table, Source *Table
	// RecordScope is the value of the column `scope` for an attribute of the span or log record itself.
	RecordScope string
}

// The meta tables of spans and logs.
var (
	SpanMeta    = &SignalMeta{newSignalMetaTable("span_meta"), Spans, "span"}
	LogMeta     = &SignalMeta{newSignalMetaTable("log_meta"), Logs, "log"}
	SignalMetas = []*SignalMeta{SpanMeta, LogMeta}
)

// FindSignalMeta returns the SignalMeta whose Source or Table is t, or nil.
func FindSignalMeta(t *Table) *SignalMeta {
	for _, m := range SignalMetas {
		if t == m.Source || t == m.Table {
			return m
		}
	}
	return nil
}

func newSignalMetaTable(name string) *Table {
	return &Table{
		Name: name,
		Groups: []ColumnGroup{{Columns: slices.Concat(ownerColumns, []Column{
			{Name: "day", Type: date32Type},
			{Name: "service_name", Type: lowCardinalityType},
			{Name: "entry", Type: newEnumType(metaEntryNames...)},
			{Name: "name", Type: stringType},
			{Name: "kind", Type: int32Type},
			{Name: "scope", Type: lowCardinalityType},
			{Name: "type", Type: lowCardinalityType},
			{Name: "value", Type: stringType},
			{Name: "renewed_at", Type: dateTime64Type},
		})}},
		Variant:     "Replacing",
		PartitionBy: "(retention_days, day)",
		OrderBy:     "(tenant, entry, service_name, name, kind, scope, type, value)",
		ShardBy:     "cityHash64(service_name)",
		TTLBaseExpr: "day + 1",
		Settings:    []string{"index_granularity = 1024"},
	}
}

// buildSignalMetaMigration adds MetaStateColumn after the tables, and drops it before them, so
// that no row is marked as recorded while its meta table is absent.
func (l Layout) buildSignalMetaMigration() Migration {
	m := Migration{Version: 11, Name: SignalMetaMigration, IsOptional: true}
	for _, meta := range SignalMetas {
		m.Objects = append(m.Objects, l.buildTableObjects(meta.Table)...)
		add, drop := l.BuildMetaStateStatements(l.LocalName(meta.Source.Name))
		m.Alter = append(m.Alter, add...)
		m.Additions = append(m.Additions, Addition{l.LocalName(meta.Source.Name), add[0], []string{metaStateDefinition + metaStateCodec, "INDEX " + metaStateIndexDefinition}})
		if l.Cluster != "" {
			alter := "ALTER TABLE " + l.QualifiedName(meta.Source.Name) + l.OnCluster()
			m.Alter, m.Revert = append(m.Alter, alter+addMetaStateClause), append(m.Revert, alter+dropMetaStateClause)
		}
		m.Revert = append(m.Revert, drop...)
	}
	return m
}

const (
	metaStateDefinition      = MetaStateColumn + " UInt8"
	metaStateCodec           = " CODEC(" + defaultCodec + ")"
	metaStateIndexDefinition = MetaStateIndex + " " + MetaStateColumn + " TYPE minmax GRANULARITY 16"
	addMetaStateClause       = " ADD COLUMN IF NOT EXISTS " + metaStateDefinition
	dropMetaStateClause      = " DROP COLUMN IF EXISTS " + MetaStateColumn
)

// BuildMetaStateStatements returns the statements that add MetaStateColumn and its index to a MergeTree table, and those that drop them.
func (l Layout) BuildMetaStateStatements(table string) (add, drop []string) {
	alter := "ALTER TABLE " + l.QualifiedName(table) + l.OnCluster()
	add = []string{alter + addMetaStateClause + metaStateCodec + ",\n    ADD INDEX IF NOT EXISTS " + metaStateIndexDefinition}
	return add, []string{alter + " DROP INDEX IF EXISTS " + MetaStateIndex, alter + dropMetaStateClause}
}

// BuildLostBuffersQuery returns a query for the buffers that a collector has neither closed nor
// renewed. from is a SignalMeta table with a WHERE clause.
func BuildLostBuffersQuery(from string) string {
	return fmt.Sprintf(`SELECT tenant, retention_days, day, name FROM %s AND entry IN (%s, %s)
GROUP BY tenant, retention_days, day, name HAVING countIf(entry = %[3]s) = 0 AND max(renewed_at) < now() - INTERVAL 5 MINUTE`,
		from, BufferOpenedEntry.SQL(), BufferClosedEntry.SQL())
}

// BuildFillStatements returns the statements that record the rows of m.Source that match condition.
func (l Layout) BuildFillStatements(m *SignalMeta, condition string) []string {
	const owner, sourceOwner = "tenant, retention_days, day, service_name", "tenant, retention_days, toDate32(timestamp) AS day, service_name"
	buildInsert := func(columns, query string) string {
		return fmt.Sprintf("INSERT INTO %s (%s, entry%s)\nSETTINGS max_partitions_per_insert_block = 0, distributed_foreground_insert = 1\n%s",
			l.QualifiedName(m.Table.Name), owner, columns, query)
	}
	source := l.QualifiedName(m.Source.Name)
	statements := []string{buildInsert("", fmt.Sprintf("SELECT DISTINCT %s, %s FROM %s WHERE %s", sourceOwner, ServiceEntry.SQL(), source, condition))}
	if m.Source == Spans {
		statements = append(statements, buildInsert(", name, kind", fmt.Sprintf("SELECT DISTINCT %s, %s, span_name, kind FROM %s WHERE %s", sourceOwner, OperationEntry.SQL(), source, condition)))
	}
	for _, scope := range []struct{ name, prefix string }{{ResourceScope, "resource_"}, {m.RecordScope, ""}} {
		keys, values, types := buildAttributeArrays(scope.prefix)
		statements = append(statements, buildInsert(", name, scope, type, value", fmt.Sprintf(`SELECT %[1]s, item.1, attribute_key, %[2]s, attribute_type, item.2 FROM (
    SELECT %[13]s, attribute_key, attribute_type,
        groupUniqArrayIf(%[3]d + 1)(attribute_value, length(attribute_value) <= %[4]d) AS short_values,
        length(short_values) > %[3]d OR max(length(attribute_value)) > %[4]d AS is_omitted
    FROM %[5]s ARRAY JOIN %[6]s AS attribute_key, %[7]s AS attribute_value, %[8]s AS attribute_type
    WHERE %[9]s GROUP BY %[1]s, attribute_key, attribute_type
) ARRAY JOIN arrayConcat([(%[10]s, '')], arrayMap(v -> (%[11]s, v), arraySlice(short_values, 1, %[3]d)), arrayWithConstant(is_omitted, (%[12]s, ''))) AS item`,
			owner, QuoteLiteral(scope.name), MaxMetaValues, MaxMetaValueLength, source, keys, values, types, condition, KeyEntry.SQL(), ValueEntry.SQL(), ValuesOmittedEntry.SQL(), sourceOwner)))
	}
	return statements
}
