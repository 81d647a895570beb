package queue

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"go.opentelemetry.io/collector/component"
)

// CheckFileStorage returns ErrStorageCorrupt if extension is a file_storage whose
// file of this name is truncated. Opening such a file faults on a goroutine of
// bbolt, which ends the process, so the check must come first.
func CheckFileStorage(extension component.Component, fileName string) error {
	directory, ok := findStorageDirectory(extension)
	if !ok {
		return nil
	}
	path := filepath.Join(directory, fileName)
	file, err := os.Open(path)
	if err != nil {
		return nil // the extension creates the file, or reports the error
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	if expected := readBoltSize(file); info.Size() < expected {
		return fmt.Errorf("%w: %s has %d bytes, expected at least %d", ErrStorageCorrupt, path, info.Size(), expected)
	}
	return nil
}

// findStorageDirectory uses reflection because the storage API exposes no path. An
// end-to-end test fails if a release of file_storage renames these fields.
func findStorageDirectory(extension component.Component) (string, bool) {
	value := reflect.ValueOf(extension)
	for _, field := range []string{"cfg", "Directory"} {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return "", false
		}
		value = value.FieldByName(field)
	}
	return value.String(), value.Kind() == reflect.String
}

// readBoltSize returns the size that a bbolt file must have. Each of its first two
// pages records the page count, which never decreases.
func readBoltSize(file *os.File) (size int64) {
	const boltMagic, metaPageCount = 0xED0CDAED, 2
	var meta struct {
		_                     [16]byte // page header
		Magic, _, PageSize, _ uint32
		_                     [3]uint64 // root bucket and freelist
		PageCount             uint64
	}
	size = metaPageCount * 4096
	for page := range int64(metaPageCount) {
		reader := io.NewSectionReader(file, page*int64(meta.PageSize), int64(binary.Size(meta)))
		if binary.Read(reader, binary.NativeEndian, &meta) != nil || meta.Magic != boltMagic {
			break
		}
		size = max(size, int64(meta.PageCount)*int64(meta.PageSize))
	}
	return size
}
