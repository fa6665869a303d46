package store_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMessagesHeldBehindOneKeyAreNotReadForEveryOtherKey(t *testing.T) {
	t.Parallel()
	const (
		held      = 3000
		countRead = `select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class where relname like 'unsent%'`
	)
	db := testenv.NewStore(t)
	message := func(number int64, key string) model.Outgoing {
		return model.Outgoing{Number: number, Topic: "t", Key: []byte(key)}
	}
	stuck := []store.Unsent{{Outgoing: new(message(0, "stuck")), Reason: model.Say("Kafka refused: %v", "no")}}
	for number := range int64(held) {
		stuck = append(stuck, store.Unsent{Outgoing: new(message(number+1, "stuck"))})
	}
	next := &store.SealedBatch{Number: 2, Messages: []model.Outgoing{message(held+1, "stuck")}}
	for number := range int64(50) {
		next.Messages = append(next.Messages, message(held+2+number, fmt.Sprint(number)))
	}
	testenv.Require(t, db.Tx(t.Context(), func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), `alter table tidemark.unsent drop constraint unsent_bus_id_fkey`)
		testenv.Require(t, err)
		return store.SetAside(t.Context(), tx, 1, 1, stuck)
	}))
	_, err := db.Exec(t.Context(), `vacuum analyze tidemark.unsent`)
	testenv.Require(t, err)

	testenv.Require(t, db.Tx(t.Context(), func(tx pgx.Tx) error {
		var before, after int
		testenv.Require(t, tx.QueryRow(t.Context(), countRead).Scan(&before))
		blocked, _, err := store.BlockedKeys(t.Context(), tx, 1, next)
		testenv.Require(t, err)
		testenv.Require(t, tx.QueryRow(t.Context(), countRead).Scan(&after))
		if len(blocked) != 1 || after-before > 2*held {
			t.Errorf("%d keys are blocked, and %d rows were read", len(blocked), after-before)
		}
		return nil
	}))
}
