package queue

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ownerFile describes, for operators, whose log a subdirectory holds.
const ownerFile = "destination"

// ResolveRoot returns the directory that holds the logs. configured is wal::directory, which may be empty.
func ResolveRoot(configured string) (string, error) {
	if configured != "" {
		return configured, nil
	}
	// systemd joins several state directories with colons.
	if paths := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(paths) > 0 {
		return filepath.Join(paths[0], "typehouse"), nil
	}
	if path := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(path) {
		return filepath.Join(path, "typehouse"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "typehouse"), err
}

// CheckDurable returns an error if path, or the parent in which it would be
// created, is on a file system that a reboot or a new container discards.
func CheckDurable(path string) error {
	for existing := path; ; existing = filepath.Dir(existing) {
		name, err := findEphemeralFileSystem(existing)
		switch {
		case name != "":
			return fmt.Errorf("%s is on %s, which is not durable", path, name)
		case !errors.Is(err, fs.ErrNotExist) || existing == filepath.Dir(existing):
			return err
		}
	}
}

// Owner identifies a log. Data is only ever sent to the destination that it was queued for.
type Owner struct {
	ExporterID, Signal string
	// Destination is the server addresses and the database, without credentials.
	Destination string
}

func (o Owner) String() string {
	return fmt.Sprintf("exporter: %s\nsignal: %s\ndestination: %s\n", o.ExporterID, o.Signal, o.Destination)
}

// prefix is the name of the owner's subdirectories, up to their number.
func (o Owner) prefix() string {
	digest := sha256.Sum256([]byte(o.String()))
	return fmt.Sprintf("%.64s_%s_%x_", url.PathEscape(o.ExporterID), o.Signal, digest[:8])
}

// OpenBacklogs locks each of the owner's subdirectories of root that has segments
// and is not in use. Several exist if several collectors have run with one config.
func OpenBacklogs(root string, owner Owner) ([]*Directory, error) {
	return lockBacklogs(root, func(name string) bool { return strings.HasPrefix(name, owner.prefix()) })
}

// CreateDirectory locks the owner's first subdirectory of root that is not in use, creating it if necessary.
func CreateDirectory(root string, owner Owner) (*Directory, error) {
	for number := 0; ; number++ {
		path := filepath.Join(root, owner.prefix()+strconv.Itoa(number))
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		directory, err := lockDirectory(path)
		if err != nil {
			return nil, err
		}
		if directory == nil {
			continue
		}
		if err := directory.initialize(owner); err != nil {
			return nil, errors.Join(err, directory.Close())
		}
		return directory, nil
	}
}

// initialize writes the owner file once, and fails if the directory is not writable.
func (d *Directory) initialize(owner Owner) error {
	path := filepath.Join(d.path, ownerFile)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > 0 {
		return err
	}
	// The text is informational, so a full disk must not prevent the start.
	_, _ = file.WriteString(owner.String())
	return syncDirectory(filepath.Dir(d.path))
}

// FindOrphans returns the subdirectories of root that have segments, are not in
// use, and belong to none of owners.
func FindOrphans(root string, owners []Owner) []string {
	directories, _ := lockBacklogs(root, func(name string) bool { return !isOwnedBy(name, owners) })
	paths := make([]string, len(directories))
	for i, directory := range directories {
		paths[i] = directory.path
		_ = directory.Close() // nothing was written
	}
	return paths
}

// Backlog is a subdirectory that has segments.
type Backlog struct {
	Path      string
	ByteCount int64
	// CreatedAt is the creation time of the oldest segment.
	CreatedAt time.Time
	// IsOwned is set if the subdirectory belongs to one of the owners that ListBacklogs received.
	IsOwned bool
}

// ListBacklogs describes the subdirectories of root. It takes no lock, so it does not disturb a collector.
func ListBacklogs(root string, owners []Owner) (backlogs []Backlog, err error) {
	entries, _ := os.ReadDir(root) // a root that does not exist has no backlog
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == "lost+found" {
			continue
		}
		backlog := Backlog{Path: filepath.Join(root, entry.Name()), CreatedAt: time.Now(), IsOwned: isOwnedBy(entry.Name(), owners)}
		ids, err := listSegmentIDs(backlog.Path)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			// A running collector may have deleted the segment.
			if info, err := os.Stat(filepath.Join(backlog.Path, id.String()+segmentSuffix)); err == nil {
				backlog.ByteCount += info.Size()
				if createdAt := (Summary{ID: id}).CreatedAt(); createdAt.Before(backlog.CreatedAt) {
					backlog.CreatedAt = createdAt
				}
			}
		}
		if backlog.ByteCount > 0 {
			backlogs = append(backlogs, backlog)
		}
	}
	return backlogs, nil
}

func isOwnedBy(name string, owners []Owner) bool {
	return slices.ContainsFunc(owners, func(o Owner) bool { return strings.HasPrefix(name, o.prefix()) })
}

// lockBacklogs returns the directories that it could lock, even with an error.
func lockBacklogs(root string, matchesName func(string) bool) ([]*Directory, error) {
	entries, _ := os.ReadDir(root) // a root that does not exist has no backlog
	var (
		directories []*Directory
		errs        []error
	)
	for _, entry := range entries {
		if !entry.IsDir() || !matchesName(entry.Name()) {
			continue
		}
		path := filepath.Join(root, entry.Name())
		ids, err := listSegmentIDs(path)
		if len(ids) > 0 {
			var directory *Directory
			if directory, err = lockDirectory(path); directory != nil {
				directories = append(directories, directory)
			}
		}
		errs = append(errs, err)
	}
	return directories, errors.Join(errs...)
}
