package dynamodb

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"

	"github.com/typehouse/typehouse/internal/replicator/db"
)

type item = map[string]types.AttributeValue

// Source reads a DynamoDB table. It is not safe for concurrent polls.
type Source struct {
	Mapping
	tableClient  *dynamodb.Client
	streamClient *dynamodbstreams.Client
	// iterators caches shard iterators between polls, so that a poll does not reread empty pages.
	iterators map[shardOffset]string
	// renewalCounts counts the iterators that have expired at each offset.
	renewalCounts map[shardOffset]int

	describeStreamLimiter, scanLimiter rateLimiter
}

// OpenSource returns a Source for m. It opens no connection.
func OpenSource(config aws.Config, m Mapping) *Source {
	if m.Region != "" {
		config.Region = m.Region
	}
	return &Source{Mapping: m, renewalCounts: map[shardOffset]int{}, tableClient: dynamodb.NewFromConfig(config), streamClient: dynamodbstreams.NewFromConfig(config)}
}

// tableDescription is the result of DescribeTable.
type tableDescription struct {
	// keys are the names of the partition key and, if any, the sort key.
	keys  []string
	table *types.TableDescription
	// clockSkew is the AWS server's time minus the local time.
	clockSkew time.Duration
}

func (d *tableDescription) serverTime() time.Time { return time.Now().Add(d.clockSkew) }

func (s *Source) describeTable(ctx context.Context) (*tableDescription, error) {
	response, err := s.tableClient.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &s.Name})
	if err != nil {
		return nil, fmt.Errorf("describe the DynamoDB table %s in %s: %w", s.Name, s.tableClient.Options().Region, err)
	}
	d := &tableDescription{table: response.Table}
	if serverTime, ok := awsmiddleware.GetServerTime(response.ResultMetadata); ok {
		d.clockSkew = time.Until(serverTime)
	}
	for _, key := range response.Table.KeySchema {
		d.keys = append(d.keys, aws.ToString(key.AttributeName))
	}
	return d, nil
}

// prepare describes both tables. It fails unless the stream includes new images and the sorting key of t matches
// the primary key.
func (s *Source) prepare(ctx context.Context, t *db.Table) (*tableDescription, *tableLayout, error) {
	l, err := newTableLayout(t)
	if err != nil {
		return nil, nil, err
	}
	d, err := s.describeTable(ctx)
	if err != nil {
		return nil, nil, err
	}
	const streamHint = "set its StreamSpecification to StreamEnabled=true,StreamViewType=NEW_IMAGE"
	switch stream := d.table.StreamSpecification; {
	case stream == nil || !aws.ToBool(stream.StreamEnabled) || d.table.LatestStreamArn == nil:
		return nil, nil, fmt.Errorf("the stream of the DynamoDB table %s is off: %s", s.Name, streamHint)
	case stream.StreamViewType != types.StreamViewTypeNewImage && stream.StreamViewType != types.StreamViewTypeNewAndOldImages:
		return nil, nil, fmt.Errorf("the stream of the DynamoDB table %s has StreamViewType=%s, which omits the new image: disable the stream, then %s", s.Name, stream.StreamViewType, streamHint)
	}
	return d, l, l.checkKeys(d.keys)
}

// Check returns an error if the source cannot be replicated to t.
func (s *Source) Check(ctx context.Context, t *db.Table) error {
	_, _, err := s.prepare(ctx, t)
	return err
}

// scanPage returns the Scan page after startKey and its LastEvaluatedKey, which is empty for the last page.
func (s *Source) scanPage(ctx context.Context, startKey item) (page []item, lastKey item, err error) {
	if err := s.scanLimiter.waitForRequest(ctx); err != nil {
		return nil, nil, err
	}
	response, err := s.tableClient.Scan(ctx, &dynamodb.ScanInput{TableName: &s.Name, ExclusiveStartKey: startKey, ConsistentRead: aws.Bool(true), ReturnConsumedCapacity: types.ReturnConsumedCapacityTotal})
	if err != nil {
		return nil, nil, fmt.Errorf("scan the DynamoDB table %s: %w", s.Name, err)
	}
	if consumed := response.ConsumedCapacity; consumed != nil {
		s.scanLimiter.recordCost(time.Duration(aws.ToFloat64(consumed.CapacityUnits) / cmp.Or(s.ScanCapacity, defaultScanCapacity) * float64(time.Second)))
	}
	return response.Items, response.LastEvaluatedKey, nil
}
