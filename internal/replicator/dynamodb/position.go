package dynamodb

import (
	"encoding/json"
	"fmt"
	"time"
)

const (
	// streamRetention is the 24-hour retention of stream records, minus a safety margin.
	streamRetention = 23 * time.Hour
	// timestampMargin compensates for the rounding of ApproximateCreationDateTime.
	timestampMargin = 2 * time.Minute
	// shardEnd replaces the sequence number of a closed shard that has been read completely.
	shardEnd = "end"
)

// position is the content of a checkpoint. Its timestamps use the AWS server's clock.
type position struct {
	TableID string `json:"table_id"`
	Stream  string `json:"stream"`
	// Shards maps a shard ID to the sequence number of the last record read, or to "" if none was read.
	Shards map[string]string `json:"shards"`
	// CaughtUp is a time before which all records have been read.
	CaughtUp time.Time `json:"caught_up"`

	// ScanStart and ScanVersion are the time and the batch version at the start of the last Scan.
	ScanStart   time.Time `json:"scan_start"`
	ScanVersion uint64    `json:"scan_version"`
	Phase       phase     `json:"phase"`
	// ScanKey is the ExclusiveStartKey at which the Scan resumes, in DynamoDB JSON.
	ScanKey      json.RawMessage `json:"scan_key,omitempty"`
	ScannedCount int             `json:"scanned"`
}

type phase string

const (
	phaseScanning phase = "scanning"
	// phaseSweeping deletes the rows that the Scan did not return.
	phaseSweeping  phase = "sweeping"
	phaseFollowing phase = "following"
)

func parsePosition(checkpoint string) (p position, err error) {
	if checkpoint != "" {
		err = json.Unmarshal([]byte(checkpoint), &p)
	}
	return p, err
}

// FormatProgress returns a human-readable summary of checkpoint.
func FormatProgress(checkpoint string) string {
	p, err := parsePosition(checkpoint)
	switch {
	case err != nil || p.Phase == "":
		return "not started"
	case p.Phase == phaseFollowing:
		return fmt.Sprintf("%d items scanned, following the stream", p.ScannedCount)
	}
	return fmt.Sprintf("%d items scanned so far", p.ScannedCount)
}
