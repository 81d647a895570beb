package devserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	rootModule = "github.com/typehouse/typehouse"
	// hostPackage is the directory, within the internal/dev module, of the program that loads chDB.
	hostPackage = "chdbhost"
)

// buildHost returns the path of the chdbhost executable, compiling it on a cache miss.
func buildHost(ctx context.Context, log io.Writer) (string, error) {
	moduleDir, err := findDevModule(ctx)
	if err != nil {
		return "", err
	}
	sourceHash, err := hashHostSources(moduleDir)
	if err != nil {
		return "", err
	}
	return ensureCached(ctx, filepath.Join("chdb", hostPackage+"-"+sourceHash), func(tempPath string) error {
		fmt.Fprintf(log, "Building %s.\n", filepath.Join(moduleDir, hostPackage))
		build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", tempPath, "./"+hostPackage)
		build.Dir = moduleDir
		// GOFLAGS may contain flags for the tests, such as -race, that require cgo.
		build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOFLAGS=", "GOWORK=off")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("go build in %s: %w\n%s", moduleDir, err, output)
		}
		return nil
	})
}

// findDevModule returns the internal/dev directory of the source tree that this package was compiled from.
func findDevModule(ctx context.Context) (string, error) {
	if _, sourceFile, _, _ := runtime.Caller(0); filepath.IsAbs(sourceFile) {
		return filepath.Join(filepath.Dir(sourceFile), "..", "..", "dev"), nil
	}
	// A binary built with -trimpath has no source paths, so resolve the module from the working directory.
	rootDir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", rootModule).Output()
	if err != nil {
		return "", fmt.Errorf("locate module %s from the working directory: %w", rootModule, err)
	}
	return filepath.Join(strings.TrimSpace(string(rootDir)), "internal", "dev"), nil
}

// hashHostSources returns the executable's cache key, which covers its sources, its dependency
// versions and the toolchain. Computing it is faster than an up-to-date check by `go build`.
func hashHostSources(moduleDir string) (string, error) {
	entries, err := os.ReadDir(filepath.Join(moduleDir, hostPackage))
	if err != nil {
		return "", err
	}
	names := []string{"go.mod"}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".go" {
			names = append(names, filepath.Join(hostPackage, entry.Name()))
		}
	}
	digest := sha256.New()
	fmt.Fprintln(digest, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(moduleDir, name))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(digest, "%s %x\n", name, sha256.Sum256(content))
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil)), nil
}
