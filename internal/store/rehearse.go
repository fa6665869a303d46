package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Rehearse runs fn on one view of the database, and rolls back whatever it writes.
func (db *DB) Rehearse(ctx context.Context, fn func(pgx.Tx) error) error {
	tx, err := db.BeginTx(ctx, pgx.TxOptions{BeginQuery: "begin isolation level repeatable read; " + limits})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // A rollback that fails closes the connection, which rolls back too.
	return fn(tx)
}
