package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/control"
	"tidemark/internal/exchange"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func (t *terminal) startCommand() *cobra.Command {
	return &cobra.Command{
		Use: "start BUS", Short: "Have the workers run a bus", Args: argumentsInUse,
		RunE: t.withBus(func(ctx context.Context, a *app.App, _ *model.Directory, bus *model.Bus) error {
			if err := control.Start(ctx, a.DB, bus.ID, author()); err != nil {
				return err
			}
			fmt.Fprintf(t.Out, "Bus %s is started.\n", bus.Name)
			workers, err := store.LiveWorkers(ctx, a.DB)
			if err == nil && !slices.ContainsFunc(workers, func(w model.Worker) bool { return w.Serves }) {
				t.tell("No worker is running, so nothing moves yet. Start one with: tidemark serve")
			}
			return err
		}),
	}
}

func (t *terminal) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop BUS", Short: "Stop a bus, and wait until its workers have finished", Args: argumentsInUse,
		RunE: t.withBus(func(ctx context.Context, a *app.App, _ *model.Directory, bus *model.Bus) error {
			run, err := control.Stop(ctx, a.DB, bus.ID, author())
			if err == nil {
				err = control.AwaitEnd(ctx, a.DB, bus.ID, run)
			}
			if err == nil {
				fmt.Fprintf(t.Out, "Bus %s is stopped.\n", bus.Name)
			}
			return err
		}),
	}
}

func (t *terminal) runCommand() *cobra.Command {
	var patience time.Duration
	command := &cobra.Command{
		Use: "run BUS", Short: "Read a bus up to the present ends of its topics, in this process", Args: argumentsInUse,
		PreRunE: func(*cobra.Command, []string) error {
			if patience <= 0 {
				return errors.New("--patience must be longer than zero, such as 30s")
			}
			return nil
		},
		RunE: t.withBus(func(ctx context.Context, a *app.App, d *model.Directory, bus *model.Bus) error {
			return t.runOnce(ctx, a, d, bus, patience)
		}),
	}
	command.Flags().DurationVar(&patience, "patience", exchange.DefaultPatience, "give up when something keeps the run from moving for this long")
	return command
}

func (t *terminal) runOnce(ctx context.Context, a *app.App, d *model.Directory, bus *model.Bus, patience time.Duration) error {
	var (
		id       model.RunID
		progress sync.WaitGroup
	)
	watching, stopWatching := context.WithCancel(ctx)
	result, err := exchange.NewPool(a.DB, a.Clients, a.Log).RunOnce(ctx, bus.ID, author(), patience, func(run model.RunID) {
		id = run
		progress.Go(func() { t.showProgress(watching, a, bus.ID, run) })
	})
	stopWatching()
	progress.Wait()
	if err != nil {
		return err
	}
	run, err := store.LoadRun(context.WithoutCancel(ctx), a.DB, bus.ID, id)
	// The database may be what failed, so the worker's own account comes first.
	run.Outcome, run.Reason = result.Outcome, result.Reason
	if run.Outcome != model.OutcomeCompleted {
		return errors.New(run.Summary().String())
	} else if err != nil {
		return err
	}
	fmt.Fprintln(t.Out, run.Summary())
	if totals, err := store.BusTotals(ctx, a.DB, bus.ID); err == nil && totals.Failed > 0 {
		name := "NAME"
		if consumers := d.ConsumersOf(bus.Group); len(consumers) == 1 {
			name = strconv.Quote(consumers[0].Name)
		}
		fmt.Fprintf(t.Out, "Failed messages in the inbox: %d; held or otherwise unfinished: %d\nTo see the failures: tidemark inbox list --consumer %s --status failed\n",
			totals.Failed, totals.Backlog()-totals.Failed, name)
	}
	if err := a.Tidy(ctx); err != nil {
		a.Log.Warn("old messages and history were not removed", "error", store.Describe(err))
	}
	return nil
}

func (t *terminal) showProgress(ctx context.Context, a *app.App, bus model.BusID, id model.RunID) {
	var shown model.Run
	for ticks := time.Tick(2 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if run, err := store.LoadRun(ctx, a.DB, bus, id); err == nil && (run.Read != shown.Read || run.Finished != shown.Finished) {
			t.tell(fmt.Sprintf("%d read, %d processed", run.Read, run.Finished))
			shown = run
		}
	}
}
