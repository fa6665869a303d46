package exchange

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

const (
	pollTimeout  = time.Second
	leaveTimeout = 3 * time.Second
)

// session is one stay in the group, with a client of its own. Whatever it cannot be sure of ends it.
type session struct {
	*member
	client *kafka.Client
	end    context.CancelCauseFunc
	// topics are those that existed when the session began.
	topics map[string]model.TopicID
	joined atomic.Bool

	// mu is held while a holding is read, stored under, claimed or released.
	mu       sync.Mutex
	holdings map[model.TopicPartition]*holding
}

// holding is a partition that the session has claimed.
type holding struct {
	store.Claim
	position model.Position
	// end is where the run's goal stops reading.
	end int64
	// unchecked is set if the position could not be checked, so the partition is not being fetched.
	unchecked bool
	trouble   trouble
	// watched and published are the offsets that the watch last saw and last gave to Kafka.
	watched, published int64
}

func (m *member) runSession(life lifetime) error {
	settings, err := kafka.Unseal(m.clients.Keyring, m.spec.nodes, m.spec.parameters)
	if err != nil {
		return err
	}
	intake, end := context.WithCancelCause(life.intake)
	defer end(nil)
	connections, disconnect := context.WithCancel(life.work)
	defer disconnect()

	s := &session{member: m, end: end, holdings: map[model.TopicPartition]*holding{}}
	s.client, err = settings.NewMember(m.spec.groupID, m.spec.wait, kgo.WithContext(connections),
		kgo.OnPartitionsAssigned(s.assigned), kgo.AdjustFetchOffsetsFn(s.claim),
		kgo.OnPartitionsRevoked(s.release), kgo.OnPartitionsLost(s.release))
	if err != nil {
		return err
	}
	defer s.leave(life.work, disconnect)

	topicOffsets, err := s.topicOffsets(intake)
	if err != nil {
		return err
	}
	if s.topics, err = s.readableTopics(intake, topicOffsets); err != nil {
		return err
	}
	s.client.AddConsumeTopics(slices.Collect(maps.Keys(s.topics))...)

	var watcher sync.WaitGroup
	watcher.Go(func() { end(s.watch(lifetime{intake, life.work}, topicOffsets)) })
	end(s.poll(lifetime{intake, life.work}))
	watcher.Wait()
	return context.Cause(intake)
}

func (s *session) poll(life lifetime) error {
	for life.intake.Err() == nil {
		if backlogs := s.backlogs.Load(); backlogs.pauses(s.spec.consumer) {
			s.complain(concernBacklog, model.TopicPartition{},
				model.Say("reading is paused while more than %v messages are unfinished", backlogs.limit))
			sleep(life.intake, pollTimeout/4)
			continue
		}
		s.resolve(concernBacklog, model.TopicPartition{})

		waiting, cancel := context.WithTimeout(life.intake, untilNext(pollTimeout))
		fetches := s.client.PollFetches(waiting)
		cancel()
		if err := s.take(life, fetches); err != nil {
			return err
		}
		s.client.AllowRebalance()
		if life.intake.Err() == nil && (s.joined.Load() || len(s.topics) == 0) {
			s.resolve(concernSession, model.TopicPartition{})
		}
	}
	return nil
}

func (s *session) assigned(context.Context, *kgo.Client, map[string][]int32) {
	s.joined.Store(true)
	s.resolve(concernGroup, model.TopicPartition{})
}

// claim replaces the offsets that Kafka has for newly assigned partitions with those of the register.
func (s *session) claim(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	var partitions []model.TopicPartition
	for topic, offsets := range assigned {
		for partition := range offsets {
			partitions = append(partitions, model.TopicPartition{Topic: topic, Partition: partition})
		}
	}
	claimant := position.Claimant{DB: s.db, Client: s.client, Seat: s.seat, Consumer: s.spec.consumer, PastEnd: s.spec.pastEnd}
	claimed, err := claimant.Claim(ctx, partitions)
	if ctx.Err() != nil {
		return nil, ctx.Err() // Another rebalance has begun, and will ask again.
	} else if err != nil {
		s.end(err)
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	offsets := map[string]map[int32]kgo.Offset{}
	for _, c := range claimed {
		h := &holding{Claim: c.Claim, position: c.Position, unchecked: c.Err != nil, watched: -1, published: -1}
		s.holdings[c.TopicPartition] = h
		if h.unchecked {
			s.complainOf(h, model.PhraseOf(c.Err))
			continue
		}
		if moved := c.Correction; moved != nil {
			s.log.Warn("a position was corrected", "topic", c.Topic, "partition", c.Partition, "cause", moved.Cause, "from", moved.From, "to", moved.To)
		}
		s.resolve(concernPartition, c.TopicPartition)
		h.end = s.goal.claim(c.TopicPartition, c.Bounds)
		s.noteProgress(h)
		if offsets[c.Topic] == nil {
			offsets[c.Topic] = map[int32]kgo.Offset{}
		}
		offsets[c.Topic][c.Partition] = kgo.NewOffset().At(c.Position.Offset).WithEpoch(c.Position.Epoch)
	}
	return offsets, nil
}

func (s *session) complainOf(h *holding, cause model.Phrase) {
	s.complain(concernPartition, h.TopicPartition, model.Say("%v: %v", h.Title(), cause))
}

// noteProgress stops fetching a partition that has reached the run's goal.
func (s *session) noteProgress(h *holding) {
	if h.position.Offset >= h.end {
		s.client.PauseFetchPartitions(h.only())
		s.goal.reach(h.TopicPartition)
	}
}

func (h *holding) only() map[string][]int32 { return map[string][]int32{h.Topic: {h.Partition}} }

// release gives up partitions. Safety does not depend on it, since the next owner takes a new token anyway.
func (s *session) release(ctx context.Context, _ *kgo.Client, revoked map[string][]int32) {
	s.releaseIf(ctx, func(tp model.TopicPartition) bool { return slices.Contains(revoked[tp.Topic], tp.Partition) })
}

func (s *session) releaseIf(ctx context.Context, gone func(model.TopicPartition) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var claims []store.Claim
	for tp, h := range s.holdings {
		if gone(tp) {
			claims = append(claims, h.Claim)
			delete(s.holdings, tp)
			s.client.ResumeFetchPartitions(h.only())
		}
	}
	if len(claims) == 0 {
		return
	}
	s.problems.forget(func(from source) bool {
		return from.consumer == s.spec.consumer && from.concern == concernPartition && gone(from.TopicPartition)
	})
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if err := store.ReleaseClaims(ctx, s.db, claims); err != nil {
		s.log.Debug("claims were not released", "error", err)
	}
}

// leave tells the group, so that it need not wait out the session timeout. A dead broker delays it only briefly.
func (s *session) leave(ctx context.Context, disconnect context.CancelFunc) {
	s.publish(ctx)
	s.releaseIf(ctx, func(model.TopicPartition) bool { return true })
	s.client.AllowRebalance()
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if err := s.client.LeaveGroupContext(ctx); err != nil {
		s.log.Debug("the group was not told that a consumer left", "consumer", s.spec.name, "error", err)
	}
	disconnect()
	s.client.CloseAllowingRebalance()
}
