package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// NeedsWorker reports whether Join has anything to do. It spares idle buses a transaction.
func NeedsWorker(state store.BusState) bool {
	switch {
	case Abandoned(state):
		return true
	case state.PausedBy != store.PauseID{}:
		return false
	case state.Run != 0:
		return joinable(state)
	}
	return state.Started && (state.Schedule == "" || state.NextRunAt == nil || !state.NextRunAt.After(state.Now))
}

// Outdated reports whether the open run should end though nobody pressed Stop.
func Outdated(state store.BusState) bool {
	return state.Kind == model.RunContinuous && state.Schedule != ""
}

func joinable(state store.BusState) bool {
	return !state.Stopping && !Outdated(state) && (state.Kind == model.RunContinuous || !state.Taken)
}

// Join adds a serving worker to the bus's run, opening one if it is due. The membership's Run is zero if there is none.
func Join(ctx context.Context, db *store.DB, bus model.BusID, worker model.WorkerID) (membership store.RunMembership, kind model.RunKind, err error) {
	membership = store.RunMembership{Bus: bus, Worker: worker}
	err = withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) (err error) {
		switch {
		case !NeedsWorker(state):
			return nil
		case state.Run != 0:
			membership.Run = state.Run
			kind = state.Kind
			return store.JoinRun(ctx, tx, membership)
		case state.Schedule == "":
			kind = model.RunContinuous
		default:
			next, err := state.Schedule.Next(state.Now)
			if err != nil {
				return err
			}
			if err := store.SetNextRun(ctx, tx, bus, next); err != nil {
				return err
			}
			if state.NextRunAt == nil {
				return nil // The bus was just started, and its first run is not due yet.
			}
			kind = model.RunScheduled
		}
		if membership.Run, err = store.OpenRun(ctx, tx, bus, kind); err != nil {
			return err
		}
		return store.JoinRun(ctx, tx, membership)
	})
	return membership, kind, err
}

// JoinAlone opens one run for a worker of its own. If a run is open but its workers have gone silent,
// it calls waiting once and takes over when their leases run out. It also waits for a pause to end.
func JoinAlone(ctx context.Context, db *store.DB, bus model.BusID, worker model.Worker, author string, waiting func()) (store.RunMembership, error) {
	membership := store.RunMembership{Bus: bus, Worker: worker.ID}
	var since time.Time
	for told := false; ; {
		var alive, silent bool
		err := withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) (err error) {
			if since.IsZero() {
				since = state.Now
			}
			if state.Paused && !state.Taken {
				return errRunning // The pause ends in a moment, or runs out.
			}
			if state.Taken {
				workers, err := store.LiveWorkers(ctx, tx)
				alive = slices.ContainsFunc(workers, func(w model.Worker) bool { return slices.Contains(state.Workers, w.ID) && w.SeenAt.After(since) })
				silent = state.Now.Sub(since) > model.WorkerLease/5
				return errors.Join(err, errRunning)
			}
			membership.Run = state.Run
			if membership.Run == 0 {
				if membership.Run, err = openOnce(ctx, tx, state, author); err != nil {
					return err
				}
			}
			if err := store.Heartbeat(ctx, tx, worker); err != nil {
				return err
			}
			return store.JoinRun(ctx, tx, membership)
		})
		if alive || !errors.Is(err, errRunning) {
			return membership, err
		}
		if silent && !told {
			waiting()
			told = true
		}
		if err := awaitNextPoll(ctx); err != nil {
			return membership, err
		}
	}
}

// Result is how a worker's part in a run ended.
type Result struct {
	Outcome model.Outcome
	Reason  model.Phrase
}

// WorkerLost is the result of a run whose worker's lease ran out.
func WorkerLost() Result {
	return Result{Outcome: model.OutcomeInterrupted, Reason: model.Say("its worker stopped answering")}
}

// Leave takes a worker out of its run. The last worker out closes the run.
func Leave(ctx context.Context, db *store.DB, membership store.RunMembership, result Result) error {
	return db.Tx(ctx, func(tx pgx.Tx) error {
		state, err := store.LockBus(ctx, tx, membership.Bus)
		if err != nil || state.Run != membership.Run {
			return err
		}
		if slices.ContainsFunc(state.Workers, func(other model.WorkerID) bool { return other != membership.Worker }) {
			return store.LeaveRun(ctx, tx, membership)
		}
		return closeRun(ctx, tx, state, result)
	})
}

func closeRun(ctx context.Context, tx pgx.Tx, state store.BusState, result Result) error {
	if result.Outcome == model.OutcomeInterrupted && (state.Stopping || Outdated(state)) {
		result = Result{Outcome: model.OutcomeStopped}
	}
	if err := store.CloseRun(ctx, tx, state, result.Outcome, result.Reason); err != nil {
		return err
	}
	if err := store.PrunePositions(ctx, tx, state.Bus); err != nil {
		return err
	}
	run, err := store.LoadRun(ctx, tx, state.Bus, state.Run)
	if err != nil {
		return err
	}
	event := model.Event{Level: model.LevelInfo, Kind: model.EventRun, Bus: state.Bus, Phrase: run.Summary()}
	if run.Outcome == model.OutcomeFailed {
		event.Level = model.LevelError
	}
	if err := store.Journal(ctx, tx, event); err != nil {
		return err
	}
	return store.Notify(ctx, tx)
}
