package queue

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"uuid"

	"github.com/gofrs/flock"
)

const (
	segmentSuffix = ".wal"
	// maxCopiedBodySize is the size up to which copying a body is cheaper than a second system call.
	maxCopiedBodySize = 32 << 10
)

// Directory stores each segment in a file of a locked directory. A file starts
// with its summary, which each append rewrites in place. Draining needs no free
// disk space, because a stored batch is simply unlinked.
type Directory struct {
	path string
	lock *flock.Flock
	// openFile is os.OpenFile, except in tests that inject faults.
	openFile func(path string, flag int) (writableFile, error)

	// syncMutex serializes Sync, so that concurrent callers share one fsync.
	syncMutex sync.Mutex
	mutex     sync.Mutex
	openFiles map[uuid.UUID]*segmentFile
	// hasNewEntries is set when the directory itself needs an fsync.
	hasNewEntries bool
	writeBuffer   []byte
}

type writableFile interface {
	io.WriterAt
	io.Seeker
	io.Closer
	Truncate(size int64) error
	Sync() error
}

type segmentFile struct {
	writableFile
	size  int64
	dirty bool
}

var _ Storage = (*Directory)(nil)

// lockDirectory returns nil if another queue holds the lock.
func lockDirectory(path string) (*Directory, error) {
	lock := flock.New(filepath.Join(path, "lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return &Directory{
		path: path, lock: lock, openFiles: map[uuid.UUID]*segmentFile{},
		openFile: func(path string, flag int) (writableFile, error) { return os.OpenFile(path, flag, 0o600) },
	}, nil
}

// Describe returns the path of the segment's file.
func (d *Directory) Describe(id uuid.UUID) string {
	return filepath.Join(d.path, id.String()+segmentSuffix)
}

func listSegmentIDs(path string) ([]uuid.UUID, error) {
	entries, err := os.ReadDir(path)
	var ids []uuid.UUID
	for _, entry := range entries {
		name, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		if id, err := uuid.Parse(name); isSegment && err == nil && id.String() == name {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// List implements Storage. A file that cannot be read is listed, so that Read reports the error.
func (d *Directory) List() ([]Summary, error) {
	ids, err := listSegmentIDs(d.path)
	summaries := make([]Summary, len(ids))
	for i, id := range ids {
		var ok bool
		if summaries[i], ok = d.readSummary(id); !ok {
			contents, _ := d.Read(Summary{ID: id})
			summaries[i] = contents.summarize(id)
		}
	}
	return summaries, err
}

func (d *Directory) readSummary(id uuid.UUID) (Summary, bool) {
	file, err := os.Open(d.Describe(id))
	if err != nil {
		return Summary{}, false
	}
	defer file.Close()
	frame := make([]byte, summaryFrameSize)
	size, _ := file.ReadAt(frame, 0)
	return decodeSummary(id, frame[:size])
}

// Read implements Storage.
func (d *Directory) Read(summary Summary) (contents Contents, err error) {
	data, err := os.ReadFile(d.Describe(summary.ID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return contents, err
	}
	contents.decodeRecords(summary.ID, data)
	contents.countDamage(summary)
	if len(data) == 0 {
		contents.CorruptRecords = max(contents.CorruptRecords, 1)
	}
	return contents, nil
}

// Append implements Storage.
func (d *Directory) Append(summary Summary, record Record) error {
	head, body := encodeRecord(summary.ID, record)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	file, err := d.openSegment(summary.ID)
	if err != nil {
		return err
	}
	offset := max(file.size, int64(summaryFrameSize))
	end := offset + int64(len(head)+len(body))
	if len(body) <= maxCopiedBodySize {
		d.writeBuffer = append(append(d.writeBuffer[:0], head...), body...)
		_, err = file.WriteAt(d.writeBuffer, offset)
	} else if _, err = file.WriteAt(head, offset); err == nil {
		_, err = file.WriteAt(body, offset+int64(len(head)))
	}
	// The summary is written last, so that it never counts a torn record as acknowledged.
	if err == nil {
		_, err = file.WriteAt(encodeSummary(summary), 0)
	}
	switch {
	case err == nil:
		file.size, file.dirty = end, true
		return nil
	case file.size == 0:
		return errors.Join(err, d.closeSegment(summary.ID), os.Remove(d.Describe(summary.ID)))
	}
	return errors.Join(err, file.Truncate(file.size))
}

func (d *Directory) openSegment(id uuid.UUID) (*segmentFile, error) {
	if file, ok := d.openFiles[id]; ok {
		return file, nil
	}
	file, err := d.openFile(d.Describe(id), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	d.openFiles[id], d.hasNewEntries = &segmentFile{writableFile: file, size: size}, d.hasNewEntries || size == 0
	return d.openFiles[id], nil
}

func (d *Directory) closeSegment(id uuid.UUID) error {
	file, ok := d.openFiles[id]
	if !ok {
		return nil
	}
	delete(d.openFiles, id)
	return file.Close()
}

// Sync implements Storage. It also closes the files that were not written since the previous call.
func (d *Directory) Sync() error {
	d.syncMutex.Lock()
	defer d.syncMutex.Unlock()
	var (
		dirtyFiles []*segmentFile
		errs       []error
	)
	d.mutex.Lock()
	for id, file := range d.openFiles {
		if file.dirty {
			dirtyFiles, file.dirty = append(dirtyFiles, file), false
		} else {
			errs = append(errs, d.closeSegment(id))
		}
	}
	hasNewEntries := d.hasNewEntries
	d.hasNewEntries = false
	d.mutex.Unlock()

	for _, file := range dirtyFiles {
		// A closed file belongs to a segment that was deleted meanwhile.
		if err := file.Sync(); !errors.Is(err, os.ErrClosed) {
			errs = append(errs, err)
		}
	}
	if hasNewEntries {
		errs = append(errs, syncDirectory(d.path))
	}
	err := errors.Join(errs...)
	if err != nil {
		// Callers whose records this call covered are waiting for syncMutex, and must not see success.
		d.mutex.Lock()
		defer d.mutex.Unlock()
		for _, file := range dirtyFiles {
			file.dirty = true
		}
		d.hasNewEntries = d.hasNewEntries || hasNewEntries
	}
	return err
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" { // has no fsync for directories
		return nil
	}
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// Delete implements Storage.
func (d *Directory) Delete(summary Summary) error {
	d.mutex.Lock()
	closeErr := d.closeSegment(summary.ID)
	d.mutex.Unlock()
	if err := os.Remove(d.Describe(summary.ID)); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(closeErr, err)
	}
	return closeErr
}

// Close syncs and closes the files, and releases the lock.
func (d *Directory) Close() error {
	errs := []error{d.Sync()}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for id := range d.openFiles {
		errs = append(errs, d.closeSegment(id))
	}
	return errors.Join(append(errs, d.lock.Unlock())...)
}
