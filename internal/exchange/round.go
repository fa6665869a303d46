package exchange

import (
	"context"
	"errors"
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

// process gives each message to work, or makes it an exception. Work is applied in rounds: usually one,
// but a round ends wherever what to do with the next message depends on its outcome.
func (s *step) process(ctx context.Context, tx pgx.Tx) error {
	began := time.Now()
	s.applied = make([]int, 0, len(s.chosen.items))
	for i, it := range s.chosen.items {
		if s.route.Single && i > 0 && (time.Since(began) > slowStep || s.rests || s.stopping()) {
			s.cut(i)
			break
		}
		if !s.sieve.admits(it.message().Key, s.inRound) {
			if err := s.endRound(ctx, tx); err != nil {
				return err
			}
			if s.sieve.savepoints >= mostSavepoints || time.Since(began) > slowStep {
				s.cut(i)
				break
			}
		}
		if blocker, held := s.holds.blocker(it); held {
			s.except(it, model.StatusHeld, model.HeldBehind(model.MessageID{Partition: s.partition.id, Place: blocker}))
			continue
		}
		if s.repeats.awaitsOutcome(i) {
			if err := s.endRound(ctx, tx); err != nil {
				return err
			}
		}
		if found, guilty := s.verdicts[it.Place]; guilty {
			s.fail(it, found)
		} else if s.repeats.isRepeat(i) {
			s.cancel(i, model.NewReason(model.ReasonRepeat))
		} else if s.add(i) && s.route.Single {
			if err := s.endRound(ctx, tx); err != nil {
				return err
			}
		}
		if s.outage != nil {
			break
		}
	}
	return s.endRound(ctx, tx)
}

// cut leaves the messages from an index on to a later step.
func (s *step) cut(index int) {
	if !s.chosen.revisits() {
		s.chosen.next = s.chosen.items[index].Place
	}
	s.chosen.items, s.more = s.chosen.items[:index], true
}

func (s *step) origin() model.Origin {
	return model.Origin{Consumer: s.consumer.Name, TopicPartition: s.partition.TopicPartition}
}

func (s *step) begin(origin model.Origin, messages int) {
	s.release()
	s.work = s.route.Begin(origin, messages)
}

func (s *step) release() {
	if s.work != nil {
		s.work.Release()
	}
}

// add reports whether work took the message.
func (s *step) add(index int) bool {
	it := s.chosen.items[index]
	if s.inRound == 0 {
		origin := s.origin()
		if s.route.External {
			origin.IdempotencyKey = it.batch.IdempotencyKey(s.consumer.GroupID, origin.TopicPartition, it.message().Offset, it.again)
		}
		if s.work == nil || s.workUsed || s.route.Single {
			s.begin(origin, len(s.chosen.items)-index)
			s.workUsed, s.roundStart = false, len(s.applied)
		}
	}
	err := payload.CheckSize(it.message().Body)
	if err == nil {
		err = s.work.Add(it.message())
	}
	if cancellation, cancelled := errors.AsType[*model.Cancellation](err); cancelled {
		s.cancel(index, cancellation.Reason)
	} else if _, down := errors.AsType[*model.FaultError](err); down {
		s.outage = err
		s.cut(index)
	} else if err != nil {
		s.fail(it, verdict{model.FaultMessage, store.ReasonOf(err)})
	} else {
		s.applied, s.inRound = append(s.applied, index), s.inRound+1
		s.repeats.expect(index, !s.route.MayRefuse && s.sieve == nil)
	}
	return err == nil
}

func (s *step) endRound(ctx context.Context, tx pgx.Tx) error {
	if s.inRound == 0 {
		return nil
	}
	round := s.applied[s.roundStart:]
	s.inRound, s.workUsed = 0, true
	if s.route.External {
		return s.callOut(ctx, tx, round[0])
	} else if s.sieve != nil {
		return s.sift(ctx, tx, round)
	}
	refusals, err := s.work.Apply(ctx, tx)
	if s.blamable = err != nil; err != nil {
		return err
	}
	s.settle(round, refusals)
	return nil
}

// settle notes the outcomes of a round that was applied.
func (s *step) settle(round []int, refusals []model.Refusal) {
	s.finished = slices.Grow(s.finished, len(round))
	for n, index := range round {
		if len(refusals) > 0 && refusals[0].Index == n {
			s.cancel(index, refusals[0].Reason)
			refusals = refusals[1:]
		} else {
			s.succeed(index)
		}
	}
	s.streak.succeeded()
}

// callOut applies one message outside the transaction. Whatever comes of it is committed with the messages before it,
// so that they are not sent again.
func (s *step) callOut(ctx context.Context, tx pgx.Tx, index int) error {
	// Well within the time for which PostgreSQL lets the transaction stand idle.
	const pulse = 3 * time.Second
	calling, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan error, 1)
	go func() {
		_, err := s.work.Apply(calling, nil)
		answered <- err
	}()
	s.applied = s.applied[:s.roundStart]
	for {
		select {
		case <-time.After(pulse):
			if _, err := tx.Exec(ctx, `select`); err != nil {
				return err // The lanes may be someone else's by now.
			}
			continue
		case err := <-answered:
			switch fault := store.FaultOf(err); {
			case err == nil:
				s.succeed(index)
				s.streak.succeeded()
			case fault == model.FaultOutage:
				s.outage = err
				s.cut(index)
			default:
				s.fail(s.chosen.items[index], verdict{fault, store.ReasonOf(err)})
			}
			return nil
		}
	}
}

func (s *step) succeed(index int) {
	s.finished = append(s.finished, index)
	s.repeats.settle(index, true)
}

func (s *step) cancel(index int, reason model.Reason) {
	s.finished = append(s.finished, index)
	s.repeats.settle(index, false)
	s.except(s.chosen.items[index], model.StatusCancelled, reason)
}

func (s *step) fail(it item, found verdict) {
	s.holds.block(it)
	it.attempts++
	wait := min(firstRetry<<(min(it.attempts, maxAttempts)-1), longestRetry)
	if found.fault == model.FaultUnanswered {
		if refund, length := s.streak.add(model.MessageID{Partition: s.partition.id, Place: it.Place}, found.reason); refund > 0 {
			// The wait grows with the streak, so that there is always time to try a message that is not in it.
			it.attempts, wait, s.rests = max(it.attempts-refund, 0), min(time.Duration(length)*2*streakPause, longestRetry), true
		}
	}
	if found.fault != model.FaultMessage && it.attempts < maxAttempts {
		s.except(it, model.StatusRetrying, found.reason).RetryIn = wait
	} else {
		s.except(it, model.StatusFailed, found.reason)
	}
}

func (s *step) except(it item, status model.Status, reason model.Reason) *store.Exception {
	s.exceptions = append(s.exceptions, store.Exception{
		Place: it.Place, Consumer: s.consumer.ID, Status: status, Key: it.keyHash(), Reason: reason, Attempts: it.attempts,
	})
	return &s.exceptions[len(s.exceptions)-1]
}
