package reader

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

const (
	pollTimeout  = time.Second
	leaveTimeout = 3 * time.Second
)

// session is one stay of a consumer in its group, with a Kafka client of its own. Whatever it cannot be sure of ends it.
//
// Three goroutines use a session: the one that polls, the one that watches topics, and the client's, which calls
// claim and release when the group rebalances.
type session struct {
	config   Config
	spec     memberSpec
	backlogs *backlogs
	problems consumerProblems
	// epochs outlast the session, so that the next one does not believe an older leader.
	epochs *kafka.LeaderEpochs

	client *kafka.Client
	memory *fetchMemory
	// end ends the session with a cause.
	end context.CancelCauseFunc
	// topics are those that existed when the session began.
	topics map[string]model.TopicID
	joined atomic.Bool

	// storing is held from when records are cut into deliveries until all are stored, so that nothing else moves their
	// positions meanwhile. It is taken before mu.
	storing sync.Mutex
	// mu is held while an owned partition is read, stored, claimed or released.
	mu    sync.Mutex
	owned map[model.TopicPartition]*ownedPartition
}

// ownedPartition is a partition that the session has claimed.
type ownedPartition struct {
	store.Claim
	position model.Position
	// end is the offset at which a bounded run stops reading.
	end int64
	// unchecked is set if the position could not be checked against the log, so the partition is not being fetched.
	unchecked  bool
	fetchState fetchState
	// watched and published are the offsets that the watch last saw and last committed to Kafka.
	watched, published int64
}

// fetchState says whether an error has stopped the fetching of a partition.
type fetchState int

const (
	fetching fetchState = iota
	// pausedByError lasts until the watch next finds the partition's offsets.
	pausedByError
	// stuck lasts until someone moves the position.
	stuck
)

// run joins the group, and returns why the session ended.
func (s *session) run(life stage.Lifetime) error {
	settings, err := kafka.Unseal(s.config.Keyring, s.spec.nodes, s.spec.parameters)
	if err != nil {
		return err
	}
	intake, end := context.WithCancelCause(life.Intake)
	defer end(nil)
	connections, disconnect := context.WithCancel(life.Work)
	defer disconnect()

	s.end = end
	s.memory = &fetchMemory{ctx: intake, memory: s.config.Memory}
	defer func() {
		end(nil)
		s.memory.setBehind(false)
		s.memory.polled()()
	}()
	s.client, err = settings.NewMember(s.spec.groupID, s.spec.wait, kgo.WithContext(connections),
		settings.Wearing(kafka.Badge{Installation: s.config.Installation, Worker: s.config.Membership.Worker}),
		kgo.WithHooks(s.memory), kgo.WithDecompressor(s.memory), kgo.RetryBackoffFn(s.memory.withoutPauseForPostponing(settings.Backoff)),
		kgo.OnPartitionsAssigned(s.assigned), kgo.AdjustFetchOffsetsFn(s.claim),
		kgo.OnPartitionsRevoked(s.release), kgo.OnPartitionsLost(s.release))
	if err != nil {
		return err
	}
	s.client.Epochs = s.epochs
	defer s.leave(life.Work, disconnect)

	offsets, err := s.askOffsets(intake)
	if err != nil {
		return err
	}
	s.topics, err = s.readableTopics(intake, offsets)
	if err != nil {
		return err
	}
	s.noteStep(stepAskedOffsets)
	s.client.AddConsumeTopics(slices.Collect(maps.Keys(s.topics))...)

	var watcher sync.WaitGroup
	watcher.Go(func() { end(s.watch(life.WithIntake(intake), offsets)) })
	end(s.poll(life.WithIntake(intake)))
	watcher.Wait()
	return context.Cause(intake)
}

func (s *session) poll(life stage.Lifetime) error {
	paused := false
	for !life.Stopping() {
		if limit, over := s.backlogs.isOverLimit(s.spec.consumer); over {
			s.problems.set(stage.ConcernBacklog, wholeConsumer,
				model.Say("reading is paused while more than %v messages are unfinished", limit))
			s.memory.setBehind(false)
			s.memory.polled()() // What is fetched must not keep other consumers waiting for as long as this one does.
			stage.Sleep(life.Intake, pollTimeout/4)
			continue
		}
		s.problems.clear(stage.ConcernBacklog, wholeConsumer)

		s.client.LimitFetches(s.memory.fetchSize())
		fetches := s.pollFetches(life.Intake, paused)
		polledAt := time.Now()
		release := s.memory.polled()
		err := s.storeFetches(life, fetches)
		release()
		if err != nil {
			return err
		}
		if !life.Stopping() && (s.joined.Load() || len(s.topics) == 0) {
			s.problems.clear(stage.ConcernSession, wholeConsumer)
		}
		paused = hasCaughtUp(fetches)
		if paused {
			s.pace(life.Intake, polledAt)
		}
	}
	return nil
}

func (s *session) assigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	s.joined.Store(true)
	if len(partitions) > 0 {
		s.memory.setBehind(true)
	}
	s.problems.clear(stage.ConcernGroup, wholeConsumer)
}

