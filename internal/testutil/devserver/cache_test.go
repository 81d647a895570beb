package devserver

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func useTempCache(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir()) // macOS ignores XDG_CACHE_HOME
}

// flock(2) locks belong to an open file, so goroutines contend for them as processes do.
func TestConcurrentCallersCreateCachedFileOnce(t *testing.T) {
	useTempCache(t)
	var createCount atomic.Int32
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			path, err := ensureCached(t.Context(), "file", func(tempPath string) error {
				createCount.Add(1)
				return os.WriteFile(tempPath, []byte("content"), 0o600)
			})
			assert.NoError(t, err)
			content, err := os.ReadFile(path)
			assert.NoError(t, err)
			assert.Equal(t, "content", string(content))
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, createCount.Load())
}

func TestPartialFileIsNotCached(t *testing.T) {
	useTempCache(t)
	errInterrupted := errors.New("interrupted")
	for range 2 {
		_, err := ensureCached(t.Context(), "file", func(tempPath string) error {
			require.NoError(t, os.WriteFile(tempPath, []byte("partial"), 0o600))
			return errInterrupted
		})
		require.ErrorIs(t, err, errInterrupted)
	}
}

func TestHostCacheKeyCoversSourcesAndDependencies(t *testing.T) {
	moduleDir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(moduleDir, hostPackage), 0o700))
	var keys []string
	for _, file := range []struct{ name, content string }{
		{"go.mod", "module a"}, {"go.mod", "module b"}, {"chdbhost/main.go", "package a"}, {"chdbhost/main.go", "package b"},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(moduleDir, file.name), []byte(file.content), 0o600))
		key, err := hashHostSources(moduleDir)
		require.NoError(t, err)
		assert.NotContains(t, keys, key, "%+v", file)
		keys = append(keys, key)
	}
}
