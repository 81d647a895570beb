package config

import (
	"time"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
)

// MinBatchesPerQueue bounds a batch to a fraction of the queue. A batch occupies
// capacity until it is stored, so a small queue would otherwise stay full until each flush.
const MinBatchesPerQueue = 4

// newDefaultQueue must agree with sending_queue in metadata.yaml, which a generated test checks.
func newDefaultQueue() configoptional.Optional[exporterhelper.QueueBatchConfig] {
	config := exporterhelper.NewDefaultQueueConfig()
	config.Sizer, config.QueueSize, config.NumConsumers = exporterhelper.RequestSizerTypeBytes, 256<<20, 4
	batching := *config.Batch.GetOrInsertDefault()
	batching.Sizer, batching.MinSize, batching.FlushTimeout = exporterhelper.RequestSizerTypeItems, 50_000, time.Second
	config.Batch = configoptional.Some(batching)
	return configoptional.Some(config)
}

// These defaults depend on the unit of the sizer.
var (
	defaultQueueSize = map[exporterhelper.RequestSizerType]int64{
		exporterhelper.RequestSizerTypeRequests: 1000,
		exporterhelper.RequestSizerTypeItems:    1_000_000,
	}
	defaultBatchBytes int64 = 16 << 20
)

// adjustQueueDefaults adjusts the keys that are not set, so that they neither
// conflict with the keys that are set nor change their meaning.
func adjustQueueDefaults(config *exporterhelper.QueueBatchConfig, isSet func(key string) bool) {
	if isSet("queue_size") && !isSet("sizer") {
		config.Sizer = exporterhelper.RequestSizerTypeRequests
	}
	if size, ok := defaultQueueSize[config.Sizer]; ok && !isSet("queue_size") {
		config.QueueSize = size
	}
	batching := config.Batch.Get()
	if batching == nil {
		return
	}
	// A batch inherits the queue's sizer only for sizes that the user gave in it.
	hasSize := isSet("batch::min_size") || batching.MaxSize > 0
	if !isSet("batch::sizer") && (!hasSize || batching.Sizer == exporterhelper.RequestSizerTypeRequests) {
		batching.Sizer = exporterhelper.RequestSizerTypeItems
	}
	if isSet("batch::min_size") {
		return
	}
	if batching.Sizer == exporterhelper.RequestSizerTypeBytes {
		batching.MinSize = defaultBatchBytes
	}
	if batching.MaxSize > 0 {
		batching.MinSize = min(batching.MinSize, batching.MaxSize)
	}
	if batching.Sizer == config.Sizer && config.QueueSize > 0 {
		batching.MinSize = min(batching.MinSize, config.QueueSize/MinBatchesPerQueue)
	}
}
