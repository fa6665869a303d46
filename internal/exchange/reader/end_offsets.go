package reader

import (
	"math"
	"sync"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// noEnd is the end offset of a partition that is read for as long as the run lasts.
const noEnd = math.MaxInt64

// EndOffsets is where a bounded run stops reading: the stable offsets that it first saw. The zero value is ready to
// use. A continuous run has a nil one, for which no partition ever ends.
type EndOffsets struct {
	mu     sync.Mutex
	topics map[string]*topicEnds
	steps  [joiningSteps]sync.Once
}

// joiningStep is something that a run must do before it can read.
type joiningStep int

const (
	stepAskedOffsets joiningStep = iota
	stepClaimed
	joiningSteps
)

type topicEnds struct {
	missing    bool
	partitions []partitionEnd
}

type partitionEnd struct {
	offset           int64
	claimed, reached bool
}

// see fixes a topic's ends the first time that they are known.
func (e *EndOffsets) see(name string, topic kafka.Topic) {
	if e == nil || topic.Err != nil && !topic.Missing() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if known := e.topics[name]; known != nil && !known.missing && !topic.Missing() {
		// A topic that was recreated with fewer partitions must not keep the run waiting for the rest.
		known.partitions = known.partitions[:min(len(known.partitions), len(topic.Partitions))]
		return
	}
	seen := &topicEnds{missing: topic.Missing(), partitions: make([]partitionEnd, len(topic.Partitions))}
	for i, partition := range topic.Partitions {
		seen.partitions[i].offset = partition.Stable
		if partition.Err != nil {
			seen.partitions[i].offset = noEnd // Until it is claimed.
		}
	}
	if e.topics == nil {
		e.topics = map[string]*topicEnds{}
	}
	e.topics[name] = seen
}

// partition returns nil for one that was added after the run began. The caller holds e.mu.
func (e *EndOffsets) partition(tp model.TopicPartition) *partitionEnd {
	topic := e.topics[tp.Topic]
	if topic == nil || int(tp.Partition) >= len(topic.partitions) {
		return nil
	}
	return &topic.partitions[tp.Partition]
}

// claim returns the offset at which reading a partition stops.
func (e *EndOffsets) claim(tp model.TopicPartition, log model.Bounds) int64 {
	if e == nil {
		return noEnd
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	end := e.partition(tp)
	if end == nil {
		return log.Stable
	}
	end.offset = min(end.offset, log.Stable)
	end.claimed = true
	return end.offset
}

func (e *EndOffsets) reach(tp model.TopicPartition) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if end := e.partition(tp); end != nil {
		end.reached = true
	}
}

// Remaining is what is left of reading some topics.
type Remaining struct {
	// Unread is set until every partition has reached its end.
	Unread bool
	// Unclaimed lists the partitions that the group has not given to this process.
	Unclaimed     []model.TopicPartition
	MissingTopics []string
}

// Remaining reports what is left of reading the topics.
func (e *EndOffsets) Remaining(topics []string) Remaining {
	e.mu.Lock()
	defer e.mu.Unlock()
	var left Remaining
	for _, name := range topics {
		topic := e.topics[name]
		if topic == nil {
			left.Unread = true
			continue
		}
		if topic.missing {
			left.MissingTopics = append(left.MissingTopics, name)
		}
		for i, partition := range topic.partitions {
			if !partition.reached {
				left.Unread = true
			}
			if !partition.claimed {
				left.Unclaimed = append(left.Unclaimed, model.TopicPartition{Topic: name, Partition: int32(i)})
			}
		}
	}
	return left
}
