package devserver

import (
	"context"
	"os"
	"path/filepath"

	"github.com/typehouse/typehouse/internal/testutil/child"
)

// ensureCached returns the path of the file name under Typehouse's user cache directory. On a cache
// miss it calls create, which must write the file at tempPath and may use the rest of its directory.
//
// A file lock serializes concurrent processes, so only one of them calls create. The file is
// published by an atomic rename, so a file that exists is complete.
func ensureCached(ctx context.Context, name string, create func(tempPath string) error) (string, error) {
	cacheDir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cacheDir, "typehouse", name)
	unlock, err := child.Lock(ctx, path+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}

	// A process that was killed during create leaves tempDir behind.
	tempDir := path + ".tmp"
	if err := os.RemoveAll(tempDir); err != nil {
		return "", err
	}
	if err := os.Mkdir(tempDir, 0o755); err != nil {
		return "", err
	}
	defer os.RemoveAll(tempDir)
	tempPath := filepath.Join(tempDir, filepath.Base(path))
	if err := create(tempPath); err != nil {
		return "", err
	}
	return path, os.Rename(tempPath, path)
}
