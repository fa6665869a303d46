package exchange

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/control"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// stopGrace is how long the batches in hand may take after a stop, before they are rolled back.
const stopGrace = 20 * time.Second

var (
	errStopped  = errors.New("the bus was stopped")
	errUnseated = errors.New("the worker lost its seat in the run")
)

// busRun is this process's part in one run.
type busRun struct {
	*Pool
	seat store.Seat
	log  *slog.Logger
	// goal is nil in a continuous run.
	goal      *goal
	problems  *problemBoard
	processor *processor
	backlogs  atomic.Pointer[backlogs]
	// movedAt is when a position last moved or a message last came to rest.
	movedAt atomic.Pointer[time.Time]

	edited signal
	stop   context.CancelCauseFunc
	done   chan struct{}
	// result is set before done is closed.
	result control.Result

	members map[model.ConsumerID]*member
	running sync.WaitGroup
}

// lifetime has the two ways in which work ends: after intake nothing new begins, and work cuts off what has.
type lifetime struct{ intake, work context.Context } //nolint:containedctx // The pair travels together.

func (p *Pool) startRun(ctx context.Context, seat store.Seat, kind model.RunKind) *busRun {
	r := &busRun{
		Pool: p, seat: seat, log: p.log,
		edited: newSignal(), done: make(chan struct{}), members: map[model.ConsumerID]*member{},
	}
	if bus := p.directory.Load().BusByID(seat.Bus); bus != nil {
		r.log = p.log.With("bus", bus.Name)
	}
	if kind != model.RunContinuous {
		r.goal = newGoal()
	}
	intake, stop := context.WithCancelCause(ctx)
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	life := lifetime{intake, work}
	r.stop, r.problems, r.processor = stop, newProblemBoard(r.log), newProcessor(r, life)
	r.moved()
	p.runs[seat.Bus] = r

	go func() {
		r.result = r.run(life)
		stop(nil)
		overdue := time.AfterFunc(stopGrace, abort)
		r.running.Wait()
		r.processor.wait()
		overdue.Stop()
		abort()
		close(r.done)
		p.wake.raise()
	}()
	return r
}

func (r *busRun) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *busRun) moved() { r.movedAt.Store(new(time.Now())) }

func (r *busRun) run(life lifetime) control.Result {
	var checks <-chan time.Time
	if r.goal != nil {
		checks = time.Tick(goalCheckInterval)
	}
	r.matchMembers(life)
	for {
		select {
		case <-r.edited:
			r.matchMembers(life)
		case <-checks:
			if result, ended := r.checkGoal(life.intake); ended {
				return result
			}
		case <-life.intake.Done():
			return interruption(context.Cause(life.intake))
		}
	}
}

func interruption(cause error) control.Result {
	switch {
	case errors.Is(cause, errStopped):
		return control.Result{Outcome: model.OutcomeStopped}
	case errors.Is(cause, errUnseated):
		return control.Result{Outcome: model.OutcomeInterrupted, Reason: model.Say("its worker stopped answering")}
	}
	return control.Result{Outcome: model.OutcomeInterrupted, Reason: model.Say("its worker was shut down")}
}

// matchMembers starts, replaces and stops members to match the directory.
func (r *busRun) matchMembers(life lifetime) {
	specs := memberSpecs(r.directory.Load(), r.seat.Bus)
	for id, m := range r.members {
		if !reflect.DeepEqual(m.spec, specs[id]) {
			m.stop()
		}
	}
	for id, spec := range specs {
		previous := r.members[id]
		if previous != nil && !previous.stopped {
			continue
		}
		intake, cancel := context.WithCancel(life.intake)
		m := &member{busRun: r, spec: spec, cancel: cancel, left: make(chan struct{})}
		r.members[id] = m
		r.running.Go(func() {
			defer close(m.left)
			if previous != nil {
				<-previous.left
			}
			m.run(lifetime{intake, life.work})
		})
	}
}
