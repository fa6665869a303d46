package exchange

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// verdict is a message's fault.
type verdict struct {
	fault  model.Fault
	reason model.Reason
}

// step is one processing transaction on some lanes of one partition.
type step struct {
	*busRun
	taskKey
	consumer *model.Consumer
	route    *compiledRoute
	streak   *streak
	stopping func() bool
	limit    int
	// verdicts are faults found by earlier steps, which were rolled back.
	verdicts map[model.Place]verdict

	lanes   []store.Lane
	chosen  selection
	holds   *holds
	repeats *repeats
	// sieve is nil unless the step sifts.
	sieve *sieve
	// work has the current round: inRound messages, from roundStart on in applied. workUsed is set once it was applied.
	work                handler.Work
	workUsed            bool
	inRound, roundStart int
	// applied and finished hold indexes into chosen.items: of those given to work, and those processed or cancelled.
	applied, finished []int
	exceptions        []store.Exception
	// outage cut the step short without undoing it, and rests asks for a pause before the next.
	outage error
	rests  bool
	// blamable is set while an error could be a message's: in work.Apply, and at the commit.
	blamable, committing bool
	// reshaped is set if the step only followed a change of order or idempotence, and more if something may be left to do.
	reshaped, more bool
	// outdated is set if the step did nothing, because its route must be compiled again.
	outdated bool
}

func (s *step) run(ctx context.Context, tx pgx.Tx) (err error) {
	var unaltered bool
	outlook, err := store.LockSlot(ctx, tx, s.seat, store.Slot{Partition: s.partition.id, Number: s.slot, Of: s.slots}, s.limit*s.slots, func(batch *pgx.Batch) { s.route.QueueUnaltered(batch, &unaltered) })
	if s.lanes = outlook.Lanes; err != nil || !s.holdsItsLanes() || !outlook.Seated {
		return err // Whoever has the other lanes is doing the work.
	}
	s.handover.dropBefore(s.partition.id, outlook.FirstBatch)
	if count := laneCount(s.consumer.Order); s.canReshape(count) {
		s.reshaped = true
		return store.ReshapeLanes(ctx, tx, s.partition.id, count)
	}

	if outlook.Troubled {
		s.chosen, err = s.selectQueued(ctx, tx)
	}
	if err == nil && s.chosen.consumer == 0 {
		s.chosen, err = s.selectFresh(ctx, tx, outlook)
	}
	if err != nil || s.chosen.consumer != s.consumer.ID {
		return err
	}
	// A step of its own, since every lane of the topic would wait for the row that it locks.
	if outlook.Hashes.On != s.consumer.Idempotent {
		s.reshaped = true
		return store.SwitchHashing(ctx, tx, outlook.Hashes, s.consumer.Idempotent)
	}
	// A message may have been queued again after an ALTER that came after the outlook.
	if s.chosen.revisits() && unaltered {
		unaltered, err = s.route.Unaltered(ctx, tx)
	}
	if s.outdated = !unaltered; s.outdated || err != nil {
		return err
	}
	s.more = s.chosen.next.Batch <= outlook.LastBatch

	if s.holds, err = loadHolds(ctx, tx, s.partition.id, s.consumer.Order, s.chosen.items, outlook.Troubled); err != nil {
		return err
	}
	if s.repeats, err = s.loadRepeats(ctx, tx, outlook.Hashes); err != nil {
		return err
	}
	if err := s.process(ctx, tx); err != nil {
		return err
	}
	err = s.record(ctx, tx)
	s.blamable, s.committing = err == nil && len(s.applied) > 0, true
	return err
}

func laneCount(order model.Order) int {
	if order == model.OrderKey {
		return model.LanesByKey
	}
	return 1
}

func (s *step) holdsItsLanes() bool {
	return len(s.lanes) > 0 && len(s.lanes) == (s.lanes[0].Count-s.slot+s.slots-1)/s.slots
}

// canReshape holds after a change of order, once all of the partition's lanes stand at one place.
func (s *step) canReshape(count int) bool {
	first := s.lanes[0]
	return first.Count != count && len(s.lanes) == first.Count &&
		!slices.ContainsFunc(s.lanes, func(l store.Lane) bool { return l.Next != first.Next })
}

// record writes what became of the messages. One that went well needs no row: the cursor passes it.
func (s *step) record(ctx context.Context, tx pgx.Tx) error {
	var finished []item
	if s.chosen.revisits() && len(s.finished) > 0 {
		places := make([]model.Place, len(s.finished))
		for n, i := range s.finished {
			finished, places[n] = append(finished, s.chosen.items[i]), s.chosen.items[i].Place
		}
		if err := store.DeleteExceptions(ctx, tx, s.partition.id, places); err != nil {
			return err
		}
	}
	if err := store.SaveExceptions(ctx, tx, s.partition.id, s.exceptions); err != nil {
		return err
	}
	if err := s.repeats.save(ctx, tx, s.partition.Partition); err != nil {
		return err
	}
	if len(finished) > 0 {
		if err := s.holds.release(ctx, tx, s.partition.id, finished); err != nil {
			return err
		}
	}
	return store.AdvanceLanes(ctx, tx, s.partition.id, s.lanes, s.chosen.next, len(s.finished))
}
