// Package producer shows how a Go program sends a metric to the topic that docs/configs/kafka.yaml reads.
package producer

import (
	"context"
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Send produces a metric with the current timestamp, and returns after Kafka acknowledges it.
func Send[V int64 | float64](ctx context.Context, client *kgo.Client, key string, value V) error {
	message, err := json.Marshal(struct {
		Key   string    `json:"metric_key"`
		Value V         `json:"metric_value"`
		Time  time.Time `json:"update_time"`
	}{key, value, time.Now().UTC()})
	if err != nil {
		return err
	}
	return client.ProduceSync(ctx, &kgo.Record{Topic: "ferris.metrics", Key: []byte(key), Value: message}).FirstErr()
}
