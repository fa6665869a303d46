package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/outbox"
)

type outgoingLine lines.OutboxEntry

func (l outgoingLine) cells() []string {
	return []string{l.ID, l.Topic, numberCell(l.Partition), numberCell(l.Offset), keyCell(l.Key, l.KeyBase64), string(l.Status), textCell(l.Reason)}
}

// withProducer wraps the body of a command whose argument names a producer.
func (t *terminal) withProducer(body func(ctx context.Context, a *app.App, producer *model.Producer) error) runFunc {
	return t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, args []string) error {
		producer, err := d.RequireProducer(args[0])
		if err != nil {
			return err
		}
		return body(ctx, a, producer)
	})
}

func (t *terminal) outboxCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "outbox", Short: "Look at a producer's messages, and retry, skip or send them again", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("name what to do: list, retry, skip or again") },
	}
	command.AddCommand(t.outboxListCommand(),
		t.outboxActionCommand(outbox.Retry, "Send a producer's failed messages, and then those that they held"),
		t.outboxActionCommand(outbox.Skip, "Cancel a producer's failed messages, or others that are unsent"),
		t.outboxActionCommand(outbox.Again, "Queue a copy of messages that were sent or skipped"))
	return command
}

// withOutbox gives a command the flags that choose messages, and a body that gets the filter which they make.
func (t *terminal) withOutbox(command *cobra.Command, statuses []model.OutboxStatus, body func(context.Context, *app.App, model.OutboxFilter) error) *cobra.Command {
	var (
		key, id string
		filter  model.OutboxFilter
	)
	command.Args = argumentsInUse
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		if command.Flags().Changed("key") {
			filter.Key = []byte(key)
		}
		for _, name := range []string{"contains", "topic", "status"} {
			if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s needs some text", name)
			}
		}
		if command.Flags().Changed("id") {
			filter.ID, err = model.ParseOutgoingID(id)
		}
		return cmp.Or(err, model.RequireOneOf("--status", cmp.Or(filter.Status, statuses[0]), statuses...))
	}
	command.RunE = t.withProducer(func(ctx context.Context, a *app.App, producer *model.Producer) error {
		filter.Bus = producer.ID
		return body(ctx, a, filter)
	})
	flags := command.Flags()
	flags.StringVar((*string)(&filter.Status), "status", "", fmt.Sprint("only this `STATUS`, one of ", statuses))
	flags.StringVar(&filter.Topic, "topic", "", "only this `TOPIC`")
	flags.StringVar(&key, "key", "", "only this `KEY`")
	flags.StringVar(&filter.Contains, "contains", "", "only messages with this `TEXT` in the key or the body, even if it is escaped there")
	flags.BoolVar(&filter.IgnoreCase, "ignore-case", false, "let --contains match in any case")
	flags.StringVar(&id, "id", "", "only the message with this `ID`")
	return command
}

func (t *terminal) outboxListCommand() *cobra.Command {
	var (
		limit  uint32
		asJSON bool
	)
	command := &cobra.Command{Use: "list PRODUCER", Short: "List a producer's messages, newest first"}
	command.Flags().Uint32Var(&limit, "limit", 0, "at most `N` messages")
	jsonFlag(command, &asJSON)
	return t.withOutbox(command, model.OutboxStatuses(), func(ctx context.Context, a *app.App, filter model.OutboxFilter) error {
		filter.Limit = int(limit)
		return list(t.Out, asJSON, []string{"ID", "TOPIC", "PARTITION", "OFFSET", "KEY", "STATUS", "REASON"}, func(l *listing) error {
			return a.Services.Outbox.Each(ctx, actor(), filter, func(e model.OutboxEntry) error {
				return l.add(outgoingLine(lines.OutboxEntryOf(e)))
			})
		})
	})
}

func (t *terminal) outboxActionCommand(action outbox.Action, short string) *cobra.Command {
	command := &cobra.Command{Use: string(action) + " PRODUCER", Short: short}
	return t.withOutbox(command, action.Statuses(), func(ctx context.Context, a *app.App, filter model.OutboxFilter) error {
		filter, err := action.Narrow(filter)
		if err != nil {
			return err
		}
		messages, err := a.Services.Outbox.Do(ctx, actor(), action, filter)
		if err == nil {
			fmt.Fprintln(t.Out, action.Summary(messages))
		}
		return err
	})
}

func (t *terminal) backfillCommand() *cobra.Command {
	var topic string
	command := &cobra.Command{
		Use: "backfill PRODUCER --topic TOPIC", Short: "Send every row of a topic's table, while changes go on", Args: argumentsInUse,
		RunE: t.withProducer(func(ctx context.Context, a *app.App, producer *model.Producer) error {
			if err := a.Services.Outbox.Backfill(ctx, actor(), producer.ID, topic); err != nil {
				return err
			}
			fmt.Fprintf(t.Out, "The backfill of topic %s is requested. Producer %s does it while it runs, and the journal says when it is over.\n", topic, producer.Name)
			return nil
		}),
	}
	command.Flags().StringVar(&topic, "topic", "", "the `TOPIC` whose table is sent")
	cobra.CheckErr(command.MarkFlagRequired("topic"))
	return command
}

func (t *terminal) resumeCommand() *cobra.Command {
	var sendsAgain bool
	command := &cobra.Command{
		Use: "resume PRODUCER", Short: "Let a producer go on after Kafka and the database have disagreed", Args: argumentsInUse,
		RunE: t.withProducer(func(ctx context.Context, a *app.App, producer *model.Producer) error {
			done, err := a.Services.Outbox.Resume(ctx, actor(), producer.ID, sendsAgain)
			if err == nil {
				fmt.Fprintln(t.Out, done)
			}
			return err
		}),
	}
	command.Flags().BoolVar(&sendsAgain, "send-again", false, "first send the kept batches that Kafka has lost")
	return command
}
