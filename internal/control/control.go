package control

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

const pollInterval = 100 * time.Millisecond

// withBus runs fn on a locked bus, after closing its run if every worker in it has died, and ending a pause that has run out.
func withBus(ctx context.Context, db *store.DB, bus model.BusID, fn func(tx pgx.Tx, state store.BusState) error) error {
	return db.Tx(ctx, func(tx pgx.Tx) error {
		state, err := store.LockBus(ctx, tx, bus)
		if err != nil {
			return err
		}
		if Abandoned(state) {
			if err := closeRun(ctx, tx, state, WorkerLost()); err != nil {
				return err
			}
			if state, err = store.LoadBusState(ctx, tx, bus); err != nil {
				return err
			}
		}
		if pauseRanOut(state) {
			if err := resumeAbandoned(ctx, tx, state); err != nil {
				return err
			}
			if state, err = store.LoadBusState(ctx, tx, bus); err != nil {
				return err
			}
		}
		return fn(tx, state)
	})
}

// Abandoned reports whether the bus has an open run that nobody will finish.
func Abandoned(state store.BusState) bool {
	return state.Run != 0 && len(state.Workers) == 0 && (state.Taken || state.Stopping)
}

// announce journals what a person asked for, and wakes the workers.
func announce(ctx context.Context, tx pgx.Tx, bus model.BusID, author string, phrase model.Phrase) error {
	if err := store.Journal(ctx, tx, model.Event{Level: model.LevelInfo, Kind: model.EventChange, Bus: bus, Author: author, Phrase: phrase}); err != nil {
		return err
	}
	return store.Notify(ctx, tx)
}

// Start asks every serving process to run the bus.
func Start(ctx context.Context, db *store.DB, bus model.BusID, author string) error {
	return withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) error {
		if state.Started {
			return nil
		}
		if err := store.SetStarted(ctx, tx, bus, true); err != nil {
			return err
		}
		return announce(ctx, tx, bus, author, model.Say("Start requested"))
	})
}

// IsStoppedOrStopping reports whether Stop would find nothing to do.
func IsStoppedOrStopping(state store.BusState) bool {
	return !state.Started && state.Resume.Kind == "" && (state.Run == 0 || state.Stopping)
}

// Stop suspends the bus's schedule and asks its open run, if any, to finish. It returns that run.
func Stop(ctx context.Context, db *store.DB, bus model.BusID, author string) (run model.RunID, err error) {
	err = withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) error {
		run = state.Run
		if IsStoppedOrStopping(state) {
			return nil
		}
		if err := store.SetStarted(ctx, tx, bus, false); err != nil {
			return err
		}
		if err := announce(ctx, tx, bus, author, model.Say("Stop requested")); err != nil {
			return err
		}
		if run != 0 && !state.Taken {
			return closeRun(ctx, tx, state, Result{Outcome: model.OutcomeStopped})
		}
		return store.AskRunToStop(ctx, tx, run)
	})
	return run, err
}

// StopAtOnce stops a bus and closes its run, without waiting for workers. It is for a copy of the database, in which the
// run's workers are the original's.
func StopAtOnce(ctx context.Context, tx pgx.Tx, bus model.BusID, author string) error {
	state, err := store.LockBus(ctx, tx, bus)
	if err != nil || !state.Started && state.Resume.Kind == "" && state.Run == 0 {
		return err
	}
	if err := store.SetStarted(ctx, tx, bus, false); err != nil {
		return err
	}
	if err := announce(ctx, tx, bus, author, model.Say("Stop requested")); err != nil || state.Run == 0 {
		return err
	}
	return closeRun(ctx, tx, state, Result{Outcome: model.OutcomeStopped})
}

// AwaitEnd returns once the run is closed: by its workers, or here when their leases run out.
func AwaitEnd(ctx context.Context, db *store.DB, bus model.BusID, run model.RunID) error {
	for open := run != 0; open; {
		err := withBus(ctx, db, bus, func(_ pgx.Tx, state store.BusState) error {
			open = state.Run == run
			return nil
		})
		if err == nil && open {
			err = awaitNextPoll(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func awaitNextPoll(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

// WhileStopped runs fn in a transaction during which the bus cannot start. It refuses if the bus is started or still finishing.
func WhileStopped(ctx context.Context, db *store.DB, bus model.BusID, fn func(pgx.Tx) error) error {
	return withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) error {
		if state.Started || state.Run != 0 || state.Resume.Kind != "" {
			return model.Refuse(model.Conflict, "the bus is started or still finishing, so its positions cannot be changed; stop it first")
		}
		return fn(tx)
	})
}

// RequestRun asks for one run, which the first serving process to see it takes.
func RequestRun(ctx context.Context, db *store.DB, bus model.BusID, author string) error {
	return withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) error {
		_, err := openOnce(ctx, tx, state, author)
		return err
	})
}

var errRunning = model.Refuse(model.Conflict, "the bus is already running; stop it first, or wait for the run to end")

func openOnce(ctx context.Context, tx pgx.Tx, state store.BusState, author string) (model.RunID, error) {
	if state.Run != 0 || state.Resume.Kind != "" {
		return 0, errRunning
	}
	if err := announce(ctx, tx, state.Bus, author, model.Say("One run requested")); err != nil {
		return 0, err
	}
	return store.OpenRun(ctx, tx, state.Bus, model.RunOnce)
}

// Acknowledge takes a warning off the bus form, and reports whether it was there.
func Acknowledge(ctx context.Context, db *store.DB, bus model.BusID, warning int64, author string) (wasOpen bool, _ error) {
	err := db.Tx(ctx, func(tx pgx.Tx) (err error) {
		wasOpen, err = store.AcknowledgeWarning(ctx, tx, bus, warning)
		if !wasOpen {
			return err
		}
		return announce(ctx, tx, bus, author, model.Say("Warning %v acknowledged", warning))
	})
	return wasOpen, err
}
