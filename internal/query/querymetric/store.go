package querymetric

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// Append blocks until its insert finishes and Record does not, so records can linger longer.
	updateLinger = 20 * time.Millisecond
	recordLinger = 250 * time.Millisecond

	updateQueueBytes = 64 << 20
	recordQueueBytes = 8 << 20

	// drainTimeout is the time that Close waits for queued rows.
	drainTimeout = 3 * time.Second
)

// Options configure a Store.
type Options struct {
	// RetentionDays applies to new queries. 0 means unlimited retention.
	RetentionDays uint16
	// RecordRetentionDays replaces RetentionDays for the queries passed to Record.
	RecordRetentionDays uint16
	// CreateSchema lets the store create its table, and the database.
	CreateSchema bool
	Logger       *zap.Logger
}

// Store reads and writes updates in ClickHouse. Several stores may share a table. Its
// methods are safe for concurrent use.
type Store struct {
	options Options
	layout  schema.Layout
	table   string
	// The pools are dedicated, so that recording uses no connection of the telemetry reads.
	anyHost, firstHost driver.Conn
	// cachedLocation is where the owned table was last found, or nil.
	cachedLocation atomic.Pointer[tableLocation]

	updates, records *queue
	isReadOnly       atomic.Bool
	droppedCount     atomic.Int64

	lifetime context.Context
	cancel   context.CancelFunc
}

// Open does not connect: the server and the table are located on first use.
func Open(target chclient.Target, options Options) (*Store, error) {
	s := &Store{options: options, layout: schema.Layout{Database: target.Database}}
	s.table = s.layout.QualifiedName(Table)
	s.lifetime, s.cancel = context.WithCancel(context.Background())
	var err error
	s.anyHost, err = target.Open(s.lifetime)
	if s.firstHost = s.anyHost; err == nil && len(target.Addresses) > 1 {
		s.firstHost, err = target.WithAddress(target.Addresses[0]).Open(s.lifetime)
	}
	if err != nil {
		s.cancel()
		return nil, err
	}
	s.updates = startQueue(updateLinger, updateQueueBytes, s.insertUpdates)
	s.records = startQueue(recordLinger, recordQueueBytes, s.insertRecords)
	return s, nil
}

// Close flushes the queues, until ctx ends or drainTimeout elapses.
func (s *Store) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	context.AfterFunc(ctx, s.cancel)
	s.updates.close()
	s.records.close()
	s.cancel()
	err := s.anyHost.Close()
	if s.firstHost != s.anyHost {
		err = errors.Join(err, s.firstHost.Close())
	}
	return err
}

// Append returns nil once all of the metrics are stored, in the given order and
// by one insert. After an error other than ErrUnconfirmed, none is stored.
//
// Calls with the same metrics and the same non-empty key are deduplicated.
func (s *Store) Append(ctx context.Context, metrics []Metric, mode Mode, key string) error {
	if len(metrics) == 0 {
		return nil
	}
	rows, err := newRows(metrics, mode, key)
	if err != nil {
		return err
	}
	b, err := s.updates.add(rows)
	if err != nil {
		return err
	}
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return errors.Join(ErrUnconfirmed, ctx.Err())
	}
}

func (s *Store) insertUpdates(rows []row) error {
	err := s.insertWithRetry(rows, s.options.RetentionDays, s.loadRetentions)
	if err != nil {
		s.options.Logger.Warn("Query metric updates could not be stored", zap.Int("updates", len(rows)), zap.Error(chclient.AddAdvice(err)))
	}
	return err
}

// IsRecording reports whether Record stores anything. It is permanently false after
// an insert is denied to the database user.
func (s *Store) IsRecording() bool { return !s.isReadOnly.Load() }

// Record queues the only update of a new query. It never blocks: an update that does
// not fit in the queue, or cannot be stored, is dropped and counted in the log.
func (s *Store) Record(m Metric) {
	if !s.IsRecording() {
		return
	}
	rows, err := newRows([]Metric{m}, Complete, "")
	if err == nil {
		_, err = s.records.add(rows)
	}
	if err != nil {
		s.droppedCount.Add(1)
	}
}

func (s *Store) insertRecords(rows []row) error {
	if !s.IsRecording() {
		return nil
	}
	err := s.insertWithRetry(rows, s.options.RecordRetentionDays, nil)
	log := s.options.Logger
	switch {
	case chclient.ClassifyError(err) == chclient.PermissionDenied:
		s.isReadOnly.Store(true)
		log.Info("The database user has no write privilege, so reads are not recorded as query metrics", zap.Error(err))
	case err != nil:
		log.Warn("Query metrics of reads were dropped", zap.Int("records", len(rows)), zap.Error(chclient.AddAdvice(err)))
	}
	if dropped := s.droppedCount.Swap(0); dropped > 0 {
		log.Warn("Query metrics of reads were dropped", zap.Int64("records", dropped), zap.Error(ErrQueueFull))
	}
	return err
}
