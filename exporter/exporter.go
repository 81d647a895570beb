package exporter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/ingest"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/schema"
)

// signalExporter encodes the requests of one signal and hands them to its ingest pipeline.
type signalExporter struct {
	settings   exporter.Settings
	config     *Config
	signal     pipeline.Signal
	tables     []*schema.Table
	recordMeta func(scope, metric string) bool

	registry *registry
	shared   *sharedState
	reporter *reporter
	// ingest is nil before Start.
	ingest    *ingest.Pipeline
	isStopped bool
}

func (r *registry) newExporter(settings exporter.Settings, config *Config, signal pipeline.Signal, tables ...*schema.Table) (*signalExporter, error) {
	e := &signalExporter{settings: settings, config: config, signal: signal, tables: tables, recordMeta: config.RecordMeta.Compile(), registry: r}
	r.add(e)
	var err error
	e.reporter, err = newReporter(settings, signal, &e.shared.warnings)
	return e, err
}

// Capabilities reports that pdata is not modified.
func (*signalExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

// newConsumeFunc encodes on the receiver's goroutine, so that no pdata is retained.
func newConsumeFunc[T any](e *signalExporter, encodeRequest func(T, encode.Policy) (batch.Request, encode.Drops)) func(context.Context, T) error {
	return func(ctx context.Context, data T) error {
		resolveTenant := e.config.Tenant.NewResolver(ctx)
		request, drops := encodeRequest(data, encode.Policy{
			Owner: func(resource pcommon.Resource) (encode.Owner, bool) {
				tenant, ok := resolveTenant(resource)
				return e.config.Retention.Owner(e.signal, tenant), ok
			},
			RecordMeta: e.recordMeta,
			Now:        time.Now(),
		})
		return e.enqueue(ctx, request, drops)
	}
}

// enqueue counts drops only when the sender will not resend them. It rejects a
// request that has nothing to store, unless its items are merely expired or untyped.
func (e *signalExporter) enqueue(ctx context.Context, request batch.Request, drops encode.Drops) error {
	if e.ingest == nil {
		return errors.New("the exporter has not been started")
	}
	if request.ItemCount > 0 {
		err := e.ingest.Queue.Enqueue(ctx, request)
		if e.reporter.enqueueFinished(request.ItemCount, err); err != nil {
			return err
		}
	}
	var rejection error
	for cause, drop := range drops.All() {
		e.reporter.itemsDropped(cause.String(), drop.Items, fmt.Sprintf("%.100q", drop.Example))
		if request.ItemCount == 0 && cause != encode.Expired && cause != encode.NoType {
			rejection = consumererror.NewPermanent(fmt.Errorf("refused %d items: %s", drop.Items, dropReasons[cause.String()]))
		}
	}
	return rejection
}
