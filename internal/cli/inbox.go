package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/inbox"
)

type entryLine lines.InboxEntry

func (l entryLine) cells() []string {
	return []string{l.ID, l.Topic, numberCell(&l.Partition), numberCell(&l.Offset), keyCell(l.Key, l.KeyBase64), string(l.Status), textCell(l.Reason)}
}

func (t *terminal) inboxCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "inbox", Short: "Look at stored messages, and retry, skip or replay them", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("name what to do: list, retry, skip or again") },
	}
	command.AddCommand(t.inboxListCommand(), t.inboxAgainCommand(),
		t.inboxActionCommand(inbox.Retry, "Make a consumer's failed messages new"),
		t.inboxActionCommand(inbox.Skip, "Cancel a consumer's failed messages, or others that are unfinished"))
	return command
}

// withInbox gives a command the flags that choose messages, and a body that gets the filter which they make.
func (t *terminal) withInbox(command *cobra.Command, statuses []model.Status, body func(context.Context, *app.App, inbox.Filter) error) *cobra.Command {
	var (
		consumerName, key, id string
		filter                inbox.Filter
	)
	command.Args = cobra.NoArgs
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		if command.Flags().Changed("key") {
			filter.Key = []byte(key)
		}
		if command.Flags().Changed("contains") && filter.Contains == "" {
			return errors.New("--contains needs some text")
		}
		if command.Flags().Changed("id") {
			filter.ID, err = model.ParseMessageID(id)
			if err != nil {
				return err
			}
		}
		if filter.Status == "" {
			return nil
		}
		return model.RequireOneOf("--status", filter.Status, statuses...)
	}
	command.RunE = t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, _ []string) error {
		consumer, err := d.RequireConsumer(consumerName)
		if err != nil {
			return err
		}
		filter.Consumer = consumer.ID
		return body(ctx, a, filter)
	})
	flags := command.Flags()
	flags.StringVar(&consumerName, "consumer", "", "the `CONSUMER` that read the messages")
	flags.StringVar((*string)(&filter.Status), "status", "", fmt.Sprint("only this `STATUS`, one of ", statuses))
	flags.StringVar(&filter.Topic, "topic", "", "only this `TOPIC`")
	flags.StringVar(&key, "key", "", "only this `KEY`")
	flags.StringVar(&filter.Contains, "contains", "", "only messages with this `TEXT` in the key or the body, even if it is escaped there")
	flags.BoolVar(&filter.IgnoreCase, "ignore-case", false, "let --contains match in any case")
	flags.StringVar(&id, "id", "", "only the message with this `ID`")
	cobra.CheckErr(command.MarkFlagRequired("consumer"))
	return command
}

func (t *terminal) inboxListCommand() *cobra.Command {
	var (
		limit  uint32
		asJSON bool
	)
	command := &cobra.Command{Use: "list --consumer CONSUMER", Short: "List a consumer's messages and what became of them"}
	command.Flags().Uint32Var(&limit, "limit", 0, "at most `N` messages")
	jsonFlag(command, &asJSON)
	return t.withInbox(command, model.Statuses(), func(ctx context.Context, a *app.App, filter inbox.Filter) error {
		filter.Limit = int(limit)
		return list(t.Out, asJSON, []string{"ID", "TOPIC", "PARTITION", "OFFSET", "KEY", "STATUS", "REASON"}, func(l *listing) error {
			return a.Services.Inbox.Each(ctx, actor(), filter, func(e model.InboxEntry) error {
				return l.add(entryLine(lines.InboxEntryOf(e)))
			})
		})
	})
}

func (t *terminal) inboxActionCommand(action inbox.Action, short string) *cobra.Command {
	command := &cobra.Command{Use: string(action) + " --consumer CONSUMER", Short: short}
	return t.withInbox(command, action.Statuses(), func(ctx context.Context, a *app.App, filter inbox.Filter) error {
		filter, err := action.Narrow(filter)
		if err != nil {
			return err
		}
		messages, err := a.Services.Inbox.Do(ctx, actor(), action, filter)
		if err != nil {
			return err
		}
		fmt.Fprintln(t.Out, action.Summary(messages))
		return nil
	})
}
