package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

// Newest finds a recent message of a topic, to try rules or a handler on. It joins no group.
func (c *Client) Newest(ctx context.Context, topic string) (model.TopicPartition, model.Message, error) {
	const mostPartitions = 12
	topicOffsets, err := c.TopicOffsets(ctx, []string{topic})
	if err != nil {
		return model.TopicPartition{}, model.Message{}, err
	}
	if err := topicOffsets[topic].Err; err != nil {
		return model.TopicPartition{}, model.Message{}, model.Refuse(model.Unavailable, "%v: %v", model.Say("topic %v", topic), err)
	}
	var newest *kgo.Record
	asked := 0
	for i, p := range topicOffsets[topic].Partitions {
		if p.Err != nil || p.Stable == p.Earliest || asked == mostPartitions {
			continue
		}
		asked++
		last := c.lastRecord(ctx, model.TopicPartition{Topic: topic, Partition: int32(i)}, p)
		if last != nil && (newest == nil || last.Timestamp.After(newest.Timestamp)) {
			newest = last
		}
	}
	if newest == nil {
		return model.TopicPartition{}, model.Message{}, model.Refuse(model.NotFound, "topic %v has no message to try; send one first", topic)
	}
	return model.TopicPartition{Topic: topic, Partition: newest.Partition}, MessageOf(newest), nil
}

// lastRecord finds a late record that has a body, or nil. A log may end in transaction markers, aborted records and
// tombstones, so each attempt starts eight times further from the end.
func (c *Client) lastRecord(ctx context.Context, tp model.TopicPartition, p Partition) *kgo.Record {
	for back := int64(1); ctx.Err() == nil; back *= 8 {
		from := max(p.Stable-back, p.Earliest)
		records, _, err := c.Fetch(ctx, tp, p, from, 1<<20)
		if err != nil {
			return nil
		}
		for _, record := range slices.Backward(records) {
			if !record.Attrs.IsControl() && record.Value != nil {
				return record
			}
		}
		if from == p.Earliest {
			break
		}
	}
	return nil
}
