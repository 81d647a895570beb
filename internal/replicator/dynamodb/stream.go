package dynamodb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"
	"golang.org/x/sync/errgroup"
)

const (
	// An open shard has no end marker, and empty pages may precede records. A poll therefore stops after a number of
	// consecutive empty pages, and the next poll resumes from the cached iterator. An expired iterator restarts at the
	// last record, so its limit doubles with each renewal, up to maxLimitDoublings times. A closed shard has no limit.
	maxEmptyPagesNewIterator = 100
	maxEmptyPages            = 10
	maxLimitDoublings        = 6
	maxConcurrentShards      = 8
)

// gapError reports that some changes can no longer be read from the stream.
type gapError struct {
	reason string
	// shard, if set, is the ID of a shard whose saved sequence number is no longer valid.
	shard string
}

func (e *gapError) Error() string { return e.reason }

// shard is an entry of a DescribeStream response.
type shard struct {
	id, parent string
	closed     bool
}

// shardOffset is the position after a record, or the start of a shard if sequence is empty. It is valid only for
// the Scan with version scanVersion.
type shardOffset struct {
	scanVersion     uint64
	shard, sequence string
}

// shardCursor reads one shard during one call of drainStream.
type shardCursor struct {
	shardOffset
	closed   bool
	iterator string
	// remainingEmptyPages is the number of empty pages after which the cursor stops.
	remainingEmptyPages int
	// renewalCount is the number of iterators that have expired since the last record.
	renewalCount int
	page         []types.Record
}

func (p *Poll) listShards(ctx context.Context) (map[string]shard, error) {
	shards := map[string]shard{}
	for input := (&dynamodbstreams.DescribeStreamInput{StreamArn: p.description.table.LatestStreamArn}); ; {
		if err := p.Source.describeStreamLimiter.waitForRequest(ctx); err != nil {
			return nil, err
		}
		p.Source.describeStreamLimiter.recordCost(describeStreamInterval)
		response, err := p.Source.streamClient.DescribeStream(ctx, input)
		if err != nil {
			return nil, fmt.Errorf("list the shards: %w", err)
		}
		stream := response.StreamDescription
		if stream.StreamStatus != types.StreamStatusEnabled {
			return nil, fmt.Errorf("the stream of the DynamoDB table %s is %s, not ENABLED", p.Source.Name, stream.StreamStatus)
		}
		for _, s := range stream.Shards {
			closed := s.SequenceNumberRange != nil && s.SequenceNumberRange.EndingSequenceNumber != nil
			shards[aws.ToString(s.ShardId)] = shard{aws.ToString(s.ShardId), aws.ToString(s.ParentShardId), closed}
		}
		if input.ExclusiveStartShardId = stream.LastEvaluatedShardId; input.ExclusiveStartShardId == nil {
			break
		}
	}
	// A shard can split between two pages of the listing.
	for _, s := range shards {
		if parent, listed := shards[s.parent]; listed {
			parent.closed = true
			shards[s.parent] = parent
		}
	}
	return shards, nil
}

// reconcileShards updates p.Shards to match the listed shards. It returns a gapError if an unread shard was
// trimmed.
func (p *position) reconcileShards(shards map[string]shard) error {
	referenced := map[string]bool{}
	for _, s := range shards {
		referenced[s.id], referenced[s.parent] = true, true
		if _, listed := shards[s.parent]; s.parent != "" && !listed && p.Shards[s.parent] != shardEnd {
			return &gapError{reason: "shard " + s.parent + " was trimmed before it was read"}
		}
		if _, known := p.Shards[s.id]; !known {
			p.Shards[s.id] = ""
		}
	}
	for id, sequence := range p.Shards {
		if _, listed := shards[id]; !listed && sequence != shardEnd {
			return &gapError{reason: "shard " + id + " was trimmed before it was read"}
		}
	}
	maps.DeleteFunc(p.Shards, func(id, _ string) bool { return !referenced[id] })
	return nil
}

// drainStream reads all changes up to the present into p.pending, and commits whenever p.pending is full.
func (p *Poll) drainStream(ctx context.Context) error {
	endTime := p.description.serverTime()
	visited := map[string]bool{}
	for relist := true; relist; {
		shards, err := p.listShards(ctx)
		if err == nil {
			err = p.position.reconcileShards(shards)
		}
		if err == nil {
			relist, err = p.readShards(ctx, shards, visited, endTime)
		}
		if err != nil {
			return err
		}
	}
	p.position.CaughtUp = endTime
	maps.DeleteFunc(p.Source.iterators, func(offset shardOffset, _ string) bool { return offset != p.currentOffset(offset.shard) })
	maps.DeleteFunc(p.Source.renewalCounts, func(offset shardOffset, _ int) bool { return offset != p.currentOffset(offset.shard) })
	return nil
}

func (p *Poll) currentOffset(shard string) shardOffset {
	return shardOffset{p.position.ScanVersion, shard, p.position.Shards[shard]}
}

