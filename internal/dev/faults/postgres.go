//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/embedded"
	"tidemark/internal/model"
)

// server is a PostgreSQL with its directory.
type server struct {
	*embedded.Postgres
	dir string
}

func (s *server) address() string {
	parsed, _ := url.Parse(s.URL) // The embedded package has made it.
	return parsed.Host
}

// newServerDir makes a directory on the disk. The server's log is kept off it, so that a full disk can be logged.
func (w *world) newServerDir() (string, error) {
	dir, err := os.MkdirTemp(w.disk.dir, "postgres-")
	if err != nil {
		return "", err
	}
	return dir, os.Symlink(filepath.Join(w.dir, filepath.Base(dir)+".log"), filepath.Join(dir, "postgres.log"))
}

// startServer returns once the server takes writes. For a standby, that is after its promotion.
func startServer(ctx context.Context, dir string, settings ...string) (*server, error) {
	postgres, err := embedded.Start(ctx, embedded.Options{
		Dir: dir, Binaries: os.Getenv("TIDEMARK_POSTGRES_BIN"), Database: "faults", Announce: func(message string) { fmt.Println(message) },
		Settings: append(settings, "max_wal_size=128MB", "wal_keep_size=64MB", "max_connections=250", "hot_standby=off", "jit=off"),
	})
	return &server{Postgres: postgres, dir: dir}, err
}

func (w *world) startPostgres(ctx context.Context, dir string) error {
	return await(ctx, "PostgreSQL to start", func() error {
		started, err := startServer(ctx, dir)
		if err == nil {
			w.primary.Store(started)
		}
		return err
	})
}

// crash makes every process of the server quit with no checkpoint.
func (s *server) crash() error {
	select {
	case <-s.Exited():
	default:
		if err := syscall.Kill(s.PID(), syscall.SIGQUIT); err != nil {
			return err
		}
		<-s.Exited()
	}
	return s.Stop()
}

func (w *world) crashPostgres(ctx context.Context, _ *rand.Rand) error {
	crashed := w.primary.Load()
	return errors.Join(crashed.crash(), w.startPostgres(ctx, crashed.dir))
}

func (w *world) killPooler(ctx context.Context, random *rand.Rand) error {
	w.pooler.Stop()
	pause(random, time.Second)
	return w.pooler.Launch(ctx)
}

// fillDisk keeps the disk full until a few seconds after the server has first complained. A server that cannot write
// its WAL shuts down, and is then started again.
func (w *world) fillDisk(ctx context.Context, random *rand.Rand) error {
	full := w.primary.Load()
	logFile := filepath.Join(full.dir, "postgres.log")
	before, err := os.ReadFile(logFile)
	if err != nil {
		return err
	}
	err = await(ctx, "the server to run out of room", func() error {
		complaint, fillErr := w.disk.fill(full.PID())
		log, err := os.ReadFile(logFile)
		if err == nil && strings.Contains(string(log[len(before):]), complaint) && complaint != "" {
			return nil
		}
		return errors.Join(errors.New("it has not complained"), fillErr, err)
	})
	time.Sleep(briefly(random))
	if err := errors.Join(err, w.disk.free(full.PID())); err != nil {
		return err
	}
	return await(ctx, "the server to work again", func() error {
		select {
		case <-full.Exited():
			return errors.Join(full.Stop(), w.startPostgres(ctx, full.dir))
		default:
			return w.exec(ctx, `select pg_current_xact_id()`)
		}
	})
}

// standby is a server that streams the primary's WAL through a wire.
type standby struct {
	dir  string
	wire *wire
	// promoted gets the result of the server's start, after which server is set.
	promoted chan error
	server   *server
}

// startStandby copies the primary, and returns once the copy is streaming. The copy runs until ctx ends or it is promoted.
func (w *world) startStandby(ctx context.Context) (*standby, error) {
	primary := w.primary.Load()
	dir, err := w.newServerDir()
	if err != nil {
		return nil, err
	}
	if err := testenv.CopyServer(ctx, primary.Postgres, primary.dir, dir); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "postgres", "standby.signal"), nil, 0o600); err != nil {
		return nil, err
	}
	s := &standby{dir: dir, promoted: make(chan error, 1)}
	if s.wire, err = w.newWire(fixed(primary.address())); err != nil {
		return nil, err
	}
	go func() {
		var err error
		s.server, err = startServer(ctx, dir, "primary_conninfo="+via(primary.URL, s.wire.address()))
		s.promoted <- err
	}()
	return s, w.awaitAsAdmin(ctx, "the standby to stream", `select exists (select from pg_stat_replication where state = 'streaming')`)
}

// promote crashes the primary and promotes the standby, which has only the WAL that reached it.
func (w *world) promote(ctx context.Context, s *standby) error {
	failed := w.primary.Load()
	if err := failed.crash(); err != nil {
		return err
	}
	s.wire.close()
	var pid int
	file, err := os.ReadFile(filepath.Join(s.dir, "postgres", "postmaster.pid"))
	if _, scanErr := fmt.Sscan(string(file), &pid); err != nil || scanErr != nil || pid <= 1 {
		return errors.Join(errors.New("the standby's process is unknown"), err, scanErr)
	}
	// This is what pg_ctl promote does.
	if err := errors.Join(os.WriteFile(filepath.Join(s.dir, "postgres", "promote"), nil, 0o600), syscall.Kill(pid, syscall.SIGUSR1)); err != nil {
		return err
	}
	return errors.Join(<-s.promoted, os.RemoveAll(failed.dir), ctx.Err())
}

