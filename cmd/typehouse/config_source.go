package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/typehouse/typehouse/internal/config"
)

const dsnVariable = "TYPEHOUSE_DSN"

var (
	errNoSource = errors.New("no ClickHouse connection is configured: pass --config FILE or --dsn, or set " + dsnVariable)
	// errNoComponent is wrapped when the config has no component of the requested type.
	errNoComponent = errors.New("the config has no such component")
)

// configLoader loads a command's settings from the collector's config or from a DSN.
type configLoader struct {
	cmd        *cobra.Command
	configURIs []string
	exporterID string
	dsn        string
	resolved   *confmap.Conf
}

// newConfigLoader adds --config, --exporter and --dsn to cmd and its subcommands.
func newConfigLoader(cmd *cobra.Command) *configLoader {
	s := &configLoader{cmd: cmd}
	flags := cmd.PersistentFlags()
	flags.StringArrayVar(&s.configURIs, "config", nil, "the collector's config `FILE`; repeat it to merge several, as the collector does")
	flags.StringVar(&s.exporterID, "exporter", "", "the exporter's `ID`, such as typehouse/eu, if the config has several")
	flags.StringVar(&s.dsn, "dsn", "", "a `DSN` such as tcp://user:password@host:9000/otel, instead of --config (default $"+dsnVariable+")")
	cmd.MarkFlagsMutuallyExclusive("config", "dsn")
	return s
}

func (s *configLoader) hasConfig() bool { return len(s.configURIs) > 0 }

// exporter returns the exporter's validated config, or errNoSource if neither a config nor a DSN is set.
func (s *configLoader) exporter(ctx context.Context) (*config.Exporter, error) {
	if s.hasConfig() {
		section, err := s.findComponent(ctx, "exporters", "typehouse", s.exporterID, "--exporter")
		if err != nil {
			return nil, err
		}
		return parseExporterConfig(section)
	}
	if s.exporterID != "" {
		return nil, errors.New("--exporter requires --config")
	}
	dsn := cmp.Or(s.dsn, os.Getenv(dsnVariable))
	if dsn == "" {
		return nil, errNoSource
	}
	return parseExporterConfig(confmap.NewFromStringMap(map[string]any{"endpoint": dsn}))
}

func parseExporterConfig(section *confmap.Conf) (*config.Exporter, error) {
	cfg := config.NewExporter()
	if err := section.Unmarshal(cfg); err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

// extension returns the config section of an extension of componentType. id is the value
// of the caller's --extension flag, and may be empty if only one extension has that type.
func (s *configLoader) extension(ctx context.Context, componentType, id string) (*confmap.Conf, error) {
	return s.findComponent(ctx, "extensions", componentType, id, "--extension")
}

func (s *configLoader) findComponent(ctx context.Context, kind, componentType, id, flagName string) (*confmap.Conf, error) {
	id, err := s.findComponentID(ctx, kind, componentType, id, flagName)
	if err != nil {
		return nil, err
	}
	return s.resolved.Sub(kind + confmap.KeyDelimiter + id)
}

// findComponentID returns id or, if that is empty, the id of the only component of componentType.
func (s *configLoader) findComponentID(ctx context.Context, kind, componentType, id, flagName string) (string, error) {
	collectorConfig, err := s.resolveConfig(ctx)
	if err != nil {
		return "", err
	}
	components, err := collectorConfig.Sub(kind)
	if err != nil {
		return "", err
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(components.ToStringMap())), func(key string) bool {
		keyType, _, _ := strings.Cut(key, "/")
		return strings.TrimSpace(keyType) != componentType
	})
	switch {
	case len(ids) == 0:
		return "", fmt.Errorf("%s::%s: %w", kind, componentType, errNoComponent)
	case id == "" && len(ids) == 1:
		id = ids[0]
	case !slices.Contains(ids, id):
		return "", fmt.Errorf("set %s to one of the config's %s: %s", flagName, kind, strings.Join(ids, ", "))
	}
	return id, nil
}

// resolveConfig caches its result, because a config file can be a pipe that is readable only once.
func (s *configLoader) resolveConfig(ctx context.Context) (*confmap.Conf, error) {
	if s.resolved != nil {
		return s.resolved, nil
	}
	if !s.hasConfig() {
		return nil, errors.New("this command requires the collector's config: pass --config FILE")
	}
	// The env provider logs a warning for each unset variable.
	warningCore := zapcore.NewCore(zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"}), zapcore.AddSync(s.cmd.ErrOrStderr()), zap.WarnLevel)
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              s.configURIs,
		ProviderFactories: []confmap.ProviderFactory{envprovider.NewFactory(), fileprovider.NewFactory(), yamlprovider.NewFactory()},
		ProviderSettings:  confmap.ProviderSettings{Logger: zap.New(warningCore)},
		DefaultScheme:     "env",
	})
	if err != nil {
		return nil, err
	}
	s.resolved, err = resolver.Resolve(ctx)
	return s.resolved, errors.Join(err, resolver.Shutdown(ctx))
}
