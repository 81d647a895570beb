package replicator

import (
	"context"
	"errors"
	"time"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/dynamodb"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/s3"
	"github.com/typehouse/typehouse/internal/replicator/staging"
	"github.com/typehouse/typehouse/internal/replicator/state"
)

// Poller replicates the source of one mapping into its table. It is not safe for concurrent use.
type Poller struct {
	Source string
	Table  db.TableName
	// OnCommit, if set, is called for each committed batch.
	OnCommit func(rowCount uint64, failures []state.Failure)
	// OnRescan, if set, is called when a DynamoDB table must be scanned again.
	OnRescan func(reason string)
	// RetryFailed makes each poll also load the inputs in the errors table.
	RetryFailed bool
	// CheckTable returns an error if a table's definition does not suit the type of source.
	CheckTable func(*db.Table) error
	// CheckSource calls AWS to verify that the source is readable and matches the table.
	CheckSource func(context.Context, *db.Table) error

	pollSource func(context.Context, *state.Writer) error
}

// NewPollers returns a Poller for each mapping. It opens no connection.
func (c *Config) NewPollers(ctx context.Context) ([]*Poller, error) {
	awsConfig, err := c.AWS.LoadSDKConfig(ctx)
	if err != nil {
		return nil, err
	}
	var pollers []*Poller
	for _, m := range c.S3 {
		p := &Poller{Source: m.Source(), Table: c.ResolveTable(m.Table), CheckTable: s3.CheckTable}
		p.CheckSource = func(ctx context.Context, _ *db.Table) error { return s3.OpenBucket(ctx, awsConfig, m).Check(ctx) }
		p.pollSource = func(ctx context.Context, w *state.Writer) error {
			return (&s3.Poll{Bucket: s3.OpenBucket(ctx, awsConfig, m), Writer: w, AllMappings: c.S3, RetryFailed: p.RetryFailed}).Run(ctx)
		}
		pollers = append(pollers, p)
	}
	for _, m := range c.DynamoDB {
		source := dynamodb.OpenSource(awsConfig, m)
		p := &Poller{Source: m.Source(), Table: c.ResolveTable(m.Table), CheckTable: dynamodb.CheckTable, CheckSource: source.Check}
		p.pollSource = func(ctx context.Context, w *state.Writer) error {
			return (&dynamodb.Poll{Source: source, Writer: w, RetryFailed: p.RetryFailed, OnRescan: p.OnRescan}).Run(ctx)
		}
		pollers = append(pollers, p)
	}
	return pollers, nil
}

// Poll loads everything that is new in the source, and records the result for
// `typehouse table status`. Its error is staging.ErrBusy, or contains no credentials.
func (p *Poller) Poll(ctx context.Context, client *db.Client) error {
	start := time.Now()
	w, err := state.OpenWriter(ctx, client, p.Table, p.Source)
	if err == nil {
		w.OnCommit = p.OnCommit
		if err = p.pollSource(ctx, w); err != nil && w.HasCommitConflict(ctx) {
			err = staging.ErrBusy
		}
	}
	if errors.Is(err, staging.ErrBusy) {
		return staging.ErrBusy
	}
	if err == nil {
		return state.RecordPoll(ctx, client, p.Table, p.Source, time.Since(start), "")
	}
	cause := loaderror.Redact(err)
	_ = state.RecordPoll(ctx, client, p.Table, p.Source, time.Since(start), cause) // the poll's error takes precedence
	return errors.New(cause)
}
