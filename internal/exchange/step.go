package exchange

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// A message whose fault may pass is tried this often, over about three minutes.
const (
	maxAttempts  = 11
	firstRetry   = 250 * time.Millisecond
	longestRetry = time.Minute
)

// verdict is a message's fault.
type verdict struct {
	fault  model.Fault
	reason string
}

// step is one processing transaction on some lanes of one partition.
type step struct {
	*busRun
	taskKey
	consumer *model.Consumer
	route    *route
	limit    int
	// verdicts are faults found by earlier steps, which were rolled back.
	verdicts map[model.Place]verdict

	lanes  []store.Lane
	chosen selection
	work   work
	// applied holds, for each message given to work, its index in chosen.items.
	applied    []int
	exceptions []store.Exception
	// blamable is set while an error could be a message's: in work.Apply, and at the commit.
	blamable bool
	// reshaped is set if the step only changed the number of lanes, and more if something may be left to do.
	reshaped, more bool
}

func (s *step) run(ctx context.Context, tx pgx.Tx) (err error) {
	if s.lanes, err = store.LockLanes(ctx, tx, s.partition.id, s.slot, s.slots); err != nil || !s.holdsItsLanes() {
		return err // Whoever has the others is doing the work.
	}
	outlook, err := store.LoadOutlook(ctx, tx, s.seat, s.partition.id)
	if err != nil || !outlook.Seated {
		return err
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
	s.more = s.chosen.next.Batch <= outlook.LastBatch
	holds, err := loadHolds(ctx, tx, s.partition.id, s.consumer.Order, s.chosen.items, outlook.Troubled)
	if err != nil {
		return err
	}
	s.sort(holds)
	if err := s.apply(ctx, tx); err != nil {
		return err
	}
	err = s.record(ctx, tx, holds)
	s.blamable = err == nil && len(s.applied) > 0
	return err
}

func laneCount(order model.Order) int {
	if order == model.OrderKey {
		return model.Shares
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

// sort gives each message to work, or makes it an exception.
func (s *step) sort(holds *holds) {
	s.work = s.route.begin(model.Origin{Consumer: s.consumer.Name, TopicPartition: s.partition.TopicPartition}, len(s.chosen.items))
	s.applied = make([]int, 0, len(s.chosen.items))
	for i, it := range s.chosen.items {
		if blocker, held := holds.blocker(it); held {
			s.except(it, model.StatusHeld, fmt.Sprintf("Held behind message %v", model.MessageID{Partition: s.partition.id, Place: blocker}))
			continue
		}
		found, guilty := s.verdicts[it.Place]
		if !guilty {
			err := payload.CheckSize(it.message().Body)
			if err == nil {
				err = s.work.Add(it.message())
			}
			if err == nil {
				s.applied = append(s.applied, i)
				continue
			}
			found = verdict{model.FaultMessage, store.Describe(err)}
		}
		holds.block(it)
		it.attempts++
		if found.fault == model.FaultPassing && it.attempts < maxAttempts {
			s.except(it, model.StatusRetrying, found.reason).RetryIn = min(firstRetry<<(it.attempts-1), longestRetry)
		} else {
			s.except(it, model.StatusFailed, found.reason)
		}
	}
}

func (s *step) except(it item, status model.Status, reason string) *store.Exception {
	s.exceptions = append(s.exceptions, store.Exception{
		Place: it.Place, Consumer: s.consumer.ID, Status: status, Key: it.keyHash(), Reason: reason, Attempts: it.attempts,
	})
	return &s.exceptions[len(s.exceptions)-1]
}

func (s *step) apply(ctx context.Context, tx pgx.Tx) error {
	if len(s.applied) == 0 {
		return nil
	}
	refusals, err := s.work.Apply(ctx, tx)
	s.blamable = err != nil
	for _, refusal := range refusals {
		s.except(s.chosen.items[s.applied[refusal.Index]], model.StatusCancelled, refusal.Reason)
	}
	return err
}

// record writes what became of the messages. One that went well needs no row: the cursor passes it.
func (s *step) record(ctx context.Context, tx pgx.Tx, holds *holds) error {
	var finished []item
	if s.chosen.revisits() && len(s.applied) > 0 {
		places := make([]model.Place, len(s.applied))
		for n, i := range s.applied {
			finished, places[n] = append(finished, s.chosen.items[i]), s.chosen.items[i].Place
		}
		if err := store.DeleteExceptions(ctx, tx, s.partition.id, places); err != nil {
			return err
		}
	}
	if err := store.SaveExceptions(ctx, tx, s.partition.id, s.exceptions); err != nil {
		return err
	}
	if len(finished) > 0 {
		if err := holds.release(ctx, tx, s.partition.id, finished); err != nil {
			return err
		}
	}
	return store.AdvanceLanes(ctx, tx, s.partition.id, s.lanes, s.chosen.next, len(s.applied))
}
