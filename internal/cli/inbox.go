package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

type entryLine struct {
	ID        string       `json:"id"`
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
	Key       *string      `json:"key"`
	KeyBase64 []byte       `json:"key_base64,omitempty"`
	Status    model.Status `json:"status"`
	Reason    *string      `json:"reason"`
}

func (l entryLine) cells() []string {
	key := textCell(l.Key)
	if l.KeyBase64 != nil {
		key = fmt.Sprintf("%#x", l.KeyBase64)
	}
	return []string{l.ID, l.Topic, numberCell(&l.Partition), numberCell(&l.Offset), key, string(l.Status), textCell(l.Reason)}
}

func (t *terminal) inboxCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "inbox", Short: "Look at stored messages", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("name what to do: list") },
	}
	command.AddCommand(t.inboxListCommand())
	return command
}

func (t *terminal) inboxListCommand() *cobra.Command {
	var (
		consumerName, key, id string
		filter                store.InboxFilter
		limit                 uint32
		asJSON                bool
	)
	command := &cobra.Command{
		Use: "list --consumer CONSUMER", Short: "List a consumer's messages and what became of them", Args: cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) (err error) {
			filter.Limit = int(limit)
			if command.Flags().Changed("key") {
				filter.Key = []byte(key)
			}
			if id != "" {
				filter.ID, err = model.ParseMessageID(id)
			}
			if err == nil && filter.Status != "" {
				err = model.RequireOneOf("--status", filter.Status, model.Statuses()...)
			}
			return err
		},
		RunE: t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, _ []string) error {
			consumer, err := d.RequireConsumer(consumerName)
			if err != nil {
				return err
			}
			filter.Consumer = consumer.ID
			return list(t.Out, asJSON, []string{"ID", "TOPIC", "PARTITION", "OFFSET", "KEY", "STATUS", "REASON"}, func(l *listing) error {
				return store.EachInboxEntry(ctx, a.DB, filter, func(e model.InboxEntry) error {
					row := entryLine{ID: e.ID.String(), Topic: e.Topic, Partition: e.Partition, Offset: e.Offset, Status: e.Status, Reason: orNull(e.Reason)}
					row.Key, row.KeyBase64 = model.TextOrBytes(e.Key)
					return l.add(row)
				})
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&consumerName, "consumer", "", "the `CONSUMER` that read the messages")
	flags.StringVar((*string)(&filter.Status), "status", "", "only this `STATUS`: new, processed, cancelled, retrying, failed or held")
	flags.StringVar(&filter.Topic, "topic", "", "only this `TOPIC`")
	flags.StringVar(&key, "key", "", "only this `KEY`")
	flags.StringVar(&id, "id", "", "only the message with this `ID`")
	flags.Uint32Var(&limit, "limit", 0, "at most `N` messages")
	jsonFlag(command, &asJSON)
	cobra.CheckErr(command.MarkFlagRequired("consumer"))
	return command
}
