package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// storeFetches stores what a poll brought. An error ends the session.
func (s *session) storeFetches(life stage.Lifetime, fetches kgo.Fetches) error {
	if err := s.client.Identify(life.Intake, fetches, s.topics); err != nil {
		return err
	}
	s.storing.Lock()
	defer s.storing.Unlock()
	deliveries, err := s.cutIntoDeliveries(fetches)
	if err != nil {
		return err
	}
	// Each record is now tied to the claim that it was fetched under, so a rebalance need not wait until all are stored.
	// That could outlast max.poll.interval.ms, and the group's members would then keep evicting each other.
	s.client.AllowRebalance()
	return s.storeAll(life, deliveries)
}

func (s *session) cutIntoDeliveries(fetches kgo.Fetches) ([]*delivery, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var (
		deliveries  []*delivery
		byPartition = map[*ownedPartition]*delivery{}
		batchSize   = kafka.BatchSize(s.spec.parameters)
	)
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for _, fetched := range topic.Partitions {
				p := s.owned[model.TopicPartition{Topic: topic.Topic, Partition: fetched.Partition}]
				if err := s.handleFetchError(p, fetched.Err); err != nil {
					return nil, err
				}
				if p == nil || len(fetched.Records) == 0 {
					continue
				}
				if !followsOn(p.position, topic.TopicID, &fetched) {
					return nil, errRejoin
				}
				if byPartition[p] == nil {
					byPartition[p] = &delivery{partition: p}
					deliveries = append(deliveries, byPartition[p])
				}
				byPartition[p].add(fetched.Records, batchSize)
			}
		}
	}
	// Claiming locks partitions in this order too.
	slices.SortFunc(deliveries, func(a, b *delivery) int { return a.partition.Compare(b.partition.TopicPartition) })
	return deliveries, nil
}

// handleFetchError reports a fetch's error as a problem, or returns it if the session must end. The partition is nil
// for an error of the whole group.
func (s *session) handleFetchError(p *ownedPartition, err error) error {
	if err == nil || errors.Is(err, errPostponed) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return nil // The last two are the poll's own time-out.
	}
	tooLarge, isTooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err)
	switch {
	case kafka.IsStalePosition(err):
		return fmt.Errorf("%w: %w", errRejoin, err)
	case p == nil:
		if !kafka.IsRebalancing(err) {
			s.problems.set(stage.ConcernGroup, wholeConsumer, model.PhraseOf(err))
		}
	case isTooLarge:
		p.fetchState = stuck
		cause := model.Say("the batch at offset %v is too large to read; to pass it, set the position to %v", tooLarge.Offset, tooLarge.NextOffset)
		s.problems.setForPartition(p.TopicPartition, cause, &model.Move{TopicPartition: p.TopicPartition, To: &tooLarge.NextOffset})
	default:
		p.fetchState = pausedByError
		s.client.PauseFetchPartitions(p.asMap())
		s.problems.setForPartition(p.TopicPartition, model.PhraseOf(err), nil)
	}
	return nil
}

// followsOn reports whether fetched records continue the log that the position is in. When retention overtakes a
// position, franz-go may move it up to the log's start without a word, and that loss must be journalled.
func followsOn(position model.Position, topicID model.TopicID, fetched *kgo.FetchPartition) bool {
	skipped := fetched.Records[0].Offset > position.Offset && fetched.LogStartOffset > position.Offset
	return !skipped && !topicID.Differs(position.TopicID)
}

// storeAll writes deliveries in as few transactions as their size allows, several at once. The caller holds s.storing.
// Once intake has ended it begins no more: what is left is simply read again.
func (s *session) storeAll(life stage.Lifetime, deliveries []*delivery) (err error) {
	for err == nil && len(deliveries) > 0 && !life.Stopping() {
		deliveries, err = s.storeRound(life, deliveries)
	}
	return err
}

// storeRound stores the next batch of each delivery, and returns those that may have more. It drops the deliveries of
// partitions that have been released since the last round, which their next owner reads again.
func (s *session) storeRound(life stage.Lifetime, deliveries []*delivery) ([]*delivery, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	deliveries = slices.DeleteFunc(deliveries, func(d *delivery) bool {
		return len(d.advances) == 0 || s.owned[d.partition.TopicPartition] != d.partition
	})
	bytes := 0
	for _, d := range deliveries {
		bytes += d.nextBytes()
	}
	s.config.Handover.AwaitRoom(life.Intake, bytes)

	limiter := &s.config.Threads.Of(s.spec.dispatcher).Transport
	var transactions errgroup.Group
	for _, together := range splitBySize(deliveries) {
		if !limiter.Acquire(life.Intake, s.spec.consumer) {
			break
		}
		transactions.Go(func() error {
			defer limiter.Release()
			return s.storeNext(life.Work, together)
		})
	}
	return deliveries, transactions.Wait()
}

// splitBySize groups deliveries so that their next batches add up to about one full batch.
func splitBySize(deliveries []*delivery) [][]*delivery {
	var (
		groups       [][]*delivery
		first, bytes int
	)
	for i, d := range deliveries {
		bytes += d.nextBytes()
		if bytes >= stage.MaxBatchBytes/2 || i == len(deliveries)-1 {
			groups = append(groups, deliveries[first:i+1])
			first = i + 1
			bytes = 0
		}
	}
	return groups
}

// storeNext commits each delivery's next batch with its position, then hands the batches to processing.
func (s *session) storeNext(ctx context.Context, deliveries []*delivery) error {
	advances := make([]store.Advance, len(deliveries))
	for i, d := range deliveries {
		advances[i] = d.advances[0]
	}
	if err := s.config.DB.TransportTx(ctx, func(tx pgx.Tx) error { return store.Store(ctx, tx, advances) }); err != nil {
		return err
	}
	s.config.Activity.Note()
	var arrivals []stage.Arrival
	for i, d := range deliveries {
		d.partition.position = advances[i].To
		d.advances = d.advances[1:]
		if stored := advances[i].Batch; stored != nil {
			partition := model.InboxPartition{ID: stored.Partition, TopicPartition: d.partition.TopicPartition}
			arrivals = append(arrivals, stage.Arrival{Partition: partition, Batch: &stage.Batch{Batch: stored}})
		}
	}
	s.handOver(arrivals)
	for _, d := range deliveries {
		s.noteProgress(d.partition)
	}
	return nil
}

func (s *session) handOver(arrivals []stage.Arrival) {
	consumer := s.config.Directory().ConsumerByID(s.spec.consumer)
	if len(arrivals) == 0 || consumer == nil || consumer.ProcessingBlocked {
		return
	}
	for _, arrival := range arrivals {
		s.config.Handover.Offer(arrival.Batch)
	}
	s.config.Stored(arrivals)
}
