package store

import (
	"context"
	"fmt"

	"tidemark/internal/model"
)

// Heartbeat renews a worker's lease, registering it if need be.
func Heartbeat(ctx context.Context, q Querier, w model.Worker) error {
	return exec(ctx, q, `
		insert into tidemark.workers (id, host, pid, serves, busy, connection_limit, schema_version) values ($1, $2, $3, $4, $5, $6, $7)
		on conflict (id) do update set seen_at = now(), busy = excluded.busy, connection_limit = excluded.connection_limit`,
		w.ID, w.Host, w.PID, w.Serves, append([]model.BusyThreads{}, w.Busy...), w.ConnectionLimit, newestVersion())
}

// DeleteWorker removes a worker that is shutting down.
func DeleteWorker(ctx context.Context, q Querier, id model.WorkerID) error {
	return exec(ctx, q, `delete from tidemark.workers where id = $1`, id)
}

// DeleteDeadWorkers removes workers whose lease has run out.
func DeleteDeadWorkers(ctx context.Context, q Querier) error {
	return exec(ctx, q, `
		delete from tidemark.workers
		where id in (select id from tidemark.workers where seen_at < now() - $1::interval for update skip locked)`, model.WorkerLease)
}

// LiveWorkers lists workers whose lease is alive, oldest first.
func LiveWorkers(ctx context.Context, q Querier) ([]model.Worker, error) {
	return list(ctx, q, func(w *model.Worker) []any {
		return []any{&w.ID, &w.Host, &w.PID, &w.Serves, &w.StartedAt, &w.SeenAt, &w.Busy, &w.ConnectionLimit}
	}, `
		select id, host, pid, serves, started_at, seen_at, busy, connection_limit from tidemark.workers
		where seen_at > now() - $1::interval order by started_at`, model.WorkerLease)
}

const signaturePrefix = "tidemark "

// Sign puts a worker's id on this process's transactions, so that others can end them if it freezes. It also marks them
// for the triggers of a table with skip_received.
func (db *DB) Sign(worker model.WorkerID) {
	name := fmt.Sprintf("%s%x", signaturePrefix, worker[:])
	db.workerName.Store(&name)
	db.signature.Store(new(fmt.Sprintf(`; set local application_name = '%s'; set local tidemark.receiving = on`, name)))
}

// EndOrphanedTransactions frees the locks of workers whose lease has run out. PostgreSQL ends an idle transaction
// by itself, but waits for ever for a client that froze in the middle of a statement. The same goes for a connection
// that was left half open there. So a statement of this worker's is ended too, if it is two leases old and waits for its
// client, and nothing moves on its connection.
func (db *DB) EndOrphanedTransactions(ctx context.Context) error {
	return exec(ctx, db, `
		select pg_terminate_backend(pid) from pg_stat_get_activity(null) a
		where application_name ~ ('^' || $1 || '[0-9a-f]{32}$') and xact_start < now() - $2::interval
		  and datid = (select oid from pg_database where datname = current_database()) and usesysid = (select oid from pg_roles where rolname = session_user)
		  and (not exists (select from tidemark.workers where application_name = $1 || replace(id::text, '-', ''))
		       or application_name = $3::text and pid <> all ($4::bigint[])
		          and state = 'active' and wait_event in ('ClientRead', 'ClientWrite') and state_change < now() - 2 * $2::interval)`,
		signaturePrefix, model.WorkerLease, db.workerName.Load(), db.watchdog.movingBackends())
}
