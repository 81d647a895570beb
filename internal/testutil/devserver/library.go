package devserver

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	chdbVersion = "26.7.3-stable.1"
	libraryName = "libchdb.so"
)

type chdbPackage struct {
	name string
	// sha256 is the tarball's digest. It is empty for platforms that have not been tested, which
	// rely on npm's verification against the registry's digest.
	sha256 string
}

var chdbPackages = map[string]chdbPackage{
	"linux/amd64":  {name: "lib-linux-x64-gnu", sha256: "c0d32b129e988f2b9a9a31c9141aecf5e1e2453f9a079efc4d36ab8e3f92b2ad"},
	"linux/arm64":  {name: "lib-linux-arm64-gnu"},
	"darwin/amd64": {name: "lib-darwin-x64"},
	"darwin/arm64": {name: "lib-darwin-arm64"},
}

// fetchLibrary returns the path of the chDB library, downloading it on first use.
func fetchLibrary(ctx context.Context, log io.Writer) (string, error) {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	pkg, ok := chdbPackages[platform]
	if !ok {
		return "", fmt.Errorf("chDB has no build for %s: put a clickhouse program on PATH", platform)
	}
	return ensureCached(ctx, filepath.Join("chdb", pkg.name+"-"+chdbVersion, libraryName), func(tempPath string) error {
		fmt.Fprintf(log, "Downloading ClickHouse (chDB %s, about 180 MB) into the user cache directory. This happens once.\n", chdbVersion)
		return pkg.downloadLibrary(ctx, tempPath)
	})
}

// downloadLibrary writes the library to path, and leaves the package's tarball in the same directory.
func (p chdbPackage) downloadLibrary(ctx context.Context, path string) error {
	spec := "@chdb/" + p.name + "@" + chdbVersion
	npm := exec.CommandContext(ctx, "npm", "pack", "--ignore-scripts", "--loglevel=error", spec)
	npm.Dir = filepath.Dir(path)
	if out, err := npm.CombinedOutput(); errors.Is(err, exec.ErrNotFound) {
		return errors.New("downloading chDB requires npm: install npm, or put a clickhouse program on PATH")
	} else if err != nil {
		return fmt.Errorf("npm pack %s: %w\n%s", spec, err, out)
	}
	tarball, err := os.Open(filepath.Join(npm.Dir, "chdb-"+p.name+"-"+chdbVersion+".tgz"))
	if err != nil {
		return err
	}
	defer tarball.Close()
	if err := p.extractLibrary(tarball, path); err != nil {
		return fmt.Errorf("extract %s: %w", spec, err)
	}
	return nil
}

// extractLibrary verifies the tarball's digest before it writes the library to path.
func (p chdbPackage) extractLibrary(tarball io.ReadSeeker, path string) error {
	digest := sha256.New()
	if _, err := io.Copy(digest, tarball); err != nil {
		return err
	}
	if actual := hex.EncodeToString(digest.Sum(nil)); p.sha256 != "" && actual != p.sha256 {
		return fmt.Errorf("SHA-256 mismatch: expected %s, actual %s", p.sha256, actual)
	}
	if _, err := tarball.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decompressed, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	archive := tar.NewReader(decompressed)
	for {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("find %s in the tarball: %w", libraryName, err)
		}
		if header.Name == "package/"+libraryName {
			break
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, archive)
	return errors.Join(err, file.Sync(), file.Close())
}
