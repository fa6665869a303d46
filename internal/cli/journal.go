package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/lines"
	"tidemark/internal/model"
)

type eventLine lines.Event

func (l eventLine) cells() []string {
	message := l.Message
	for _, field := range l.Details.Fields {
		message += "; " + describeField(field)
	}
	if l.Count > 1 {
		message += fmt.Sprintf(" (%d times)", l.Count)
	}
	return []string{timeCell(&l.At), string(l.Level), textCell(l.Bus), textCell(l.Author), message}
}

func (t *terminal) journalCommand() *cobra.Command {
	var (
		busName string
		limit   uint32
		asJSON  bool
	)
	command := &cobra.Command{
		Use: "journal", Short: "Show what has happened, newest first", Args: cobra.NoArgs,
		RunE: t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, _ []string) error {
			only, err := d.BusFilter(busName)
			if err != nil {
				return err
			}
			return list(t.Out, asJSON, []string{"AT", "LEVEL", "BUS", "AUTHOR", "MESSAGE"}, func(l *listing) error {
				filter := model.JournalFilter{Bus: only, Limit: int(limit)}
				return a.Services.Monitor.EachJournalEntry(ctx, actor(), filter, func(e model.Event) error {
					return l.add(eventLine(lines.EventOf(d, e)))
				})
			})
		}),
	}
	command.Flags().StringVar(&busName, "bus", "", "only entries about this `BUS`")
	command.Flags().Uint32Var(&limit, "limit", 0, "at most `N` entries")
	jsonFlag(command, &asJSON)
	return command
}
