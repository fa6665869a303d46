package kafka

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

// recordTimeCache remembers the times that were found. The time lag of a stopped bus is measured every few seconds at
// the same offsets, and each measurement would otherwise fetch the same records. A full cache is emptied.
type recordTimeCache struct {
	mu    sync.Mutex
	known map[recordTimeKey]time.Time
}

type recordTimeKey struct {
	model.TopicPartition
	topicID model.TopicID
	offset  int64
}

func (c *recordTimeCache) get(key recordTimeKey) (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, ok := c.known[key]
	return at, ok
}

func (c *recordTimeCache) put(key recordTimeKey, at time.Time) {
	const most = 20_000
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) >= most {
		c.known = map[recordTimeKey]time.Time{}
	}
	c.known[key] = at
}

// RecordTimes finds the time of the first record at or after each offset. The time is zero where only markers and gaps
// are left, and a partition that could not be read in time is left out.
func (c *Client) RecordTimes(ctx context.Context, topicOffsets TopicOffsets, offsets map[model.TopicPartition]int64) map[model.TopicPartition]time.Time {
	ctx, end := c.beginCall(ctx)
	defer end()
	times := map[model.TopicPartition]time.Time{}
	key := func(tp model.TopicPartition) recordTimeKey {
		return recordTimeKey{tp, topicOffsets[tp.Topic].ID, offsets[tp]}
	}
	byLeader := map[int32]map[model.TopicPartition]int64{}
	for tp, offset := range offsets {
		leader := topicOffsets.Partition(tp).Leader
		if at, known := c.recordTimes.get(key(tp)); known {
			times[tp] = at
			continue
		}
		if byLeader[leader] == nil {
			byLeader[leader] = map[model.TopicPartition]int64{}
		}
		byLeader[leader][tp] = offset
	}
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	for leader, wanted := range byLeader {
		asking.Go(func() {
			found := c.fetchRecordTimes(ctx, topicOffsets, leader, wanted)
			for tp, at := range found {
				if !at.IsZero() {
					c.recordTimes.put(key(tp), at)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(times, found)
		})
	}
	asking.Wait()
	return times
}

// fetchRecordTimes reads record times from one broker, and uses wanted as its list of what is left to do. It may need
// several requests: each asks for 16 KiB of a partition, and a broker sends a larger batch only for the first
// partition that has data. It stops when a request makes no progress, and begins none after a second.
func (c *Client) fetchRecordTimes(ctx context.Context, topicOffsets TopicOffsets, leader int32, wanted map[model.TopicPartition]int64) map[model.TopicPartition]time.Time {
	times := map[model.TopicPartition]time.Time{}
	began := time.Now()
	for moved := true; moved && len(wanted) > 0 && time.Since(began) < time.Second; {
		moved = false
		request, names := recordTimesRequest(topicOffsets, wanted)
		response, err := request.RequestWith(ctx, c.Broker(int(leader)))
		if err != nil {
			break
		}
		for _, topic := range response.Topics {
			for i := range topic.Partitions {
				tp := model.TopicPartition{Topic: cmp.Or(topic.Topic, names[topic.TopicID]), Partition: topic.Partitions[i].Partition}
				fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: wanted[tp], Topic: tp.Topic, Partition: tp.Partition},
					&topic.Partitions[i], boundedDecompressor{}, nil)
				switch {
				case len(fetched.Records) > 0:
					times[tp] = fetched.Records[0].Timestamp
				case fetched.Err != nil:
					// The partition is left out of the result.
				case next >= topicOffsets.Partition(tp).Latest:
					times[tp] = time.Time{}
				default:
					// The answer held only markers, or nothing. The next request goes on after them.
					if next > wanted[tp] {
						wanted[tp] = next
						moved = true
					}
					continue
				}
				moved = true
				delete(wanted, tp)
			}
		}
	}
	return times
}

// recordTimesRequest builds the fetch. It also returns the topics' names by id, because newer brokers answer with ids
// alone.
func recordTimesRequest(topicOffsets TopicOffsets, wanted map[model.TopicPartition]int64) (*kmsg.FetchRequest, map[model.TopicID]string) {
	partitions := map[string][]kmsg.FetchRequestTopicPartition{}
	for tp, offset := range wanted {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition = tp.Partition
		asked.CurrentLeaderEpoch = topicOffsets.Partition(tp).Epoch
		asked.FetchOffset = offset
		asked.PartitionMaxBytes = 16 << 10
		partitions[tp.Topic] = append(partitions[tp.Topic], asked)
	}
	names := map[model.TopicID]string{}
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = fetchMaxBytes
	for name, asked := range partitions {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: name, TopicID: topicOffsets[name].ID, Partitions: asked})
		names[topicOffsets[name].ID] = name
	}
	return request, names
}
