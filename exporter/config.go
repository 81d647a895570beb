package exporter

import (
	"go.opentelemetry.io/collector/component"

	"github.com/typehouse/typehouse/internal/config"
)

// Config configures the exporter. Only the endpoint is required.
type Config = config.Exporter

// The types of Config's fields.
type (
	ColdStorageConfig   = config.ColdStorageConfig
	Connection          = config.Connection
	Contrib             = config.Contrib
	EngineConfig        = config.EngineConfig
	MetricsTablesConfig = config.MetricsTablesConfig
	PromotedAttribute   = config.PromotedAttribute
	RecordMetaConfig    = config.RecordMetaConfig
	RetentionConfig     = config.RetentionConfig
	RetentionDays       = config.RetentionDays
	Storage             = config.Storage
	TableNameConfig     = config.TableNameConfig
	TenantConfig        = config.TenantConfig
	WALConfig           = config.WALConfig
)

func createDefaultConfig() component.Config { return config.NewExporter() }
