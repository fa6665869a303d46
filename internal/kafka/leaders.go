package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

// StaleLeader is the error for a broker that names an older leader epoch than is known to exist. Such a broker has
// missed an election, and the leader that it names may still answer with offsets that are out of date.
func StaleLeader(named, known int32) error {
	return model.Refuse(model.Unavailable, "Kafka names a leader of epoch %v, but there has been one of epoch %v; its offsets are not trusted until the brokers catch up", named, known)
}

// LeaderEpochs remembers the newest leader epoch seen for each partition. The zero value is ready to use.
type LeaderEpochs struct {
	mu   sync.Mutex
	seen map[partitionID]seenEpoch
}

type partitionID struct {
	topic     model.TopicID
	partition int32
}

type seenEpoch struct {
	epoch int32
	at    time.Time
}

// epochMemory is how long an epoch counts after a broker last named it. Epochs do go back for good when a cluster is
// restored from a backup, and a client must get over that.
const epochMemory = 10 * time.Minute

// admit records an epoch, or refuses it as older than one seen before. A topic with no id is not followed, since its
// epochs start again, unnoticed, when it is recreated.
func (e *LeaderEpochs) admit(topic model.TopicID, partition, epoch int32) error {
	if topic == (model.TopicID{}) || epoch == model.NoEpoch {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	id := partitionID{topic, partition}
	if known := e.seen[id]; epoch < known.epoch && time.Since(known.at) < epochMemory {
		return StaleLeader(epoch, known.epoch)
	}
	if e.seen == nil {
		e.seen = map[partitionID]seenEpoch{}
	}
	e.seen[id] = seenEpoch{epoch: epoch, at: time.Now()}
	return nil
}

// BrokerViews is what each broker of a cluster says about some topics. The offsets in it are zero.
type BrokerViews struct {
	views []TopicOffsets
	// Complete is set if every broker answered.
	Complete bool
}

// AskEveryBroker asks each broker by itself who leads the topics' partitions. A broker that is cut off from the
// controller believes that it still leads, and only the others can tell.
func (c *Client) AskEveryBroker(ctx context.Context, topics []string) (BrokerViews, error) {
	ctx, end := c.beginCall(ctx)
	defer end()
	cluster, err := noTopics().RequestWith(ctx, c)
	if err != nil {
		return BrokerViews{}, c.unanswered(err)
	}
	answers := make([]*kmsg.MetadataResponse, len(cluster.Brokers))
	var asking sync.WaitGroup
	for i, broker := range cluster.Brokers {
		asking.Go(func() {
			if response, err := metadataRequest(topics).RequestWith(ctx, c.Broker(int(broker.NodeID))); err == nil {
				answers[i] = response
			}
		})
	}
	asking.Wait()
	found := BrokerViews{Complete: true}
	for _, answer := range answers {
		if answer == nil {
			found.Complete = false
			continue
		}
		found.views = append(found.views, c.readMetadata(topics, answer))
	}
	return found, ctx.Err()
}

// Confirm fails if some broker knows of another topic by that name, or of a later leader than the one that answered.
func (b BrokerViews) Confirm(tp model.TopicPartition, answered Partition) error {
	for _, view := range b.views {
		if view[tp.Topic].Err != nil {
			continue
		}
		if view[tp.Topic].ID.Differs(answered.TopicID) {
			return model.Refuse(model.Unavailable, "the brokers disagree on the topic's id; its offsets are not trusted until they agree")
		}
		if epoch := view.Partition(tp).Epoch; epoch > answered.Epoch && answered.Epoch != model.NoEpoch {
			return StaleLeader(answered.Epoch, epoch)
		}
	}
	return nil
}
