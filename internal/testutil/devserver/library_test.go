package devserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExtractLibraryRejectsDigestMismatch(t *testing.T) {
	path := filepath.Join(t.TempDir(), libraryName)
	err := chdbPackages["linux/amd64"].extractLibrary(strings.NewReader("something else"), path)
	require.ErrorContains(t, err, "SHA-256")
	assert.NoFileExists(t, path)
}

func TestMinimumClickHouseVersion(t *testing.T) {
	for version, expected := range map[string]bool{"18.16.1": false, "26.6.9.1": false, "26.10.1.1": true, "27.1.1.1": true, "usage": false} {
		path := filepath.Join(t.TempDir(), "clickhouse")
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho "+version+"\n"), 0o700))
		assert.Equal(t, expected, isSupportedVersion(t.Context(), path), version)
	}
}
