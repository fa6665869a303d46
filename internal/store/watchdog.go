package store

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A firewall that forgets a connection, or a server that vanishes in a failover, leaves the connection half open: nothing
// more arrives on it, not even an error. TCP gives up after a quarter of an hour, and behind a proxy never. Meanwhile the
// process's heartbeats may go on over other connections, so nobody would take its work over.
//
// A time limit on statements would not do, since a handler or a backfill may rightly take long. So when a connection has
// been silent for a while, the watchdog asks the server, over a new connection, whether anything is being done for it.

const (
	// suspiciousSilence is how long a connection may wait for the server before the watchdog asks about it.
	suspiciousSilence = 7 * time.Second
	watchdogInterval  = 2 * time.Second
	// pingTimeout is how long an idle connection may take to answer before another is used in its place.
	pingTimeout = 3 * time.Second
)

// watchedConn knows how long it has been waiting for the network.
type watchedConn struct {
	net.Conn
	watchdog *watchdog
	// waiters counts the reads and writes in progress. movedAt is when the last one began, as time since the watchdog's start.
	waiters atomic.Int32
	movedAt atomic.Int64
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.beginWait()
	defer c.waiters.Add(-1)
	return c.Conn.Read(p)
}

// Write goes piece by piece, so that a large message on a slow network is not taken for silence.
func (c *watchedConn) Write(p []byte) (written int, err error) {
	const pieceBytes = 1 << 20
	for written < len(p) && err == nil {
		var n int
		c.beginWait()
		n, err = c.Conn.Write(p[written:min(written+pieceBytes, len(p))])
		c.waiters.Add(-1)
		written += n
	}
	return written, err
}

func (c *watchedConn) beginWait() {
	c.movedAt.Store(int64(time.Since(c.watchdog.startedAt)))
	c.waiters.Add(1)
}

func (c *watchedConn) Close() error {
	c.watchdog.backends.Delete(c)
	return c.Conn.Close()
}

// watchdog closes the pools' connections that are half open. Whoever waits on one then gets an error, as in any outage.
type watchdog struct {
	pools *pools
	// config makes the connections on which it asks.
	config    *pgx.ConnConfig
	startedAt time.Time
	// backends maps each *watchedConn of a pool to its backend's process id.
	backends sync.Map
	// stop ends the watchdog, and waits for that.
	stop func()
}

func newWatchdog(p *pools, config *pgx.ConnConfig) *watchdog {
	w := &watchdog{pools: p, config: config.Copy(), startedAt: time.Now(), stop: func() {}}
	w.config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return w
}

// start must be called once the pools exist.
func (w *watchdog) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
}

// dialing makes connections that can be watched.
func (w *watchdog) dialing(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn, watchdog: w}, nil
	}
}

// watching begins to watch each new connection of a pool, and then calls next, which may be nil.
func (w *watchdog) watching(next func(context.Context, *pgx.Conn) error) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		network := conn.PgConn().Conn()
		if secured, isSecured := network.(*tls.Conn); isSecured {
			network = secured.NetConn()
		}
		if watched, isWatched := network.(*watchedConn); isWatched {
			w.backends.Store(watched, conn.PgConn().PID())
		}
		if next == nil {
			return nil
		}
		return next(ctx, conn)
	}
}

// isLongAgo reports whether a connection that last moved then has been silent for suspiciously long.
func (w *watchdog) isLongAgo(movedAt int64) bool {
	return time.Since(w.startedAt)-time.Duration(movedAt) > suspiciousSilence
}

// movingBackends lists the backends whose connections have carried something lately.
func (w *watchdog) movingBackends() []int64 {
	moving := []int64{}
	for key, value := range w.backends.Range {
		conn, pid := key.(*watchedConn), value.(uint32) //nolint:forcetypeassert // The map has nothing else.
		if !w.isLongAgo(conn.movedAt.Load()) {
			moving = append(moving, int64(pid))
		}
	}
	return moving
}

// wait is one unbroken silence of a connection.
type wait struct {
	conn    *watchedConn
	pid     uint32
	movedAt int64
}

// run closes a connection only if it is found unattended twice in a row, since the first time its answer may be on its way.
func (w *watchdog) run(ctx context.Context) {
	var suspects []wait
	for sleep(ctx, watchdogInterval) == nil {
		unattended := w.findUnattended(ctx)
		hasClosed := false
		for _, found := range unattended {
			if slices.Contains(suspects, found) && found.conn.movedAt.Load() == found.movedAt {
				found.conn.Close()
				hasClosed = true
			}
		}
		if hasClosed {
			w.pools.reset() // The idle connections have probably gone the same way.
		}
		suspects = unattended
	}
}

// findUnattended lists the long waits for which the server is doing nothing. It finds none while the server cannot be asked.
func (w *watchdog) findUnattended(ctx context.Context) []wait {
	var waits []wait
	for key, value := range w.backends.Range {
		conn, pid := key.(*watchedConn), value.(uint32) //nolint:forcetypeassert // The map has nothing else.
		isWaiting := conn.waiters.Load() > 0
		if movedAt := conn.movedAt.Load(); isWaiting && w.isLongAgo(movedAt) {
			waits = append(waits, wait{conn, pid, movedAt})
		}
	}
	if waits == nil {
		return nil
	}
	busy, err := w.busyBackends(ctx)
	// A pooler does not say which backend serves a connection, so any that is busy may be the one.
	if err != nil || w.pools.pooled && len(busy) > 0 {
		return nil
	}
	return slices.DeleteFunc(waits, func(found wait) bool { return slices.Contains(busy, found.pid) })
}

// busyBackends lists this user's backends that have been at work for some time. One that cannot get rid of its answer does
// not count. An idle transaction of this worker does, because the server itself ends that when its time is up.
func (w *watchdog) busyBackends(ctx context.Context) ([]uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, suspiciousSilence)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, w.config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	// A server with track_activities off gives no times, and the state "disabled". All its backends then count as busy.
	// So do all of them if the state is hidden, as it is from a login that has switched to another role.
	return list(ctx, conn, func(pid *uint32) []any { return []any{pid} }, `
		select pid::bigint from pg_stat_activity
		where datname = current_database() and usename = session_user and pid <> pg_backend_pid()
		  and (state is null or state not like 'idle%' and wait_event is distinct from 'ClientWrite' or application_name = $1::text)
		  and (not $2::boolean or xact_start is null or xact_start < now() - interval '1 second')`, w.pools.workerName.Load(), w.pools.pooled)
}
