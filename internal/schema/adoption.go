package schema

import (
	"fmt"
	"regexp"
	"strings"
)

// WriteAliasSuffix is the name suffix of the Alias table through which contrib's
// exporter writes to one of its tables, both before and after adoption renames it.
const WriteAliasSuffix = "_from_contrib"

// PlaceholderComment is the comment of the table that BuildPlaceholderStatement creates.
const PlaceholderComment = OwnershipComment + ": placeholder of `typehouse schema adopt`"

// TraceTimesName returns the name of the lookup table that contrib's exporter derives from Traces.
func (n ViewNames) TraceTimesName() string { return n.Traces + "_trace_id_ts" }

// BuildPlaceholderStatement returns the DDL of a Merge table with the columns of
// contribTable, which reads the tables in sourceNames other than itself. It keeps a name
// readable across EXCHANGE TABLES: a view could not, because it would reference its own name.
func (l Layout) BuildPlaceholderStatement(name, contribTable string, sourceNames ...string) string {
	patterns := make([]string, len(sourceNames))
	for i, source := range sourceNames {
		patterns[i] = regexp.QuoteMeta(source)
	}
	return fmt.Sprintf("CREATE OR REPLACE TABLE %s%s AS %s\nENGINE = Merge(%s, %s)\nCOMMENT %s", l.QualifiedName(name), l.OnCluster(), l.QualifiedName(contribTable),
		QuoteLiteral(l.Database), QuoteLiteral("^("+strings.Join(patterns, "|")+")$"), QuoteLiteral(PlaceholderComment))
}

// BuildExchangeStatement returns the DDL that swaps the names of two tables atomically.
func (l Layout) BuildExchangeStatement(first, second string) string {
	return "EXCHANGE TABLES " + l.QualifiedName(first) + " AND " + l.QualifiedName(second) + l.OnCluster()
}

// BuildAlias returns an Alias table. That engine stores no comment, so the table has no OwnershipComment.
func (l Layout) BuildAlias(name, target string) Object {
	definition := fmt.Sprintf("%s%s\nENGINE = Alias(%s, %s)\nSETTINGS allow_experimental_alias_table_engine = 1",
		l.QualifiedName(name), l.OnCluster(), QuoteLiteral(l.Database), QuoteLiteral(target))
	return Object{Name: name, Create: "CREATE TABLE IF NOT EXISTS " + definition, Replace: "CREATE OR REPLACE TABLE " + definition}
}

// WriteBufferName returns the name of the table that BuildWriteBuffer creates.
func WriteBufferName(view string) string { return view + WriteAliasSuffix + "_buffer" }

// FormatWriteBufferComment returns the comment of a write buffer that flushes to destination.
func FormatWriteBufferComment(destination string) string {
	return OwnershipComment + ": write buffer of " + destination
}

// BuildWriteBuffer returns a Buffer table that accepts contrib's inserts while its table is
// renamed to destination. It flushes by itself only after 300 s or 256 MiB, and keeps its rows
// if that fails. A table named destination must exist: otherwise a flush discards the rows.
func (l Layout) BuildWriteBuffer(view, contribTable, destination string) Object {
	name := WriteBufferName(view)
	return Object{Name: name, Create: fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s AS %s\nENGINE = Buffer(%s, %s, 1, 300, 300, 100000000, 100000000, 268435456, 268435456)\nCOMMENT %s",
		l.QualifiedName(name), l.OnCluster(), l.QualifiedName(contribTable), QuoteLiteral(l.Database), QuoteLiteral(destination), QuoteLiteral(FormatWriteBufferComment(destination)))}
}

// BuildFlushStatement returns the statement that flushes a Buffer table. Unlike DROP, it reports a failure.
func (l Layout) BuildFlushStatement(buffer string) string {
	return "OPTIMIZE TABLE " + l.QualifiedName(buffer) + l.OnCluster()
}

// BuildAdoptedTraceTimesView returns the equivalent of contrib's materialized view for the
// backup tables. Contrib's own refers to the original names, and receives no rows after adoption.
func (l Layout) BuildAdoptedTraceTimesView() Object {
	name := l.Views.TraceTimesName() + WriteAliasSuffix + "_mv"
	return Object{Name: name, Create: fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS %s%s TO %s\nDEFINER = CURRENT_USER SQL SECURITY DEFINER AS (\n"+
		"SELECT TraceId, min(Timestamp) AS Start, max(Timestamp) AS End FROM %s WHERE notEmpty(TraceId) GROUP BY TraceId\n) COMMENT %s",
		l.QualifiedName(name), l.OnCluster(), l.QualifiedName(BackupTableName(l.Views.TraceTimesName())), l.QualifiedName(BackupTableName(l.Views.Traces)), QuoteLiteral(OwnershipComment))}
}
