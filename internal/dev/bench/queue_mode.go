package main

import (
	"os"
	"os/exec"
	"path/filepath"
)

// A queueMode is where an exporter holds a request until it is inserted. The value is its label in reports.
type queueMode string

const (
	queueMemory      queueMode = "memory"
	queueWAL         queueMode = "WAL"
	queueWALFsync    queueMode = "WAL, fsync: always"
	queueFileStorage queueMode = "file_storage"
	// queueSynchronous is Typehouse's fallback when the default wal.directory is not writable:
	// a request is acknowledged after ClickHouse confirms the insert.
	queueSynchronous queueMode = "synchronous"
)

// selectQueueMode maps -queue and -defaults to the queue of exporterVariant.
func (s scenario) selectQueueMode(exporterVariant *variant) queueMode {
	switch {
	case s.queueOverride != "":
		return s.queueOverride
	case exporterVariant.isTypehouse() && (s.useDefaults || s.queue == "disk"):
		return queueWAL
	case !s.useDefaults && s.queue == "disk":
		return queueFileStorage
	}
	return queueMemory
}

// walConfig is the Typehouse exporter's wal section. A zero field is omitted.
type walConfig struct {
	Disabled         bool
	Directory, Fsync string
}

// setQueue sets the keys that select mode, with any queue files in queueDirectory.
func (c *collectorConfig) setQueue(exporterVariant *variant, mode queueMode, queueDirectory string) {
	switch mode {
	case queueMemory:
		if exporterVariant.isTypehouse() {
			c.WAL = &walConfig{Disabled: true}
		}
	case queueWAL:
		c.WAL = &walConfig{Directory: queueDirectory}
	case queueWALFsync:
		c.WAL = &walConfig{Directory: queueDirectory, Fsync: "always"}
	case queueFileStorage:
		c.Storage = queueDirectory
	case queueSynchronous:
		// No key selects this mode; prepareStateDirectory does.
	}
}

// prepareStateDirectory returns the collector's STATE_DIRECTORY. For queueSynchronous it is a
// regular file in runDirectory, under which even root cannot create the default wal.directory.
func prepareStateDirectory(runDirectory string, mode queueMode) (string, error) {
	if mode != queueSynchronous {
		return runDirectory, nil
	}
	path := filepath.Join(runDirectory, "not-a-directory")
	return path, os.WriteFile(path, nil, 0o600)
}

// newCollectorCommand overrides STATE_DIRECTORY, so that the default wal.directory never
// resolves to the user's state directory.
func newCollectorCommand(binary, configURI, stateDirectory string) *exec.Cmd {
	cmd := exec.Command(binary, "--config", configURI)
	cmd.Env = append(cmd.Environ(), "STATE_DIRECTORY="+stateDirectory)
	return cmd
}
