package processor

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// errComparisonOver rolls back the transaction of a comparison.
var errComparisonOver = errors.New("the comparison is over")

// isOwnFault decides whether an unclear error, which a message met alone in its transaction, is that message's.
// It is if one of its values causes it, or if a later message passes while this one keeps failing.
// Without such proof it reports false, and the error counts as an outage. Nothing that it tries is committed.
func isOwnFault(ctx context.Context, db *store.DB, txn *transaction, suspect item, cause error) bool {
	// Someone has retried a message that was blamed for this very error.
	if last := suspect.history().LastError; last != "" && store.ReasonOf(cause).Args[0].Literal == last {
		return true
	}
	if hasBadValue(ctx, db, txn, suspect, cause) {
		return true
	}
	var proven bool
	_ = db.WorkTx(ctx, func(tx pgx.Tx) (err error) { // Any failure just leaves the fault unproven.
		proven, err = failsWhileOthersPass(ctx, tx, txn, suspect, store.SQLState(cause))
		return errors.Join(err, errComparisonOver)
	})
	return proven
}

func hasBadValue(ctx context.Context, db *store.DB, txn *transaction, suspect item, cause error) bool {
	work := txn.route.Begin(txn.origin(), 1)
	defer work.Release()
	prober, canProbe := work.(handler.ValueProber)
	return canProbe && work.Add(suspect.message()) == nil && prober.OwnFault(ctx, db.Work, 0, cause)
}

func failsWhileOthersPass(ctx context.Context, tx pgx.Tx, txn *transaction, suspect item, sqlState string) (bool, error) {
	wide := *txn
	wide.plan.limit = txn.route.batchSize
	state, _, err := wide.lock(ctx, tx)
	if err != nil || !state.IsMember || !txn.lanes.IsComplete(state.Lanes) {
		return false, err
	}
	others, err := wide.selector(state).forComparison(ctx, tx)
	if err != nil {
		return false, err
	}
	// Bad messages often come together, so the others are taken from ever further away.
	for distance := 1; distance/2 < len(others); distance *= 2 {
		other := others[min(distance, len(others))-1]
		if other.Place == suspect.Place {
			continue
		}
		// Going back and forth shows that the cause has not simply come and gone.
		alternates := true
		for _, it := range []item{other, suspect, other, suspect} {
			failure, err := rehearse(ctx, tx, txn, it)
			if err != nil {
				return false, err
			}
			if it == other && failure != nil || it == suspect && store.SQLState(failure) != sqlState {
				alternates = false
				break
			}
		}
		if alternates {
			return true, nil
		}
	}
	return false, nil
}

// rehearse applies one message and undoes that. A message that the route cancels counts as a failure, since the route
// may not have gone far enough to meet the error.
func rehearse(ctx context.Context, tx pgx.Tx, txn *transaction, it item) (failure, err error) {
	work := txn.route.Begin(txn.origin(), 1)
	defer work.Release()
	if failure := work.Add(it.message()); failure != nil {
		return failure, nil
	}
	if _, err := tx.Exec(ctx, `savepoint round`); err != nil {
		return nil, err
	}
	refusals, failure := work.Apply(ctx, tx)
	if failure == nil {
		_, failure = tx.Exec(ctx, `set constraints all immediate`)
	}
	if failure == nil && len(refusals) > 0 {
		failure = &model.Cancellation{Reason: refusals[0].Reason}
	}
	_, err = tx.Exec(ctx, undoRound)
	return failure, err
}
