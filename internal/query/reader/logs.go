package reader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/typehouse/typehouse/internal/schema"
)

// ReadLogs returns all log records of the tenants.
func (r *Reader) ReadLogs(ctx context.Context, tenants ...string) (plog.Logs, error) {
	w, ld := newWhereClause(tenants), plog.NewLogs()
	scopes := newScopeIndex(ld.ResourceLogs().AppendEmpty, func(rl plog.ResourceLogs) plog.ScopeLogs {
		return rl.ScopeLogs().AppendEmpty()
	})
	return ld, r.selectRows(ctx, schema.Logs, w.String(), w.params, func(row *encodedRow) error {
		scope, err := scopes.getOrCreate(row)
		if err != nil {
			return err
		}
		return decodeLogRecord(row.rowPart, scope.LogRecords().AppendEmpty())
	})
}

// LogQuery selects log records. Except for Tenants, a field with its zero value does not filter.
type LogQuery struct {
	Tenants            []string
	Service, EventName string
	TimeRange
	MinSeverity plog.SeverityNumber
	TraceID     *pcommon.TraceID
	// Text is a case-insensitive substring of the body.
	Text    string
	Filters []Filter
}

func (q LogQuery) buildWhere() *whereClause {
	w := newWhereClause(q.Tenants)
	w.addEqual("service_name", q.Service)
	w.addEqual("event_name", q.EventName)
	w.addTimeRange("timestamp", q.TimeRange)
	w.addFilters(q.Filters)
	if q.MinSeverity > 0 {
		w.addMinSeverity(q.MinSeverity)
	}
	if q.TraceID != nil {
		w.addTraceIDs([]pcommon.TraceID{*q.TraceID})
	}
	if q.Text != "" {
		w.addCondition("%s", w.buildSubstringCondition("body", q.Text))
	}
	return w
}

// Log is a log record with its tenant, resource and scope.
type Log struct {
	Tenant   string
	Resource pcommon.Resource
	Scope    pcommon.InstrumentationScope
	// Time is the value of the timestamp column, which can differ from Record.Timestamp.
	Time   pcommon.Timestamp
	Record plog.LogRecord
}

// logOrder sorts records with equal timestamps in the order in which they were observed, newest first.
const logOrder = "timestamp DESC, observed_timestamp DESC, tenant, service_name, body"

// FindLogs returns a page of the matching records, in logOrder.
func (r *Reader) FindLogs(ctx context.Context, q LogQuery, page Page) ([]Log, error) {
	w := q.buildWhere()
	// The timestamp at the end of the page bounds the second query, so that it reads no older complete rows.
	sql := fmt.Sprintf("SELECT timestamp FROM %s %s ORDER BY timestamp DESC LIMIT 1 OFFSET %d", r.qualifiedName(schema.Logs), w, page.Offset+page.Limit)
	pageEnd, err := collectRows(ctx, r, sql, w, bindSingleColumn[time.Time])
	if err != nil {
		return nil, err
	}
	if len(pageEnd) > 0 && page.Limit > 0 {
		w.addTimeRange("timestamp", TimeRange{From: pageEnd[0]})
	}
	var logs []Log
	err = r.selectPage(ctx, schema.Logs, w, logOrder, page, func(row *encodedRow) error {
		log := Log{
			Tenant:   row.seekField(&logTenantField).Text(),
			Resource: pcommon.NewResource(),
			Scope:    pcommon.NewInstrumentationScope(),
			Time:     pcommon.Timestamp(row.seekField(&logTimestampField).Uint64()),
			Record:   plog.NewLogRecord(),
		}
		logs = append(logs, log)
		if err := errors.Join(decodeResourceAndScope(row, log.Resource, log.Scope), decodeLogRecord(row.rowPart, log.Record)); err != nil {
			return err
		}
		return r.ReserveMemory(attributeOverheadBytes * (log.Resource.Attributes().Len() + log.Record.Attributes().Len()))
	})
	return logs, err
}
