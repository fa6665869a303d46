package exchange

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

const (
	superviseInterval = time.Second
	superviseTimeout  = model.WorkerLease / 2
)

// step brings this process in line with the database. Runs that it starts last until intake ends.
// A failure on one bus, or of writes alone, does not keep it from the rest.
func (p *Pool) step(ctx, intake context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, superviseTimeout)
	defer cancel()
	failure := p.heartbeat(ctx)
	leased := failure == nil

	settings, err := p.reloadDirectory(ctx)
	if err != nil {
		return err
	}
	states, err := store.BusStates(ctx, p.db)
	if err != nil {
		return err
	}
	for _, state := range states {
		failure = cmp.Or(failure, p.steer(ctx, intake, state, leased))
	}
	p.handover.expire()
	if leased && time.Since(p.sweptAt) > model.WorkerLease/5 {
		p.sweptAt, failure = time.Now(), cmp.Or(failure, store.EndOrphanedTransactions(ctx, p.db))
	}
	return cmp.Or(failure, p.feed(ctx, settings))
}

func (p *Pool) heartbeat(ctx context.Context) error {
	worker := p.worker
	worker.Busy = p.threads.report()
	return p.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.Heartbeat(ctx, tx, worker); err != nil {
			return err
		}
		return store.DeleteDeadWorkers(ctx, tx)
	})
}

func (p *Pool) reloadDirectory(ctx context.Context) (model.Settings, error) {
	settings, err := store.LoadSettings(ctx, p.db)
	if known := p.directory.Load(); err != nil || known != nil && known.Revision == settings.DirectoryRevision {
		return settings, err
	}
	directory, err := p.db.Directory(ctx)
	if err != nil {
		return settings, err
	}
	p.directory.Store(directory)
	p.threads.resize(directory.Dispatchers)
	for _, run := range p.runs {
		run.edited.raise()
	}
	return settings, nil
}

// steer joins, stops or leaves one bus's run.
func (p *Pool) steer(ctx, intake context.Context, state store.BusState, leased bool) error {
	run := p.runs[state.Bus]
	if run == nil {
		if !leased || !p.worker.Serves || intake.Err() != nil || !control.NeedsWorker(state) {
			return nil
		}
		seat, kind, err := control.Join(ctx, p.db, state.Bus, p.worker.ID)
		if err == nil && seat.Run != 0 {
			p.startRun(intake, seat, kind).log.Info("joined a run", "run", seat.Run, "kind", kind)
		}
		return err
	}

	switch {
	case state.Run == run.seat.Run && (state.Stopping || control.Outdated(state)):
		run.stop(errStopped)
	case state.Run != run.seat.Run, leased && !slices.Contains(state.Workers, p.worker.ID):
		run.stop(errUnseated)
	}
	run.processor.expireStreaks()
	ended := run.ended()
	err := run.problems.publish(ctx, p.db, run.seat)
	if !ended {
		return err
	}
	if err = control.Leave(ctx, p.db, run.seat, run.result); err == nil {
		if delete(p.runs, state.Bus); p.worker.Serves {
			run.log.Info("left a run", "run", run.seat.Run, "outcome", run.result.Outcome, "reason", run.result.Reason.String())
		}
		p.wake.raise()
	}
	return err
}

// feed finds work that no hand-over announced: left by a crash, stored elsewhere, unblocked or queued again.
func (p *Pool) feed(ctx context.Context, settings model.Settings) error {
	if len(p.runs) == 0 {
		return nil
	}
	pending, err := store.PendingPartitions(ctx, p.db, slices.Collect(maps.Keys(p.runs)))
	if err != nil {
		return err
	}
	for _, partition := range pending {
		if partition.Due {
			p.runs[partition.Bus].processor.wake(partitionOf(partition), partition.Consumer)
		}
	}
	overfull, err := store.BacklogsOver(ctx, p.db, settings.BacklogLimit)
	if err != nil {
		return err
	}
	for _, run := range p.runs {
		run.backlogs.Store(&backlogs{limit: settings.BacklogLimit, overfull: overfull})
	}
	return nil
}

// backlogs lists the consumers that must pause reading.
type backlogs struct {
	limit    int64
	overfull []store.Backlog
}

func (b *backlogs) pauses(consumer model.ConsumerID) bool {
	return b != nil && slices.ContainsFunc(b.overfull, func(o store.Backlog) bool { return o.Consumer == consumer })
}
