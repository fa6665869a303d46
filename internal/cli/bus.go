package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/model"
)

// kindOf is the word that begins a sentence about a bus, which may be a producer's.
func kindOf(bus *model.Bus) string {
	if bus.Sends() {
		return "Producer"
	}
	return "Bus"
}

func (t *terminal) startCommand() *cobra.Command {
	return &cobra.Command{
		Use: "start BUS", Short: "Have the workers run a bus or a producer", Args: argumentsInUse,
		RunE: t.withAnyBus(func(ctx context.Context, a *app.App, _ *model.Directory, bus *model.Bus) error {
			result, err := a.Services.Buses.Start(ctx, actor(), bus.ID)
			if err != nil {
				return err
			}
			fmt.Fprintf(t.Out, "%s %s is started.\n", kindOf(bus), bus.Name)
			if !result.Pause.IsZero() {
				t.tell(result.Pause.String() + " To decide, see: tidemark adopt --help")
			}
			if !result.HasWorker {
				t.tell("No worker is running, so nothing moves yet. Start one with: tidemark serve")
			}
			return nil
		}),
	}
}

func (t *terminal) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop BUS", Short: "Stop a bus or a producer, and wait until its workers have finished", Args: argumentsInUse,
		RunE: t.withAnyBus(func(ctx context.Context, a *app.App, _ *model.Directory, bus *model.Bus) error {
			if err := a.Services.Buses.StopAndWait(ctx, actor(), bus.ID); err != nil {
				return err
			}
			fmt.Fprintf(t.Out, "%s %s is stopped.\n", kindOf(bus), bus.Name)
			return nil
		}),
	}
}

func (t *terminal) runCommand() *cobra.Command {
	var patience time.Duration
	command := &cobra.Command{
		Use: "run BUS", Short: "Read a bus up to the present ends of its topics, or send a producer's queue, in this process", Args: argumentsInUse,
		PreRunE: func(*cobra.Command, []string) error {
			if patience <= 0 {
				return errors.New("--patience must be longer than zero, such as 30s")
			}
			return nil
		},
		RunE: t.withAnyBus(func(ctx context.Context, a *app.App, d *model.Directory, bus *model.Bus) error {
			return t.runOnce(ctx, a, d, bus, patience)
		}),
	}
	command.Flags().DurationVar(&patience, "patience", app.DefaultPatience, "give up when something keeps the run from moving for this long")
	return command
}

func (t *terminal) runOnce(ctx context.Context, a *app.App, d *model.Directory, bus *model.Bus, patience time.Duration) error {
	result, err := a.RunOnce(ctx, actor(), bus.ID, app.RunOptions{
		Patience: patience,
		Progress: func(run model.Run) {
			if run.Sends {
				t.tell(fmt.Sprintf("%d sent", run.Finished))
			} else {
				t.tell(fmt.Sprintf("%d read, %d processed", run.Read, run.Finished))
			}
		},
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(t.Out, result.Run.Summary())
	if totals := result.Totals; totals.Failed > 0 && bus.Sends() {
		fmt.Fprintf(t.Out, "Failed messages in the outbox: %d\nTo see them: tidemark outbox list %q --status failed\n", totals.Failed, bus.Name)
	} else if totals.Failed > 0 {
		name := "NAME"
		if consumers := d.ConsumersOf(bus.Group); len(consumers) == 1 {
			name = strconv.Quote(consumers[0].Name)
		}
		fmt.Fprintf(t.Out, "Failed messages in the inbox: %d; held or otherwise unfinished: %d\nTo see the failures: tidemark inbox list --consumer %s --status failed\n",
			totals.Failed, totals.Backlog()-totals.Failed, name)
	}
	a.Tidy(ctx)
	return nil
}
