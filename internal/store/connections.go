package store

import (
	"context"
	"slices"
	"sync"

	"tidemark/internal/model"
)

// poolSizes are the sizes of a process's pools, apart from that of its threads.
type poolSizes struct{ console, supervisor, claims, chores int }

// Judging alerts takes two connections at once, so the chores always have at least two.
var (
	usualPools = poolSizes{console: 6, supervisor: 2, claims: 2, chores: 3}
	smallPools = poolSizes{console: 3, supervisor: 1, claims: 1, chores: 2}
)

// total includes the connection that listens for changes.
func (s poolSizes) total() int { return s.console + s.supervisor + s.claims + s.chores + 1 }

// poolsFor picks the small pools where the usual ones would take more than half of Tidemark's share.
func poolsFor(share int) poolSizes {
	if share < 2*usualPools.total() {
		return smallPools
	}
	return usualPools
}

const (
	// fewestForThreads lets a process work however full the server is.
	fewestForThreads = 2
	// mostBehindPooler is half of PgBouncer's default pool, whose real size a client cannot ask for. Threads that
	// filled that pool would make the heartbeat queue behind them.
	mostBehindPooler = 10
)

// serverRoom is how many connections the server allows this user in this database.
type serverRoom struct {
	// allowed is the least of the server's, the role's and the database's limits.
	allowed int
	// free is what other programs leave of those limits at present.
	free int
}

// shareOf is Tidemark's part of some connections. The remaining quarter is a reserve for the application.
func shareOf(connections int) int { return connections * 3 / 4 }

// measureRoom tells Tidemark's own sessions by their database, user and application name.
func measureRoom(ctx context.Context, q Querier, applicationName string) (serverRoom, error) {
	var room serverRoom
	err := q.QueryRow(ctx, `
		with others as (
			select datname = current_database() as same_database, usename = session_user as same_user from pg_stat_activity
			where datname is not null and usename is not null
			  and not (datname = current_database() and usename = session_user
			           and (application_name = $1::text or starts_with(application_name, $2::text)))
		), limits (allowed, used) as (
			select current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
			       - coalesce(current_setting('reserved_connections', true)::int, 0), (select count(*) from others)
			union all
			select rolconnlimit, (select count(*) from others where same_user) from pg_roles where rolname = session_user and rolconnlimit >= 0
			union all
			select datconnlimit, (select count(*) from others where same_database) from pg_database where datname = current_database() and datconnlimit >= 0
		)
		select min(allowed), min(allowed - used) from limits`, applicationName, signaturePrefix).Scan(&room.allowed, &room.free)
	return room, err
}

// threadConnections is what one of some processes has left for its threads, out of the server's connections.
func (p *pools) threadConnections(connections, processes int) int {
	limit := shareOf(connections)/processes - p.sizes.total()
	if p.pooled && p.urlLimit == 0 {
		limit = min(limit, mostBehindPooler/processes)
	}
	limit = max(limit, fewestForThreads)
	if p.urlLimit > 0 {
		return min(limit, p.urlLimit)
	}
	return limit
}

// LimitThreadConnections works out again how many connections this process's threads may share, and returns that.
// It falls when other programs take more connections, or another worker starts. The worker must have its lease.
func (db *DB) LimitThreadConnections(ctx context.Context) (int, error) {
	room, err := measureRoom(ctx, db, db.applicationName)
	if err != nil {
		return 0, err
	}
	workers, err := one[int](ctx, db, `select count(*) from tidemark.workers where seen_at > now() - $1::interval`, model.WorkerLease)
	if err != nil {
		return 0, err
	}
	limit := min(db.threadConnections(room.free, max(workers, 1)), int(db.Work.Stat().MaxConns()))
	db.threads.resize(limit)
	if int(db.Work.Stat().TotalConns()) > limit {
		db.Work.Reset() // Connections that are in use are closed when their transactions end.
	}
	return limit, nil
}

// connectionQueue makes threads wait their turn for a connection. Unlike a pool, it can be resized while in use.
type connectionQueue struct {
	mu          sync.Mutex
	limit, busy int
	waiting     []chan struct{}
}

func (q *connectionQueue) resize(limit int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limit = limit
	q.admit()
}

// enter waits for a turn, which leave must end. An urgent caller goes before those that wait already.
func (q *connectionQueue) enter(ctx context.Context, urgent bool) error {
	admitted := make(chan struct{})
	q.mu.Lock()
	if urgent {
		q.waiting = slices.Insert(q.waiting, 0, admitted)
	} else {
		q.waiting = append(q.waiting, admitted)
	}
	q.admit()
	q.mu.Unlock()

	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, admitted); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else {
		q.busy--
		q.admit()
	}
	return ctx.Err()
}

func (q *connectionQueue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.busy--
	q.admit()
}

func (q *connectionQueue) admit() {
	for q.busy < q.limit && len(q.waiting) > 0 {
		q.busy++
		close(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
}
