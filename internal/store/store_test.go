package store_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestOnlyTheNewestClaimAtTheExpectedPositionMayStore(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	ctx := t.Context()
	claim := func() (c store.Claim) {
		testenv.Require(t, i.DB.Tx(ctx, func(tx pgx.Tx) (err error) {
			c, err = store.ClaimPartition(ctx, tx, i.Bus, i.Consumer, model.TopicPartition{Topic: "t"})
			return err
		}))
		return c
	}
	stale := claim()
	current := claim()
	for _, c := range []struct {
		name  string
		claim store.Claim
		from  int64
		want  error
	}{
		{"an earlier claim", stale, store.NoPosition, store.ErrFenced},
		{"the newest claim", current, store.NoPosition, nil},
		{"the same write again", current, store.NoPosition, store.ErrFenced},
		{"the next write", current, 5, nil},
	} {
		advance := store.Advance{Claim: c.claim, From: c.from, To: model.Position{Offset: 5}}
		if err := i.DB.Tx(ctx, func(tx pgx.Tx) error { return store.Store(ctx, tx, []store.Advance{advance}) }); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

func TestABatchReadsBackByteForByte(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	stored := []model.Message{
		{},
		{Key: []byte{}, Body: []byte{}},
		{Key: []byte{0, 0xff}, Body: []byte("тело"), Headers: model.Headers{{Key: "a", Value: []byte{0}}, {Key: "a"}}},
	}
	partition := i.StoreBatch(t, stored...)
	batches, err := store.LoadBatches(t.Context(), i.DB, partition.ID, []int64{1})
	testenv.Require(t, err)
	for n, want := range stored {
		got := batches[0].Messages[n]
		want.Offset = int64(n)
		want.ProducedAt = got.ProducedAt
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAReasonReadsBackAsItsCodeArgumentsAndBlocker(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	ctx := t.Context()
	partition := i.StoreBatch(t, make([]model.Message, 3)...)
	misfit := func(value string) model.Reason {
		return model.NewReason(model.ReasonMisfit, "n", "n", "bytea", model.Say("bytes must be a string in base64"), value)
	}
	exceptions := []store.Exception{
		{Place: model.Place{Batch: 1}, Status: model.StatusFailed, Reason: misfit("?")},
		{Place: model.Place{Batch: 1, Index: 1}, Status: model.StatusFailed, Reason: misfit("!")},
		{Place: model.Place{Batch: 1, Index: 2}, Status: model.StatusHeld, Reason: model.HeldBehind(model.MessageID{Partition: partition.ID, Place: model.Place{Batch: 1}})},
	}
	testenv.Require(t, i.DB.Tx(ctx, func(tx pgx.Tx) error { return store.SaveExceptions(ctx, tx, partition.ID, exceptions) }))

	entries, err := store.NewestEntries(ctx, i.DB, store.InboxFilter{})
	if err != nil || len(entries) != len(exceptions) {
		t.Fatal(entries, err)
	}
	for _, entry := range entries {
		if want := exceptions[entry.ID.Index].Reason; !reflect.DeepEqual(entry.Reason, want) {
			t.Errorf("got %+v, want %+v", entry.Reason, want)
		}
	}
	groups, err := store.FailuresByCause(ctx, i.DB, store.InboxFilter{}, 10)
	if err != nil || len(groups) != 1 || groups[0].Messages != 2 || groups[0].Example.Cause().String() != groups[0].Cause {
		t.Errorf("the failures are grouped as %+v (%v)", groups, err)
	}
}

func TestAStepThatGivesWayToALockSaysToTryAgain(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	ctx := t.Context()
	holder, err := i.DB.Begin(ctx)
	testenv.Require(t, err)
	defer func() { testenv.Require(t, holder.Rollback(ctx)) }()
	_, err = store.LockBus(ctx, holder, i.Bus)
	testenv.Require(t, err)

	err = i.DB.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `set local lock_timeout = 1; select from tidemark.buses for update`)
		return err
	})
	if said := model.PhraseOf(err).String(); !store.IsLockTimeout(err) || !strings.HasSuffix(said, "try again in a moment") {
		t.Errorf("got %q, with SQLSTATE %q", said, store.SQLState(err))
	}
}
