package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"tidemark/internal/model"
)

// DB is a way into the database. Each kind of work has a pool of its own, so that none can starve another.
// The DB that Open returns uses the pool of pages and commands.
// Supervising, Claiming, Working and Chores give the others.
type DB struct {
	*pgxpool.Pool
	*pools

	// rehearsal is the transaction in which an older schema was upgraded for a command that changes nothing.
	// If it is set, every statement runs in it.
	rehearsal pgx.Tx
}

// pools is what the DBs of one process share.
type pools struct {
	// Work serves transport and processing threads. It may have fewer connections than there are threads, so a
	// thread that holds one must never ask for another.
	Work *pgxpool.Pool

	console, supervisor, claims, chores *pgxpool.Pool

	sizes   poolSizes
	threads connectionQueue
	// urlLimit is the URL's pool_max_conns, or zero.
	urlLimit        int
	applicationName string
	// pooled is set behind a pooler such as PgBouncer, where nothing outlasts a transaction.
	pooled bool
	// signature is added to each BEGIN once the process is a worker.
	signature atomic.Pointer[string]
	// workerName is the application name that the signature sets.
	workerName atomic.Pointer[string]
	watchdog   *watchdog
}

const oldestServer = 150000

// limits bound how long a transaction waits for a lock, and how long a frozen process keeps one.
// They are set per transaction because a pooler does not keep session settings.
const limits = `set local lock_timeout = '5s'; set local idle_in_transaction_session_timeout = '10s'`

// Open connects, and creates or upgrades the schema. It refuses to upgrade while older workers are alive.
func Open(ctx context.Context, url string) (*DB, error) { return open(ctx, url, (*DB).migrate) }

// OpenUnchanged is Open for a command that must change nothing. An older schema is upgraded only inside a
// transaction, which Close rolls back. The DB is then for one goroutine at a time.
func OpenUnchanged(ctx context.Context, url string) (*DB, error) {
	return open(ctx, url, (*DB).rehearseMigration)
}

func open(ctx context.Context, url string, prepareSchema func(*DB, context.Context) error) (*DB, error) {
	db, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := prepareSchema(db, ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func connect(ctx context.Context, url string) (*DB, error) {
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
	config.MaxConnIdleTime = 30 * time.Second
	config.HealthCheckPeriod = 10 * time.Second
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	found, err := probe(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if found.pooled {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	} else if config.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.AfterConnect = allowKeeping
	}

	p := &pools{pooled: found.pooled, sizes: poolsFor(shareOf(found.room.allowed)), applicationName: config.ConnConfig.RuntimeParams["application_name"]}
	if strings.Contains(url, "pool_max_conns") {
		p.urlLimit = int(config.MaxConns)
	}
	p.threads.resize(p.threadConnections(found.room.free, 1))
	p.watchdog = newWatchdog(p, config.ConnConfig)
	config.ConnConfig.DialFunc = p.watchdog.dialing(config.ConnConfig.DialFunc)
	db := &DB{pools: p}
	for pool, size := range map[**pgxpool.Pool]int{
		&p.console: p.sizes.console, &p.supervisor: p.sizes.supervisor, &p.claims: p.sizes.claims, &p.chores: p.sizes.chores,
		&p.Work: p.threadConnections(found.room.allowed, 1),
	} {
		sized := config.Copy()
		sized.MaxConns = int32(size)
		if pool != &p.console {
			sized.MinConns = 0 // The URL's pool_min_conns would otherwise count once for each pool.
		}
		if pool == &p.Work {
			sized.AfterConnect = keepingMemory(config.AfterConnect)
		}
		sized.AfterConnect = p.watchdog.watching(sized.AfterConnect)
		if *pool, err = pgxpool.NewWithConfig(ctx, sized); err != nil {
			db.Close()
			return nil, fmt.Errorf("open the database: %w", err)
		}
	}
	db.Pool = p.console
	p.watchdog.start()
	return db, nil
}

// keepingMemory has a new backend allocate and free one large block. glibc returns freed memory to the kernel only beyond
// twice the largest block that it has seen, so the backend then keeps the few megabytes that each batch needs, and does
// not fault them in again for every statement.
func keepingMemory(next func(context.Context, *pgx.Conn) error) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `select octet_length(repeat(repeat(' ', 4096), 3072))`); err != nil || next == nil {
			return err
		}
		return next(ctx, conn)
	}
}

// server is what a first connection finds out.
type server struct {
	pooled bool
	room   serverRoom
}

// probe checks the server. It knows a pooler by the process id that it announces, which is made up.
func probe(ctx context.Context, config *pgx.ConnConfig) (server, error) {
	config = config.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // This works with a pooler and without.
	var version, pid uint32
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		defer conn.Close(ctx)
		err = conn.QueryRow(ctx, `select current_setting('server_version_num')::int, pg_backend_pid()`).Scan(&version, &pid)
	}
	if err != nil {
		return server{}, model.Refuse(model.Unavailable, "cannot reach PostgreSQL; check the database URL and that the server is up: %v", err)
	}
	if version < oldestServer {
		return server{}, model.Refuse(model.Invalid, "this server is PostgreSQL %v; Tidemark needs 15 or newer", version/10000)
	}
	room, err := measureRoom(ctx, conn, config.RuntimeParams["application_name"])
	if err != nil {
		return server{}, fmt.Errorf("read the server's connection limits: %w", err)
	}
	return server{pooled: pid != conn.PgConn().PID(), room: room}, nil
}

