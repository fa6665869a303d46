package reader

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

const (
	watchInterval = time.Second
	// Kafka is asked for offsets on every fifth watch, and on every twentieth once nothing has moved for quietAfter.
	watchesPerOffsetCheck, watchesPerQuietOffsetCheck = 5, 20
	quietAfter                                        = 30 * time.Second
)

// watch notices what polling cannot: topics that come, go or grow, and gaps at the end of a partition.
func (s *session) watch(life stage.Lifetime, offsets kafka.TopicOffsets) error {
	for turn := 1; stage.Sleep(life.Intake, stage.UntilNext(watchInterval)); turn++ {
		if !s.config.IsLeased() {
			return errNoLease
		}
		s.publish(life.Intake)
		if turn%watchesPerQuietOffsetCheck == 0 || turn%watchesPerOffsetCheck == 0 && !s.isQuiet() {
			fresh, err := s.askOffsets(life.Intake)
			if err != nil {
				continue // The client reconnects by itself.
			}
			if err := s.compare(life.Intake, offsets, fresh); err != nil {
				return err
			}
			offsets = fresh
		}
		if err := s.passGaps(life, offsets); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) isQuiet() bool {
	return s.config.EndOffsets == nil && s.config.Activity.Idle() > quietAfter && s.config.Problems.Obstacle().IsZero()
}

func (s *session) askOffsets(ctx context.Context) (kafka.TopicOffsets, error) {
	offsets, err := s.client.TopicOffsets(ctx, slices.Collect(maps.Keys(s.spec.starts)))
	if err == nil {
		s.problems.clear(stage.ConcernCluster, wholeConsumer)
	} else if ctx.Err() == nil {
		s.problems.set(stage.ConcernCluster, wholeConsumer, model.PhraseOf(err))
	}
	return offsets, err
}

// readableTopics begins the topics that are new to the bus, and reports those that cannot be read.
func (s *session) readableTopics(ctx context.Context, offsets kafka.TopicOffsets) (map[string]model.TopicID, error) {
	readable := map[string]model.TopicID{}
	for name, topic := range offsets {
		whole := model.TopicPartition{Topic: name}
		s.config.EndOffsets.see(name, topic)
		if topic.Missing() {
			s.problems.set(stage.ConcernMissingTopic, whole, MissingTopic(name))
			continue
		}
		s.problems.clear(stage.ConcernMissingTopic, whole)
		if topic.Err != nil {
			s.problems.set(stage.ConcernTopic, whole, model.Say("%v: %v", model.Say("topic %v", name), topic.Err))
			continue
		}
		begun, err := s.begin(ctx, offsets, name)
		if err != nil {
			return nil, err
		}
		if !begun {
			s.problems.set(stage.ConcernTopic, whole, model.Say("the start of topic %v cannot be found until all its partitions answer", name))
			continue
		}
		s.problems.clear(stage.ConcernTopic, whole)
		readable[name] = topic.ID
	}
	return readable, nil
}

// begin stores the start positions of a topic that the bus has never read. It reports false if they are not known yet.
func (s *session) begin(ctx context.Context, offsets kafka.TopicOffsets, topic string) (bool, error) {
	if _, reading := s.topics[topic]; reading {
		return true, nil
	}
	begun, err := store.BegunTopics(ctx, s.config.DB, s.config.Membership.Bus)
	if err != nil || slices.Contains(begun, topic) {
		return true, err
	}
	return position.Begin(ctx, s.config.DB, s.client, offsets, s.config.Membership.Bus, topic, s.spec.starts[topic])
}

// compare ends the session if a topic has come, gone or been recreated, and resumes partitions whose error has passed.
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
	for tp, p := range s.owned {
		switch err := now.Partition(tp).Err; {
		case err != nil:
			s.problems.setForPartition(p.TopicPartition, model.PhraseOf(err), nil)
		case p.unchecked && position.IsFromDeposedLeader(p.position, now.Partition(tp)):
			// Joining again would find the same, and would interrupt the other partitions.
		case p.unchecked:
			return errRejoin
		case p.fetchState == pausedByError:
			p.fetchState = fetching
			s.client.ResumeFetchPartitions(p.asMap())
		case p.fetchState == fetching:
			s.problems.clear(stage.ConcernPartition, tp)
		}
	}
	return nil
}

// passGaps moves positions that stand still before the stable offset because no record is left there.
func (s *session) passGaps(life stage.Lifetime, offsets kafka.TopicOffsets) error {
	const mostProbes = 16
	if _, over := s.backlogs.isOverLimit(s.spec.consumer); over {
		return nil
	}
	still := map[*ownedPartition]int64{}
	s.mu.Lock()
	for tp, p := range s.owned {
		log := offsets.Partition(tp)
		at := p.position.Offset
		healthy := !p.unchecked && p.fetchState == fetching && log.Err == nil
		if healthy && at == p.watched && at < min(log.Stable, p.end) && len(still) < mostProbes {
			still[p] = at
		}
		p.watched = at
	}
	s.mu.Unlock()

	for p, from := range still {
		next, err := s.client.PassGap(life.Intake, p.TopicPartition, offsets.Partition(p.TopicPartition), from)
		if err != nil || next == from {
			continue // Polling meets the same error or record, and deals with it.
		}
		if err := s.skipTo(life, p, from, next); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) skipTo(life stage.Lifetime, p *ownedPartition, from, next int64) error {
	s.storing.Lock()
	defer s.storing.Unlock()
	s.mu.Lock()
	to := p.position
	s.mu.Unlock()
	if to.Offset != from {
		return nil
	}
	to.Offset = min(next, p.end)
	to.Epoch = model.NoEpoch // The gap may span an election, and the old epoch would then look like a truncated log.
	return s.storeAll(life, []*delivery{{partition: p, advances: []store.Advance{{Claim: p.Claim, From: from, To: to}}}})
}

// publish copies positions to Kafka for outside lag monitors, if the bus asks for it.
func (s *session) publish(ctx context.Context) {
	if !s.spec.publish {
		return
	}
	moved := map[model.TopicPartition]int64{}
	s.mu.Lock()
	for tp, p := range s.owned {
		if !p.unchecked && p.position.Offset != p.published {
			moved[tp] = p.position.Offset
		}
	}
	s.mu.Unlock()
	if len(moved) == 0 {
		return
	}
	if err := s.client.Publish(ctx, moved); err != nil {
		if ctx.Err() == nil && !kafka.IsRebalancing(err) {
			s.problems.set(stage.ConcernPublishing, wholeConsumer, model.Say("positions cannot be copied to Kafka: %v", err))
		}
		return
	}
	s.problems.clear(stage.ConcernPublishing, wholeConsumer)
	s.mu.Lock()
	defer s.mu.Unlock()
	for tp, offset := range moved {
		if p := s.owned[tp]; p != nil {
			p.published = offset
		}
	}
}

// MissingTopic is the problem of a consumer whose topic does not exist.
func MissingTopic(name string) model.Phrase {
	return model.Say("topic %v does not exist; create it, or remove it from the consumer", name)
}
