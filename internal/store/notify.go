package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Notify wakes every supervisor once the transaction commits. They also poll, so a lost one only adds latency.
func Notify(ctx context.Context, q Querier) error { return exec(ctx, q, `notify tidemark`) }

// Listen calls wake for each Notify, until ctx ends or the connection fails.
func (db *DB) Listen(ctx context.Context, wake func()) error {
	if db.pooled {
		return errors.New("a pooler would hand the notifications to other clients")
	}
	conn, err := pgx.ConnectConfig(ctx, db.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := exec(ctx, conn, `listen tidemark`); err != nil {
		return err
	}
	for {
		if _, err := conn.WaitForNotification(ctx); err != nil {
			return err
		}
		wake()
	}
}
