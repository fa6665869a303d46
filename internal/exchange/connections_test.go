package exchange

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/control"
	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// serve runs a supervisor until the test ends.
func serve(t *testing.T, db *store.DB, launcher Launcher, log *slog.Logger) {
	t.Helper()
	var running sync.WaitGroup
	running.Go(func() { NewSupervisor(db, launcher, log).Serve(t.Context()) })
	t.Cleanup(running.Wait)
}

func TestAWorkerJoinsARunWhilePagesHoldAllTheirConnections(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	testenv.Require(t, control.Start(t.Context(), i.DB, i.Bus, "tester"))
	for range i.DB.Stat().MaxConns() {
		page, err := i.DB.Acquire(t.Context())
		testenv.Require(t, err)
		defer page.Release()
	}
	joined := make(chan struct{})
	serve(t, i.DB, jobFunc(func(_ Assignment, life stage.Lifetime, _ func(control.Result)) {
		close(joined)
		<-life.Intake.Done()
	}), slog.New(slog.DiscardHandler))
	select {
	case <-joined:
	case <-time.After(3 * model.WorkerLease):
		t.Error("the worker never joined")
	}
}

func TestThreadsShareWhatTheConnectionLimitLeavesAndTheWorkerSaysSo(t *testing.T) {
	const allowed, threads = 20, 100
	ctx := t.Context()
	database := testenv.NewDatabase(t)
	admin, err := pgx.Connect(ctx, database.AdminURL)
	testenv.Require(t, err)
	defer admin.Close(ctx)
	_, err = admin.Exec(ctx, "alter database "+database.Name+" connection limit 20")
	testenv.Require(t, err)
	db, err := store.Open(ctx, database.URL)
	testenv.Require(t, err)
	t.Cleanup(db.Close)
	testenv.Require(t, store.SaveDispatcher(ctx, db, model.Dispatcher{Name: "d", TransportThreads: 2, ProcessingThreads: threads}))
	var output testenv.Output
	serve(t, db, jobFunc(nil), slog.New(slog.NewTextHandler(&output, nil)))

	var (
		working errgroup.Group
		crowded atomic.Bool
	)
	for range threads {
		working.Go(func() error {
			return db.WorkTx(ctx, func(tx pgx.Tx) error {
				var sessions int
				err := tx.QueryRow(ctx, `select count(*) from pg_sleep(0.05), pg_stat_activity where datname = current_database()`).Scan(&sessions)
				crowded.CompareAndSwap(false, sessions > allowed*3/4)
				return err
			})
		})
	}
	testenv.Require(t, working.Wait())
	if crowded.Load() {
		t.Error("no reserve was left")
	}
	awaitText(t, &testenv.Installation{DB: db}, `select count(*) from tidemark.workers where connection_limit > 0`, "1")
	if !strings.Contains(output.String(), "limited by database connections") {
		t.Errorf("the log has %q", output.String())
	}
}

func TestAStatementThatIsGivenUpEndsOnTheServerToo(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	const sleeping = `select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`
	page, giveUp := context.WithCancel(t.Context())
	var searching sync.WaitGroup
	searching.Go(func() { _, _ = i.DB.Exec(page, `select pg_sleep(3600)`) })
	defer searching.Wait()
	defer giveUp()
	awaitText(t, i, sleeping, "1")
	giveUp()
	awaitText(t, i, sleeping, "0")
}
