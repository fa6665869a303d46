// Package trial runs one message through rules or a handler, shows what it did, and rolls that back.
package trial

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Trial is one message and how to process it. The directory may have edits that are not saved.
type Trial struct {
	Directory *model.Directory
	handler.RouteSpec
	Origin  model.Origin
	Message model.Message
	// Confirmed allows a request to a service, which cannot be rolled back.
	Confirmed bool
}

// Result is what became of the message.
type Result struct {
	// NeedsConfirming is set, and nothing else, if nothing was done because it could not have been undone.
	NeedsConfirming bool
	// Sent is set if a request was really made.
	Sent bool
	// Status is new for a message that would wait out an outage.
	Status  model.Status
	Reason  model.Reason
	Effects []model.Effect
}

// Run makes the trial. An error means that it could not be made; the message's own failure is a Result.
func (t Trial) Run(ctx context.Context, db *store.DB, keyring secret.Keyring) (Result, error) {
	compiled, err := handler.Compile(ctx, db, keyring, t.Directory, t.RouteSpec)
	if err != nil || compiled.External && !t.Confirmed {
		return Result{NeedsConfirming: err == nil}, err
	}
	// A key of its own, so that the service does not later take the real delivery for a repeat.
	t.Origin.IdempotencyKey = "trial-" + rand.Text()
	work := compiled.Begin(t.Origin, 1)
	if err = payload.CheckSize(t.Message.Body); err == nil {
		err = work.Add(&t.Message)
	}
	if cancellation, cancelled := errors.AsType[*model.Cancellation](err); cancelled {
		return Result{Status: model.StatusCancelled, Reason: cancellation.Reason}, nil
	} else if _, down := errors.AsType[*model.FaultError](err); down {
		return Result{Status: model.StatusNew, Reason: store.ReasonOf(err)}, nil
	} else if err != nil {
		return Result{Status: model.StatusFailed, Reason: store.ReasonOf(err)}, nil
	}

	result := Result{Status: model.StatusProcessed, Sent: compiled.External}
	var failure error
	if compiled.External {
		_, failure = work.Apply(ctx, nil)
	} else {
		err = db.Rehearse(ctx, func(tx pgx.Tx) (err error) {
			failure, err = result.apply(ctx, tx, work)
			return err
		})
	}
	if failure != nil {
		result.Reason = work.Explain(ctx, db, 0, failure)
		result.Status = map[model.Fault]model.Status{
			model.FaultOutage: model.StatusNew, model.FaultPassing: model.StatusRetrying,
			model.FaultUnanswered: model.StatusRetrying, model.FaultMessage: model.StatusFailed,
		}[store.FaultOf(failure)]
	}
	return result, err
}

// apply returns the message's failure apart from the trial's own.
func (r *Result) apply(ctx context.Context, tx pgx.Tx, work handler.Work) (failure, err error) {
	rows, isConversion := work.(*convert.Rows)
	if isConversion {
		r.Effects = rows.Show()
	}
	before, err := store.LoadTableWrites(ctx, tx)
	if err != nil {
		return nil, err
	}
	refusals, failure := work.Apply(ctx, tx)
	if failure == nil {
		_, failure = tx.Exec(ctx, `set constraints all immediate`)
	}
	if len(refusals) > 0 {
		r.Status, r.Reason = model.StatusCancelled, refusals[0].Reason
	}
	if failure == nil && !isConversion {
		r.Effects, err = effectsSince(ctx, tx, before)
	}
	return failure, err
}

// effectsSince finds what a handler wrote, by the server's own counters.
func effectsSince(ctx context.Context, tx pgx.Tx, before []store.TableWrites) (effects []model.Effect, _ error) {
	after, err := store.LoadTableWrites(ctx, tx)
	for _, writes := range after {
		for _, earlier := range before {
			if earlier.Table == writes.Table {
				writes.Written, writes.Deleted = writes.Written-earlier.Written, writes.Deleted-earlier.Deleted
			}
		}
		if writes.Deleted > 0 {
			effects = append(effects, model.Effect{Table: writes.Table, Action: model.Say("rows are deleted"), Count: writes.Deleted})
		}
		if writes.Written > 0 {
			effect := model.Effect{Table: writes.Table, Action: model.Say("rows are added or updated"), Count: writes.Written}
			if writes.Small && err == nil {
				err = store.LoadOwnRows(ctx, tx, &effect)
			}
			effects = append(effects, effect)
		}
	}
	return effects, err
}
