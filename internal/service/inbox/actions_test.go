package inbox

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func execute(t *testing.T, q store.Querier, sql string) {
	t.Helper()
	_, err := q.Exec(t.Context(), sql)
	testenv.Require(t, err)
}

func TestAConfirmedActionLeavesAloneWhatCameAfterTheQuestion(t *testing.T) {
	t.Parallel()
	s := newInbox(t)
	ctx := t.Context()
	failed, err := s.Select(ctx, operator, Skip, Filter{Status: model.StatusFailed})
	testenv.Require(t, err)
	all, err := s.Select(ctx, operator, Skip, Filter{})
	testenv.Require(t, err)
	finished, err := s.Select(ctx, operator, Again, Filter{})
	testenv.Require(t, err)

	// One more message fails, and another arrives with a time of storing that is before the question.
	execute(t, s.db, `update tidemark.exceptions set status = 'failed' where status = 'retrying'`)
	testenv.Require(t, s.db.Tx(ctx, func(tx pgx.Tx) error {
		claim, err := store.ClaimPartition(ctx, tx, 1, 1, model.TopicPartition{Topic: "t"})
		testenv.Require(t, err)
		batch := &model.Batch{Partition: claim.ID, Consumer: claim.Consumer, Messages: []model.Message{{Offset: 6, ProducedAt: time.Now()}}}
		return store.Store(ctx, tx, []store.Advance{{Claim: claim, From: 6, To: model.Position{Offset: 7}, Batch: batch}})
	}))
	execute(t, s.db, `update tidemark.batches set stored_at = '2020-01-01Z'`)

	for _, c := range []struct {
		action Action
		filter Filter
		after  string
	}{
		{Skip, Filter{Status: model.StatusFailed, Selection: failed.ID}, "processed cancelled cancelled failed new new new"},
		{Skip, Filter{Selection: all.ID}, "processed cancelled cancelled cancelled cancelled cancelled new"},
		{Again, Filter{Selection: finished.ID}, "new new cancelled cancelled cancelled cancelled new"},
		{Skip, Filter{}, "cancelled cancelled cancelled cancelled cancelled cancelled cancelled"},
		{Again, Filter{Selection: finished.ID}, "cancelled cancelled cancelled cancelled cancelled cancelled cancelled"},
	} {
		_, err := s.Do(ctx, operator, c.action, c.filter)
		testenv.Require(t, err)
		if got := statuses(t, s, Filter{}); got != c.after {
			t.Fatalf("after %s of %+v the statuses are %q, want %q", c.action, c.filter, got, c.after)
		}
	}
	for _, unknown := range []string{"nonsense", strings.Repeat("0", 32), strings.Repeat("1", 32)} {
		_, err := s.Do(ctx, operator, Again, Filter{Selection: unknown})
		expectRefusal(t, err, model.Conflict)
	}
}

func TestEveryEditWaitsForTheThreadsAtWork(t *testing.T) {
	do := func(action Action) func(*testing.T, *Service) error {
		return func(t *testing.T, s *Service) error {
			_, err := s.Do(t.Context(), operator, action, Filter{})
			return err
		}
	}
	for name, edit := range map[string]func(*testing.T, *Service) error{
		"retry": do(Retry), "skip": do(Skip), "again": do(Again),
		"forgetting a hash": func(t *testing.T, s *Service) error {
			return s.ForgetHash(t.Context(), operator, HashFilter{Record: &model.Record{}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newInbox(t)
			execute(t, s.db, `
				insert into tidemark.bus_topics (bus_id, topic) values (1, 't');
				insert into tidemark.hashes select 1, now(), 0, 0, zeros, zeros, '' from cast(repeat('0', 32) as uuid) zeros`)
			thread, err := s.db.Begin(t.Context())
			testenv.Require(t, err)
			defer thread.Rollback(t.Context()) //nolint:errcheck // It fails after the commit.
			execute(t, thread, `select from tidemark.lanes for update`)

			var returned atomic.Bool
			result := make(chan error, 1)
			go func() {
				result <- edit(t, s)
				returned.Store(true)
			}()
			awaitLockWaiter(t, s.db, returned.Load)
			if returned.Load() {
				t.Error("the edit did not wait")
			}
			testenv.Require(t, thread.Commit(t.Context()))
			testenv.Require(t, <-result)
		})
	}
}

func TestAnEditHoldsTheLanesThatWereAddedWhileItWaited(t *testing.T) {
	t.Parallel()
	s := newInbox(t)
	ctx := t.Context()
	thread, err := s.db.Begin(ctx)
	testenv.Require(t, err)
	defer thread.Rollback(ctx) //nolint:errcheck // It fails after the commit.
	testenv.Require(t, store.ReshapeLanes(ctx, thread, 1, model.LanesByKey))

	var free int
	result := make(chan error, 1)
	go func() {
		result <- s.db.Tx(ctx, func(tx pgx.Tx) error {
			if _, err := store.HoldLanes(ctx, tx, store.InboxFilter{}); err != nil {
				return err
			}
			return s.db.QueryRow(ctx, `select count(*) from (select from tidemark.lanes for update skip locked) free`).Scan(&free)
		})
	}()
	awaitLockWaiter(t, s.db, func() bool { return len(result) > 0 })
	testenv.Require(t, thread.Commit(ctx))
	testenv.Require(t, <-result)
	if free != 0 {
		t.Errorf("%d lanes were free for threads", free)
	}
}

// awaitLockWaiter returns once some transaction waits for a lock, or none can any more.
func awaitLockWaiter(t *testing.T, db *store.DB, over func() bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var waits bool
		testenv.Require(t, db.QueryRow(t.Context(),
			`select exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')`).Scan(&waits))
		if !waits && !over() {
			return errors.New("nobody waits for a lock")
		}
		return nil
	})
}
