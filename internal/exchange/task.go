package exchange

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// quietDeadlocks is how many deadlocks in a row are retried before the consumer says that it waits.
const quietDeadlocks = 5

// task takes steps on its lanes until nothing is left.
type task struct {
	*processor
	taskKey
	// running and woken are guarded by the processor's mutex.
	running, woken bool

	window   window
	verdicts map[model.Place]verdict
	// failedAt is when a step last failed; the next one looks at the catalog again.
	failedAt time.Time
	rests    bool
	// toSift is how many more messages are sifted.
	toSift int
}

func (t *task) drain(id model.ConsumerID) {
	var waiting source
	defer func() {
		t.verdicts = nil
		t.run.problems.forget(func(from source) bool { return from == waiting && from.concern == concernProcessing })
	}()
	for outages := 0; ; {
		directory := t.run.directory.Load()
		consumer := directory.ConsumerByID(id)
		if consumer == nil || consumer.ProcessingBlocked || consumer.Subscription(t.partition.Topic) == nil {
			return
		}
		if slotsOf(directory, consumer, t.partition.Topic) != t.slots {
			t.wake(t.partition, id)
			return
		}
		limiter := &t.run.threads.of(directory.Dispatcher(consumer.Dispatcher).ID).processing
		if !limiter.acquire(t.life.intake, id) {
			return
		}
		if directory != t.run.directory.Load() {
			limiter.release()
			continue
		}
		next, err := t.attempt(directory, consumer)
		limiter.release()

		if err != nil {
			if t.life.work.Err() == nil && (!store.IsDeadlock(err) && !errors.Is(err, errAltered) || outages >= quietDeadlocks) {
				waiting = source{id, concernProcessing, t.partition.TopicPartition, t.slot}
				t.run.problems.set(waiting, model.Problem{Consumer: consumer.Name, Cause: causeOf(err)})
			}
			sleep(t.life.intake, backoff(outages))
			outages++
			continue
		}
		if t.rests {
			t.rests = false
			sleep(t.life.intake, streakPause)
		}
		if outages > 0 {
			t.run.problems.clear(waiting)
		}
		if outages, id = 0, next; next == 0 {
			return
		}
	}
}

// attempt takes one step. It returns the consumer to take the next one as, or zero to rest. An error is an outage.
func (t *task) attempt(directory *model.Directory, consumer *model.Consumer) (model.ConsumerID, error) {
	ctx, began := t.life.work, time.Now()
	notBefore := began.Add(-routeLifetime)
	if t.failedAt.After(notBefore) {
		notBefore = t.failedAt
	}
	route, err := t.routes.get(ctx, t.run.Pool, directory, consumer, t.partition.Topic, notBefore)
	if err != nil {
		return 0, err
	}
	s := &step{
		busRun: t.run, taskKey: t.taskKey, consumer: consumer, verdicts: t.verdicts, limit: t.window.limit(route.batchSize),
		route: route, streak: t.streakOf(consumer, t.partition.Topic),
		stopping: func() bool { return t.life.intake.Err() != nil || t.run.directory.Load() != directory },
	}
	defer s.release()
	if t.toSift > 0 && t.siftsFor(s) {
		s.sieve = newSieve()
	}
	if err := t.run.db.WorkTx(ctx, func(tx pgx.Tx) error { return s.run(ctx, tx) }); err != nil {
		return consumer.ID, t.learn(s, err, began.Sub(route.compiledAt))
	}
	switch {
	case s.outdated:
		t.failedAt = time.Now()
		return consumer.ID, nil
	case s.reshaped:
		t.wake(t.partition, consumer.ID)
		return 0, nil
	case s.chosen.consumer != consumer.ID:
		return s.chosen.consumer, nil
	}
	t.conclude(s, time.Since(began))
	if t.rests = s.rests; !s.more {
		return 0, nil
	}
	return consumer.ID, s.outage
}

// siftsFor is false where a failure holds back all that follows, and while a fault that shows only at COMMIT is being looked for.
func (t *task) siftsFor(s *step) bool {
	return !s.route.Single && s.consumer.Order != model.OrderStrict && t.window.suspects == 0 && len(t.verdicts) == 0
}

func (t *task) conclude(s *step, took time.Duration) {
	if t.toSift = max(t.toSift-len(s.chosen.items), 0); s.sieve != nil && s.sieve.faults > 0 {
		t.toSift = siftFor
	}
	t.window.succeeded(len(s.chosen.items), took)
	if len(s.lanes) == s.lanes[0].Count {
		t.run.handover.dropBefore(t.partition.id, s.chosen.next.Batch)
	}
	retries := 0
	for _, exception := range s.exceptions {
		delete(t.verdicts, exception.Place)
		if exception.Status == model.StatusRetrying {
			retries++
			// The supervisor's poll is too coarse for the first retries.
			if exception.RetryIn < superviseInterval {
				time.AfterFunc(exception.RetryIn, func() { t.wake(t.partition, s.consumer.ID) })
			}
		}
	}
	if retries < len(s.chosen.items) {
		t.run.moved()
	}
}

// learn narrows down who is to blame for a failed step. It returns err if no message is.
func (t *task) learn(s *step, err error, routeAge time.Duration) error {
	// A table altered since the route was compiled could make a good message look bad.
	const trustedAge = 100 * time.Millisecond
	fault := store.FaultOf(err)
	if !s.blamable || fault == model.FaultOutage {
		if store.IsDeadlock(err) {
			t.window.collided(len(s.chosen.items))
		}
		t.verdicts, t.failedAt = nil, time.Now()
		return err
	}
	index := 0
	culprit, named := errors.AsType[*model.CulpritError](err)
	switch {
	case !s.committing && t.siftsFor(s):
		t.toSift = siftFor
		return nil
	case s.sieve != nil, len(s.applied) > 1 && (!named || culprit.Guess):
		t.window.failed(len(s.chosen.items))
		return nil
	case routeAge > trustedAge:
		t.failedAt = time.Now()
		return nil
	case named:
		index = s.roundStart + culprit.Index
	}
	if t.verdicts == nil {
		t.verdicts = map[model.Place]verdict{}
	}
	t.verdicts[s.chosen.items[s.applied[index]].Place] = verdict{fault, s.work.Explain(t.life.work, t.run.db.Work, index-s.roundStart, err)}
	t.window.blamed(s.applied[index])
	return nil
}
