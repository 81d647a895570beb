package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// DeduplicationWindow is the default number of recent parts whose deduplication
// tokens a table retains. All writers share it.
const DeduplicationWindow = 50_000

// The names of the settings that hold the window.
const (
	unreplicatedWindowSetting = "non_replicated_deduplication_window"
	replicatedWindowSetting   = "replicated_deduplication_window"
)

var tableSettings = []string{
	dropPartsSetting,
	// A separate stream of string lengths uses 10% more disk for spans.
	"string_serialization_version = 'single_stream'",
	// Statistics on every column would make each merge 10% slower.
	"auto_statistics_types = ''",
	"materialize_ttl_recalculate_only = 1",
	fmt.Sprint(unreplicatedWindowSetting, " = ", DeduplicationWindow),
	fmt.Sprint(replicatedWindowSetting, " = ", DeduplicationWindow),
	"replicated_deduplication_window_seconds = 604800",
	// A horizontal merge of LowCardinality arrays is several times slower than a vertical one.
	"vertical_merge_algorithm_min_rows_to_activate = 1",
	"vertical_merge_algorithm_min_columns_to_activate = 1",
	// An inserted part is compact, which is cheaper to write. A merged part is wide,
	// which a vertical merge requires.
	"min_level_for_wide_part = 1",
	"min_bytes_for_wide_part = 1048576",
}

func buildTableSettings(t *Table) []string {
	return slices.Concat(tableSettings, []string{fmt.Sprint("merge_selector_base = ", cmp.Or(t.MergeSelectorBase, defaultMergeSelectorBase))}, t.Settings)
}

// OmitTuningSetting returns a CREATE TABLE or MODIFY SETTING statement without the table setting
// name, or "" if nothing remains of it. ok is false if sql lacks the setting, or if the setting is
// required: with the server's default window, an unreplicated table deduplicates nothing.
func OmitTuningSetting(sql, name string) (remainder string, ok bool) {
	if name == unreplicatedWindowSetting && !strings.Contains(sql, "\nENGINE = Replicated") && !strings.Contains(sql, "\nENGINE = Shared") {
		return sql, false
	}
	if name == horizontalTTLMergeSettingName && strings.HasSuffix(sql, " MODIFY SETTING "+HorizontalTTLMergeSetting) {
		return "", true
	}
	head, tail, _ := strings.CutLast(sql, "\nSETTINGS ")
	list, comment, isCreate := strings.Cut(tail, "\nCOMMENT ")
	settings := strings.Split(list, ",")
	index := slices.IndexFunc(settings, func(setting string) bool { return strings.HasPrefix(strings.TrimSpace(setting), name+" = ") })
	if !isCreate || index < 0 {
		return sql, false
	}
	if settings = slices.Delete(settings, index, index+1); len(settings) > 0 {
		head += "\nSETTINGS " + strings.TrimSpace(strings.Join(settings, ","))
	}
	return head + "\nCOMMENT " + comment, true
}

func (l Layout) buildDeduplicationMigration() Migration {
	m := Migration{Version: 14, Name: DeduplicationMigration, Disabled: l.DeduplicationWindow == 0, DependsOnConfig: true, IsOptional: true}
	setting := replicatedWindowSetting
	if l.EnginePrefix == "" && !l.SharedDatabase {
		setting = unreplicatedWindowSetting
	}
	for _, t := range TelemetryTables {
		modify := "ALTER TABLE " + l.QualifiedLocalName(t.Name) + l.OnCluster() + " MODIFY SETTING " + setting + " = "
		m.Revert = append(m.Revert, fmt.Sprint(modify, DeduplicationWindow))
		if !m.Disabled {
			m.Alter = append(m.Alter, fmt.Sprint(modify, l.DeduplicationWindow))
		}
	}
	return m
}
