package processor

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

const (
	// quietRetries is how many deadlocks in a row are retried before the consumer says that it waits.
	quietRetries = 5
	// trustedRouteAge is how recently a route must have been compiled for a message to be blamed by it.
	// With an older one, an altered table could make a good message look bad.
	trustedRouteAge = 100 * time.Millisecond
)

// task runs transactions on one group of lanes until nothing is left. One goroutine uses it at a time.
type task struct {
	partition model.InboxPartition
	lanes     store.LaneGroup
	config    Config
	routes    *routeCache
	outages   *outageDetectors
	wake      func(model.InboxPartition, model.ConsumerID)

	bisector *bisector
	// distrustedAt is when something last suggested that the catalog has changed. Routes compiled earlier are not used.
	distrustedAt time.Time
}

func newTask(key taskKey, config Config, routes *routeCache, outages *outageDetectors, wake func(model.InboxPartition, model.ConsumerID)) *task {
	return &task{partition: key.partition, lanes: key.lanes, config: config, routes: routes, outages: outages, wake: wake, bisector: newBisector()}
}

// nextStep is what a task does after an attempt.
type nextStep struct {
	// consumer is whose messages to take next. It is zero if nothing is left.
	consumer model.ConsumerID
	// pause is how long to wait first.
	pause time.Duration
}

// drain processes messages until none is left or intake ends. It waits out outages.
func (t *task) drain(life stage.Lifetime, id model.ConsumerID) {
	var (
		// outages counts the attempts in a row that failed through no message's fault, and problem reports them.
		outages int
		problem stage.ProblemKey
	)
	defer func() {
		t.bisector.forgetFailures()
		t.config.Problems.Forget(func(key stage.ProblemKey) bool { return key == problem })
	}()
	for id != 0 {
		directory := t.config.Directory()
		consumer := directory.ConsumerByID(id)
		if consumer == nil || consumer.ProcessingBlocked || consumer.Subscription(t.partition.Topic) == nil {
			return
		}
		if laneGroupCount(directory, consumer, t.partition.Topic) != t.lanes.Of {
			t.wake(t.partition, id) // The lanes are grouped differently now, and belong to other tasks.
			return
		}

		threads := &t.config.Threads.Of(directory.Dispatcher(consumer.Dispatcher).ID).Processing
		if !threads.Acquire(life.Intake, id) {
			return
		}
		if directory != t.config.Directory() {
			threads.Release()
			continue
		}
		next, err := t.attempt(life, directory, consumer)
		threads.Release()

		if err != nil {
			mayPassAtOnce := store.IsDeadlock(err) || errors.Is(err, errTableAltered)
			if life.Work.Err() == nil && (!mayPassAtOnce || outages >= quietRetries) {
				problem = stage.ProblemKey{Consumer: id, Concern: stage.ConcernProcessing, TopicPartition: t.partition.TopicPartition, LaneGroup: t.lanes.Number}
				t.config.Problems.Set(problem, model.Problem{Consumer: consumer.Name, Cause: stage.CauseOf(err)})
			}
			stage.Sleep(life.Intake, stage.Backoff(outages))
			outages++
			continue
		}
		if next.pause > 0 {
			stage.Sleep(life.Intake, next.pause)
		}
		if outages > 0 {
			t.config.Problems.Clear(problem)
		}
		outages = 0
		id = next.consumer
	}
}

