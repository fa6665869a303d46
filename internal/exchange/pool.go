package exchange

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/control"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// DefaultPatience is how long a run with an end goes on while something keeps it from moving.
const DefaultPatience = 30 * time.Second

// Pool is one process's workers. Call either Serve or RunOnce, once.
type Pool struct {
	db       *store.DB
	clients  *kafka.Clients
	log      *slog.Logger
	worker   model.Worker
	patience time.Duration

	directory atomic.Pointer[model.Directory]
	threads   threads
	handover  handover
	wake      signal

	// The rest belongs to the supervisor's goroutine.
	runs        map[model.BusID]*busRun
	lastFailure string
	sweptAt     time.Time
}

// NewPool prepares a pool; it starts nothing.
func NewPool(db *store.DB, clients *kafka.Clients, log *slog.Logger) *Pool {
	host, _ := os.Hostname() // The name is only shown.
	p := &Pool{
		db: db, clients: clients, log: log, patience: DefaultPatience,
		worker: model.Worker{Host: host, PID: os.Getpid()},
		wake:   newSignal(), runs: map[model.BusID]*busRun{},
	}
	rand.Read(p.worker.ID[:])
	db.Sign(p.worker.ID)
	return p
}

// Serve runs every started bus until ctx ends, then finishes the batches in hand.
func (p *Pool) Serve(ctx context.Context) {
	p.worker.Serves = true
	p.supervise(ctx, func() bool { return false })
}

// RunOnce does one run of a bus in this process, and calls began once it is open.
func (p *Pool) RunOnce(ctx context.Context, bus model.BusID, author string, patience time.Duration, began func(model.RunID)) (control.Result, error) {
	p.patience = patience
	if _, err := p.reloadDirectory(ctx); err != nil {
		return control.Result{}, err
	}
	seat, err := control.SeatAlone(ctx, p.db, bus, p.worker, author, func() {
		p.log.Info("another process has a run open but has gone silent; waiting for its lease to end")
	})
	if err != nil {
		return control.Result{}, err
	}
	began(seat.Run)
	run := p.startRun(ctx, seat, model.RunOnce)
	p.supervise(ctx, run.ended)
	return run.result, nil
}

func (p *Pool) supervise(ctx context.Context, finished func() bool) {
	// The supervisor outlives ctx: leases must be kept while the batches in hand are finished.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var listener sync.WaitGroup
	listener.Go(func() {
		for lasting.Err() == nil {
			err := p.db.Listen(lasting, p.wake.raise)
			p.log.Debug("not listening for changes; polling only", "error", err)
			sleep(lasting, 5*time.Second)
		}
	})
	defer listener.Wait()
	defer cancel()
	defer context.AfterFunc(ctx, p.wake.raise)()

	ticker := time.NewTicker(superviseInterval)
	defer ticker.Stop()
	for {
		last := finished() || ctx.Err() != nil && p.allEnded()
		p.report(p.step(lasting, ctx))
		if last {
			break
		}
		select {
		case <-ticker.C:
		case <-p.wake:
		}
	}
	leaving, cancelLeaving := context.WithTimeout(lasting, time.Second)
	defer cancelLeaving()
	p.report(store.DeleteWorker(leaving, p.db, p.worker.ID))
}

func (p *Pool) allEnded() bool {
	for _, run := range p.runs {
		if !run.ended() {
			return false
		}
	}
	return true
}

// report logs a failure once, however often it repeats.
func (p *Pool) report(err error) {
	var failure string
	if err != nil {
		failure = store.Describe(err)
	}
	if failure != "" && failure != p.lastFailure {
		p.log.Warn("the worker cannot use the database, and keeps trying", "error", failure)
	}
	p.lastFailure = failure
}
