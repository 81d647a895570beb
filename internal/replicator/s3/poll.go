package s3

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/state"
)

// Poll is one pass over a bucket's prefix.
type Poll struct {
	Bucket *Bucket
	Writer *state.Writer
	// AllMappings lists all S3 mappings. One with a longer matching prefix takes precedence.
	AllMappings []Mapping
	// RetryFailed also retries the objects whose failure is state.Failed, and those that are listed as archived.
	RetryFailed bool

	// isNewTable is set in the first poll of a table, whose columns may accept the objects that failed before.
	isNewTable bool
	// failures is a snapshot of the errors table at the start of the poll.
	failures map[string]state.Failure
	// retryQueue holds the objects that had a transient error in an earlier poll. They are loaded last, so that they
	// block no other object.
	retryQueue   []Object
	inRetryPhase bool
	// fieldCache holds the inferred fields of the current group's objects, by key.
	fieldCache map[string][]db.Column
	// consecutiveFailures counts transient errors since the last successful load.
	consecutiveFailures int
}

// Run loads every object that has not been loaded.
func (p *Poll) Run(ctx context.Context) error {
	if err := CheckTable(p.Writer.Table); err != nil {
		return err
	}
	isNew, err := p.Writer.AdoptExistingObjects(ctx, p.Bucket.Bucket, p.Bucket.Prefix)
	if err != nil {
		return err
	}
	p.isNewTable = isNew
	if p.failures, err = p.Writer.ListFailures(ctx); err != nil {
		return err
	}
	listedFailures := map[string]bool{}
	for page, err := range p.Bucket.ListPages(ctx) {
		if err != nil {
			return err
		}
		page = slices.DeleteFunc(page, p.belongsToOtherMapping)
		for _, o := range page {
			if _, failed := p.failures[o.Key]; failed {
				listedFailures[o.Key] = true
			}
		}
		pending, err := p.selectPending(ctx, page)
		if err != nil {
			return err
		}
		if err := p.loadObjects(ctx, pending); err != nil {
			return err
		}
	}
	if err := p.clearDeletedFailures(ctx, listedFailures); err != nil {
		return err
	}
	// A poll aborts after maxConsecutiveFailures, so a fixed order could starve the later objects.
	rand.Shuffle(len(p.retryQueue), func(i, j int) { p.retryQueue[i], p.retryQueue[j] = p.retryQueue[j], p.retryQueue[i] })
	p.inRetryPhase = true
	if err := p.loadObjects(ctx, p.retryQueue); !errors.Is(err, errRetriesRejected) {
		return err
	}
	return nil
}

func (p *Poll) belongsToOtherMapping(o Object) bool {
	m, found := FindMapping(p.AllMappings, p.Bucket.Bucket, o.Key)
	return found && m.Prefix != p.Bucket.Prefix
}

// selectPending returns the objects of page to load now. It commits the state changes of the other objects that
// the listing alone determines.
func (p *Poll) selectPending(ctx context.Context, page []Object) ([]Object, error) {
	loaded, err := p.Writer.ReadLoadedETags(ctx, p.Bucket.Bucket, collectKeys(page))
	if err != nil {
		return nil, err
	}
	b := p.Writer.Begin()
	defer b.Discard(ctx)
	var pending []Object
	for _, o := range page {
		etag, isLoaded := loaded[o.Key]
		failure, hasFailed := p.failures[o.Key]
		_, encodingErr := p.Bucket.DetectEncoding(o.Key)
		switch {
		case isLoaded && etag != "" && etag != o.ETag:
			p.recordFailure(b, o, state.Overwritten, "it changed after it was loaded; the table keeps the rows of ETag "+etag)
		case isLoaded:
			if hasFailed {
				b.ClearFailure(o.Key)
			}
		case o.Size == 0:
			// An empty object is not recorded as loaded, because it may be overwritten with rows.
		case encodingErr != nil:
			p.recordFailure(b, o, state.Failed, encodingErr.Error())
		case o.isArchived && !p.RetryFailed:
			p.recordFailure(b, o, state.Retrying, archivedCause)
		case failure.State == state.Retrying:
			p.retryQueue = append(p.retryQueue, o)
		case failure.State != state.Failed || failure.Content != o.ETag || p.RetryFailed || p.isNewTable:
			pending = append(pending, o)
		}
	}
	return pending, b.Commit(ctx)
}

// recordFailure adds a failure to b unless the errors table has an identical one.
func (p *Poll) recordFailure(b *state.Batch, o Object, failureState, cause string) {
	previous := p.failures[o.Key]
	if f := (state.Failure{Key: o.Key, State: failureState, Cause: cause, Content: o.ETag, Version: previous.Version}); f != previous {
		b.RecordFailure(f)
	}
}

func (p *Poll) clearDeletedFailures(ctx context.Context, listedFailures map[string]bool) error {
	b := p.Writer.Begin()
	defer b.Discard(ctx)
	for key := range p.failures {
		if !listedFailures[key] {
			b.ClearFailure(key)
		}
	}
	return b.Commit(ctx)
}

func collectKeys(objects []Object) []string {
	keys := make([]string, len(objects))
	for i, o := range objects {
		keys[i] = o.Key
	}
	return keys
}
