package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

// TopicOffsets holds the ids, partitions and offsets of some topics, by name, as the cluster gave them at one moment.
// An error is kept with the topic or partition that it concerns, so that the others can still be used.
type TopicOffsets map[string]Topic

// Topic is one topic in TopicOffsets. Partitions is indexed by partition number, and is empty if Err is set.
type Topic struct {
	ID         model.TopicID
	Partitions []Partition
	Err        error
}

// Missing reports whether the cluster says that the topic does not exist.
func (t Topic) Missing() bool { return errors.Is(t.Err, kerr.UnknownTopicOrPartition) }

// Partition is one partition of a Topic. Its Bounds are valid only if Err is nil.
type Partition struct {
	model.Bounds
	Leader int32
	// Epoch is the leader's, or model.NoEpoch if the brokers are too old to tell.
	Epoch int32
	// Replicas lists the brokers that hold a copy, and InSync those that are up to date.
	Replicas, InSync []int32
	Err              error
}

// Partition returns one partition, with an error if the cluster did not list it.
func (o TopicOffsets) Partition(tp model.TopicPartition) Partition {
	partitions := o[tp.Topic].Partitions
	if tp.Partition < 0 || int(tp.Partition) >= len(partitions) {
		return Partition{Err: kerr.UnknownTopicOrPartition}
	}
	return partitions[tp.Partition]
}

// Kafka's timestamps that ask for a bound, and its isolation levels.
const (
	earliestOffset  = -2
	latestOffset    = -1
	readUncommitted = 0
	readCommitted   = 1
)

// TopicOffsets asks for the topics' ids and each partition's earliest, stable and latest offsets. It fails only if the
// cluster does not answer at all. It sends its own requests rather than kadm's, whose metadata cache would hide a
// recreated topic.
func (c *Client) TopicOffsets(ctx context.Context, topics []string) (TopicOffsets, error) {
	if len(topics) == 0 {
		return TopicOffsets{}, nil // An empty request would mean every topic.
	}
	topicOffsets, err := c.describe(ctx, topics)
	if err != nil {
		return nil, err
	}
	// The earliest offset is asked first and the latest last, so that they cannot cross while the log grows.
	for _, bound := range []struct {
		timestamp int64
		isolation int8
		field     func(*Partition) *int64
	}{
		{earliestOffset, readUncommitted, func(p *Partition) *int64 { return &p.Earliest }},
		{latestOffset, readCommitted, func(p *Partition) *int64 { return &p.Stable }},
		{latestOffset, readUncommitted, func(p *Partition) *int64 { return &p.Latest }},
	} {
		answers := c.listOffsets(ctx, topicOffsets, bound.timestamp, bound.isolation)
		for name, topic := range topicOffsets {
			for i := range topic.Partitions {
				p := &topic.Partitions[i]
				if p.Err == nil {
					*bound.field(p), p.Err = answers.get(model.TopicPartition{Topic: name, Partition: int32(i)})
				}
			}
		}
	}
	return topicOffsets, nil
}

// describe asks for the topics' ids, partitions and leaders. The offsets in its result are still zero.
func (c *Client) describe(ctx context.Context, topics []string) (TopicOffsets, error) {
	ctx, end := c.beginCall(ctx)
	defer end()
	response, err := metadataRequest(topics).RequestWith(ctx, c)
	if err != nil {
		return nil, c.unanswered(err)
	}
	return c.readMetadata(topics, response), nil
}

