package control

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// occupy has the bus begin a run of that kind, in a serving worker.
func occupy(t *testing.T, kind model.RunKind) (*testenv.Installation, store.RunMembership) {
	t.Helper()
	t.Parallel()
	i := testenv.NewInstallation(t, nil)
	if kind == model.RunOnce {
		testenv.Require(t, RequestRun(t.Context(), i.DB, i.Bus, "tester"))
	} else {
		testenv.Require(t, Start(t.Context(), i.DB, i.Bus, "tester"))
	}
	if kind == model.RunScheduled {
		i.Exec(t, `update tidemark.buses set schedule = '0 3 1 1 *', next_run_at = now()`)
	}
	membership := join(t, i, 1)
	i.Exec(t, `update tidemark.workers set serves = true, seen_at = now() + interval '1 hour'`)
	return i, membership
}

func TestAnInterruptedBusGoesOnWithWhatItWasDoing(t *testing.T) {
	refusal := errors.New("on purpose")
	for _, kind := range []model.RunKind{model.RunContinuous, model.RunScheduled, model.RunOnce} {
		for name, c := range map[string]struct {
			result  error
			stopped bool
		}{"applied": {}, "refused": {result: refusal}, "stopped meanwhile": {stopped: true}} {
			t.Run(string(kind)+" "+name, func(t *testing.T) {
				i, membership := occupy(t, kind)
				request, endRequest := context.WithCancel(t.Context())
				defer endRequest()
				var called bool
				result := make(chan error, 1)
				go func() {
					result <- Interrupt(request, i.DB, i.Bus, "tester", func(context.Context, pgx.Tx) error {
						called = true
						return c.result
					})
				}()
				testenv.Eventually(t, func() error {
					if i.Text(t, `select stopping from tidemark.runs`) != "true" {
						return errors.New("the run has not been asked to stop")
					}
					return nil
				})
				endRequest()
				want := string(kind + " stopped, " + kind + " open")
				if c.stopped {
					_, err := Stop(t.Context(), i.DB, i.Bus, "someone")
					testenv.Require(t, err)
					want = string(kind + " stopped")
				}
				testenv.Require(t, Leave(t.Context(), i.DB, membership, Result{Outcome: model.OutcomeStopped}))
				if err := <-result; !errors.Is(err, c.result) || !called {
					t.Errorf("got %v, and the change was called: %v", err, called)
				}
				join(t, i, 2)
				expectRuns(t, i, want)
			})
		}
	}
}

func TestABusGoesOnWhenTheProcessThatInterruptedItDies(t *testing.T) {
	for _, kind := range []model.RunKind{model.RunContinuous, model.RunScheduled, model.RunOnce} {
		t.Run(string(kind), func(t *testing.T) {
			i, membership := occupy(t, kind)
			dying := interruption{id: store.PauseID{1}}
			testenv.Require(t, withBus(t.Context(), i.DB, i.Bus, func(tx pgx.Tx, state store.BusState) error {
				return dying.hold(t.Context(), tx, state)
			}))
			i.Exec(t, `update tidemark.buses set paused_until = now() + interval '1 hour'`)
			testenv.Require(t, Leave(t.Context(), i.DB, membership, Result{Outcome: model.OutcomeStopped}))
			if join(t, i, 2).Run != 0 {
				t.Fatal("a worker joined during the pause")
			}

			i.Exec(t, `update tidemark.buses set paused_until = now()`)
			state, err := store.LoadBusState(t.Context(), i.DB, i.Bus)
			testenv.Require(t, err)
			testenv.Require(t, i.DB.Tx(t.Context(), func(tx pgx.Tx) error {
				if _, err := store.LockBus(t.Context(), tx, i.Bus); err != nil {
					return err
				}
				return EndLapsedPause(t.Context(), i.DB, state) // Waiting for the lock would time out.
			}))
			testenv.Require(t, EndLapsedPause(t.Context(), i.DB, state))
			join(t, i, 2)
			expectRuns(t, i, string(kind+" stopped, "+kind+" open"))
			if warnings := i.Text(t, `select count(*) from tidemark.journal where level = 'warning' and message like '%never applied%'`); warnings != "1" {
				t.Errorf("the journal has %s warnings", warnings)
			}
		})
	}
}
