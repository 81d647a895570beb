package chclient

import (
	"context"
	"slices"
	"sync"

	"github.com/ClickHouse/ch-go"
)

// optionalSettingsTransport stops sending each optional INSERT setting that the server rejects.
type optionalSettingsTransport struct {
	BlockTransport
	rejectedNames sync.Map
}

// Insert repeats an attempt that failed on an optional setting. The server checks settings before it stores any row.
func (t *optionalSettingsTransport) Insert(ctx context.Context, insert Insert) (InsertResult, error) {
	insert.isOmitted = t.isRejected
	for rejectedNames := []string(nil); ; {
		result, err := t.BlockTransport.Insert(ctx, insert)
		name := parseRejectedSetting(err)
		if !isOptionalSetting(name, nativeInsert) || slices.Contains(rejectedNames, name) {
			return result, err
		}
		rejectedNames = append(rejectedNames, name)
		t.rejectedNames.Store(name, true)
	}
}

// Query omits the same settings, since an INSERT SELECT has those of an INSERT.
func (t *optionalSettingsTransport) Query(ctx context.Context, query ch.Query) error {
	query.Settings = slices.DeleteFunc(slices.Clone(query.Settings), t.isRejected)
	return t.BlockTransport.Query(ctx, query)
}

func (t *optionalSettingsTransport) isRejected(setting ch.Setting) bool {
	_, isRejected := t.rejectedNames.Load(setting.Key)
	return isRejected
}