func metadataRequest(topics []string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

// readMetadata gives an error to each partition that has no leader, or an older one than was seen before.
func (c *Client) readMetadata(topics []string, response *kmsg.MetadataResponse) TopicOffsets {
	topicOffsets := TopicOffsets{}
	for _, name := range topics {
		topicOffsets[name] = Topic{Err: errNoAnswer}
	}
	for _, described := range response.Topics {
		if described.Topic == nil {
			continue
		}
		topic := Topic{ID: described.TopicID, Err: kerr.ErrorForCode(described.ErrorCode)}
		if topic.Err == nil {
			topic.Partitions = make([]Partition, len(described.Partitions))
		}
		for _, p := range described.Partitions {
			if int(p.Partition) >= len(topic.Partitions) {
				continue
			}
			partition := Partition{Bounds: model.Bounds{TopicID: topic.ID}, Leader: p.Leader, Epoch: p.LeaderEpoch, Replicas: p.Replicas, InSync: p.ISR}
			// Brokers that answer in an older version do not keep the epoch up to date while partitions move.
			if response.Version < firstWithReliableEpochs {
				partition.Epoch = model.NoEpoch
			}
			partition.Err = c.Epochs.admit(topic.ID, p.Partition, partition.Epoch)
			if p.Leader < 0 {
				partition.Err = kerr.LeaderNotAvailable
			}
			topic.Partitions[p.Partition] = partition
		}
		topicOffsets[*described.Topic] = topic
	}
	return topicOffsets
}

// firstWithReliableEpochs is the version of metadata that came with Kafka 2.4.
const firstWithReliableEpochs = 9

var errNoAnswer = errors.New("the broker gave no answer")

type offsetAnswer struct {
	offset int64
	err    error
}

type offsetAnswers map[model.TopicPartition]offsetAnswer

func (a offsetAnswers) get(tp model.TopicPartition) (int64, error) {
	answer, ok := a[tp]
	if !ok {
		return 0, errNoAnswer
	}
	return answer.offset, answer.err
}

// listOffsets asks each leader once about its partitions that have no error yet.
func (c *Client) listOffsets(ctx context.Context, topicOffsets TopicOffsets, timestamp int64, isolation int8) offsetAnswers {
	ctx, end := c.beginCall(ctx)
	defer end()
	var (
		mu      sync.Mutex
		asking  sync.WaitGroup
		answers = offsetAnswers{}
	)
	for leader, topics := range offsetRequests(topicOffsets, timestamp) {
		asking.Go(func() {
			request := kmsg.NewPtrListOffsetsRequest()
			request.IsolationLevel = isolation
			request.Topics = topics
			request.TimeoutMillis = 0 // franz-go would add this to socket.timeout.ms. The broker then uses its own.
			response, err := request.RequestWith(ctx, c.Broker(int(leader)))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				for _, topic := range topics {
					for _, p := range topic.Partitions {
						answers[model.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = offsetAnswer{err: c.leaderUnanswered(err)}
					}
				}
				return
			}
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					answers[model.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = offsetAnswer{p.Offset, kerr.ErrorForCode(p.ErrorCode)}
				}
			}
		})
	}
	asking.Wait()
	return answers
}

// offsetRequests groups the partitions that have no error by the broker that leads them.
func offsetRequests(topicOffsets TopicOffsets, timestamp int64) map[int32][]kmsg.ListOffsetsRequestTopic {
	byLeader := map[int32][]kmsg.ListOffsetsRequestTopic{}
	for name, topic := range topicOffsets {
		partitions := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
		for i, p := range topic.Partitions {
			if p.Err == nil {
				asked := kmsg.NewListOffsetsRequestTopicPartition()
				asked.Partition = int32(i)
				asked.CurrentLeaderEpoch = p.Epoch
				asked.Timestamp = timestamp
				partitions[p.Leader] = append(partitions[p.Leader], asked)
			}
		}
		for leader, asked := range partitions {
			byLeader[leader] = append(byLeader[leader], kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: asked})
		}
	}
	return byLeader
}

// OffsetsAt finds the first record at or after a time, or else the end, in each partition whose leader answers.
func (c *Client) OffsetsAt(ctx context.Context, topicOffsets TopicOffsets, at time.Time) map[model.TopicPartition]int64 {
	offsets := map[model.TopicPartition]int64{}
	for tp, answer := range c.listOffsets(ctx, topicOffsets, max(at.UnixMilli(), 0), readUncommitted) {
		if answer.err != nil {
			continue
		}
		offsets[tp] = answer.offset
		if answer.offset < 0 { // No record is that late.
			offsets[tp] = topicOffsets.Partition(tp).Latest
		}
	}
	return offsets
}

// Starts finds the offset at which a bus that has never read the topic would begin, for each partition whose leader
// answers. For the start "latest", and for a time after the last record, that is the stable offset rather than the end
// of the log, so that a transaction which is still open is read once it commits.
func (c *Client) Starts(ctx context.Context, topicOffsets TopicOffsets, topic string, start model.Start) map[int32]int64 {
	at, byTime := start.Time()
	var answers offsetAnswers
	if byTime {
		answers = c.listOffsets(ctx, TopicOffsets{topic: topicOffsets[topic]}, max(at.UnixMilli(), 0), readCommitted)
	}
	starts := map[int32]int64{}
	for i, p := range topicOffsets[topic].Partitions {
		offset, err := answers.get(model.TopicPartition{Topic: topic, Partition: int32(i)})
		switch {
		case p.Err != nil, byTime && err != nil:
			continue
		case start == model.StartEarliest:
			starts[int32(i)] = p.Earliest
		case byTime && offset >= 0:
			starts[int32(i)] = offset
		default:
			starts[int32(i)] = p.Stable
		}
	}
	return starts
}
