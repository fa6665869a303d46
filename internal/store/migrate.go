package store

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"tidemark/internal/model"
	"tidemark/migrations"
)

// migrationLock differs from goose's default, which the application's own migrations may use.
const migrationLock int64 = 0x746964656d61726b // "tidemark"

// migrationFiles lists the migrations in order. They are numbered from 1 with no gaps.
var migrationFiles = sync.OnceValue(func() []string {
	names, _ := fs.Glob(migrations.Files, "*.sql") // Only a malformed pattern fails.
	return names
})

func newestVersion() int { return len(migrationFiles()) }

// schemaVersion is zero for a database with no schema. It refuses a schema that is newer than this program.
func schemaVersion(ctx context.Context, q Querier) (int, error) {
	// Reading a table that is missing would spoil the caller's transaction.
	exists, err := one[bool](ctx, q, `select to_regclass('tidemark.migrations') is not null`)
	version := 0
	if exists {
		version, err = one[int](ctx, q, `select coalesce(max(version_id), 0) from tidemark.migrations`)
	}
	if err != nil {
		return 0, model.Refuse(model.Unavailable, "cannot read the schema tidemark: %v", err)
	}
	if version > newestVersion() {
		return 0, model.Refuse(model.Conflict, "the database's schema is version %v, and this Tidemark knows up to %v; upgrade Tidemark", version, newestVersion())
	}
	return version, nil
}

// migrate brings the schema up to date. A current one needs no lock and no write, so commands also work on a standby.
func (db *DB) migrate(ctx context.Context) error {
	if version, err := schemaVersion(ctx, db); err != nil || version == newestVersion() {
		return err
	}
	if err := db.Tx(ctx, func(tx pgx.Tx) error { return createSchema(ctx, tx) }); err != nil {
		return model.Refuse(model.Unavailable, "cannot create the schema tidemark; grant CREATE on the database, or create the schema for this user: %v", err)
	}
	conn := stdlib.OpenDBFromPool(db.Pool)
	defer conn.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.Files,
		goose.WithTableName("tidemark.migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	// A transaction of its own holds the lock, since a pooler would not keep a session's.
	return pgx.BeginTxFunc(ctx, db.Pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		version, err := db.beginUpgrade(ctx, tx)
		if err != nil || version == newestVersion() {
			return err
		}
		if _, err := provider.Up(ctx); err != nil {
			return fmt.Errorf("upgrade the schema: %w", err)
		}
		return nil
	})
}

// rehearseMigration upgrades an older schema in a transaction that stays open, and is never committed. That locks
// tables which workers need, so it is refused beside live workers just as a real upgrade is.
func (db *DB) rehearseMigration(ctx context.Context) error {
	if version, err := schemaVersion(ctx, db); err != nil || version == newestVersion() {
		return err
	}
	tx, err := db.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return err
	}
	version, err := db.beginUpgrade(ctx, tx)
	db.rehearsal = tx
	if err != nil {
		return err
	}
	if err := applyMigrations(ctx, tx, version); err != nil {
		return model.Refuse(model.Unavailable, "the database's schema is version %v, and this Tidemark needs %v; run tidemark migrate first, since this command changes nothing: %v",
			version, newestVersion(), err)
	}
	return nil
}

// applyMigrations runs the migrations after a version in one transaction. To PostgreSQL, goose's marks are comments.
func applyMigrations(ctx context.Context, tx pgx.Tx, after int) error {
	if err := exec(ctx, tx, `set local lock_timeout = '5s'`); err != nil {
		return err
	}
	if err := createSchema(ctx, tx); err != nil {
		return err
	}
	for _, name := range migrationFiles()[after:] {
		script, err := migrations.Files.ReadFile(name)
		if err != nil {
			return err
		}
		if err := tx.Conn().PgConn().Exec(ctx, string(script)).Close(); err != nil {
			return err
		}
	}
	return nil
}

// beginUpgrade keeps other upgrades out until tx ends, and returns the schema's version. If that is an older one,
// it makes sure that no worker is alive.
func (db *DB) beginUpgrade(ctx context.Context, tx pgx.Tx) (int, error) {
	if err := exec(ctx, tx, fmt.Sprintf(`set local idle_in_transaction_session_timeout = 0; select pg_advisory_xact_lock(%d)`, migrationLock)); err != nil {
		return 0, fmt.Errorf("upgrade the schema: %w", err)
	}
	// These reads are outside tx, whose locks on the tables would hold up the migrations.
	version, err := schemaVersion(ctx, db)
	if err != nil || version == newestVersion() {
		return version, err
	}
	alive, err := olderWorkers(ctx, db)
	if err != nil || len(alive) == 0 {
		return version, err
	}
	return version, model.Refuse(model.Conflict,
		"the database's schema is version %v and this Tidemark needs %v, but older workers are using it: %v. Nothing was changed. Stop them and run tidemark migrate, or use their version of Tidemark",
		version, newestVersion(), strings.Join(alive, ", "))
}

// olderWorkers names the live workers of a schema that is not current. A worker that was killed keeps its lease for
// some seconds, so it waits until one renews its lease or all leases have run out. It reads only columns that every
// storage format has.
func olderWorkers(ctx context.Context, q Querier) ([]string, error) {
	since, err := one[time.Time](ctx, q, `select now()`)
	if err != nil {
		return nil, err
	}
	for {
		var (
			names   []string
			renewed bool
		)
		err := q.QueryRow(ctx, `
			select array_agg(format('%s (pid %s)', host, pid) order by host, pid), coalesce(bool_or(seen_at > $1), false)
			from tidemark.workers where seen_at > now() - $2::interval`, since, model.WorkerLease).Scan(&names, &renewed)
		if SQLState(err) == undefinedTable {
			return nil, nil
		}
		if err != nil || renewed || len(names) == 0 {
			return names, err
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// createSchema looks first, because "if not exists" still demands the privilege to create.
func createSchema(ctx context.Context, tx pgx.Tx) error {
	const exists = `select exists (select from pg_namespace where nspname = 'tidemark')`
	if found, err := one[bool](ctx, tx, exists); err != nil || found {
		return err
	}
	if err := exec(ctx, tx, `select pg_advisory_xact_lock($1)`, migrationLock+1); err != nil {
		return err
	}
	// Another process may have created it during the wait for the lock.
	if found, err := one[bool](ctx, tx, exists); err != nil || found {
		return err
	}
	return exec(ctx, tx, `create schema tidemark`)
}
