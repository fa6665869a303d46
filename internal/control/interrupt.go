package control

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Interrupt calls fn in a transaction during which no worker is on the bus, and then lets the bus go on with what it
// was doing, whatever fn returns. It goes on when ctx ends, so that closing a browser tab does not abandon the change.
//
// A run that is in the way is stopped under a pause, which the package's comment explains. If this process dies
// meanwhile, fn has no effect, and the bus goes on when the pause runs out.
func Interrupt(ctx context.Context, db *store.DB, bus model.BusID, author string, fn func(context.Context, pgx.Tx) error) error {
	const patience = 2 * time.Minute
	lasting := context.WithoutCancel(ctx)
	ctx, cancel := context.WithTimeout(lasting, patience)
	defer cancel()
	i := interruption{author: author}
	rand.Read(i.id[:])

	err := i.await(ctx, db, bus, fn)
	if err != nil {
		leaving, cancelLeaving := context.WithTimeout(lasting, model.WorkerLease)
		defer cancelLeaving()
		// If this fails too, the pause runs out by itself.
		_ = withBus(leaving, db, bus, func(tx pgx.Tx, state store.BusState) error { return i.end(leaving, tx, state) })
	}
	return err
}

// interruption is one call of Interrupt.
type interruption struct {
	id     store.PauseID
	author string
}

// await keeps the bus paused until no worker is on it, and then calls fn and ends the pause in one transaction.
func (i interruption) await(ctx context.Context, db *store.DB, bus model.BusID, fn func(context.Context, pgx.Tx) error) error {
	for {
		var done bool
		err := withBus(ctx, db, bus, func(tx pgx.Tx, state store.BusState) error {
			switch {
			case state.Paused && state.PausedBy != i.id:
				return nil // Another interruption goes first.
			case state.Taken:
				return i.hold(ctx, tx, state)
			}
			if err := fn(ctx, tx); err != nil {
				return err
			}
			done = true
			return i.end(ctx, tx, state)
		})
		if err != nil || done {
			return err
		}
		if err := awaitNextPoll(ctx); err != nil {
			return err
		}
	}
}

// hold takes or renews the pause, and asks the open run to stop.
func (i interruption) hold(ctx context.Context, tx pgx.Tx, state store.BusState) error {
	// A run that is stopping was either cut short by this pause already, or stopped by a person and must stay so.
	if state.Stopping {
		return store.Pause(ctx, tx, state.Bus, i.id, model.WorkerLease, state.Resume)
	}
	var cutShort store.Resumption
	if state.Kind != model.RunContinuous {
		cutShort = store.Resumption{Kind: state.Kind, Worker: state.Workers[0]}
	}
	if err := store.Pause(ctx, tx, state.Bus, i.id, model.WorkerLease, cutShort); err != nil {
		return err
	}
	if err := store.AskRunToStop(ctx, tx, state.Run); err != nil {
		return err
	}
	return announce(ctx, tx, state.Bus, i.author, model.Say("Stop requested"))
}

// end ends the pause, if this interruption holds it. While the run is still finishing, another cannot be opened,
// so the pause is then left to run out.
func (i interruption) end(ctx context.Context, tx pgx.Tx, state store.BusState) error {
	if state.PausedBy != i.id || state.Taken {
		return nil
	}
	if err := resume(ctx, tx, state); err != nil {
		return err
	}
	if !state.Started && state.Resume.Kind == "" {
		return nil
	}
	return announce(ctx, tx, state.Bus, i.author, model.Say("Start requested"))
}

// pauseRanOut reports whether the bus has a pause that nobody will end, and no run that is still finishing.
func pauseRanOut(state store.BusState) bool {
	return state.PausedBy != store.PauseID{} && !state.Paused && !state.Taken
}

// resumeAbandoned ends a pause that has run out, and tells people that its reset did not happen.
func resumeAbandoned(ctx context.Context, tx pgx.Tx, state store.BusState) error {
	if err := resume(ctx, tx, state); err != nil {
		return err
	}
	return store.Journal(ctx, tx, model.Event{
		Level: model.LevelWarning, Kind: model.EventChange, Bus: state.Bus,
		Phrase: model.Say("The bus was stopped for a reset that was never applied. The positions are unchanged; make the reset again."),
	})
}

// resume ends a pause, and opens again the scheduled or single run that it cut short. A continuous run needs no
// opening, since the bus is still started.
func resume(ctx context.Context, tx pgx.Tx, state store.BusState) error {
	if err := store.EndPause(ctx, tx, state.Bus); err != nil {
		return err
	}
	if state.Resume.Kind != "" && state.Run == 0 {
		if err := reopen(ctx, tx, state.Bus, state.Resume); err != nil {
			return err
		}
	}
	return store.Notify(ctx, tx)
}

// reopen opens a run in place of one that was cut short. If that was in a process of its own which is still waiting,
// the new run is given to it, so that its command ends when the work is done. Otherwise any worker may take it.
func reopen(ctx context.Context, tx pgx.Tx, bus model.BusID, cutShort store.Resumption) error {
	run, err := store.OpenRun(ctx, tx, bus, cutShort.Kind)
	if err != nil {
		return err
	}
	workers, err := store.LiveWorkers(ctx, tx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(workers, func(w model.Worker) bool { return w.ID == cutShort.Worker && !w.Serves }) {
		return nil
	}
	return store.JoinRun(ctx, tx, store.RunMembership{Bus: bus, Run: run, Worker: cutShort.Worker})
}

// AwaitsResuming reports whether a pause has cut the worker's run short, and will open it again.
func AwaitsResuming(state store.BusState, worker model.WorkerID) bool {
	return state.Resume.Kind != "" && state.Resume.Worker == worker
}

// EndLapsedPause ends the bus's pause if that has run out. It does not wait for the bus's lock: a holder that is in the
// middle of a long change has that lock and cannot renew the pause, and a supervisor has other buses to look after.
func EndLapsedPause(ctx context.Context, db *store.DB, state store.BusState) error {
	if !pauseRanOut(state) {
		return nil
	}
	if locked, err := store.IsBusLocked(ctx, db, state.Bus); locked || err != nil {
		return err
	}
	return withBus(ctx, db, state.Bus, func(pgx.Tx, store.BusState) error { return nil })
}
