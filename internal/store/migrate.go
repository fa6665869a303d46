package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"tidemark/internal/model"
	"tidemark/migrations"
)

// migrationLock differs from goose's default, which the application's own migrations may use.
const migrationLock int64 = 0x746964656d61726b // "tidemark"

func (db *DB) migrate(ctx context.Context) error {
	conn := stdlib.OpenDBFromPool(db.Pool)
	defer conn.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.Files,
		goose.WithTableName("tidemark.migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	newest := sources[len(sources)-1].Version

	// A current schema needs no lock and no write, so commands also work on a standby.
	current, err := one[int64](ctx, db, `select coalesce(max(version_id), 0) from tidemark.migrations`)
	switch {
	case err != nil && sqlState(err) != undefinedTable:
		return model.Refuse(model.Unavailable, "cannot read the schema tidemark: %v", err)
	case current == newest:
		return nil
	case current > newest:
		return model.Refuse(model.Conflict, "the database's schema is version %v, and this Tidemark knows up to %v; upgrade Tidemark", current, newest)
	}
	if err := db.createSchema(ctx); err != nil {
		return model.Refuse(model.Unavailable, "cannot create the schema tidemark; grant CREATE on the database, or create the schema for this user: %v", err)
	}
	// A transaction of its own holds the lock, since a pooler would not keep a session's.
	err = pgx.BeginFunc(ctx, db.Pool, func(tx pgx.Tx) error {
		if err := exec(ctx, tx, fmt.Sprintf(`set local idle_in_transaction_session_timeout = 0; select pg_advisory_xact_lock(%d)`, migrationLock)); err != nil {
			return err
		}
		_, err := provider.Up(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("upgrade the schema: %w", err)
	}
	return nil
}

// createSchema looks first, because "if not exists" still demands the privilege to create.
func (db *DB) createSchema(ctx context.Context) error {
	return db.Tx(ctx, func(tx pgx.Tx) error {
		if err := exec(ctx, tx, `select pg_advisory_xact_lock($1)`, migrationLock+1); err != nil {
			return err
		}
		exists, err := one[bool](ctx, tx, `select exists (select from pg_namespace where nspname = 'tidemark')`)
		if err != nil || exists {
			return err
		}
		return exec(ctx, tx, `create schema tidemark`)
	})
}
