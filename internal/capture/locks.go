package capture

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Changing triggers locks several of the application's tables in turn. If it waited for one while it held another, it could
// close a deadlock, and PostgreSQL would cancel whichever side had come last: usually the application. So it first waits
// for less than deadlock_timeout, lets go of everything, and begins again.
const (
	givingWayFor   = 4 * time.Second
	givingWayPause = 200 * time.Millisecond
)

// briefAttempt is in the context of an attempt that gives way.
type briefAttempt struct{ gaveWay bool }

type briefAttemptKey struct{}

// GivingWay runs a whole transaction that may call Install or Remove with the context that it is given, and runs it again
// while their tables are busy. The last attempt waits for as long as any transaction does, because only such a wait gets
// a table that is never idle, or makes autovacuum yield.
func GivingWay(ctx context.Context, transaction func(context.Context) error) error {
	for began := time.Now(); time.Since(began) < givingWayFor; {
		attempt := &briefAttempt{}
		err := transaction(context.WithValue(ctx, briefAttemptKey{}, attempt))
		if !attempt.gaveWay {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(givingWayPause):
		}
	}
	return transaction(ctx)
}

// alterTriggers runs statements that lock a table.
func alterTriggers(ctx context.Context, tx pgx.Tx, statements, table string) error {
	attempt, isBrief := ctx.Value(briefAttemptKey{}).(*briefAttempt)
	if isBrief {
		var usual string
		if err := tx.QueryRow(ctx, `select current_setting('lock_timeout')`).Scan(&usual); err != nil {
			return err
		}
		statements = `select set_config('lock_timeout', least(setting::int / 4 + 1, 1000)::text, true) from pg_settings where name = 'deadlock_timeout';` +
			statements + `; set local lock_timeout = ` + literal(usual)
	}
	err := tx.Conn().PgConn().Exec(ctx, statements).Close()
	switch {
	case store.IsLockTimeout(err):
		if isBrief {
			attempt.gaveWay = true
		}
		return model.Refuse(model.Unavailable, "the triggers of %v cannot be changed while a long transaction uses it; try again later", table)
	case store.IsPermissionDenied(err):
		return model.Refuse(model.Invalid, "table %v cannot be used: %v", table, store.ReasonOf(err).Phrase())
	}
	return err
}
