package topic

import (
	"context"
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Reading is how far a bus has read a topic.
type Reading struct {
	Bus     model.Bus
	commits map[int32]model.Commit
}

// Passed reports whether the bus's position is beyond an offset.
func (r Reading) Passed(partition int32, offset int64) bool {
	return r.commits[partition].Offset > offset
}

// Buses lists the buses that have a consumer for the topic.
func (c Cluster) Buses(topic string) []model.Bus {
	return slices.DeleteFunc(slices.Clone(c.Directory.Buses), func(bus model.Bus) bool {
		return bus.Cluster != c.Name || !slices.Contains(c.Directory.TopicsOf(bus.Group), topic)
	})
}

// Readings loads the positions of the buses that read a topic.
func (c Cluster) Readings(ctx context.Context, q store.Querier, topic string) (readings []Reading, _ error) {
	for _, bus := range c.Buses(topic) {
		commits, err := store.CurrentPositions(ctx, q, bus.ID)
		if err != nil {
			return nil, err
		}
		reading := Reading{bus, map[int32]model.Commit{}}
		for _, commit := range commits {
			if commit.Topic == topic {
				reading.commits[commit.Partition] = commit
			}
		}
		readings = append(readings, reading)
	}
	return readings, nil
}

// Fate is what one bus has done with a message.
type Fate struct {
	Bus model.Bus
	// Passed is set if the position is beyond the message. Entries has one for each time that it was read and is still kept.
	Passed  bool
	Entries []model.InboxEntry
}

// Fates says what became of a message on each bus that reads its topic.
func (c Cluster) Fates(ctx context.Context, q store.Querier, tp model.TopicPartition, topicID model.TopicID, offset int64) (fates []Fate, _ error) {
	const mostEntries = 10
	readings, err := c.Readings(ctx, q, tp.Topic)
	for i := 0; err == nil && i < len(readings); i++ {
		r := readings[i]
		fate := Fate{Bus: r.Bus, Passed: r.Passed(tp.Partition, offset) && !r.commits[tp.Partition].TopicID.Differs(topicID)}
		fate.Entries, err = store.NewestEntries(ctx, q, store.InboxFilter{
			Bus: r.Bus.ID, Topic: tp.Topic, Limit: mostEntries, Range: &store.OffsetRange{TopicID: topicID, Partition: tp.Partition, From: offset, Until: offset + 1},
		})
		fates = append(fates, fate)
	}
	return fates, err
}
