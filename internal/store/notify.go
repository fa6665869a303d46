package store

import (
	"context"
	"errors"
	"time"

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
	// Saying LISTEN again changes nothing, but shows whether a quiet connection is half open.
	for {
		if err := listenAwhile(ctx, conn, wake); err != nil {
			return err
		}
	}
}

func listenAwhile(ctx context.Context, conn *pgx.Conn, wake func()) error {
	awhile, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := exec(awhile, conn, `listen tidemark`); err != nil {
		return err
	}
	for {
		_, err := conn.WaitForNotification(awhile)
		switch {
		case err == nil:
			wake()
		case ctx.Err() == nil && awhile.Err() != nil:
			return nil
		default:
			return err
		}
	}
}
