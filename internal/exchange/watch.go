package exchange

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

const (
	watchInterval = time.Second
	// These space out the questions that a consumer asks of Kafka: usually, and once its bus has been at peace for a while.
	watchesPerRefresh, watchesPerQuietRefresh = 5, 20
	quietAfter                                = 30 * time.Second
)

// watch notices what polling cannot: topics that come, go or grow, and gaps at the end of a partition.
func (s *session) watch(life lifetime, topicOffsets kafka.TopicOffsets) error {
	for turn := 1; sleep(life.intake, untilNext(watchInterval)); turn++ {
		s.publish(life.intake)
		if turn%watchesPerQuietRefresh == 0 || turn%watchesPerRefresh == 0 && !s.isQuiet() {
			fresh, err := s.topicOffsets(life.intake)
			if err != nil {
				continue // The client reconnects by itself.
			}
			if err := s.compare(life.intake, topicOffsets, fresh); err != nil {
				return err
			}
			topicOffsets = fresh
		}
		if err := s.passGaps(life, topicOffsets); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) isQuiet() bool {
	return s.goal == nil && time.Since(*s.movedAt.Load()) > quietAfter && s.problems.obstacle().IsZero()
}

func (s *session) topicOffsets(ctx context.Context) (kafka.TopicOffsets, error) {
	topicOffsets, err := s.client.TopicOffsets(ctx, slices.Collect(maps.Keys(s.spec.starts)))
	if err == nil {
		s.resolve(concernCluster, model.TopicPartition{})
	} else if ctx.Err() == nil {
		s.complain(concernCluster, model.TopicPartition{}, model.PhraseOf(err))
	}
	return topicOffsets, err
}

// readableTopics begins the topics that are new to the bus, and reports those that cannot be read.
func (s *session) readableTopics(ctx context.Context, topicOffsets kafka.TopicOffsets) (map[string]model.TopicID, error) {
	readable := map[string]model.TopicID{}
	for name, topic := range topicOffsets {
		whole := model.TopicPartition{Topic: name}
		s.goal.see(name, topic)
		if topic.Missing() {
			s.complain(concernMissingTopic, whole, missingTopic(name))
			continue
		}
		s.resolve(concernMissingTopic, whole)
		if topic.Err != nil {
			s.complain(concernTopic, whole, model.Say("%v: %v", model.Say("topic %v", name), topic.Err))
			continue
		}
		begun, err := s.begin(ctx, topicOffsets, name)
		if err != nil {
			return nil, err
		}
		if !begun {
			s.complain(concernTopic, whole, model.Say("the start of topic %v cannot be found until all its partitions answer", name))
			continue
		}
		s.resolve(concernTopic, whole)
		readable[name] = topic.ID
	}
	return readable, nil
}

func (s *session) begin(ctx context.Context, topicOffsets kafka.TopicOffsets, topic string) (bool, error) {
	if _, reading := s.topics[topic]; reading {
		return true, nil
	}
	begun, err := store.BegunTopics(ctx, s.db, s.seat.Bus)
	if err != nil || slices.Contains(begun, topic) {
		return true, err
	}
	return position.Begin(ctx, s.db, s.client, topicOffsets, s.seat.Bus, topic, s.spec.starts[topic])
}

func (s *session) compare(ctx context.Context, before, now kafka.TopicOffsets) error {
	topics, err := s.readableTopics(ctx, now)
	if err != nil {
		return err
	}
	if !maps.Equal(topics, s.topics) {
		return errRejoin
	}
	for name := range topics {
		if len(now[name].Partitions) != len(before[name].Partitions) {
			s.client.ForceMetadataRefresh()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for tp, h := range s.holdings {
		switch err := now.Partition(tp).Err; {
		case err != nil:
			s.complainOf(h, model.PhraseOf(err))
		case h.unchecked:
			return errRejoin
		case h.trouble == troublePaused:
			h.trouble = troubleNone
			s.client.ResumeFetchPartitions(h.only())
		case h.trouble == troubleNone:
			s.resolve(concernPartition, tp)
		}
	}
	return nil
}

// passGaps moves positions that stand still before the stable offset because no record is left there.
func (s *session) passGaps(life lifetime, topicOffsets kafka.TopicOffsets) error {
	const mostProbes = 16
	if s.backlogs.Load().pauses(s.spec.consumer) {
		return nil
	}
	still := map[*holding]int64{}
	s.mu.Lock()
	for tp, h := range s.holdings {
		log, at := topicOffsets.Partition(tp), h.position.Offset
		if len(still) < mostProbes && at == h.watched && !h.unchecked && h.trouble == troubleNone && log.Err == nil && at < min(log.Stable, h.end) {
			still[h] = at
		}
		h.watched = at
	}
	s.mu.Unlock()

	for h, from := range still {
		next, err := s.client.PassGap(life.intake, h.TopicPartition, topicOffsets.Partition(h.TopicPartition), from)
		if err != nil || next == from {
			continue // Polling meets the same error or record, and deals with it.
		}
		if err := s.skipTo(life, h, from, next); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) skipTo(life lifetime, h *holding, from, next int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holdings[h.TopicPartition] != h || h.position.Offset != from {
		return nil
	}
	to := h.position
	to.Offset = min(next, h.end)
	return s.storeAll(life, []*delivery{{holding: h, advances: []store.Advance{{Claim: h.Claim, From: from, To: to}}}})
}

// publish copies positions to Kafka for outside lag monitors, if the bus asks for it.
func (s *session) publish(ctx context.Context) {
	if !s.spec.publish {
		return
	}
	moved := map[model.TopicPartition]int64{}
	s.mu.Lock()
	for tp, h := range s.holdings {
		if !h.unchecked && h.position.Offset != h.published {
			moved[tp] = h.position.Offset
		}
	}
	s.mu.Unlock()
	if len(moved) == 0 {
		return
	}
	if err := s.client.Publish(ctx, moved); err != nil {
		if ctx.Err() == nil && !kafka.IsRebalancing(err) {
			s.complain(concernPublishing, model.TopicPartition{}, model.Say("positions cannot be copied to Kafka: %v", err))
		}
		return
	}
	s.resolve(concernPublishing, model.TopicPartition{})
	s.mu.Lock()
	defer s.mu.Unlock()
	for tp, offset := range moved {
		if h := s.holdings[tp]; h != nil {
			h.published = offset
		}
	}
}
