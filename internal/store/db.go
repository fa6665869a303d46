package store

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"tidemark/internal/model"
)

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// DB holds two pools, so that slow handlers cannot starve heartbeats and pages.
type DB struct {
	// Pool serves the console, commands and the supervisor.
	*pgxpool.Pool
	// Work serves transport and processing threads, whose dispatchers bound its size.
	Work *pgxpool.Pool

	// pooled is set behind a pooler such as PgBouncer, where nothing outlasts a transaction.
	pooled bool
	// signature is added to each BEGIN once the process is a worker.
	signature atomic.Pointer[string]
}

const (
	controlConnections = 6
	workConnections    = 1024
	oldestServer       = 150000
)

// limits bound how long a transaction waits for a lock, and how long a frozen process keeps one.
// They are set per transaction because a pooler does not keep session settings.
const limits = `set local lock_timeout = '5s'; set local idle_in_transaction_session_timeout = '10s'`

// Open connects, and creates or upgrades the schema.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message may quote the password.
		return nil, model.Refuse(model.Invalid, "the database URL cannot be read; write it as postgres://user:password@host:5432/database, with special characters percent-encoded")
	}
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "tidemark"
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	config.MaxConnIdleTime, config.HealthCheckPeriod = 30*time.Second, 10*time.Second
	db := &DB{}
	db.pooled, err = probe(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if db.pooled {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	} else if config.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.AfterConnect = allowKeeping
	}
	work := config.Copy()
	if !strings.Contains(url, "pool_max_conns") {
		work.MaxConns = workConnections
	}
	config.MaxConns = controlConnections

	if db.Pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if db.Work, err = pgxpool.NewWithConfig(ctx, work); err != nil {
		db.Pool.Close()
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := db.migrate(ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// probe checks the server, and reports whether a pooler stands before it: one makes up the process id that it announces.
func probe(ctx context.Context, config *pgx.ConnConfig) (pooled bool, _ error) {
	var version, pid uint32
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		defer conn.Close(ctx)
		err = conn.QueryRow(ctx, `select current_setting('server_version_num')::int, pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&version, &pid)
	}
	if err != nil {
		return false, model.Refuse(model.Unavailable, "cannot reach PostgreSQL; check the database URL and that the server is up: %v", err)
	}
	if version < oldestServer {
		return false, model.Refuse(model.Invalid, "this server is PostgreSQL %v; Tidemark needs 15 or newer", version/10000)
	}
	return pid != conn.PgConn().PID(), nil
}

// Close closes both pools.
func (db *DB) Close() {
	db.Work.Close()
	db.Pool.Close()
}

// Tx runs fn in a short transaction.
func (db *DB) Tx(ctx context.Context, fn func(pgx.Tx) error) error {
	return explainUntranslatable(db.tx(ctx, db.Pool, fn))
}

// WorkTx runs fn in a transaction of a transport or processing thread.
func (db *DB) WorkTx(ctx context.Context, fn func(pgx.Tx) error) error {
	return db.tx(ctx, db.Work, fn)
}

// tx names the isolation level because locking a row and then reading what it guards relies on it.
func (db *DB) tx(ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) error) error {
	begin := "begin isolation level read committed; " + limits
	if signature := db.signature.Load(); signature != nil {
		begin += *signature
	}
	err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: begin}, fn)
	if IsReadOnly(err) {
		// A session stays read-only after the cause is gone, and a standby stays one after a failover.
		db.Reset()
		db.Work.Reset()
	}
	return err
}

// Snapshot runs fn on one consistent view of the database.
func (db *DB) Snapshot(ctx context.Context, fn func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, db.Pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, fn)
}

// ReadOnly reports whether the server refuses writes.
func ReadOnly(ctx context.Context, q Querier) (bool, error) {
	return one[bool](ctx, q, `select pg_is_in_recovery() or current_setting('default_transaction_read_only')::bool`)
}

// one returns the single value that a query selects.
func one[T any](ctx context.Context, q Querier, sql string, args ...any) (T, error) {
	var value T
	err := q.QueryRow(ctx, sql, args...).Scan(&value)
	return value, err
}

// list scans each row into a T through the pointers that fields returns.
func list[T any](ctx context.Context, q Querier, fields func(*T) []any, sql string, args ...any) ([]T, error) {
	var items []T
	err := each(ctx, q, fields, func(item T) error { items = append(items, item); return nil }, sql, args...)
	return items, err
}

// queueList is list for a statement of a batch.
func queueList[T any](batch *pgx.Batch, items *[]T, fields func(*T) []any, sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*items, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (item T, _ error) { err := row.Scan(fields(&item)...); return item, err })
		return err
	})
}

// first returns a list's first item, and reports whether it has one.
func first[T any](items []T, err error) (item T, found bool, _ error) {
	if len(items) == 0 {
		return item, false, err
	}
	return items[0], true, err
}

// each is list for results too long to hold.
func each[T any](ctx context.Context, q Querier, fields func(*T) []any, visit func(T) error, sql string, args ...any) error {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	return rows.Err()
}

func exec(ctx context.Context, q Querier, sql string, args ...any) error {
	_, err := q.Exec(ctx, sql, args...)
	return err
}

// changed runs a statement and reports whether it touched a row.
func changed(ctx context.Context, q Querier, sql string, args ...any) (bool, error) {
	tag, err := q.Exec(ctx, sql, args...)
	return tag.RowsAffected() > 0, err
}
