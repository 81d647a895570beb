package batch

import (
	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

// keyFields locates the columns by which a table's rows are grouped, sorted and described.
type keyFields struct {
	tenant, retentionDays rowbinary.Field
	// time is `day` for series, and otherwise `timestamp`.
	time rowbinary.Field
	// serviceName is not set for points. metricName and seriesID are set for series and points.
	serviceName, metricName, seriesID rowbinary.Field
}

// fieldsByPart is indexed like tablesByPart.
var fieldsByPart = func() (byPart [256]*keyFields) {
	for _, t := range schema.InsertTables {
		fields := &keyFields{}
		locators := map[string]*rowbinary.Field{
			"tenant": &fields.tenant, "retention_days": &fields.retentionDays, "day": &fields.time, "timestamp": &fields.time,
			"service_name": &fields.serviceName, "metric_name": &fields.metricName, "series_id": &fields.seriesID,
		}
		for _, c := range t.Columns() {
			if field, ok := locators[c.Name]; ok {
				*field = rowbinary.LocateField(t, c.Name)
			}
		}
		byPart[t.RowPart()] = fields
	}
	return byPart
}()

var (
	seriesFields = fieldsByPart[schema.SeriesPart]

	spanNameField = rowbinary.LocateField(schema.Spans, "span_name")
	traceIDField  = rowbinary.LocateField(schema.Spans, "trace_id")
	spanIDField   = rowbinary.LocateField(schema.Spans, "span_id")
)

func (b Block) fields() *keyFields { return fieldsByPart[b.Table.RowPart()] }

// readSharedString reads a string column of one of the row's shared parts.
func (b Block) readSharedString(r *Row, field *rowbinary.Field) []byte {
	return field.Seek(b.Parts[r.Shared[field.Part]]).Bytes()
}
