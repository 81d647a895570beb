// Package replicator is the typehouse_replicator extension, which loads custom
// tables from S3 and DynamoDB.
package replicator

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/typehouse/typehouse/extension/replicator/internal/metadata"
	"github.com/typehouse/typehouse/internal/replicator"
)

// Config is the extension's configuration.
type Config = replicator.Config

// NewFactory returns the factory that a collector built with ocb registers.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, func() component.Config { return replicator.DefaultConfig() }, createExtension, metadata.ExtensionStability)
}

func createExtension(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &service{config: config.(*Config), logger: settings.Logger, telemetry: telemetry}, err
}
