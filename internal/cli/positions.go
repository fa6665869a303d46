package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/model"
	"tidemark/internal/service/bus"
)

type positionLine struct {
	Topic     string              `json:"topic"`
	Partition *int32              `json:"partition"`
	Position  *int64              `json:"position"`
	SetAt     *time.Time          `json:"set_at"`
	Earliest  *int64              `json:"earliest"`
	Latest    *int64              `json:"latest"`
	Lag       *int64              `json:"lag"`
	TimeLag   *float64            `json:"time_lag_seconds"`
	Reader    *string             `json:"reader"`
	State     model.PositionState `json:"state"`
	Note      *string             `json:"note"`
}

func positionLineOf(row model.PositionRow) positionLine {
	l := positionLine{Topic: row.Topic, Lag: row.Lag, TimeLag: wholeSeconds(row.TimeLag), Reader: orNull(row.Reader), State: row.State, Note: orNull(row.Note.String())}
	if row.Partition != model.WholeTopic {
		l.Partition = &row.Partition
	}
	if row.Commit != nil {
		l.Position = &row.Commit.Offset
		l.SetAt = new(row.Commit.SetAt.UTC())
	}
	if row.Bounds != nil {
		l.Earliest, l.Latest = &row.Bounds.Earliest, &row.Bounds.Latest
	}
	if row.Outsider != "" {
		l.Reader = new(row.Outsider + " (outside)")
	}
	return l
}

func (l positionLine) cells() []string {
	return []string{
		l.Topic, numberCell(l.Partition), numberCell(l.Position), timeCell(l.SetAt),
		numberCell(l.Earliest), numberCell(l.Latest), numberCell(l.Lag), secondsCell(l.TimeLag), textCell(l.Reader), textCell(l.Note),
	}
}

type commitLine struct {
	Period    time.Time `json:"period"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Position  int64     `json:"position"`
	SetAt     time.Time `json:"set_at"`
}

func (l commitLine) cells() []string {
	return []string{timeCell(&l.Period), l.Topic, numberCell(&l.Partition), numberCell(&l.Position), timeCell(&l.SetAt)}
}

func (t *terminal) positionsCommand() *cobra.Command {
	var history, asJSON bool
	command := &cobra.Command{
		Use: "positions BUS", Short: "Show each partition's position and lag", Args: argumentsInUse,
		RunE: t.withBus(func(ctx context.Context, a *app.App, _ *model.Directory, b *model.Bus) error {
			if history {
				return t.printHistory(ctx, a, b.ID, asJSON)
			}
			return t.printPositions(ctx, a, b.ID, asJSON)
		}),
	}
	command.Flags().BoolVar(&history, "history", false, "show the register's hourly rows instead")
	jsonFlag(command, &asJSON)
	return command
}

func (t *terminal) printPositions(ctx context.Context, a *app.App, id model.BusID, asJSON bool) error {
	view, err := a.Services.Buses.View(ctx, actor(), id, bus.ViewOptions{AskKafka: true})
	if err != nil {
		return err
	}
	table := view.Positions
	if table.Unreachable != nil {
		t.tell("Only stored positions are shown: " + table.Unreachable.Error())
	}
	headings := []string{"TOPIC", "PARTITION", "POSITION", "SET AT", "EARLIEST", "LATEST", "LAG", "TIME LAG", "READ BY", "NOTE"}
	return listAll(t.Out, asJSON, headings, table.Rows, positionLineOf)
}

func (t *terminal) printHistory(ctx context.Context, a *app.App, id model.BusID, asJSON bool) error {
	commits, err := a.Services.Buses.PositionHistory(ctx, actor(), id)
	if err != nil {
		return err
	}
	return listAll(t.Out, asJSON, []string{"PERIOD", "TOPIC", "PARTITION", "POSITION", "SET AT"}, commits, func(c model.Commit) commitLine {
		return commitLine{c.Period.UTC(), c.Topic, c.Partition, c.Offset, c.SetAt.UTC()}
	})
}
