package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/model"
	browse "tidemark/internal/service/topic"
)

type messageLine struct{ browse.Line }

func (l messageLine) cells() []string {
	const longest = 200
	shown := func(text *string, data []byte) string {
		if data != nil {
			return fmt.Sprintf("%#.*x", longest/2, data)
		}
		return fmt.Sprintf("%.*s", longest, textCell(text))
	}
	return []string{numberCell(&l.Partition), numberCell(&l.Offset), timeCell(&l.Timestamp), shown(l.Key, l.KeyBase64), shown(l.Value, l.ValueBase64)}
}

func (t *terminal) messagesCommand() *cobra.Command {
	var (
		query          = browse.Query{Whole: true}
		from, contains string
		partition      int32
		limit          uint32
		asJSON         bool
	)
	command := &cobra.Command{
		Use: "messages CLUSTER TOPIC", Short: "Show a topic's messages, without moving any position", Args: argumentsInUse,
		PreRunE: func(command *cobra.Command, args []string) error {
			query.Topic, query.Limit, query.Filter = args[1], int(limit), browse.NewFilter(contains, "", "")
			if command.Flags().Changed("partition") {
				query.Partition = &partition
			}
			var isTime bool
			query.From, isTime = model.ParseTime(from, time.UTC)
			if offset, err := strconv.ParseUint(from, 10, 63); err == nil {
				query.Offset = new(int64(offset))
			} else if query.Backward = from == "newest"; !query.Backward && from != "oldest" && !isTime {
				return errors.New("--from takes oldest, newest, an offset, or a time such as 2026-03-02T14:00")
			}
			return nil
		},
		RunE: t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, args []string) error {
			entry, err := d.RequireCluster(args[0])
			if err != nil {
				return err
			}
			cluster, err := browse.Open(a.Clients, d, entry)
			if err != nil {
				return err
			}
			return list(t.Out, asJSON, []string{"PARTITION", "OFFSET", "TIMESTAMP", "KEY", "VALUE"}, func(l *listing) error {
				progress, err := cluster.Scan(ctx, query, func(r browse.Record) error { return l.add(messageLine{r.Line()}) })
				for _, note := range progress.Notes {
					t.tell(note.String())
				}
				return cmp.Or(err, progress.Incomplete)
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&from, "from", "newest", "the `PLACE` to begin: oldest, newest, an offset or a time")
	flags.Int32Var(&partition, "partition", 0, "only partition `N`")
	flags.StringVar(&contains, "contains", "", "only messages with this `TEXT` in the key, the body or a header; case matters")
	flags.Uint32Var(&limit, "limit", 50, "at most `N` messages; 0 for all")
	jsonFlag(command, &asJSON)
	return command
}
