package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/ingest/queue"
)

var allSignals = []pipeline.Signal{pipeline.SignalTraces, pipeline.SignalMetrics, pipeline.SignalLogs}

// collectorService is the part of the collector's `service` section that the checks read.
type collectorService struct {
	Extensions []component.ID `mapstructure:"extensions"`
	Pipelines  map[pipeline.ID]struct {
		Exporters []component.ID `mapstructure:"exporters"`
	} `mapstructure:"pipelines"`
}

func readService(ctx context.Context, configSource *configLoader) (service collectorService, exporterID string, err error) {
	if exporterID, err = configSource.findComponentID(ctx, "exporters", "typehouse", configSource.exporterID, "--exporter"); err != nil {
		return service, "", err
	}
	section, err := configSource.resolved.Sub("service")
	if err != nil {
		return service, "", err
	}
	err = section.Unmarshal(&service, confmap.WithIgnoreUnused())
	return service, exporterID, err
}

// checkCollectorConfig checks the pipelines and the queue. It returns the signals that the exporter receives.
func (d *diagnosis) checkCollectorConfig(ctx context.Context, configSource *configLoader, cfg *config.Exporter) (signals []pipeline.Signal) {
	service, exporterID, err := readService(ctx, configSource)
	if err != nil {
		d.addFinding(checkFailed, "config", err.Error(), "correct the `service` section")
		return allSignals
	}
	var owners []queue.Owner
	for _, signal := range allSignals {
		for id, p := range service.Pipelines {
			if id.Signal() == signal && slices.ContainsFunc(p.Exporters, func(id component.ID) bool { return id.String() == exporterID }) {
				signals = append(signals, signal)
				owners = append(owners, queue.Owner{ExporterID: exporterID, Signal: signal.String(), Destination: cfg.Destination()})
				break
			}
		}
	}
	if len(signals) == 0 {
		d.addFinding(checkFailed, "config", "no pipeline exports to "+exporterID, "add "+exporterID+" to the `exporters` of a pipeline under service::pipelines")
		signals = allSignals
	} else {
		d.addPass("config", "%s receives %v", exporterID, signals)
	}
	for _, notice := range cfg.Notices() {
		d.addFinding(checkWarning, "config", notice, "change or remove the key")
	}
	switch storageID := cfg.StorageID(); {
	case storageID != nil && !slices.Contains(service.Extensions, storageID.ComponentID()):
		d.addFinding(checkFailed, "queue", config.NewStorageNotListedError(storageID).Error(), "add "+storageID.ComponentID().String()+" to service::extensions")
	case storageID != nil && cfg.WAL.Directory == "":
		d.addPass("queue", "the queue is in the extension %s", storageID.ComponentID())
	case !cfg.Queue.HasValue() || cfg.Queue.Get().WaitForResult:
		d.addPass("queue", "each request is acknowledged after ClickHouse confirms it")
	case !cfg.WAL.Enabled:
		d.addFinding(checkWarning, "queue", "the queue is in memory, so a crash loses acknowledged data", "remove wal::enabled: false")
	default:
		d.checkQueueDirectory(cfg.WAL.Directory, owners)
	}
	return signals
}

// checkWritable returns an error unless this user can write in path, or create it.
func checkWritable(path string) error {
	const writeAndSearchAccess = 0o3
	for existing := path; ; existing = filepath.Dir(existing) {
		// With the trailing separator, a file is an error.
		err := syscall.Access(existing+string(filepath.Separator), writeAndSearchAccess)
		if err == nil {
			return nil
		} else if !errors.Is(err, fs.ErrNotExist) || existing == filepath.Dir(existing) {
			return fmt.Errorf("%s is not writable: %w", existing, err)
		}
	}
}

// maxBacklogAge is the age above which queued data shows that writes fail or have stopped.
const maxBacklogAge = time.Minute

func (d *diagnosis) checkQueueDirectory(configured string, owners []queue.Owner) {
	const fix = "set wal::directory to a volume that the collector's user can write"
	root, err := queue.ResolveRoot(configured)
	if err == nil {
		err = checkWritable(root)
	}
	switch durabilityErr := queue.CheckDurable(root); {
	case err != nil && configured != "":
		d.addFinding(checkFailed, "queue", err.Error(), fix)
	case configured == "" && (err != nil || durabilityErr != nil):
		d.addFinding(checkWarning, "queue", errors.Join(err, durabilityErr).Error()+"; each request waits for its INSERT", fix)
	case durabilityErr != nil:
		d.addFinding(checkWarning, "queue", durabilityErr.Error(), fix)
	default:
		d.addPass("queue", "%s is writable and durable", root)
	}
	backlogs, err := queue.ListBacklogs(root, owners)
	if err != nil {
		d.addFinding(checkWarning, "queue", err.Error(), "run this command as the collector's user")
	}
	for _, backlog := range backlogs {
		age := time.Since(backlog.CreatedAt).Round(time.Second)
		message := fmt.Sprintf("%s holds %s, queued %s ago", backlog.Path, formatBytes(uint64(backlog.ByteCount)), age)
		if age > maxBacklogAge && backlog.IsOwned {
			d.addFinding(checkWarning, "queue", message, "start the collector or, if it is running, read the write errors in its log")
		} else if age > maxBacklogAge {
			d.addFinding(checkWarning, "queue", message+", and belongs to another exporter or destination",
				"run a collector with the exporter id, endpoint and database that its `destination` file names")
		}
	}
}
