package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

// EpochEnd is the offset at which a leader epoch ended in the current leader's log. A position in that epoch which
// lies beyond it points at records that were lost when the leader changed.
type EpochEnd struct {
	// Offset is negative if the leader does not know the epoch.
	Offset int64
	Err    error
}

// EpochEnds asks where each of the epochs ended. A partition whose leader did not answer has an error.
func (c *Client) EpochEnds(ctx context.Context, epochs map[model.TopicPartition]int32) map[model.TopicPartition]EpochEnd {
	if len(epochs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var request kadm.OffsetForLeaderEpochRequest
	for tp, epoch := range epochs {
		request.Add(tp.Topic, tp.Partition, epoch)
	}
	answers, err := kadm.NewClient(c.Client).OffsetForLeaderEpoch(ctx, request)
	ends := make(map[model.TopicPartition]EpochEnd, len(epochs))
	for tp := range epochs {
		if answer, ok := answers[tp.Topic][tp.Partition]; ok {
			ends[tp] = EpochEnd{Offset: answer.EndOffset, Err: answer.Err}
		} else {
			ends[tp] = EpochEnd{Err: errors.Join(errNoAnswer, err)}
		}
	}
	return ends
}

// PassGap returns the offset after any emptied or aborted batches at from, or from itself if a record is there.
// A poll never reports such batches, so a position would otherwise stay before them for good.
func (c *Client) PassGap(ctx context.Context, tp model.TopicPartition, partition Partition, from int64) (int64, error) {
	records, next, err := c.Fetch(ctx, tp, partition, from, 1<<20)
	if err != nil || len(records) > 0 {
		return from, err
	}
	return max(from, next), nil
}

// Fetch reads from an offset without joining a group and without waiting for new records. It returns about as many
// bytes as asked but at least one batch, transaction markers included, and the offset after what it read.
func (c *Client) Fetch(ctx context.Context, tp model.TopicPartition, partition Partition, from int64, bytes int32) ([]*kgo.Record, int64, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition = tp.Partition
	asked.FetchOffset = from
	asked.PartitionMaxBytes = bytes
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: tp.Topic, TopicID: partition.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	request.IsolationLevel = readCommitted
	if c.settings.readUncommitted {
		request.IsolationLevel = readUncommitted
	}
	response, err := request.RequestWith(ctx, c.Broker(int(partition.Leader)))
	if err != nil {
		return nil, from, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, from, errors.Join(errNoAnswer, kerr.ErrorForCode(response.ErrorCode))
	}
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		KeepControlRecords: true, Offset: from, IsolationLevel: c.settings.isolation(), Topic: tp.Topic, Partition: tp.Partition,
	}, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return fetched.Records, next, fetched.Err
}

// MessageOf copies a record's fields; the bytes are shared.
func MessageOf(record *kgo.Record) model.Message {
	message := model.Message{Offset: record.Offset, ProducedAt: record.Timestamp, Key: record.Key, Body: record.Value}
	for _, header := range record.Headers {
		message.Headers = append(message.Headers, model.Header(header))
	}
	return message
}
