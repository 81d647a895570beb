package config

import (
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/config/configstorage"
)

// The values of wal::fsync.
const (
	fsyncInterval = "interval"
	fsyncAlways   = "always"
)

// WALConfig configures the write-ahead log, which makes the queue survive the process.
type WALConfig struct {
	// Enabled defaults to true. If it is false, the queue is in memory.
	Enabled bool `mapstructure:"enabled"`
	// Directory defaults to `typehouse` in $STATE_DIRECTORY, $XDG_STATE_HOME or ~/.local/state.
	Directory string `mapstructure:"directory"`
	// Fsync is `interval` (the default, once a second) or `always` (before each acknowledgement).
	Fsync string `mapstructure:"fsync"`
}

// SyncsAlways reports whether wal::fsync is `always`.
func (c WALConfig) SyncsAlways() bool { return strings.EqualFold(c.Fsync, fsyncAlways) }

// Validate checks the value of each key.
func (c WALConfig) Validate() error {
	if c.Fsync != "" && !strings.EqualFold(c.Fsync, fsyncInterval) && !c.SyncsAlways() {
		return fmt.Errorf("fsync: %q is not one of %s and %s", c.Fsync, fsyncInterval, fsyncAlways)
	}
	if strings.HasPrefix(c.Directory, "~") {
		return fmt.Errorf("directory: %q starts with ~, which only a shell expands; write ${env:HOME}", c.Directory)
	}
	return nil
}

// StorageID returns sending_queue::storage, or nil if it is not set.
func (c *Exporter) StorageID() *configstorage.ID {
	if config := c.Queue.Get(); config != nil {
		return config.StorageID.Get()
	}
	return nil
}

// NewStorageNotListedError returns the error for a sending_queue::storage that is not a running extension.
func NewStorageNotListedError(id *configstorage.ID) error {
	return fmt.Errorf("sending_queue::storage: %q is not in service::extensions: declare it under `extensions` and add it to that list, "+
		"or remove the key to use the built-in write-ahead log", id.ComponentID())
}

func (c *Exporter) checkQueueStorage() error {
	if !c.WAL.Enabled && c.StorageID() != nil {
		return errors.New("wal::enabled: false keeps the queue in memory, but sending_queue::storage is set: remove one")
	}
	return nil
}
