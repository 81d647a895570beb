package chclient

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

type (
	extraSettingsKey struct{}
	unpinnedKey      struct{}
	statementKindKey struct{}
	progressKey      struct{}
)

// WithSettings adds settings to the statements that a pool runs with the returned
// context. They override the pinned settings, and none of them is optional.
func WithSettings(ctx context.Context, settings clickhouse.Settings) context.Context {
	return context.WithValue(ctx, extraSettingsKey{}, settings)
}

// WithoutPinnedSettings is for a statement that the user wrote: it runs with the
// settings of the profile and the DSN.
func WithoutPinnedSettings(ctx context.Context) context.Context {
	return context.WithValue(ctx, unpinnedKey{}, true)
}

// WithProgress passes the rows and bytes that a pool's statements read to report, as
// increments. HTTP has one report for each statement: what was read before the response began.
func WithProgress(ctx context.Context, report func(*clickhouse.Progress)) context.Context {
	return clickhouse.Context(context.WithValue(ctx, progressKey{}, report), clickhouse.WithProgress(report))
}

// pinnedPool sends pinnedSettings with each statement of a clickhouse-go pool.
type pinnedPool struct {
	driver.Conn
	// rejectedNames is the set of setting names that the user may not change.
	rejectedNames sync.Map
}

func (p *pinnedPool) Query(ctx context.Context, sql string, args ...any) (rows driver.Rows, err error) {
	err = p.runStatement(ctx, poolQuery, func(ctx context.Context) error {
		rows, err = p.Conn.Query(ctx, sql, args...)
		return err
	})
	return rows, err
}

func (p *pinnedPool) QueryRow(ctx context.Context, sql string, args ...any) (row driver.Row) {
	_ = p.runStatement(ctx, poolQuery, func(ctx context.Context) error { // row holds the error
		row = p.Conn.QueryRow(ctx, sql, args...)
		return row.Err()
	})
	return row
}

func (p *pinnedPool) Select(ctx context.Context, dest any, sql string, args ...any) error {
	return p.runStatement(ctx, poolQuery, func(ctx context.Context) error { return p.Conn.Select(ctx, dest, sql, args...) })
}

func (p *pinnedPool) Exec(ctx context.Context, sql string, args ...any) error {
	return p.runStatement(ctx, poolWrite, func(ctx context.Context) error { return p.Conn.Exec(ctx, sql, args...) })
}

func (p *pinnedPool) PrepareBatch(ctx context.Context, sql string, options ...driver.PrepareBatchOption) (batch driver.Batch, err error) {
	err = p.runStatement(ctx, poolWrite, func(ctx context.Context) error {
		batch, err = p.Conn.PrepareBatch(ctx, sql, options...)
		return err
	})
	return batch, err
}

// runStatement calls send again without each optional setting that the server
// rejects, and omits that setting from later statements. The server checks
// settings before it executes a statement, so the retry repeats no work.
func (p *pinnedPool) runStatement(ctx context.Context, kind statementKind, send func(context.Context) error) error {
	ctx = context.WithValue(ctx, statementKindKey{}, kind)
	if ctx.Value(unpinnedKey{}) != nil {
		kind = 0
	}
	extraSettings, _ := ctx.Value(extraSettingsKey{}).(clickhouse.Settings)
	for {
		settings, optionalNames := p.buildSettings(kind)
		maps.Copy(settings, extraSettings)
		err := send(clickhouse.Context(ctx, clickhouse.WithSettings(settings)))
		name := parseRejectedSetting(err)
		if !slices.Contains(optionalNames, name) {
			return err
		}
		p.rejectedNames.Store(name, true)
	}
}

func (p *pinnedPool) buildSettings(kind statementKind) (settings clickhouse.Settings, optionalNames []string) {
	settings = clickhouse.Settings{}
	for _, s := range pinnedSettings {
		if s.statements&kind == 0 {
			continue
		}
		if s.enforcement == optional {
			if _, rejected := p.rejectedNames.Load(s.name); rejected {
				continue
			}
			optionalNames = append(optionalNames, s.name)
		}
		settings[s.name] = s.value
	}
	return settings, optionalNames
}

// errSettingConstraintViolation is the server's code for a const, min or max constraint.
const errSettingConstraintViolation proto.Error = 452

var rejectedSettingPattern = regexp.MustCompile(`(?:Cannot modify '|Setting )(\w+)(?:' setting| should)`)

// parseRejectedSetting returns the name of the setting that err forbids the user
// to change, or "" for any other error.
func parseRejectedSetting(err error) string {
	code, message, _ := ParseException(err)
	if code != proto.ErrReadonly && code != errSettingConstraintViolation {
		return ""
	}
	if match := rejectedSettingPattern.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}

var rejectedTableSettingPattern = regexp.MustCompile(`[Ss]etting '?(\w+_\w+)`)

// ParseRejectedTableSetting returns the name of the setting that err reports as
// constrained, read-only or unknown, or "" for any other error.
func ParseRejectedTableSetting(err error) string {
	_, message, _ := ParseException(err)
	match := rejectedTableSettingPattern.FindStringSubmatch(message)
	if match == nil || !HasCode(err, errSettingConstraintViolation, proto.ErrUnknownSetting, proto.ErrReadonlySetting) {
		return ""
	}
	return match[1]
}
