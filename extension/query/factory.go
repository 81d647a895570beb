// Package query implements the typehouse_query extension: the HTTP read API, Jaeger's
// gRPC remote storage API, and the query metrics service.
package query

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/typehouse/typehouse/extension/query/internal/metadata"
)

// NewFactory returns the factory of the typehouse_query extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, createExtension, metadata.ExtensionStability)
}

func createExtension(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	cfg := config.(*Config)
	return &service{
		config:       cfg,
		telemetry:    settings.TelemetrySettings,
		queryMetrics: newQueryMetrics(cfg, settings.TelemetrySettings),
	}, nil
}
