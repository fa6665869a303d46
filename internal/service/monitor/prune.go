package monitor

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/store"
)

// PruneHistory removes old samples, runs, hashes and journal entries, and old register rows of running buses.
// A stopped bus's rows are left alone, since someone may be editing them.
func PruneHistory(ctx context.Context, db *store.DB) error {
	states, err := store.BusStates(ctx, db)
	for _, state := range states {
		if state.Run != 0 {
			err = errors.Join(err, db.Tx(ctx, func(tx pgx.Tx) error { return store.PrunePositions(ctx, tx, state.Bus) }))
		}
	}
	return errors.Join(err, store.PruneSamples(ctx, db), store.PruneRuns(ctx, db), store.PruneJournal(ctx, db), store.PruneHashes(ctx, db))
}