// claim replaces the offsets that Kafka has for newly assigned partitions with those of the register.
func (s *session) claim(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	var partitions []model.TopicPartition
	for topic, offsets := range assigned {
		for partition := range offsets {
			partitions = append(partitions, model.TopicPartition{Topic: topic, Partition: partition})
		}
	}
	claimant := position.Claimant{DB: s.config.DB, Client: s.client, Membership: s.config.Membership, Consumer: s.spec.consumer, PastEnd: s.spec.pastEnd}
	claimed, err := claimant.Claim(ctx, partitions)
	if ctx.Err() != nil {
		return nil, ctx.Err() // Another rebalance has begun, and will ask again.
	}
	if err != nil {
		s.end(err)
		return nil, err
	}

	s.client.LimitFetches(s.memory.fetchSize())
	s.mu.Lock()
	defer s.mu.Unlock()
	offsets := map[string]map[int32]kgo.Offset{}
	for _, c := range claimed {
		p := &ownedPartition{Claim: c.Claim, position: c.Position, unchecked: c.Err != nil, watched: -1, published: -1}
		s.owned[c.TopicPartition] = p
		if p.unchecked {
			s.problems.setForPartition(p.TopicPartition, model.PhraseOf(c.Err), nil)
			continue
		}
		if moved := c.Correction; moved != nil {
			s.config.Log.Warn("a position was corrected", "topic", c.Topic, "partition", c.Partition, "cause", moved.Cause, "from", moved.From, "to", moved.To)
		}
		s.problems.clear(stage.ConcernPartition, c.TopicPartition)
		s.noteStep(stepClaimed)
		p.end = s.config.EndOffsets.claim(c.TopicPartition, c.Bounds)
		s.noteProgress(p)
		if offsets[c.Topic] == nil {
			offsets[c.Topic] = map[int32]kgo.Offset{}
		}
		offsets[c.Topic][c.Partition] = kgo.NewOffset().At(c.Position.Offset).WithEpoch(c.Position.Epoch)
	}
	return offsets, nil
}

// noteStep counts a step of joining as progress, the first time that a bounded run gets so far. With a slow broker,
// the steps together may take longer than the run's patience.
func (s *session) noteStep(step joiningStep) {
	if ends := s.config.EndOffsets; ends != nil {
		ends.steps[step].Do(s.config.Activity.Note)
	}
}

// noteProgress stops fetching a partition that has reached the end of a bounded run.
func (s *session) noteProgress(p *ownedPartition) {
	if p.position.Offset >= p.end {
		s.client.PauseFetchPartitions(p.asMap())
		s.config.EndOffsets.reach(p.TopicPartition)
	}
}

// asMap names the partition as franz-go takes it.
func (p *ownedPartition) asMap() map[string][]int32 {
	return map[string][]int32{p.Topic: {p.Partition}}
}

// release gives up partitions. Safety does not depend on it, since the next owner takes a new token anyway.
func (s *session) release(ctx context.Context, _ *kgo.Client, revoked map[string][]int32) {
	s.releaseIf(ctx, func(tp model.TopicPartition) bool { return slices.Contains(revoked[tp.Topic], tp.Partition) })
}

func (s *session) releaseIf(ctx context.Context, gone func(model.TopicPartition) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var claims []store.Claim
	for tp, p := range s.owned {
		if gone(tp) {
			claims = append(claims, p.Claim)
			delete(s.owned, tp)
			s.client.ResumeFetchPartitions(p.asMap())
		}
	}
	if len(claims) == 0 {
		return
	}
	if len(s.owned) == 0 {
		s.memory.setBehind(false)
	}
	s.problems.forget(func(key stage.ProblemKey) bool {
		return key.Concern == stage.ConcernPartition && gone(key.TopicPartition)
	})
	// Claiming locks partitions in this order too.
	slices.SortFunc(claims, func(a, b store.Claim) int { return a.Compare(b.TopicPartition) })
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if err := store.ReleaseClaims(ctx, s.config.DB, claims); err != nil {
		s.config.Log.Debug("claims were not released", "error", err)
	}
}

// leave tells the group, so that it need not wait out the session timeout. A dead broker delays it only briefly,
// unless socket.timeout.ms says that the cluster is slow.
func (s *session) leave(ctx context.Context, disconnect context.CancelFunc) {
	timeout := cmp.Or(kafka.SocketTimeout(s.spec.parameters), leaveTimeout)
	publishing, stopPublishing := context.WithTimeout(ctx, timeout)
	s.publish(publishing)
	stopPublishing()
	s.releaseIf(ctx, func(model.TopicPartition) bool { return true })
	s.client.AllowRebalance()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.client.LeaveGroupContext(ctx); err != nil {
		s.config.Log.Debug("the group was not told that a consumer left", "consumer", s.spec.name, "error", err)
	}
	disconnect()
	s.client.CloseAllowingRebalance()
}
