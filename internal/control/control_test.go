package control

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func join(t *testing.T, i *testenv.Installation, worker byte) store.RunMembership {
	t.Helper()
	id := model.WorkerID{worker}
	testenv.Require(t, store.Heartbeat(t.Context(), i.DB, model.Worker{ID: id}))
	membership, _, err := Join(t.Context(), i.DB, i.Bus, id)
	testenv.Require(t, err)
	return membership
}

func expectRuns(t *testing.T, i *testenv.Installation, want string) {
	t.Helper()
	if got := i.Text(t, `select string_agg(kind || ' ' || coalesce(outcome, 'open'), ', ' order by id) from tidemark.runs`); got != want {
		t.Errorf("the runs are %q, want %q", got, want)
	}
}

func TestAllWorkersShareAContinuousRunAndTheLastOneClosesIt(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	if join(t, i, 1).Run != 0 {
		t.Fatal("a worker joined a bus that is stopped")
	}
	testenv.Require(t, Start(t.Context(), i.DB, i.Bus, "tester"))
	first, second := join(t, i, 1), join(t, i, 2)
	_, err := Stop(t.Context(), i.DB, i.Bus, "tester")
	testenv.Require(t, err)

	testenv.Require(t, Leave(t.Context(), i.DB, first, Result{Outcome: model.OutcomeStopped}))
	expectRuns(t, i, "continuous open")
	err = WhileStopped(t.Context(), i.DB, i.Bus, func(pgx.Tx) error { return nil })
	if refusal, ok := errors.AsType[*model.Error](err); !ok || refusal.Code != model.Conflict {
		t.Errorf("a bus that is still finishing counts as stopped: %v", err)
	}
	testenv.Require(t, Leave(t.Context(), i.DB, second, Result{Outcome: model.OutcomeStopped}))
	expectRuns(t, i, "continuous stopped")
}

func TestOnlyOneWorkerTakesASingleRun(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	testenv.Require(t, RequestRun(t.Context(), i.DB, i.Bus, "tester"))
	if first, second := join(t, i, 1), join(t, i, 2); first.Run == 0 || second.Run != 0 {
		t.Errorf("the workers got the runs %d and %d", first.Run, second.Run)
	}
	if err := RequestRun(t.Context(), i.DB, i.Bus, "tester"); !errors.Is(err, errRunning) {
		t.Errorf("a second request got %v", err)
	}
}

func TestARunWhoseWorkerDiedIsClosedAndItsClaimsRevoked(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	testenv.Require(t, Start(t.Context(), i.DB, i.Bus, "tester"))
	join(t, i, 1)
	i.StoreBatch(t, model.Message{})
	i.Exec(t, `update tidemark.workers set seen_at = now() - interval '1 minute'`)
	join(t, i, 2)
	expectRuns(t, i, "continuous interrupted, continuous open")
	if token := i.Text(t, `select token from tidemark.partitions`); token != "" {
		t.Errorf("the dead worker still has the token %s", token)
	}
}
