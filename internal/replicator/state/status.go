package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/schema"
)

// RecordPoll stores the result of a poll for ListStatuses. cause is empty if the poll succeeded.
func RecordPoll(ctx context.Context, client *db.Client, target db.TableName, source string, duration time.Duration, cause string) error {
	if _, err := ensureTables(ctx, client); err != nil {
		return err
	}
	failed := fmt.Sprint(min(len(cause), 1))
	row := formatRow(target, source, failed, cause, fmt.Sprint(duration.Seconds()))
	return client.Exec(ctx, buildInsertSQL(client.QualifyTable(schema.ReplicatorPolls.Name), schema.ReplicatorPolls, []string{row}), nil)
}

// Status is the progress of one source.
type Status struct {
	Target, Source string
	// ObjectCount counts the objects loaded from S3. Position is the checkpoint of a DynamoDB stream.
	ObjectCount uint64
	Position    string
	// Lag is the time since the start of the last successful poll. It is valid if HasCaughtUp is set.
	HasCaughtUp bool
	Lag         time.Duration
	// LastPollError is empty if the last poll succeeded.
	LastPollError string
	// UnloadedCount is FailureCount without the Overwritten failures.
	FailureCount, UnloadedCount uint64
	// RecentFailures have no Content.
	RecentFailures []Failure
}

// ListStatuses returns the status of every source that has been polled, each with
// up to failureLimit RecentFailures. It writes nothing.
func ListStatuses(ctx context.Context, client *db.Client, failureLimit int) ([]Status, error) {
	if _, err := client.InspectTable(ctx, client.QualifyTable(schema.ReplicatorPolls.Name)); errors.Is(err, db.ErrTableNotFound) {
		return nil, nil
	}
	statuses, err := db.QueryRows(ctx, client, fmt.Sprintf(`SELECT target, source, objects, position, caught_up, lag, last_error, failures, unloaded
		FROM (SELECT target, source, toBool(min(failed) = 0) AS caught_up, argMax(cause, time) AS last_error,
			toInt64(if(caught_up, 1e9 * (now64(6) - maxIf(time, NOT failed))::Float64 + 1e9 * argMaxIf(seconds, time, NOT failed), 0)) AS lag
			FROM %s GROUP BY ALL) AS p
		FULL JOIN (SELECT target, source, count() AS objects FROM %s
			WHERE (target, table_id) IN (SELECT concat(database, '.', name), toString(uuid) FROM system.tables) GROUP BY ALL) AS o USING (target, source)
		FULL JOIN (SELECT target, source, argMax(position, version) AS position FROM %s GROUP BY ALL) AS c USING (target, source)
		FULL JOIN (SELECT target, source, count() AS failures, countIf(state != '`+Overwritten+`') AS unloaded FROM %s FINAL GROUP BY ALL) AS e USING (target, source)
		ORDER BY target, source`,
		client.QualifyTable(schema.ReplicatorPolls.Name).SQL(), client.QualifyTable(schema.ReplicatorObjects.Name).SQL(),
		client.QualifyTable(schema.ReplicatorCheckpoints.Name).SQL(), client.QualifyTable(schema.ReplicatorErrors.Name).SQL()),
		nil, func(s *Status) []any {
			return []any{&s.Target, &s.Source, &s.ObjectCount, &s.Position, &s.HasCaughtUp, (*int64)(&s.Lag), &s.LastPollError, &s.FailureCount, &s.UnloadedCount}
		})
	for i := 0; i < len(statuses) && err == nil; i++ {
		s := &statuses[i]
		s.RecentFailures, err = queryFailures(ctx, client, db.ParseTableName(s.Target, client.Database()), s.Source, "''", fmt.Sprint("ORDER BY version DESC, key LIMIT ", failureLimit))
	}
	return statuses, err
}
