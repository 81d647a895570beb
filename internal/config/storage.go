package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// Storage has the keys that affect the table definitions.
type Storage struct {
	// ClusterName puts the rows in local tables, under Distributed ones.
	ClusterName string `mapstructure:"cluster_name"`
	// EachNode creates the schema on each address of the endpoint in turn, for a
	// cluster that has no Keeper to run ON CLUSTER. Default false.
	EachNode bool `mapstructure:"migrate_each_node"`
	// TableEngine is MergeTree (the default), ReplicatedMergeTree or SharedMergeTree.
	TableEngine EngineConfig `mapstructure:"table_engine"`
	// DatabaseEngine defaults to the server's.
	DatabaseEngine EngineConfig `mapstructure:"database_engine"`
	// DeduplicationWindow is the number of blocks whose tokens a table retains; 0 is schema.DeduplicationWindow.
	DeduplicationWindow int `mapstructure:"deduplication_window"`
	// Cold is off by default.
	Cold ColdStorageConfig `mapstructure:"cold_storage"`
	// CreateViews adds views in the shape of contrib's tables. Default true.
	CreateViews bool `mapstructure:"create_views"`
	// StoreViewMaps stores the attribute maps of the views of traces and logs,
	// which are otherwise built on each read. By default it is on if the database
	// has contrib's table of spans or logs, adopted or not.
	StoreViewMaps *bool `mapstructure:"store_view_maps"`
	// Promoted is empty by default.
	Promoted []PromotedAttribute `mapstructure:"promoted_attributes"`
}

// EngineConfig names an engine.
type EngineConfig struct {
	Name string `mapstructure:"name"`
	// Params is a comma-separated list of SQL string literals.
	Params string `mapstructure:"params"`
}

// ColdStorageConfig moves parts to a volume of one of the server's storage policies.
type ColdStorageConfig struct {
	Policy    string `mapstructure:"policy"`
	Volume    string `mapstructure:"volume"`
	AfterDays int    `mapstructure:"after_days"`
}

var (
	tableEnginePattern  = regexp.MustCompile(`^(?:(Replicated|Shared)?MergeTree)?$`)
	engineNamePattern   = regexp.MustCompile(`^[A-Za-z]*$`)
	engineParamsPattern = regexp.MustCompile(`^\s*(?:'[^'\\]*'(?:\s*,\s*'[^'\\]*')*)?\s*$`)
)

// Validate accepts only values that are safe to include in SQL without quoting.
func (e EngineConfig) Validate() error {
	switch {
	case !engineNamePattern.MatchString(e.Name):
		return fmt.Errorf("name: %q is not a valid engine name", e.Name)
	case !engineParamsPattern.MatchString(e.Params):
		return errors.New("params must be comma-separated quoted strings, such as '/clickhouse/tables/{shard}/{table}', '{replica}'")
	case e.Name == "" && e.Params != "":
		return errors.New("params needs name")
	}
	return nil
}

// Validate requires all three keys or none.
func (c ColdStorageConfig) Validate() error {
	if c != (ColdStorageConfig{}) && (c.Policy == "" || c.Volume == "" || c.AfterDays < 1 || c.AfterDays > maxRetentionDays) {
		return fmt.Errorf("set policy, volume and after_days, which is between 1 and %d", maxRetentionDays)
	}
	return nil
}

// Validate checks the keys against each other.
func (s *Storage) Validate() error {
	engine := s.TableEngine
	switch {
	case !tableEnginePattern.MatchString(engine.Name):
		return fmt.Errorf("table_engine::name: %q would change which rows are kept; use MergeTree, ReplicatedMergeTree or SharedMergeTree", engine.Name)
	case engine.Params != "" && engine.Name == "MergeTree":
		return errors.New("table_engine::params: MergeTree takes none")
	case engine.Params != "" && !strings.Contains(engine.Params, "{table}") && !strings.Contains(engine.Params, "{uuid}"):
		return errors.New("table_engine::params: the path needs {table} or {uuid}, or all tables would share it")
	case s.DeduplicationWindow < 0:
		return fmt.Errorf("deduplication_window: %d is negative; set a number of blocks, such as 10000", s.DeduplicationWindow)
	case s.EachNode && s.ClusterName == "":
		return errors.New("migrate_each_node needs cluster_name")
	}
	_, err := s.buildPromotedColumns()
	return err
}

// Layout returns the schema layout of a valid configuration.
func (c *Exporter) Layout() schema.Layout {
	layout := schema.Layout{
		Database:        c.DatabaseName(),
		DatabaseEngine:  c.DatabaseEngine.Name,
		Cluster:         c.ClusterName,
		EachNode:        c.EachNode,
		EnginePrefix:    strings.TrimSuffix(c.TableEngine.Name, "MergeTree"),
		EngineArguments: c.TableEngine.Params,
		Rollup:          c.Retention.isRollupEnabled(),
		Cold:            schema.ColdStorage{Policy: c.Cold.Policy, Volume: c.Cold.Volume, AfterDays: uint16(c.Cold.AfterDays)},
	}
	layout.DeduplicationWindow = c.DeduplicationWindow
	layout.Promoted, _ = c.buildPromotedColumns()
	if c.CreateViews {
		layout.Views, layout.StoresMapsAfterSwitch = c.viewNames(), c.StoreViewMaps == nil
	}
	if c.DatabaseEngine.Params != "" {
		layout.DatabaseEngine += "(" + c.DatabaseEngine.Params + ")"
	}
	if layout.Database == "default" {
		layout.DatabaseEngine = "" // it exists on every server
		return layout
	}
	return layout.WithDatabaseEngine(c.DatabaseEngine.Name)
}
