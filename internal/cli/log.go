package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
)

// logFlags makes t.log before any command runs.
func (t *terminal) logFlags(root *cobra.Command) {
	format := root.PersistentFlags().String("log-format", "", "the log's `FORMAT`: text or json (TIDEMARK_LOG_FORMAT, default text)")
	levelName := root.PersistentFlags().String("log-level", "", "the lowest `LEVEL` to log: debug, info, warn or error (TIDEMARK_LOG_LEVEL, default info)")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		var level slog.Level
		if level.UnmarshalText([]byte(cmp.Or(*levelName, os.Getenv("TIDEMARK_LOG_LEVEL"), "info"))) != nil {
			return errors.New("the log level is debug, info, warn or error")
		}
		options := &slog.HandlerOptions{Level: level}
		switch cmp.Or(*format, os.Getenv("TIDEMARK_LOG_FORMAT"), "text") {
		case "text":
			t.log = slog.New(slog.NewTextHandler(t.Err, options))
		case "json":
			t.log = slog.New(slog.NewJSONHandler(t.Err, options))
			t.logsJSON = true
		default:
			return errors.New("the log format is text or json")
		}
		return nil
	}
}

// tell speaks to the person at the terminal, or in their stead to a collector that expects only JSON.
func (t *terminal) tell(message string) { t.tellAt(slog.LevelInfo, message) }

func (t *terminal) tellAt(level slog.Level, message string) {
	if t.logsJSON {
		t.log.Log(context.Background(), level, message)
	} else {
		fmt.Fprintln(t.Err, message)
	}
}
