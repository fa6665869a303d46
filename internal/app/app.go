// Package app wires Tidemark's parts into one process.
package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"tidemark/internal/embedded"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/handler"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service"
	"tidemark/internal/store"
)

// Config is what every command is given.
type Config struct {
	// DatabaseURL is empty for the embedded PostgreSQL in DataDir.
	DatabaseURL string
	DataDir     string
	SecretKey   string
	PostgresBin string
	// MemoryBudget is a size such as 256MiB, or empty for the default.
	MemoryBudget string
	// BasePath is where the console is served, and where alerts link to.
	BasePath model.BasePath
	// ChangesNothing is set for a dry run, a preview or a command that only reads. It leaves an older schema as it is.
	ChangesNothing bool
	Log            *slog.Logger
	// Tell says something to the person at the terminal.
	Tell func(message string)
}

// Need is what a command needs of the embedded PostgreSQL.
type Need int

// The needs.
const (
	// NeedExisting joins the server, or starts it for a while, but never creates it.
	NeedExisting Need = iota
	// NeedAny is NeedExisting, creating the server if there is none.
	NeedAny
	// NeedOwn runs the server itself, so that it cannot end under a long-lived process.
	NeedOwn
	// NeedDemo is NeedOwn with a database of its own, emptied at each start.
	NeedDemo
)

// App is an open database with what goes with it.
type App struct {
	Services service.Services

	DB      *store.DB
	Clients *kafka.Clients
	Keyring secret.Keyring
	Log     *slog.Logger

	basePath model.BasePath
	memory   *stage.Memory
	postgres *embedded.Postgres
	// keyWarning is what was last found wrong with the secret key.
	keyWarning atomic.Pointer[string]
}

// Open connects and, unless the command changes nothing, creates or upgrades the schema.
func Open(ctx context.Context, config Config, need Need) (_ *App, err error) {
	keyring := secret.Keyring{Key: config.SecretKey, File: filepath.Join(config.DataDir, "secret.key")}
	open := store.Open
	if config.ChangesNothing {
		open = store.OpenUnchanged
		// A dry run encrypts the secrets that it checks, and must not leave a new key file behind for that.
		if _, err := os.Stat(keyring.File); keyring.Key == "" && errors.Is(err, fs.ErrNotExist) {
			keyring.Key = rand.Text()
		}
	}
	a := &App{Log: config.Log}
	a.Keyring = keyring.Following(a.loadRetiredKeys)
	a.Clients = &kafka.Clients{Keyring: a.Keyring}
	budget, err := memoryBudget(config.MemoryBudget)
	if err != nil {
		return nil, err
	}
	a.memory = stage.NewMemory(budget)
	url := config.DatabaseURL
	if url == "" {
		if url, err = a.reachEmbedded(ctx, config, need); err != nil {
			return nil, err
		}
	}
	if a.DB, err = open(ctx, url); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	a.Services = service.New(a.DB, a.Clients, a.Keyring)
	a.basePath = config.BasePath
	a.Services.Alerts.BasePath = config.BasePath
	return a, nil
}

func (a *App) reachEmbedded(ctx context.Context, config Config, need Need) (string, error) {
	// Long enough for another process to finish starting or stopping the server.
	const patience = 10 * time.Second
	if need == NeedExisting && !embedded.Exists(config.DataDir) {
		return "", model.Refuse(model.NotFound,
			"there is no database: pass --database-url, or create the embedded one in %v with tidemark serve or tidemark migrate", config.DataDir)
	}
	options := embedded.Options{Dir: config.DataDir, Binaries: config.PostgresBin, Database: "tidemark", Announce: config.Tell}
	if need == NeedDemo {
		options.Database = "demo"
		options.Fresh = true
	}
	config.Tell("Using the embedded PostgreSQL in " + config.DataDir)
	for deadline := time.Now().Add(patience); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var err error
		if a.postgres, err = embedded.Start(ctx, options); err == nil {
			return a.postgres.URL, nil
		} else if !errors.Is(err, embedded.ErrInUse) {
			return "", err
		}
		if url, running := embedded.RunningURL(ctx, config.DataDir); running && need < NeedOwn {
			return url, nil
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("%w in %s; stop that process, or choose another --data-dir", err, config.DataDir)
		}
	}
	return "", ctx.Err()
}

// Close disconnects, and stops the embedded PostgreSQL if this process started it.
func (a *App) Close() error {
	a.Clients.Close()
	handler.CloseConnections()
	if a.DB != nil {
		a.DB.Close()
	}
	if a.postgres == nil {
		return nil
	}
	return a.postgres.Stop()
}

// DefaultDataDir is where the platform keeps an application's data.
func DefaultDataDir() string {
	home, _ := os.UserHomeDir() // Without one, the directory is relative.
	switch {
	case runtime.GOOS == "windows":
		return filepath.Join(os.Getenv("LOCALAPPDATA"), "Tidemark")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "Tidemark")
	case os.Getenv("XDG_DATA_HOME") != "":
		return filepath.Join(os.Getenv("XDG_DATA_HOME"), "tidemark")
	}
	return filepath.Join(home, ".local", "share", "tidemark")
}
