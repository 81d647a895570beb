package reader

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

var (
	spanTraceIDField  = rowbinary.LocateField(schema.Spans, "trace_id")
	logTenantField    = rowbinary.LocateField(schema.Logs, "tenant")
	logTimestampField = rowbinary.LocateField(schema.Logs, "timestamp")
)

// seriesKey is the join key between a point and its series.
type seriesKey struct {
	tenant, metricName string
	seriesID           uint64
}

// seriesKeyFields locates the columns of a seriesKey in one table.
type seriesKeyFields struct{ tenant, metricName, seriesID rowbinary.Field }

// seriesKeyFieldsByTable has an entry for schema.Series and for each of schema.PointTables.
var seriesKeyFieldsByTable = func() map[*schema.Table]*seriesKeyFields {
	byTable := map[*schema.Table]*seriesKeyFields{}
	for _, t := range append([]*schema.Table{schema.Series}, schema.PointTables...) {
		byTable[t] = &seriesKeyFields{
			tenant:     rowbinary.LocateField(t, "tenant"),
			metricName: rowbinary.LocateField(t, "metric_name"),
			seriesID:   rowbinary.LocateField(t, "series_id"),
		}
	}
	return byTable
}()

// seekField returns a cursor at the value of field, which must be a column of the row's table.
func (row *encodedRow) seekField(field *rowbinary.Field) *rowbinary.Cursor {
	return field.Seek([]byte(*row.part(field.Part)))
}

// readSeriesKey returns the key of a row of t, which is schema.Series or one of schema.PointTables.
func (row *encodedRow) readSeriesKey(t *schema.Table) seriesKey {
	fields := seriesKeyFieldsByTable[t]
	return seriesKey{
		tenant:     row.seekField(&fields.tenant).Text(),
		metricName: row.seekField(&fields.metricName).Text(),
		seriesID:   row.seekField(&fields.seriesID).Uint64(),
	}
}

func (row *encodedRow) readSpanTraceID() pcommon.TraceID {
	return pcommon.TraceID(row.seekField(&spanTraceIDField).Raw(len(pcommon.TraceID{})))
}
