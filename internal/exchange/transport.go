package exchange

import (
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// storeAll writes deliveries in as few transactions as their size allows, several at once. The caller holds s.mu.
// Once intake has ended it begins no more: what is left is simply read again.
func (s *session) storeAll(life lifetime, deliveries []*delivery) error {
	limiter := &s.threads.of(s.spec.dispatcher).transport
	for life.intake.Err() == nil {
		deliveries = slices.DeleteFunc(deliveries, func(d *delivery) bool { return len(d.advances) == 0 })
		if len(deliveries) == 0 {
			break
		}
		bytes := 0
		for _, d := range deliveries {
			bytes += d.nextBytes()
		}
		s.handover.awaitRoom(life.intake, min(bytes, handoverBytes/2))
		var round errgroup.Group
		for _, together := range splitBySize(deliveries) {
			if !limiter.acquire(life.intake, s.spec.consumer) {
				break
			}
			round.Go(func() error {
				defer limiter.release()
				return s.storeNext(life, together)
			})
		}
		if err := round.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// splitBySize groups deliveries so that their next batches add up to about one full batch.
func splitBySize(deliveries []*delivery) [][]*delivery {
	var groups [][]*delivery
	first, bytes := 0, 0
	for i, d := range deliveries {
		if bytes += d.nextBytes(); bytes >= maxBatchBytes/2 || i == len(deliveries)-1 {
			groups, first, bytes = append(groups, deliveries[first:i+1]), i+1, 0
		}
	}
	return groups
}

// storeNext commits each delivery's next batch with its position, then hands the batches to processing.
func (s *session) storeNext(life lifetime, deliveries []*delivery) error {
	advances := make([]store.Advance, len(deliveries))
	for i, d := range deliveries {
		advances[i] = d.advances[0]
	}
	if err := s.db.WorkTx(life.work, func(tx pgx.Tx) error { return store.Store(life.work, tx, advances) }); err != nil {
		return err
	}
	s.moved()
	for i, d := range deliveries {
		d.position, d.advances = advances[i].To, d.advances[1:]
		if stored := advances[i].Batch; stored != nil {
			s.handOver(d.TopicPartition, stored)
		}
		s.noteProgress(d.holding)
	}
	return nil
}

func (s *session) handOver(tp model.TopicPartition, stored *model.Batch) {
	if consumer := s.directory.Load().ConsumerByID(stored.Consumer); consumer != nil && !consumer.ProcessingBlocked {
		s.handover.offer(&batch{Batch: stored})
		s.processor.wake(partition{stored.Partition, tp}, stored.Consumer)
	}
}
