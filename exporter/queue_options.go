package exporter

import (
	"math"

	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/queue"
)

const (
	// maxBatchBytes ends a batch of large items before it reaches min_size.
	maxBatchBytes = 32 << 20
	// unqueuedConsumers is the number of concurrent inserts with sending_queue::enabled: false.
	unqueuedConsumers = 10
)

var sizers = map[exporterhelper.RequestSizerType]queue.Sizer{
	exporterhelper.RequestSizerTypeRequests: func(s queue.Summary) int { return s.RequestCount },
	exporterhelper.RequestSizerTypeItems:    func(s queue.Summary) int { return s.ItemCount },
	exporterhelper.RequestSizerTypeBytes:    func(s queue.Summary) int { return s.ByteCount },
}

func countConsumers(c *Config) int {
	if sendingQueue := c.Queue.Get(); sendingQueue != nil {
		return sendingQueue.NumConsumers
	}
	return unqueuedConsumers
}

// buildQueueOptions translates sending_queue. The result has no Storage.
func buildQueueOptions(c *Config) queue.Options {
	options := queue.Options{
		BatchSizer: sizers[exporterhelper.RequestSizerTypeItems], BatchLimit: batch.Limit{Bytes: maxBatchBytes}, MaxBatchRequests: math.MaxInt,
		SyncAlways: c.WAL.SyncsAlways(),
	}
	sendingQueue := c.Queue.Get()
	if sendingQueue == nil {
		options.QueueSizer, options.Capacity = sizers[exporterhelper.RequestSizerTypeRequests], math.MaxInt
		options.WaitForResult, options.MaxBatchRequests = true, 1
		return options
	}
	options.QueueSizer, options.Capacity = sizers[sendingQueue.Sizer], int(sendingQueue.QueueSize)
	options.WaitForResult, options.BlockOnOverflow = sendingQueue.WaitForResult, sendingQueue.BlockOnOverflow
	switch maxBatchSize := max(1, options.Capacity/config.MinBatchesPerQueue); sendingQueue.Sizer {
	case exporterhelper.RequestSizerTypeBytes:
		options.BatchLimit.Bytes = min(maxBatchBytes, maxBatchSize)
	case exporterhelper.RequestSizerTypeRequests:
		options.MaxBatchRequests = maxBatchSize
	}
	if batching := sendingQueue.Batch.Get(); batching != nil {
		options.BatchSizer, options.MinBatchSize, options.FlushTimeout = sizers[batching.Sizer], int(batching.MinSize), batching.FlushTimeout
		if maxSize := int(min(batching.MaxSize, math.MaxInt32)); batching.Sizer == exporterhelper.RequestSizerTypeItems {
			options.BatchLimit.Items = maxSize
		} else if maxSize > 0 {
			options.BatchLimit.Bytes = min(options.BatchLimit.Bytes, maxSize)
		}
	}
	return options
}
