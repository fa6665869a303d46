package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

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

// EpochEnds asks the leaders in topicOffsets where each of the epochs ended. A partition has an error if its leader
// did not answer, or has since been replaced.
func (c *Client) EpochEnds(ctx context.Context, topicOffsets TopicOffsets, epochs map[model.TopicPartition]int32) map[model.TopicPartition]EpochEnd {
	ctx, end := c.beginCall(ctx)
	defer end()
	ends := make(map[model.TopicPartition]EpochEnd, len(epochs))
	for tp := range epochs {
		ends[tp] = EpochEnd{Err: errNoAnswer}
	}
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	for leader, request := range epochRequests(topicOffsets, epochs) {
		asking.Go(func() {
			response, err := request.RequestWith(ctx, c.Broker(int(leader)))
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					ends[model.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = EpochEnd{Offset: p.EndOffset, Err: kerr.ErrorForCode(p.ErrorCode)}
				}
			}
		})
	}
	asking.Wait()
	return ends
}

// epochRequests makes one request for each leader.
func epochRequests(topicOffsets TopicOffsets, epochs map[model.TopicPartition]int32) map[int32]*kmsg.OffsetForLeaderEpochRequest {
	byLeader := map[int32]*kmsg.OffsetForLeaderEpochRequest{}
	for _, tp := range slices.SortedFunc(maps.Keys(epochs), model.TopicPartition.Compare) {
		partition := topicOffsets.Partition(tp)
		request := byLeader[partition.Leader]
		if request == nil {
			request = kmsg.NewPtrOffsetForLeaderEpochRequest()
			request.ReplicaID = -1 // This marks a consumer.
			byLeader[partition.Leader] = request
		}
		if len(request.Topics) == 0 || request.Topics[len(request.Topics)-1].Topic != tp.Topic {
			request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: tp.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: tp.Partition, CurrentLeaderEpoch: partition.Epoch, LeaderEpoch: epochs[tp],
		})
	}
	return byLeader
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
	ctx, end := c.beginCall(ctx)
	defer end()
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition = tp.Partition
	asked.CurrentLeaderEpoch = partition.Epoch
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
	}, &response.Topics[0].Partitions[0], boundedDecompressor{}, nil)
	// An empty answer would pass for a gap, though the leader only cannot serve yet what was there before.
	if fetched.Err == nil && next <= from && from < partition.Stable && fetched.HighWatermark < partition.Stable {
		return nil, from, kerr.OffsetNotAvailable
	}
	return fetched.Records, next, OnTopic("READ", tp.Topic).Explain(fetched.Err)
}

// MessageOf copies a record's fields; the bytes are shared.
func MessageOf(record *kgo.Record) model.Message {
	message := model.Message{Offset: record.Offset, ProducedAt: record.Timestamp, Key: record.Key, Body: record.Value}
	for _, header := range record.Headers {
		message.Headers = append(message.Headers, model.Header(header))
	}
	return message
}
