package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

func editor(a *app.App) directory.Editor {
	return directory.Editor{DB: a.DB, Keyring: a.Keyring, Author: author()}
}

func (t *terminal) applyCommand() *cobra.Command {
	var (
		path          string
		dryRun, prune bool
	)
	command := &cobra.Command{
		Use: "apply -f FILE", Short: "Make the directory match a file", Args: cobra.NoArgs,
		RunE: t.does(func(ctx context.Context, _ []string) error {
			file, err := readInput(t, path, directory.ReadFile)
			if err != nil {
				return err
			}
			return withApp(ctx, t.config(), app.NeedExisting, func(a *app.App) error {
				edit := editor(a)
				edit.DryRun = dryRun
				applied, err := edit.Apply(ctx, file, prune)
				if err != nil {
					return fmt.Errorf("%w\nNothing was changed", err)
				}
				t.printChanges(applied.Changes)
				for _, spared := range applied.Spared {
					fmt.Fprintln(t.Out, spared)
				}
				if dryRun {
					fmt.Fprintln(t.Out, "This was a dry run: nothing was changed.")
				}
				return nil
			})
		}),
	}
	command.Flags().StringVarP(&path, "file", "f", "", "the YAML `FILE`, or - for standard input")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "check and print the changes, but make none")
	command.Flags().BoolVar(&prune, "prune", false, "also delete what the file does not have")
	cobra.CheckErr(command.MarkFlagRequired("file"))
	return command
}

func (t *terminal) printChanges(changes []directory.Change) {
	if len(changes) == 0 {
		fmt.Fprintln(t.Out, "No changes.")
	}
	for _, change := range changes {
		fmt.Fprintln(t.Out, change.Phrase())
		for _, field := range change.Fields {
			switch {
			case change.Action == directory.Changed:
				fmt.Fprintf(t.Out, "    %s\n", describeField(field))
			case change.Action == directory.Created && field.Field != "name":
				fmt.Fprintf(t.Out, "    %s: %s\n", field.Field, printable(field.After))
			}
		}
	}
}

func describeField(field model.FieldChange) string {
	return printable(fmt.Sprintf("%s: %s -> %s", field.Field, cmp.Or(field.Before, "(none)"), cmp.Or(field.After, "(none)")))
}

func (t *terminal) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export", Short: "Print the directory as a file for apply, without secrets", Args: cobra.NoArgs,
		RunE: t.withDirectory(func(_ context.Context, _ *app.App, d *model.Directory, _ []string) error {
			return directory.Export(d).Write(t.Out)
		}),
	}
}

func (t *terminal) blockCommand(blocked bool) *cobra.Command {
	var stages directory.Stages
	command := &cobra.Command{
		Use: "unblock CONSUMER", Short: "Let a consumer read or process again", Args: argumentsInUse,
		PreRunE: func(*cobra.Command, []string) error {
			if stages == (directory.Stages{}) {
				return errors.New("give --reading, --processing or both")
			}
			return nil
		},
		RunE: t.withDirectory(func(ctx context.Context, a *app.App, _ *model.Directory, args []string) error {
			changes, err := editor(a).SetBlocked(ctx, args[0], stages, blocked)
			if err == nil {
				t.printChanges(changes)
			}
			return err
		}),
	}
	if blocked {
		command.Use, command.Short = "block CONSUMER", "Keep a consumer from reading or processing"
	}
	command.Flags().BoolVar(&stages.Reading, "reading", false, "reading from Kafka into the inbox")
	command.Flags().BoolVar(&stages.Processing, "processing", false, "processing of the inbox")
	return command
}