// follow sends every new connection to the promoted standby, and waits for the journal to report the move.
func (w *world) follow(ctx context.Context, s *standby) error {
	began := time.Now()
	w.primary.Store(s.server)
	return w.awaitTrue(ctx, "the journal to report the move",
		`select exists (select from tidemark.journal where at > $1 and level = 'warning' and message like 'The database has moved%')`, began)
}

// failOverSynchronously may lose nothing, so the checker is told of no loss, and the producer must not halt.
func (w *world) failOverSynchronously(ctx context.Context, random *rand.Rand) error {
	starting, abandon := context.WithCancel(ctx)
	defer abandon()
	s, err := w.startStandby(starting)
	if err != nil {
		return err
	}
	if err := w.asAdmin(ctx, `alter system set synchronous_standby_names = '*'`, `select pg_reload_conf()`); err != nil {
		return err
	}
	// Once a commit has been seen to wait for the standby, and has then ended, the standby has all that was acknowledged.
	s.wire.stall.Lock()
	err = w.awaitAsAdmin(ctx, "a commit to wait for the standby", `select exists (select from pg_stat_activity where wait_event = 'SyncRep')`)
	s.wire.stall.Unlock()
	if err != nil {
		return err
	}
	if err := w.insist(ctx, func() error { return w.exec(ctx, `update accounts set n = n where id = 0`) }); err != nil {
		return err
	}
	pause(random, time.Second)
	if err := w.promote(ctx, s); err != nil {
		return err
	}
	return w.follow(ctx, s)
}

// failOverAsynchronously promotes a standby that lacks the last moments of work in both directions. The producer must halt and say so.
func (w *world) failOverAsynchronously(ctx context.Context, _ *rand.Rand) error {
	starting, abandon := context.WithCancel(ctx)
	defer abandon()
	began := time.Now()
	s, err := w.startStandby(starting)
	if err != nil {
		return err
	}
	s.wire.leaveHalfOpen(everyConnection)
	err = w.awaitTrue(ctx, "work that the standby lacks", `
		select exists (select from tidemark.current_positions where set_at > $1)
		   and (select max(number) from tidemark.receipts where `+isOut+`) >= (select min(number) from tidemark.sealed_batches where `+isOut+` and sealed_at > $1)`, time.Now())
	if err != nil {
		return err
	}
	if err := w.promote(ctx, s); err != nil {
		return err
	}
	w.application.noteLoss(began)
	if err := w.noteUnsent(ctx, via(w.database.URL, s.server.address())); err != nil {
		return errors.Join(err, s.server.Stop())
	}
	if err := w.follow(ctx, s); err != nil {
		return err
	}
	if err := w.awaitHalt(ctx, "out", "Kafka has batch%", began); err != nil {
		return err
	}
	return w.command(ctx, "resume out")
}

// awaitHalt waits until a producer has halted, and has said why in the journal and in an alert.
func (w *world) awaitHalt(ctx context.Context, producer, words string, since time.Time) error {
	err := w.awaitTrue(ctx, "producer "+producer+" to halt, with a journal entry and an alert", `
		select halt is not null
		   and exists (select from tidemark.journal j where j.bus_id = b.id and at > $3 and level = 'error' and message like $2)
		   and exists (select from tidemark.alerts a where a.bus_id = b.id and kind = 'outage' and cause::text like '%' || $2)
		from tidemark.producers p join tidemark.buses b on b.id = p.bus_id where b.name = $1`, producer, words, since)
	if err != nil {
		return err
	}
	return w.service.awaitAlert(ctx, model.AlertOutage, producer)
}

// restoreBackup swaps an older backup in under processes that keep running, with all that they remember.
func (w *world) restoreBackup(ctx context.Context, random *rand.Rand) error {
	backup := filepath.Join(w.dir, "backup")
	// A producer that was stopped for the backup must go on with no question and no repeat.
	stopsProducer := random.IntN(2) == 0
	if stopsProducer {
		if err := w.command(ctx, "stop out"); err != nil {
			return err
		}
	}
	began := time.Now()
	address := w.primary.Load().address()
	// A dump fails if retention drops a table between its snapshot and its locks.
	if err := w.insist(ctx, func() error { return testenv.Dump(ctx, via(w.database.URL, address), backup) }); err != nil {
		return err
	}
	pause(random, 2*time.Second)
	name := w.database.Name
	if err := w.asAdmin(ctx, `create database restored owner `+name); err != nil {
		return err
	}
	restored := strings.Replace(via(w.database.URL, address), "/"+name+"?", "/restored?", 1)
	err := testenv.Restore(ctx, restored, backup)
	if err == nil && !stopsProducer {
		err = w.noteUnsent(ctx, restored)
	}
	if err != nil {
		return err
	}
	if err := w.insist(ctx, func() error { return w.asAdmin(ctx, `drop database `+name+` with (force)`) }); err != nil {
		return err
	}
	w.application.noteLoss(began)
	if err := w.asAdmin(ctx, `alter database restored rename to `+name); err != nil {
		return err
	}
	if stopsProducer {
		return w.command(ctx, "start out")
	}
	return w.resumeIfAsked(ctx)
}

// withAdmin connects to the primary as a superuser, outside the application's database.
func (w *world) withAdmin(ctx context.Context, use func(*pgx.Conn) error) error {
	return withConnection(ctx, w.primary.Load().URL, use)
}

func (w *world) asAdmin(ctx context.Context, statements ...string) error {
	return w.withAdmin(ctx, func(conn *pgx.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *world) awaitAsAdmin(ctx context.Context, what, sql string) error {
	return w.withAdmin(ctx, func(conn *pgx.Conn) error {
		return await(ctx, what, func() error { return isTrue(conn.QueryRow(ctx, sql)) })
	})
}
