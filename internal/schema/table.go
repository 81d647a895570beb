package schema

import "slices"

// Column is a stored column, or an ALIAS if Alias is set.
type Column struct {
	Name  string
	Type  Type
	Codec string // defaultCodec if empty
	Alias string
}

// Part identifies consecutive columns that are encoded as one entry, in ClickHouse's
// RowBinary format. The numbers are stored in the disk queue: never reuse one.
// For the same reason a new column is appended to its part, so that older entries
// decode it as its zero value.
type Part uint8

// Shared parts apply to all following rows, until the next entry of the same part.
const (
	OwnerPart       Part = 1
	SeriesOwnerPart Part = 2
	ResourcePart    Part = 3
	ScopePart       Part = 4
	MetricNamePart  Part = 5
	MetricPart      Part = 6
)

// Row parts each add one row. They start with the row's stored time and, for
// metrics, its series id.
const (
	SeriesPart               Part = 16
	SpanPart                 Part = 17
	LogPart                  Part = 18
	PointPart                Part = 19
	HistogramPart            Part = 20
	ExponentialHistogramPart Part = 21
	SummaryPart              Part = 22
)

// SharedPartCount is the highest shared part plus one.
const SharedPartCount = MetricPart + 1

// ColumnGroup is the columns of one part.
type ColumnGroup struct {
	Part    Part
	Columns []Column
}

// Table is a table of the MergeTree family.
type Table struct {
	Name string
	// Groups is in column order. The last is the row part; the others are shared.
	Groups  []ColumnGroup
	Aliases []Column
	// AddedAliases are not in CREATE TABLE. AliasesMigration adds them, so they can be absent.
	AddedAliases []Column
	Indexes      []string
	// Variant is the part of the engine's name before "MergeTree".
	Variant     string
	PartitionBy string
	OrderBy     string
	ShardBy     string
	// TTLBaseExpr is the time from which a row's retention counts. Its unit is seconds
	// or days, so that adding the retention cannot overflow.
	TTLBaseExpr string
	// MergeSelectorBase is merge_selector_base, roughly the number of parts per merge;
	// defaultMergeSelectorBase if 0. A higher value rewrites rows less often, and leaves more parts to read.
	MergeSelectorBase int
	Settings          []string
}

// Columns lists the stored columns.
func (t *Table) Columns() []Column {
	var all []Column
	for _, g := range t.Groups {
		all = append(all, g.Columns...)
	}
	return all
}

// RowPart returns the part that adds a row to t.
func (t *Table) RowPart() Part { return t.Groups[len(t.Groups)-1].Part }

// InsertTables lists the tables that the exporter inserts into.
var InsertTables = []*Table{Spans, Logs, Series, Points, Histograms, ExponentialHistograms, Summaries}

// PointTables lists the tables whose rows belong to a series.
var PointTables = []*Table{Points, Histograms, ExponentialHistograms, Summaries}

// TelemetryTables lists the tables of TablesMigration. Each has a tenant and a retention.
var TelemetryTables = append(InsertTables[:len(InsertTables):len(InsertTables)], Meta, MetaValues, Rollup)

// RetainedTables lists every table that has a tenant and a retention.
var RetainedTables = slices.Concat(TelemetryTables, []*Table{SpanMeta.Table, LogMeta.Table})

const (
	defaultMergeSelectorBase = 10

	defaultCodec      = "ZSTD(1)"
	deltaCodec        = "Delta(8), ZSTD(1)"
	timeCodec         = "GCD, " + deltaCodec // most clocks have µs or ms resolution
	uncompressedCodec = "NONE"
	smallIntegerCodec = "T64, ZSTD(1)" // for integers whose high bits are unused
	// ZSTD level 3 finds longer matches in attributes than level 1, so they are smaller and faster to read.
	attributeCodec = "ZSTD(3)"

	dailyPartitionKey = "(retention_days, toDate32(timestamp))"
	timestampTTLBase  = "toDateTime64(timestamp, 0, 'UTC')"
)
