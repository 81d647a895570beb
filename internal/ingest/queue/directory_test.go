package queue

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

var testOwner = Owner{ExporterID: "typehouse/a", Signal: "logs", Destination: "localhost:9000/otel"}

func openTestDirectory(t *testing.T, root string) *Directory {
	directory, err := CreateDirectory(root, testOwner)
	require.NoError(t, err)
	return directory
}

// faultyFile calls beforeWrite, which returns how many bytes to write and the error to return.
type faultyFile struct {
	writableFile
	beforeWrite func(size int) (int, error)
	isCrashed   func() bool
	syncCount   *int
}

func (f faultyFile) WriteAt(data []byte, offset int64) (int, error) {
	size, fault := f.beforeWrite(len(data))
	size, err := f.writableFile.WriteAt(data[:size], offset)
	return size, errors.Join(fault, err)
}

func (f faultyFile) Truncate(size int64) error {
	if f.isCrashed() {
		return errCrashed
	}
	return f.writableFile.Truncate(size)
}

func (f faultyFile) Sync() error {
	*f.syncCount++
	return f.writableFile.Sync()
}

var errCrashed = errors.New("injected crash")

func (d *Directory) injectFaults(beforeWrite func(size int) (int, error), isCrashed func() bool) (syncCount *int) {
	openFile, syncCount := d.openFile, new(int)
	d.openFile = func(path string, flag int) (writableFile, error) {
		file, err := openFile(path, flag)
		return faultyFile{file, beforeWrite, isCrashed, syncCount}, err
	}
	return syncCount
}

func newRandomRequest(random *rand.Rand) batch.Request {
	return newRequest(1+random.IntN(3), random.IntN(maxCopiedBodySize), byte(random.Uint32()))
}

// recoverEntries returns the entries of every request that a new process finds under root.
func recoverEntries(t *testing.T, root string) (entries [][]byte, lostItems int) {
	q := newTestQueue(t, Options{Storage: openTestDirectory(t, root)})
	q.Drain()
	for segment := q.Next(t.Context()); segment != nil; segment = q.Next(t.Context()) {
		contents, err := segment.Load()
		require.NoError(t, err)
		for _, request := range contents.Requests {
			entries = append(entries, request.Entries)
		}
		lostItems += contents.LostItems
	}
	_, err := q.Close()
	require.NoError(t, err)
	return entries, lostItems
}

func TestCrashInEachWriteKeepsEveryAcknowledgedRequest(t *testing.T) {
	for crashAt := 0; ; crashAt++ {
		root, random, writeCount := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
		directory := openTestDirectory(t, root)
		directory.injectFaults(func(size int) (int, error) {
			switch writeCount++; {
			case writeCount <= crashAt:
				return size, nil
			case writeCount == crashAt+1:
				return random.IntN(size + 1), errCrashed
			}
			return 0, errCrashed
		}, func() bool { return writeCount > crashAt })
		q := newTestQueue(t, Options{Storage: directory, MinBatchSize: 7})
		var sent [][]byte
		acknowledgedCount := 0
		for acknowledgedCount == len(sent) && len(sent) < 12 {
			request := newRandomRequest(random)
			if sent = append(sent, request.Entries); q.Enqueue(t.Context(), request) == nil {
				acknowledgedCount++
			}
		}
		require.NoError(t, directory.Close())

		recovered, lostItems := recoverEntries(t, root)
		require.GreaterOrEqual(t, len(recovered), acknowledgedCount, "crash in write %d", crashAt)
		require.True(t, slices.EqualFunc(sent[:len(recovered)], recovered, bytes.Equal), "crash in write %d", crashAt)
		require.Zero(t, lostItems)
		if writeCount <= crashAt {
			require.Greater(t, crashAt, 24)
			return
		}
	}
}

func TestFullDiskRefusesARequestAndLeavesNoTraceOfIt(t *testing.T) {
	root, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	directory := openTestDirectory(t, root)
	directory.injectFaults(func(size int) (int, error) {
		if size > summaryFrameSize && random.IntN(3) == 0 {
			return random.IntN(size), syscall.ENOSPC
		}
		return size, nil
	}, func() bool { return false })
	q := newTestQueue(t, Options{Storage: directory, MinBatchSize: 7})
	var acknowledged [][]byte
	for range 100 {
		request := newRandomRequest(random)
		if err := q.Enqueue(t.Context(), request); err == nil {
			acknowledged = append(acknowledged, request.Entries)
		} else {
			require.ErrorIs(t, err, ErrStorage)
		}
	}
	require.NoError(t, directory.Close())
	recovered, lostItems := recoverEntries(t, root)
	assert.Less(t, len(acknowledged), 100)
	assert.True(t, slices.EqualFunc(acknowledged, recovered, bytes.Equal))
	assert.Zero(t, lostItems)
}

