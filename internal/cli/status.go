package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/monitor"
)

type statusLine lines.Status

func statusLineOf(bus monitor.BusReport) statusLine { return statusLine(lines.StatusOf(bus)) }

func (l statusLine) cells() []string {
	return []string{l.Bus, l.State, numberCell(l.Lag), secondsCell(l.TimeLag), numberCell(&l.Backlog), numberCell(&l.Failed), textCell(cmp.Or(l.Reason, l.IdleReason))}
}

func (t *terminal) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "status [BUS]", Short: "Show what each bus is doing, worst first", Args: cobra.MaximumNArgs(1),
		RunE: t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, args []string) error {
			only, err := d.BusFilter(strings.Join(args, ""))
			if err != nil {
				return err
			}
			report, err := a.Services.Monitor.Report(ctx, actor(), only)
			if err != nil {
				return err
			}
			return listAll(t.Out, asJSON, []string{"BUS", "STATE", "LAG", "TIME LAG", "BACKLOG", "FAILED", "REASON"}, report.Buses, statusLineOf)
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}
