// Package inbox looks after stored messages.
package inbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/store"
)

// Retain drops the segments whose messages have been kept long enough, and opens a new one when it is time.
// It gives way to anything that holds the inbox, such as a backup, and catches up on a later call.
func Retain(ctx context.Context, db *store.DB, retention time.Duration) error {
	steps := []func(pgx.Tx) error{
		func(tx pgx.Tx) error { return store.RollSegment(ctx, tx, segmentSpan(retention)) },
		func(tx pgx.Tx) error { return store.PruneKept(ctx, tx) },
	}
	expired, err := store.ExpiredSegments(ctx, db, retention)
	if err != nil {
		return err
	}
	for _, segment := range expired {
		steps = append(steps,
			func(tx pgx.Tx) error { return store.KeepUnfinished(ctx, tx, segment) },
			func(tx pgx.Tx) error { return store.DropSegment(ctx, tx, segment) })
	}
	for _, step := range steps {
		alone := false
		err := db.Tx(ctx, func(tx pgx.Tx) (err error) {
			if alone, err = store.TryLockSegments(ctx, tx); !alone {
				return err
			}
			return step(tx)
		})
		if store.IsLockTimeout(err) {
			return nil
		} else if err != nil || !alone {
			return err
		}
	}
	return nil
}

// segmentSpan keeps the number of segments near ten, since a look-up by batch number probes each.
func segmentSpan(retention time.Duration) time.Duration { return max(retention/8, 30*time.Second) }