// readShards starts a shard only after its parent has been read completely, so concurrently read shards never
// contain the same item. It reports whether a shard split after the listing.
func (p *Poll) readShards(ctx context.Context, shards map[string]shard, visited map[string]bool, endTime time.Time) (split bool, err error) {
	var active []*shardCursor
	for {
		for _, s := range shards {
			ready := p.position.Shards[s.id] != shardEnd && (s.parent == "" || p.position.Shards[s.parent] == shardEnd)
			if ready && !visited[s.id] && len(active) < maxConcurrentShards {
				visited[s.id] = true
				offset := p.currentOffset(s.id)
				active = append(active, &shardCursor{shardOffset: offset, closed: s.closed, iterator: p.Source.iterators[offset], remainingEmptyPages: maxEmptyPages, renewalCount: p.Source.renewalCounts[offset]})
			}
		}
		if len(active) == 0 {
			return split, nil
		}
		var group errgroup.Group
		for _, c := range active {
			group.Go(func() error { return p.fetchPage(ctx, c) })
		}
		if err := group.Wait(); err != nil {
			return false, err
		}
		for _, c := range active {
			if err := p.consumePage(c, endTime); err != nil {
				return false, err
			}
			split = split || c.sequence == shardEnd && !c.closed
		}
		active = slices.DeleteFunc(active, func(c *shardCursor) bool { return c.sequence == shardEnd || !c.closed && c.remainingEmptyPages <= 0 })
		if p.pending.isFull() {
			if err := p.commit(ctx); err != nil {
				return false, err
			}
		}
	}
}

// fetchPage reads the next page of c, and renews the iterator if it has expired.
func (p *Poll) fetchPage(ctx context.Context, c *shardCursor) error {
	err := p.getRecords(ctx, c)
	if errors.As(err, new(*types.ExpiredIteratorException)) {
		c.iterator = ""
		c.renewalCount++
		err = p.getRecords(ctx, c)
	}
	if errors.As(err, new(*types.TrimmedDataAccessException)) || errors.As(err, new(*types.ResourceNotFoundException)) {
		return &gapError{"records of shard " + c.shard + " were trimmed before they were read", c.shard}
	}
	if err != nil {
		return fmt.Errorf("read shard %s: %w", c.shard, err)
	}
	return nil
}

func (p *Poll) getRecords(ctx context.Context, c *shardCursor) error {
	if c.iterator == "" {
		input := &dynamodbstreams.GetShardIteratorInput{StreamArn: &p.position.Stream, ShardId: &c.shard, ShardIteratorType: types.ShardIteratorTypeTrimHorizon}
		if c.sequence != "" {
			input.ShardIteratorType, input.SequenceNumber = types.ShardIteratorTypeAfterSequenceNumber, &c.sequence
		}
		response, err := p.Source.streamClient.GetShardIterator(ctx, input)
		if err != nil {
			return err
		}
		if c.iterator, c.remainingEmptyPages, c.page = aws.ToString(response.ShardIterator), maxEmptyPagesNewIterator<<min(c.renewalCount, maxLimitDoublings), nil; c.iterator == "" {
			return nil
		}
	}
	response, err := p.Source.streamClient.GetRecords(ctx, &dynamodbstreams.GetRecordsInput{ShardIterator: &c.iterator})
	if err == nil {
		c.page, c.iterator = response.Records, aws.ToString(response.NextShardIterator)
	}
	return err
}

// consumePage adds the records of c.page to p.pending and advances the position.
func (p *Poll) consumePage(c *shardCursor, endTime time.Time) error {
	delete(p.Source.iterators, c.shardOffset)
	delete(p.Source.renewalCounts, c.shardOffset)
	c.remainingEmptyPages--
	if len(c.page) > 0 {
		c.renewalCount = 0
	}
	for _, record := range c.page {
		r := record.Dynamodb
		if r.ApproximateCreationDateTime == nil || r.ApproximateCreationDateTime.After(p.position.ScanStart.Add(-timestampMargin)) {
			image := r.NewImage
			deleted := record.EventName == types.OperationTypeRemove
			if deleted {
				image = r.Keys
			}
			attributes, err := attributevalue.FromDynamoDBStreamsMap(image)
			if err == nil {
				err = p.pending.addItem(attributes, deleted)
			}
			if err != nil {
				return err
			}
		}
		c.sequence, c.remainingEmptyPages = aws.ToString(r.SequenceNumber), max(c.remainingEmptyPages, maxEmptyPages)
		// A busy shard may never return an empty page.
		if aws.ToTime(r.ApproximateCreationDateTime).After(endTime) {
			c.remainingEmptyPages = 0
		}
	}
	if c.iterator == "" {
		c.sequence = shardEnd
	}
	p.positionDirty = p.positionDirty || p.position.Shards[c.shard] != c.sequence
	p.position.Shards[c.shard], p.Source.iterators[c.shardOffset] = c.sequence, c.iterator
	p.Source.renewalCounts[c.shardOffset] = c.renewalCount
	return nil
}
