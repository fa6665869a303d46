package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert/sink"
	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// Result is what would become of a message. A message that would fail is a Result too: an error from a trial means
// that the trial itself could not be made.
type Result struct {
	// NeedsConfirming is set, and nothing else, if nothing was done because it could not have been undone.
	NeedsConfirming bool
	// Sent is set if a request was really made to an HTTP handler.
	Sent bool
	// Status is new for a message that would wait out an outage.
	Status model.Status
	Reason model.Reason
	// Effects lists what would be written, table by table.
	Effects []model.Effect
}

// trial is one message and how to process it.
type trial struct {
	// directory has the rule set or the module that the route names.
	directory *model.Directory
	route     handler.RouteSpec
	origin    model.Origin
	message   model.Message
	// confirmed allows a request to an HTTP handler, which cannot be rolled back.
	confirmed bool
}

// run processes the message with the same code that a bus uses, in a transaction that is always rolled back.
func (s *Service) run(ctx context.Context, t trial) (Result, error) {
	route, err := handler.Compile(ctx, s.db, s.keyring, t.directory, t.route)
	if err != nil {
		return Result{}, err
	}
	if route.External && !t.confirmed {
		return Result{NeedsConfirming: true}, nil
	}
	// The trial has a key of its own, so that an HTTP handler does not later take the real delivery for a repeat.
	t.origin.IdempotencyKey = "trial-" + rand.Text()
	if err := payload.CheckSize(t.message.Body); err != nil {
		return notAccepted(err), nil
	}
	work := route.Begin(t.origin, 1)
	refusal := work.Add(&t.message)
	if _, grows := errors.AsType[*handler.Growth](refusal); refusal != nil && !grows {
		return notAccepted(refusal), nil
	}

	result := Result{Status: model.StatusProcessed, Sent: route.External}
	var failure error
	if route.External {
		if err := s.awaitTurn(ctx, *route.Module); err != nil {
			return Result{}, err
		}
		_, failure = work.Apply(ctx, nil)
		if refused, ok := errors.AsType[*model.FaultError](failure); ok && refused.RetryAfter > 0 {
			err = store.PauseModule(ctx, s.db, route.Module.ID, refused.RetryAfter, refused.Status)
		}
	} else {
		err = s.db.Rehearse(ctx, func(tx pgx.Tx) (err error) {
			if refusal != nil {
				if work, refusal, err = s.grow(ctx, tx, t, refusal, &result); err != nil || refusal != nil {
					return err
				}
			}
			failure, err = result.apply(ctx, tx, work)
			return err
		})
	}
	if refusal != nil && err == nil {
		return notAccepted(refusal), nil
	}
	if failure != nil {
		result.Status = statusAfter(store.FaultOf(failure))
		if prober, ok := work.(handler.ValueProber); ok && prober.OwnFault(ctx, s.db, 0, failure) {
			result.Status = model.StatusFailed
		}
		result.Reason = work.Explain(ctx, s.db, 0, failure)
	}
	return result, err
}

// awaitTurn makes a trial count against the module's rate, and obey its pause. It takes its turn further ahead than a
// bus does, so a busy bus cannot keep it out.
func (s *Service) awaitTurn(ctx context.Context, module model.Module) error {
	const longestWait = 5 * time.Second
	turn, err := store.TakeTurn(ctx, s.db, module, longestWait)
	switch {
	case err != nil:
		return err
	case turn.Pause != nil:
		return model.Refuse(model.Conflict, "nothing was sent: %v", turn.Pause.Phrase(module.Name))
	case !turn.Taken:
		return model.Refuse(model.Conflict, "nothing was sent: the rate of module %v allows the next request in %v; try again then", module.Name, turn.In.Round(time.Second))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(turn.In):
		return nil
	}
}

// grow creates and alters tables until the message is accepted or refused, and shows the statements among the effects.
func (s *Service) grow(ctx context.Context, tx pgx.Tx, t trial, needed error, result *Result) (work handler.Work, refusal, _ error) {
	const mostGrowths = 100
	refusal = needed
	for range mostGrowths {
		growth, grows := errors.AsType[*handler.Growth](refusal)
		if !grows {
			break
		}
		statements, err := handler.Grow(ctx, tx, growth)
		if err != nil {
			return nil, err, nil
		}
		effect := model.Effect{Table: growth.Table, Action: model.Say("the table is created or altered"), Count: int64(len(statements)), Columns: []string{"SQL"}}
		for _, sql := range statements {
			effect.Rows = append(effect.Rows, []model.Shown{{Text: sql}})
		}
		result.Effects = append(result.Effects, effect)
		route, err := handler.Compile(ctx, tx, s.keyring, t.directory, t.route)
		if err != nil {
			return nil, nil, err
		}
		work = route.Begin(t.origin, 1)
		refusal = work.Add(&t.message)
	}
	return work, refusal, nil
}

// notAccepted is the result for a message that got no further than being decoded and converted.
func notAccepted(err error) Result {
	if errors.Is(err, handler.ErrTruncates) {
		err = handler.ErrTruncateUnordered
	}
	if cancellation, cancelled := errors.AsType[*model.Cancellation](err); cancelled {
		return Result{Status: model.StatusCancelled, Reason: cancellation.Reason}
	}
	if _, down := errors.AsType[*model.FaultError](err); down {
		return Result{Status: model.StatusNew, Reason: store.ReasonOf(err)}
	}
	return Result{Status: model.StatusFailed, Reason: store.ReasonOf(err)}
}

// statusAfter is the status that a bus gives a message after its first failure.
func statusAfter(fault model.Fault) model.Status {
	switch fault {
	case model.FaultMessage:
		return model.StatusFailed
	case model.FaultPassing, model.FaultUnanswered:
		return model.StatusRetrying
	default:
		return model.StatusNew
	}
}

// apply does the work and notes its effects. It returns the message's failure apart from the trial's own error.
func (r *Result) apply(ctx context.Context, tx pgx.Tx, work handler.Work) (failure, err error) {
	before, err := sink.LoadTableWrites(ctx, tx)
	if err != nil {
		return nil, err
	}
	refusals, failure := work.Apply(ctx, tx)
	if failure == nil {
		// Deferred constraints are checked at commit, which a trial never reaches.
		_, failure = tx.Exec(ctx, `set constraints all immediate`)
	}
	// Rules know their rows, so those can be shown even if the database has refused them.
	rows, byRules := work.(handler.Previewer)
	if byRules && len(refusals) == 0 {
		r.Effects = append(r.Effects, rows.Preview()...)
	}
	if len(refusals) > 0 {
		r.Status = model.StatusCancelled
		r.Reason = refusals[0].Reason
	}
	if failure == nil && !byRules {
		r.Effects, err = sink.EffectsSince(ctx, tx, before)
	}
	return failure, err
}