// Supervising returns the DB of the supervisor and its heartbeat, which nothing else may use.
func (db *DB) Supervising() *DB { return &DB{Pool: db.supervisor, pools: db.pools} }

// Claiming returns the DB with which jobs claim partitions, check on their runs, and take HTTP modules' turns.
func (db *DB) Claiming() *DB { return &DB{Pool: db.claims, pools: db.pools} }

// Working returns the DB of processing threads, which uses the Work pool for everything.
func (db *DB) Working() *DB { return &DB{Pool: db.Work, pools: db.pools} }

// Chores returns the DB of retention, sampling, alerts and the readiness probe.
func (db *DB) Chores() *DB { return &DB{Pool: db.chores, pools: db.pools} }

func (p *pools) all() []*pgxpool.Pool {
	all := []*pgxpool.Pool{p.Work, p.console, p.supervisor, p.claims, p.chores}
	return slices.DeleteFunc(all, func(pool *pgxpool.Pool) bool { return pool == nil })
}

// reset closes the idle connections now, and the others when they are released.
func (p *pools) reset() {
	for _, pool := range p.all() {
		pool.Reset()
	}
}

// Close closes every pool of the process.
func (db *DB) Close() {
	if db.rehearsal != nil {
		_ = db.rehearsal.Rollback(context.Background()) // A rollback that fails closes the connection, which rolls back too.
	}
	for _, pool := range db.all() {
		pool.Close()
	}
	db.watchdog.stop()
}

func (db *DB) querier() Querier {
	if db.rehearsal != nil {
		return db.rehearsal
	}
	return db.Pool
}

// Exec implements Querier.
func (db *DB) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return db.querier().Exec(ctx, sql, args...)
}

// Query implements Querier.
func (db *DB) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return db.querier().Query(ctx, sql, args...)
}

// QueryRow implements Querier.
func (db *DB) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return db.querier().QueryRow(ctx, sql, args...)
}

// SendBatch implements Querier.
func (db *DB) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	return db.querier().SendBatch(ctx, batch)
}

// Tx runs fn in a short transaction.
func (db *DB) Tx(ctx context.Context, fn func(pgx.Tx) error) error {
	if db.rehearsal != nil {
		return explainUntranslatable(pgx.BeginFunc(ctx, db.rehearsal, fn))
	}
	return explainLockTimeout(explainUntranslatable(db.tx(ctx, db.Pool, fn)))
}

// explainLockTimeout says what to do, for a person whose action gave way to a lock. IsLockTimeout still holds for the result.
func explainLockTimeout(err error) error {
	if !IsLockTimeout(err) {
		return err
	}
	advice := model.Refuse(model.Unavailable, "another transaction has held a lock for too long, so this step was not done; try again in a moment")
	return fmt.Errorf("%w: %w", advice, err)
}

// WorkTx runs fn in a transaction of a processing thread. If the threads' connections are all taken, it waits for one.
func (db *DB) WorkTx(ctx context.Context, fn func(pgx.Tx) error) error {
	return db.threadTx(ctx, false, fn)
}

// TransportTx is WorkTx for a transport thread. It goes before the processing threads that wait, because its
// transaction is short and its group cannot rebalance meanwhile.
func (db *DB) TransportTx(ctx context.Context, fn func(pgx.Tx) error) error {
	return db.threadTx(ctx, true, fn)
}

func (db *DB) threadTx(ctx context.Context, urgent bool, fn func(pgx.Tx) error) error {
	const tooManyConnections, pause = "53300", 200 * time.Millisecond
	if err := db.threads.enter(ctx, urgent); err != nil {
		return err
	}
	defer db.threads.leave()
	for {
		began := false
		err := db.tx(ctx, db.Work, func(tx pgx.Tx) error {
			began = true
			return fn(tx)
		})
		// The server may fill up before the limit is next worked out. Another thread's connection will then do.
		if began || SQLState(err) != tooManyConnections || db.Work.Stat().AcquiredConns()+db.Work.Stat().IdleConns() == 0 {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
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
		db.reset()
	}
	return err
}

// Snapshot runs fn on one consistent view of the database.
func (db *DB) Snapshot(ctx context.Context, fn func(pgx.Tx) error) error {
	if db.rehearsal != nil {
		return pgx.BeginFunc(ctx, db.rehearsal, fn)
	}
	return pgx.BeginTxFunc(ctx, db.Pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, fn)
}

// Rehearse runs fn on one view of the database, and rolls back whatever it writes.
func (db *DB) Rehearse(ctx context.Context, fn func(pgx.Tx) error) error {
	tx, err := db.BeginTx(ctx, pgx.TxOptions{BeginQuery: "begin isolation level repeatable read; " + limits})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // A rollback that fails closes the connection, which rolls back too.
	return fn(tx)
}

// ReadOnly reports whether the server refuses writes.
func ReadOnly(ctx context.Context, q Querier) (bool, error) {
	return one[bool](ctx, q, `select pg_is_in_recovery() or current_setting('default_transaction_read_only')::bool`)
}
