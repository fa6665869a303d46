package topic

import (
	"context"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// BusPositions is how far one bus has read a topic.
type BusPositions struct {
	Bus model.Bus
	// Positions is by partition number, and lacks the partitions that the bus has never read.
	Positions map[int32]model.Position
}

// Passed reports whether the bus's position is beyond an offset.
func (b BusPositions) Passed(partition int32, offset int64) bool {
	return b.Positions[partition].Offset > offset
}

// BusPositions returns the positions of each bus that reads a topic. It does not ask Kafka. Any role may call it.
func (s *Service) BusPositions(ctx context.Context, actor model.Actor, cluster model.ClusterID, topic string) ([]BusPositions, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return nil, err
	}
	directory, err := s.db.Directory(ctx)
	if err != nil {
		return nil, err
	}
	entry := directory.ClusterByID(cluster)
	if entry == nil {
		return nil, model.ErrDeletedMeanwhile
	}
	var buses []BusPositions
	for _, bus := range directory.BusesReading(entry.Name, topic) {
		commits, err := store.CurrentPositions(ctx, s.db, bus.ID)
		if err != nil {
			return nil, err
		}
		positions := map[int32]model.Position{}
		for _, commit := range commits {
			if commit.Topic == topic {
				positions[commit.Partition] = commit.Position
			}
		}
		buses = append(buses, BusPositions{Bus: bus, Positions: positions})
	}
	return buses, nil
}

// BusStatus is the status of a message on one bus.
type BusStatus struct {
	Bus model.Bus
	// Passed is set if the bus's position is beyond the message.
	Passed bool
	// Entries has one for each time that the bus stored the message, the last first, for as long as the inbox keeps them.
	Entries []model.InboxEntry
}

// BusStatuses returns a message's status on each bus that reads its topic. topicID is that of [Found]: what a bus did
// at the same offset of an earlier topic with this name does not count. Any role may call it.
func (s *Service) BusStatuses(
	ctx context.Context, actor model.Actor, cluster model.ClusterID, tp model.TopicPartition, topicID model.TopicID, offset int64,
) ([]BusStatus, error) {
	const mostEntries = 10
	buses, err := s.BusPositions(ctx, actor, cluster, tp.Topic) // This checks the role.
	if err != nil {
		return nil, err
	}
	place := &store.OffsetRange{TopicID: topicID, Partition: tp.Partition, From: offset, Until: offset + 1}
	var statuses []BusStatus
	for _, bus := range buses {
		entries, err := store.NewestEntries(ctx, s.db, store.InboxFilter{Bus: bus.Bus.ID, Topic: tp.Topic, Range: place, Limit: mostEntries})
		if err != nil {
			return nil, err
		}
		recreated := bus.Positions[tp.Partition].TopicID.Differs(topicID)
		statuses = append(statuses, BusStatus{Bus: bus.Bus, Passed: bus.Passed(tp.Partition, offset) && !recreated, Entries: entries})
	}
	return statuses, nil
}
