package exchange

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// jobFunc is a launcher whose every job calls the function.
type jobFunc func(a Assignment, life stage.Lifetime, finish func(control.Result))

type launchedJob struct {
	run        jobFunc
	assignment Assignment
}

func (f jobFunc) NewJob(a Assignment) Job                  { return launchedJob{run: f, assignment: a} }
func (jobFunc) Poll(context.Context, model.Settings) error { return nil }

func (j launchedJob) Run(life stage.Lifetime, finish func(control.Result)) {
	j.run(j.assignment, life, finish)
}
func (launchedJob) DirectoryChanged() {}

func awaitText(t *testing.T, i *testenv.Installation, sql, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := i.Text(t, sql); got != want {
			return fmt.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
		return nil
	})
}

func TestASupervisorRunsAJobFromStartToStopAndPublishesItsProblems(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	launcher := jobFunc(func(a Assignment, life stage.Lifetime, _ func(control.Result)) {
		a.Problems.Set(stage.ProblemKey{Consumer: i.Consumer}, model.Problem{Consumer: "c", Cause: model.Verbatim("on purpose")})
		<-life.Intake.Done()
	})
	serving, shutDown := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { NewSupervisor(i.DB, launcher, slog.New(slog.DiscardHandler)).Serve(serving) })
	defer running.Wait()
	defer shutDown()

	const outcomes = `select string_agg(coalesce(outcome, 'open'), ' ' order by id) from tidemark.runs`
	testenv.Require(t, control.Start(t.Context(), i.DB, i.Bus, "tester"))
	awaitText(t, i, `select message from tidemark.journal where kind = 'outage'`, "Consumer c waits: on purpose")
	_, err := control.Stop(t.Context(), i.DB, i.Bus, "tester")
	testenv.Require(t, err)
	awaitText(t, i, outcomes, "stopped")

	testenv.Require(t, control.Start(t.Context(), i.DB, i.Bus, "tester"))
	awaitText(t, i, outcomes, "stopped open")
	shutDown()
	awaitText(t, i, outcomes, "stopped interrupted")
	awaitText(t, i, `select count(*) from tidemark.workers`, "0")
}

func TestAJobThatFinishesGivesItsRunTheResult(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	launcher := jobFunc(func(_ Assignment, life stage.Lifetime, finish func(control.Result)) {
		finish(control.Result{Outcome: model.OutcomeCompleted})
		<-life.Intake.Done()
	})
	result, err := NewSupervisor(i.DB, launcher, slog.New(slog.DiscardHandler)).RunOnce(t.Context(), i.Bus, "tester", func(model.RunID) {})
	if stored := i.Text(t, `select outcome from tidemark.runs`); err != nil || result.Outcome != model.OutcomeCompleted || stored != "completed" {
		t.Errorf("got %+v and %v, and the run is %s", result, err, stored)
	}
}

func TestASingleRunThatAResetInterruptsGoesOnInItsOwnProcess(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	launcher := jobFunc(func(a Assignment, life stage.Lifetime, finish func(control.Result)) {
		if a.Membership.Run > 1 {
			finish(control.Result{Outcome: model.OutcomeCompleted})
		}
		<-life.Intake.Done()
	})
	interrupted := make(chan error, 1)
	result, err := NewSupervisor(i.DB, launcher, slog.New(slog.DiscardHandler)).RunOnce(t.Context(), i.Bus, "tester", func(run model.RunID) {
		if run == 1 {
			go func() {
				interrupted <- control.Interrupt(t.Context(), i.DB, i.Bus, "tester", func(context.Context, pgx.Tx) error { return nil })
			}()
		}
	})
	testenv.Require(t, <-interrupted)
	stored := i.Text(t, `select string_agg(coalesce(outcome, 'open'), ' ' order by id) from tidemark.runs`)
	if err != nil || result.Outcome != model.OutcomeCompleted || stored != "stopped completed" {
		t.Errorf("got %+v and %v, and the runs are %s", result, err, stored)
	}
}

func TestASupervisorResumesABusWhosePauseHasRunOut(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	testenv.Require(t, store.Pause(t.Context(), i.DB, i.Bus, store.PauseID{1}, 0, store.Resumption{Kind: model.RunOnce}))
	launcher := jobFunc(func(_ Assignment, _ stage.Lifetime, finish func(control.Result)) {
		finish(control.Result{Outcome: model.OutcomeCompleted})
	})
	serving, shutDown := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { NewSupervisor(i.DB, launcher, slog.New(slog.DiscardHandler)).Serve(serving) })
	defer running.Wait()
	defer shutDown()
	awaitText(t, i, `select kind || ' ' || outcome from tidemark.runs`, "once completed")
}
