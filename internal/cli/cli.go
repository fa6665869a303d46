// Package cli is the command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/app"
	"tidemark/internal/model"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// terminal is one invocation.
type terminal struct {
	Streams
	databaseURL, dataDir string
	log                  *slog.Logger
	logsJSON             bool
	// began is set once the arguments have been accepted; an error before that is wrong usage.
	began bool
	// changesNothing is set for a dry run, a preview and a command that only reads.
	changesNothing bool
}

// Run runs a command line, without the program's name, and returns the exit status.
func Run(ctx context.Context, args []string, streams Streams) int {
	t := &terminal{Streams: streams}
	root := &cobra.Command{
		Use:   "tidemark",
		Short: "Tidemark exchanges data between Kafka and PostgreSQL",
		Long: "Tidemark reads Kafka topics into PostgreSQL, and sends rows and messages back. Read positions live in the\n" +
			"same database and move in the same transaction as the messages. To look around, run: tidemark demo",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringVar(&t.databaseURL, "database-url", "", "PostgreSQL `URL`; without one the embedded server is used (TIDEMARK_DATABASE_URL)")
	root.PersistentFlags().StringVar(&t.dataDir, "data-dir", "", "`DIR` for the embedded server and the secret key (TIDEMARK_DATA_DIR, default "+app.DefaultDataDir()+")")
	t.logFlags(root)
	root.AddCommand(
		t.demoCommand(), t.serveCommand(), t.watchCommand(), t.versionCommand(), t.migrateCommand(), t.applyCommand(), t.exportCommand(),
		t.startCommand(), t.stopCommand(), t.runCommand(), t.blockCommand(true), t.blockCommand(false),
		t.statusCommand(), t.positionsCommand(), t.resetCommand(), t.messagesCommand(), t.draftCommand(), t.userCommand(), t.journalCommand(), t.inboxCommand(),
		t.outboxCommand(), t.backfillCommand(), t.resumeCommand(),
		t.adoptCommand(), t.rekeyCommand(), t.produceCommand(), t.tokenCommand(),
	)
	root.SetArgs(append([]string{}, args...))
	root.SetIn(t.In)
	root.SetOut(t.Out)
	root.SetErr(t.Err)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case !t.began:
		fmt.Fprintf(t.Err, "tidemark: %v\nUsage: %s\nSee '%s --help'.\n", err, command.UseLine(), command.CommandPath())
		return exitUsage
	case errors.Is(err, context.Canceled):
		t.tell("tidemark: interrupted")
	default:
		t.tellAt(slog.LevelError, "tidemark: "+err.Error())
	}
	return exitFailed
}

func (t *terminal) config() app.Config {
	return app.Config{
		DatabaseURL:  cmp.Or(t.databaseURL, os.Getenv("TIDEMARK_DATABASE_URL")),
		DataDir:      cmp.Or(t.dataDir, os.Getenv("TIDEMARK_DATA_DIR"), app.DefaultDataDir()),
		SecretKey:    os.Getenv("TIDEMARK_SECRET_KEY"),
		PostgresBin:  os.Getenv("TIDEMARK_POSTGRES_BIN"),
		MemoryBudget: os.Getenv(memoryBudgetVariable),
		Log:          t.log,
		Tell:         t.tell,

		ChangesNothing: t.changesNothing,
	}
}

// argumentsInUse takes the arguments that the command's Use names before its flags.
func argumentsInUse(command *cobra.Command, args []string) error {
	positional, _, _ := strings.Cut(command.Use, " -")
	switch names := strings.Fields(positional)[1:]; {
	case len(args) < len(names):
		return fmt.Errorf("give the %s", strings.Join(names[len(args):], " and the "))
	case len(args) > len(names):
		return fmt.Errorf("%q is one argument too many; put a value with spaces in quotes", args[len(names)])
	}
	return nil
}

type runFunc = func(command *cobra.Command, args []string) error

// does wraps a command's body.
func (t *terminal) does(body func(ctx context.Context, args []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		t.began = true
		t.changesNothing = changesNothing(command)
		return body(command.Context(), args)
	}
}

// changesNothing reports whether a command, with the flags that it was given, must leave the database as it is.
// Any other command first upgrades an older schema.
func changesNothing(command *cobra.Command) bool {
	isSet := func(flag string) bool { return command.Flag(flag).Value.String() == "true" }
	switch strings.TrimPrefix(command.CommandPath(), "tidemark ") {
	case "export", "status", "positions", "journal", "messages", "draft", "inbox list", "outbox list", "user list", "token list":
		return true
	case "apply":
		return isSet("dry-run")
	case "reset", "inbox again":
		return !isSet("execute")
	}
	return false
}

func withApp(ctx context.Context, config app.Config, need app.Need, body func(*app.App) error) error {
	a, err := app.Open(ctx, config, need)
	if err != nil {
		return err
	}
	_ = a.CheckKey(ctx) // If the database does not answer, the command itself will say so.
	return errors.Join(body(a), a.Close())
}

// withDirectory wraps the body of a command that works on an existing installation.
func (t *terminal) withDirectory(body func(ctx context.Context, a *app.App, d *model.Directory, args []string) error) runFunc {
	return t.does(func(ctx context.Context, args []string) error {
		return withApp(ctx, t.config(), app.NeedExisting, func(a *app.App) error {
			directory, err := a.Services.Directory.Load(ctx, actor())
			if err != nil {
				return err
			}
			return body(ctx, a, directory, args)
		})
	})
}

type busCommand = func(ctx context.Context, a *app.App, d *model.Directory, bus *model.Bus) error

// withBus wraps the body of a command whose argument names a bus that reads.
func (t *terminal) withBus(body busCommand) runFunc {
	return t.withFound((*model.Directory).RequireBus, body)
}

// withAnyBus is withBus for a command that also takes a producer.
func (t *terminal) withAnyBus(body busCommand) runFunc {
	return t.withFound((*model.Directory).RequireAnyBus, body)
}

func (t *terminal) withFound(find func(*model.Directory, string) (*model.Bus, error), body busCommand) runFunc {
	return t.withDirectory(func(ctx context.Context, a *app.App, d *model.Directory, args []string) error {
		bus, err := find(d, args[0])
		if err != nil {
			return err
		}
		return body(ctx, a, d, bus)
	})
}

// actor is whoever ran the command. They have the database's password, so they may do anything.
func actor() model.Actor { return model.Actor{Name: author(), Role: model.RoleAdmin} }

// author names whoever ran the command, for the journal.
func author() string {
	name := "cli"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // The name is only shown.
	return name + "@" + host
}

// readInput parses a file, or standard input for -.
func readInput[T any](t *terminal, path string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	if path == "-" {
		return parse(t.In)
	}
	opened, err := os.Open(path)
	if err != nil {
		return parsed, err
	}
	defer opened.Close()
	parsed, err = parse(opened)
	return parsed, model.Within(model.Verbatim(path), err)
}
