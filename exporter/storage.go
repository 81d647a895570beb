package exporter

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/ingest/queue"
)

func (e *signalExporter) owner() queue.Owner {
	return queue.Owner{ExporterID: e.settings.ID.String(), Signal: e.signal.String(), Destination: e.config.Destination()}
}

// openQueue chooses where new requests are stored. Every other location that has
// a backlog of this exporter is drained, so that changing these keys strands nothing.
func (e *signalExporter) openQueue(ctx context.Context, host component.Host) (*queue.Queue, error) {
	var (
		options  = buildQueueOptions(e.config)
		storages []queue.Storage
	)
	extension, err := e.openExtension(ctx, host)
	if err != nil {
		return nil, err
	}
	if extension != nil {
		if storages = append(storages, extension); e.config.WAL.Directory == "" {
			options.Storage = extension
		}
	}
	if options.Storage == nil && e.config.WAL.Enabled && !options.WaitForResult {
		switch directory, err := e.createDirectory(); {
		case err == nil:
			options.Storage, storages = directory, append(storages, directory)
		case e.config.WAL.Directory == "" || errors.Is(err, syscall.ENOSPC):
			e.reporter.warnOnceWith("There is no durable directory for the write-ahead log, so each request is acknowledged only after "+
				"ClickHouse confirms it. Set wal::directory to a writable volume.", err)
			options.WaitForResult, options.FlushTimeout = true, 0
		default:
			if extension != nil {
				err = errors.Join(err, extension.Close())
			}
			return nil, fmt.Errorf("wal::directory: %w", err)
		}
	}
	q := queue.New(options)
	for _, s := range append(storages, e.openBacklogs()...) {
		if err := q.Recover(s); err != nil {
			e.reporter.backlogUnreadable(err)
		}
	}
	return q, nil
}

// openExtension returns nil if sending_queue::storage is not set, or if its file is corrupt.
func (e *signalExporter) openExtension(ctx context.Context, host component.Host) (*queue.Extension, error) {
	id := e.config.StorageID()
	if id == nil {
		return nil, nil
	}
	if host.GetExtensions()[id.ComponentID()] == nil {
		return nil, config.NewStorageNotListedError(id)
	}
	// This is how file_storage names the file.
	fileName := fmt.Sprintf("exporter_%s_%s_%s", e.settings.ID.Type(), e.settings.ID.Name(), e.signal)
	extension, err := queue.OpenExtension(fmt.Sprintf("sending_queue::storage %q, file %s", id.ComponentID(), fileName), func() (storage.Client, error) {
		if err := queue.CheckFileStorage(host.GetExtensions()[id.ComponentID()], fileName); err != nil {
			return nil, err
		}
		return id.GetStorageClient(ctx, component.KindExporter, host, e.settings.ID, e.signal.String())
	})
	if errors.Is(err, queue.ErrStorageCorrupt) {
		e.reporter.backlogUnreadable(err)
		return nil, nil
	}
	return extension, err
}

func (e *signalExporter) createDirectory() (*queue.Directory, error) {
	root, err := queue.ResolveRoot(e.config.WAL.Directory)
	if err == nil && e.config.WAL.Directory == "" {
		err = queue.CheckDurable(root)
	}
	if err != nil {
		return nil, err
	}
	return queue.CreateDirectory(root, e.owner())
}

// openBacklogs also warns of the logs that no exporter of this process owns.
func (e *signalExporter) openBacklogs() (storages []queue.Storage) {
	root, err := queue.ResolveRoot(e.config.WAL.Directory)
	if err != nil {
		return nil // without a home directory, there is no default location
	}
	directories, err := queue.OpenBacklogs(root, e.owner())
	if err != nil {
		e.reporter.backlogUnreadable(err)
	}
	for _, directory := range directories {
		storages = append(storages, directory)
	}
	for _, path := range queue.FindOrphans(root, e.registry.listOwners()) {
		e.reporter.WarnOnce(fmt.Sprintf("The write-ahead log %s holds data, and no running exporter owns it. To drain it, run a collector with the "+
			"exporter id, endpoint and database that its `destination` file names. To send it to another destination, stop the collector and "+
			"move its *.wal files into that destination's subdirectory for the same signal.", path))
	}
	return storages
}
