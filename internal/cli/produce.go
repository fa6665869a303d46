package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tidemark/internal/app"
	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/topic"
)

func (t *terminal) produceCommand() *cobra.Command {
	var (
		outgoing            topic.Outgoing
		key, value, path    string
		headers             []string
		partition           int64
		isTombstone, asJSON bool
	)
	command := &cobra.Command{
		Use: "produce CLUSTER TOPIC", Short: "Write one message to a topic; its body comes from --value, a file or standard input", Args: argumentsInUse,
		PreRunE: func(command *cobra.Command, args []string) (err error) {
			isGiven := command.Flags().Changed
			outgoing.Topic = args[1]
			if isGiven("key") {
				outgoing.Key = []byte(key)
			}
			if isGiven("value") {
				outgoing.Body = []byte(value)
				outgoing.IsText = true
			}
			if isGiven("partition") {
				outgoing.Partition = &partition
			}
			hasSource := isGiven("value") || path != ""
			if isGiven("value") && path != "" || hasSource && isTombstone {
				return errors.New("give only one of --value, --file and --tombstone")
			}
			if file, ok := t.In.(*os.File); ok && term.IsTerminal(int(file.Fd())) && !hasSource && !isTombstone {
				return errors.New("give the body with --value or --file, or pipe it in; --tombstone sends none")
			}
			outgoing.Headers, err = parseHeaders(headers)
			return cmp.Or(err, outgoing.Validate())
		},
		RunE: t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, args []string) error {
			cluster, err := d.RequireCluster(args[0])
			if err != nil {
				return err
			}
			if outgoing.Body == nil && !isTombstone {
				outgoing.Body, err = readInput(t, cmp.Or(path, "-"), readBody)
				if err != nil {
					return err
				}
			}
			receipt, err := a.Services.Topics.Produce(ctx, actor(), cluster.ID, outgoing)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(t.Out).Encode(lines.Receipt(receipt))
			}
			_, err = fmt.Fprintf(t.Out, "%v.\n", receipt.Summary())
			return err
		}),
	}
	flags := command.Flags()
	flags.StringVar(&key, "key", "", "the key, as `TEXT`; without one the key is null")
	flags.StringVar(&value, "value", "", "the body, as `TEXT`, which is sent in the encoding that the topic's consumers read")
	flags.StringVarP(&path, "file", "f", "", "`FILE` whose bytes are the body; - is standard input")
	flags.BoolVar(&isTombstone, "tombstone", false, "send a null body")
	flags.StringArrayVar(&headers, "header", nil, "a header, as `NAME=VALUE` or 'NAME: VALUE'; may be repeated")
	flags.Int64Var(&partition, "partition", 0, "partition `N`; without one it is chosen by the key")
	jsonFlag(command, &asJSON)
	return command
}

// parseHeaders ends each name at its first equals sign or colon.
func parseHeaders(typed []string) (headers model.Headers, _ error) {
	for _, text := range typed {
		end := strings.IndexAny(text, "=:")
		if end < 0 || strings.TrimSpace(text[:end]) == "" {
			return nil, errors.New("write each --header as NAME=VALUE or 'NAME: VALUE'")
		}
		headers = append(headers, model.Header{Key: strings.TrimSpace(text[:end]), Value: []byte(strings.TrimSpace(text[end+1:]))})
	}
	return headers, nil
}

// readBody takes the bytes as they are. No input is more often a broken pipeline than a wish, so it is refused.
func readBody(input io.Reader) ([]byte, error) {
	const largest = 16 << 20
	body, err := io.ReadAll(io.LimitReader(input, largest+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > largest:
		return nil, errors.New("the body is larger than 16 MiB, which is the most that produce sends")
	case len(body) == 0:
		return nil, errors.New("the input is empty; to send an empty body give --value '', and to send none, --tombstone")
	}
	return body, nil
}
