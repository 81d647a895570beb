package exporter

import (
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/codec/otlpjson"
	"github.com/typehouse/typehouse/internal/ingest/encode"
)

// The causes of a drop, in addition to the encoder's.
const (
	causeRefused    = "refused"
	causeGaveUp     = "gave_up"
	causeShutdown   = "shutdown"
	causeUnreadable = "unreadable"
	causeCorrupt    = "corrupt"
)

var dropReasons = map[string]string{
	encode.NoTenant.String(): "they have no valid tenant. Check the `tenant` keys, or set tenant::fallback. " +
		"A header requires include_metadata on the receiver, and no batch processor before the exporter",
	encode.TooLarge.String(): fmt.Sprintf("the size limit is %d MiB for a record; %d MiB for its resource, scope or metric description; "+
		"and %d GiB for those repeated for each record of the request", encode.MaxRecordSize>>20, encode.MaxSharedSize>>20, encode.MaxRepeatedSize>>30),
	encode.TooDeep.String(): fmt.Sprintf("the nesting limit of a value is %d levels", otlpjson.MaxDepth),
	encode.Expired.String(): "they are older than their retention. Check the sender's clock, and retention_days",
	encode.NoType.String():  "a metric has no type, and so no points",
	causeRefused:            "ClickHouse rejects them. Check the constraints and computed columns that were added to the table",
	causeGaveUp:             "retry_on_failure allows no further attempt. With its defaults, retries never stop",
	causeShutdown:           "ClickHouse was unavailable at shutdown, and the queue is in memory. Remove `wal::enabled: false` to keep them",
	causeUnreadable:         "sending_queue::storage holds requests that this release cannot read (each counts as one item)",
	causeCorrupt:            "their records in the write-ahead log are corrupt or missing",
}

// dropLogger logs the first drop of each cause at once, and sums the later ones into one line each logInterval.
type dropLogger struct {
	logger *zap.Logger
	mutex  sync.Mutex
	// summaries has an entry for each cause that was logged within logInterval.
	summaries map[string]*dropSummary
}

type dropSummary struct {
	itemCount int
	example   string
	timer     *time.Timer
}

func (l *dropLogger) add(cause string, itemCount int, example string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	summary, wasLogged := l.summaries[cause]
	if !wasLogged {
		summary = &dropSummary{timer: time.AfterFunc(logInterval, func() { l.flush(cause) })}
		l.summaries[cause] = summary
	}
	if summary.itemCount += itemCount; summary.example == "" {
		summary.example = example
	}
	if !wasLogged {
		l.logSummary(cause, summary)
	}
}

func (l *dropLogger) flush(cause string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if summary := l.summaries[cause]; summary != nil && summary.itemCount > 0 {
		l.logSummary(cause, summary)
		summary.timer.Reset(logInterval)
	} else {
		delete(l.summaries, cause)
	}
}

func (l *dropLogger) logSummary(cause string, summary *dropSummary) {
	if summary.itemCount > 0 {
		l.logger.Error("Dropped items: "+dropReasons[cause]+".",
			zap.String("cause", cause), zap.Int("items", summary.itemCount), zap.String("first", summary.example))
	}
	summary.itemCount, summary.example = 0, ""
}

func (l *dropLogger) close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for cause, summary := range l.summaries {
		summary.timer.Stop()
		l.logSummary(cause, summary)
	}
	clear(l.summaries)
}