// attempt runs one transaction, and learns from how it ended. An error is an outage.
func (t *task) attempt(life stage.Lifetime, directory *model.Directory, consumer *model.Consumer) (nextStep, error) {
	ctx := life.Work
	began := time.Now()
	route, err := t.routes.get(ctx, directory, consumer, t.partition.Topic, t.distrustedAt)
	if err != nil {
		return nextStep{}, err
	}
	txn := &transaction{
		membership: t.config.Membership, handover: t.config.Handover, partition: t.partition, lanes: t.lanes,
		consumer: consumer, route: route, outages: t.outages.of(consumer, t.partition.Topic),
		plan:        t.bisector.plan(route.batchSize, allowsSavepoints(route, consumer)),
		interrupted: func() bool { return life.Stopping() || t.config.Directory() != directory },
	}

	var (
		outcome    result
		committing bool
	)
	err = t.config.DB.WorkTx(ctx, func(tx pgx.Tx) (err error) {
		outcome, err = txn.run(ctx, tx)
		committing = err == nil
		return err
	})
	if err != nil {
		failure := rollbackOf(outcome, err, committing)
		failure.routeIsFresh = began.Sub(route.compiledAt) <= trustedRouteAge
		return nextStep{consumer: consumer.ID}, t.afterRollback(ctx, txn, outcome, failure, err)
	}
	return t.afterCommit(txn, outcome, time.Since(began))
}

// allowsSavepoints is false where work takes one message anyway, and where a failure holds back all that follows it.
func allowsSavepoints(route *compiledRoute, consumer *model.Consumer) bool {
	return !route.Single && consumer.Order != model.OrderStrict
}

// rollbackOf describes a failed transaction for the bisector.
func rollbackOf(outcome result, err error, atCommit bool) rollback {
	failure := rollback{taken: len(outcome.items), culprit: unknownCulprit, atCommit: atCommit, deadlock: store.IsDeadlock(err)}
	refused, inWork := errors.AsType[*workError](err)
	if !inWork && !(atCommit && len(outcome.applied) > 0) {
		failure.fault = model.FaultOutage // Tidemark's own statements failed, which no message can cause.
		return failure
	}
	failure.fault = store.FaultOf(err)
	if len(outcome.applied) == 1 {
		failure.culprit = outcome.applied[0]
	} else if inWork {
		failure.culprit = refused.culprit
	}
	return failure
}

// afterRollback returns err if it is an outage, and nil if the next attempt may follow at once.
func (t *task) afterRollback(ctx context.Context, txn *transaction, outcome result, failure rollback, err error) error {
	switch t.bisector.rolledBack(txn.plan, failure) {
	case waitOutOutage:
		t.distrustedAt = time.Now()
		return err
	case recompileRoute:
		t.distrustedAt = time.Now()
	case blameCulprit:
		culprit := outcome.items[failure.culprit]
		reason := explain(ctx, t.config.DB.Work, txn.route, txn.origin(), culprit, err)
		t.bisector.blame(culprit.Place, failure.culprit, messageFailure{fault: failure.fault, reason: reason})
	case narrowDown:
	}
	return nil
}

// afterCommit returns an error if an outage cut the transaction short.
func (t *task) afterCommit(txn *transaction, outcome result, took time.Duration) (nextStep, error) {
	consumer := txn.consumer.ID
	switch outcome.kind {
	case nothingToDo:
		return nextStep{}, nil
	case otherConsumerIsNext:
		return nextStep{consumer: outcome.nextConsumer}, nil
	case routeOutdated:
		t.distrustedAt = time.Now()
		return nextStep{consumer: consumer}, nil
	case settingsFollowed:
		t.wake(t.partition, consumer)
		return nextStep{}, nil
	case messagesTaken:
	}

	t.bisector.committed(outcome.items, outcome.foundBadMessage, took)
	t.config.Handover.DropBefore(t.partition.ID, outcome.firstNeededBatch)
	retries := 0
	for _, exception := range outcome.exceptions {
		if exception.Status != model.StatusRetrying {
			continue
		}
		retries++
		// The supervisor finds due retries once a second, which is too coarse for the first ones.
		if exception.RetryIn < time.Second {
			time.AfterFunc(exception.RetryIn, func() { t.wake(t.partition, consumer) })
		}
	}
	if retries < len(outcome.items) {
		t.config.Activity.Note()
	}

	var next nextStep
	if outcome.suspectsOutage {
		next.pause = outagePause
	}
	if outcome.more {
		next.consumer = consumer
	}
	return next, outcome.outage
}
