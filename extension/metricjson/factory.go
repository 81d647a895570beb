// Package metricjson is the metric_json_encoding extension, with which the Kafka
// receiver turns JSON messages into gauge points.
package metricjson

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/extension/metricjson/internal/metadata"
)

// Config has no keys.
type Config struct{}

// NewFactory returns the factory of the metric_json_encoding extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, func() component.Config { return &Config{} }, create, metadata.ExtensionStability)
}

type encoding struct {
	component.StartFunc
	component.ShutdownFunc
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
}

var _ pmetric.Unmarshaler = (*encoding)(nil)

func create(_ context.Context, set extension.Settings, _ component.Config) (extension.Extension, error) {
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	return &encoding{logger: set.Logger, telemetry: telemetry}, err
}

// UnmarshalMetrics never fails: under some of the receiver's settings an error
// would block the partition, and drop the valid messages of the same record.
func (e *encoding) UnmarshalMetrics(record []byte) (pmetric.Metrics, error) {
	return decode(record, time.Now(), func(f *messageError, message []byte) {
		e.telemetry.MetricJSONBadMessages.Add(context.Background(), 1, metric.WithAttributes(attribute.String("cause", string(f.cause))))
		// The collector samples its log by text, so one cause cannot hide another.
		e.logger.Warn("Skipped a bad message: "+string(f.cause), zap.String("problem", f.detail), zap.String("start", formatExcerpt(message)))
	}), nil
}