func TestSyncAlwaysSyncsBeforeEachAcknowledgement(t *testing.T) {
	for syncAlways, expected := range map[bool]int{false: 0, true: 3} {
		directory := openTestDirectory(t, t.TempDir())
		syncCount := directory.injectFaults(func(size int) (int, error) { return size, nil }, nil)
		q := newTestQueue(t, Options{Storage: directory, SyncAlways: syncAlways, MinBatchSize: 100})
		for range 3 {
			require.NoError(t, q.Enqueue(t.Context(), newRequest(1, 10, 0)))
		}
		assert.Equal(t, expected, *syncCount)
		require.NoError(t, q.Sync())
		assert.Equal(t, max(expected, 1), *syncCount)
		require.NoError(t, directory.Close())
	}
}

// writeSegment returns a file with three requests of two items, and the offset at which each record ends.
func writeSegment(t *testing.T, root string) (path string, content []byte, ends []int) {
	directory := openTestDirectory(t, root)
	q := newTestQueue(t, Options{Storage: directory, MinBatchSize: 100})
	for index := range 3 {
		require.NoError(t, q.Enqueue(t.Context(), newRequest(2, 5, byte(index))))
		path = directory.Describe(q.open.ID)
		var err error
		content, err = os.ReadFile(path)
		require.NoError(t, err)
		ends = append(ends, len(content))
	}
	require.NoError(t, directory.Close())
	return path, content, ends
}

func TestEachCorruptByteCostsAtMostItsRecord(t *testing.T) {
	root := t.TempDir()
	path, content, ends := writeSegment(t, root)
	intact, _ := recoverEntries(t, root)
	for offset := range content {
		damaged := slices.Clone(content)
		damaged[offset] ^= 0x10
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		expected, expectedLost := intact, 0
		if offset >= summaryFrameSize {
			index, _ := slices.BinarySearch(ends, offset+1)
			expected, expectedLost = slices.Delete(slices.Clone(intact), index, index+1), 2
		}
		recovered, lostItems := recoverEntries(t, root)
		require.Equal(t, expected, recovered, "offset %d", offset)
		require.Equal(t, expectedLost, lostItems, "offset %d", offset)
	}
}

func TestTruncationKeepsTheWholeRecordsAndCountsTheRest(t *testing.T) {
	root := t.TempDir()
	path, content, ends := writeSegment(t, root)
	for size := summaryFrameSize; size < len(content); size++ {
		require.NoError(t, os.WriteFile(path, content[:size], 0o600))
		wholeCount, _ := slices.BinarySearch(ends, size+1)
		recovered, lostItems := recoverEntries(t, root)
		require.Len(t, recovered, wholeCount)
		require.Equal(t, 2*(3-wholeCount), lostItems)
	}
}

func TestFrameInsideAPayloadIsNotARecord(t *testing.T) {
	id := uuid.NewV7()
	forged := slices.Concat(encodeRecord(uuid.NewV7(), Record{Request: newRequest(1, 5, 'x')}))
	frame := slices.Concat(encodeRecord(id, Record{Checkpoint: forged}))
	frame[0]++
	var contents Contents
	contents.decodeRecords(id, frame)
	assert.Equal(t, Contents{CorruptRecords: 1}, contents)
}

func TestStartUpReadsOnlySummariesAndWritesNothing(t *testing.T) {
	root := t.TempDir()
	path, content, _ := writeSegment(t, root)
	// If start-up read the records, it would find none.
	require.NoError(t, os.WriteFile(path, content[:summaryFrameSize], 0o600))
	directory := openTestDirectory(t, root)
	directory.openFile = func(string, int) (writableFile, error) { return nil, fs.ErrPermission }
	q := newTestQueue(t, Options{Storage: directory})
	assert.Equal(t, 6, q.Stats().Size)
	require.NoError(t, directory.Close())
}

func TestDefaultRoot(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	for _, c := range []struct{ state, xdg, expected string }{
		{"/var/lib/a:/var/lib/b", "/xdg", "/var/lib/a/typehouse"},
		{"", "/xdg", "/xdg/typehouse"},
		{"", "relative", "/home/user/.local/state/typehouse"},
	} {
		t.Setenv("STATE_DIRECTORY", c.state)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		root, err := ResolveRoot("")
		require.NoError(t, err)
		assert.Equal(t, filepath.FromSlash(c.expected), root)
	}
}

func FuzzDecodeRecords(f *testing.F) {
	id := uuid.Max()
	record := slices.Concat(encodeRecord(id, Record{Request: newRequest(2, 5, 'x')}))
	f.Add(record[:len(record)/2], []byte(frameMagic))
	f.Add(encodeSummary(Summary{ID: id}), []byte{18, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, garbage, payload []byte) {
		// Whatever precedes it, even with a valid checksum, an intact record is found.
		var contents Contents
		contents.decodeRecords(id, slices.Concat(garbage, []byte(frameMagic), encodeFrameHead(id, requestFrame, payload), payload, record))
		require.NotEmpty(t, contents.Requests)
		require.Equal(t, newRequest(2, 5, 'x'), contents.Requests[len(contents.Requests)-1])
	})
}

func FuzzParseVersion1Metadata(f *testing.F) {
	f.Add([]byte{0x21, 2, 0, 0, 0, 0, 0, 0, 0, 0x2a, 8, 7, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, message []byte) {
		metadata, _ := parseVersion1Metadata(message)
		require.LessOrEqual(t, len(metadata.keys), maxVersion1Items+len(message)/8)
	})
}
