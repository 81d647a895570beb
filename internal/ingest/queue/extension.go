package queue

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"uuid"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// indexKey holds the ids of all segments, concatenated.
const indexKey = "wal"

func formatSummaryKey(id uuid.UUID) string { return indexKey + "/" + id.String() }

func formatRecordKey(id uuid.UUID, index int) string {
	return formatSummaryKey(id) + "/" + strconv.Itoa(index)
}

// ErrStorageCorrupt reports that a storage extension panicked, as file_storage does on a truncated file.
var ErrStorageCorrupt = errors.New("the storage extension's file is corrupt")

// Extension stores segments in a Collector storage extension, one key for each
// record. Each change is one Batch call, which file_storage applies atomically.
type Extension struct {
	name   string
	client storage.Client
	// mutex is held across each change of ids and of indexKey.
	mutex sync.Mutex
	ids   []uuid.UUID
}

var _ Storage = (*Extension)(nil)

// OpenExtension calls getClient. name identifies the extension and its file in log messages.
func OpenExtension(name string, getClient func() (storage.Client, error)) (*Extension, error) {
	e := &Extension{name: name}
	err := recoverCorruption(func() (err error) {
		e.client, err = getClient()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := e.readIndex(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Join(err, e.Close()))
	}
	return e, nil
}

// recoverCorruption turns a panic or a fault on a memory-mapped file into an error.
func recoverCorruption(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrStorageCorrupt, cause)
		}
	}()
	return call()
}

func (e *Extension) runBatch(operations ...*storage.Operation) error {
	return recoverCorruption(func() error { return e.client.Batch(context.Background(), operations...) })
}

// getValues returns nil for a key that is missing, or whose value is in a corrupt part of the file.
func (e *Extension) getValues(keys ...string) ([][]byte, error) {
	operations := make([]*storage.Operation, len(keys))
	for i, key := range keys {
		operations[i] = storage.GetOperation(key)
	}
	err := e.runBatch(operations...)
	if errors.Is(err, ErrStorageCorrupt) {
		for _, operation := range operations {
			if err := e.runBatch(operation); err != nil && !errors.Is(err, ErrStorageCorrupt) {
				return nil, err
			}
		}
	} else if err != nil {
		return nil, err
	}
	values := make([][]byte, len(keys))
	for i, operation := range operations {
		values[i] = operation.Value
	}
	return values, nil
}

func buildIndexOperation(ids []uuid.UUID) *storage.Operation {
	value := []byte{}
	for _, id := range ids {
		value = append(value, id[:]...)
	}
	return storage.SetOperation(indexKey, value)
}

// Describe implements Storage.
func (e *Extension) Describe(id uuid.UUID) string { return e.name + ", key " + formatSummaryKey(id) }

// readIndex must succeed before any write, which would otherwise replace an index that it has not seen.
func (e *Extension) readIndex() error {
	operation := storage.GetOperation(indexKey)
	if err := e.runBatch(operation); err != nil {
		return err
	}
	for id := range slices.Chunk(operation.Value, len(uuid.UUID{})) {
		if len(id) == len(uuid.UUID{}) {
			e.ids = append(e.ids, uuid.UUID(id))
		}
	}
	return nil
}

// List implements Storage. It also adopts a version 1 queue.
func (e *Extension) List() ([]Summary, error) {
	var keys []string
	for _, id := range e.ids {
		keys = append(keys, formatSummaryKey(id))
	}
	values, err := e.getValues(append(keys, version1MetadataKey)...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.name, err)
	}
	summaries := make([]Summary, len(e.ids))
	for i, id := range e.ids {
		var ok bool
		if summaries[i], ok = decodeSummary(id, values[i]); !ok {
			if summaries[i], err = e.rebuildSummary(id); err != nil {
				return nil, fmt.Errorf("%s: %w", e.Describe(id), err)
			}
		}
	}
	adopted, err := e.adoptVersion1(values[len(keys)])
	if err != nil {
		return summaries, fmt.Errorf("%s: adopt the version 1 queue: %w", e.name, err)
	}
	return append(summaries, adopted...), nil
}

func (e *Extension) rebuildSummary(id uuid.UUID) (Summary, error) {
	var contents Contents
	for index := 0; ; index++ {
		values, err := e.getValues(formatRecordKey(id, index))
		if err != nil || values[0] == nil {
			summary := contents.summarize(id)
			summary.RecordCount = index
			return summary, err
		}
		contents.decodeRecords(id, values[0])
	}
}

func listRecordKeys(summary Summary) []string {
	keys := make([]string, summary.RecordCount)
	for index := range keys {
		keys[index] = formatRecordKey(summary.ID, index)
	}
	return keys
}

// Read implements Storage.
func (e *Extension) Read(summary Summary) (contents Contents, err error) {
	version1Keys, err := e.listVersion1Keys(summary.ID)
	if err != nil {
		return contents, err
	}
	values, err := e.getValues(append(listRecordKeys(summary), version1Keys...)...)
	if err != nil {
		return contents, err
	}
	for _, frame := range values[:summary.RecordCount] {
		contents.decodeRecords(summary.ID, frame)
	}
	if len(version1Keys) == 0 {
		contents.countDamage(summary)
	}
	contents.decodeVersion1Items(values[summary.RecordCount:])
	return contents, nil
}

// Append implements Storage.
func (e *Extension) Append(summary Summary, record Record) error {
	head, body := encodeRecord(summary.ID, record)
	operations := []*storage.Operation{
		storage.SetOperation(formatRecordKey(summary.ID, summary.RecordCount-1), slices.Concat(head, body)),
		storage.SetOperation(formatSummaryKey(summary.ID), encodeSummary(summary)),
	}
	if summary.RecordCount > 1 || record.Checkpoint != nil {
		return e.runBatch(operations...)
	}
	return e.updateIndex(operations, func(ids []uuid.UUID) []uuid.UUID { return append(ids, summary.ID) }, nil)
}

// updateIndex runs before, the index update and after as one Batch. In that
// order the index never lists a partial segment, even without transactions.
func (e *Extension) updateIndex(before []*storage.Operation, update func([]uuid.UUID) []uuid.UUID, after []*storage.Operation) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	ids := update(slices.Clone(e.ids))
	if err := e.runBatch(slices.Concat(before, []*storage.Operation{buildIndexOperation(ids)}, after)...); err != nil {
		return err
	}
	e.ids = ids
	return nil
}

// Delete implements Storage.
func (e *Extension) Delete(summary Summary) error {
	version1Keys, err := e.listVersion1Keys(summary.ID)
	if err != nil {
		return err
	}
	var operations []*storage.Operation
	for _, key := range slices.Concat(listRecordKeys(summary), version1Keys, []string{formatVersion1ListKey(summary.ID), formatSummaryKey(summary.ID)}) {
		operations = append(operations, storage.DeleteOperation(key))
	}
	return e.updateIndex(nil, func(ids []uuid.UUID) []uuid.UUID {
		return slices.DeleteFunc(ids, func(id uuid.UUID) bool { return id == summary.ID })
	}, operations)
}

// Sync does nothing: the extension's own configuration decides when it syncs.
func (*Extension) Sync() error { return nil }

// Close implements Storage.
func (e *Extension) Close() error {
	return recoverCorruption(func() error { return e.client.Close(context.Background()) })
}
