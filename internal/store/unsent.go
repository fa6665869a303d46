package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// Unsent is a message that is left out of its batch. Its reason is zero if it only follows another with its key.
type Unsent struct {
	*model.Outgoing
	Reason model.Phrase
}

func keyHashOf(m *model.Outgoing) []byte {
	if hash, hasKey := m.TopicKey(); hasKey {
		return hash[:]
	}
	return nil
}

// unfinishedOfKey selects the statuses of bus $1's unfinished messages whose key has a hash. Order them by status, which
// puts a failure first and needs the index. When a few keys have most of the held messages, the planner otherwise
// expects any key to turn up at once, and reads the whole table for each one that is not there.
const unfinishedOfKey = `select status from tidemark.unsent where bus_id = $1 and key_hash = hash and status in ('failed', 'held', 'released')`

// SetAside leaves messages out of their batch. Those that have a reason fail. The others are held if their key has a
// failed message, and are otherwise released to follow the earlier ones.
func SetAside(ctx context.Context, tx pgx.Tx, bus model.BusID, batch int64, messages []Unsent) error {
	hashes := column(messages, func(m *Unsent) []byte { return keyHashOf(m.Outgoing) })
	err := exec(ctx, tx, `
		insert into tidemark.unsent (bus_id, batch, id, status, reason, queued_at, topic, key_hash, key, body, headers, row_key)
		select $1, $2, id, case when reason is null then 'released' else 'failed' end, tidemark.storable(reason)::jsonb,
		       queued_at, topic, key_hash, key, body, headers, row_key
		from unnest($3::bigint[], $4::bytea[], $5::timestamptz[], $6::text[], $7::bytea[], $8::bytea[], $9::bytea[], $10::bytea[], $11::bytea[])
		     given (id, reason, queued_at, topic, key_hash, key, body, headers, row_key)`,
		bus, batch,
		column(messages, func(m *Unsent) int64 { return m.Number }),
		column(messages, func(m *Unsent) []byte {
			if m.Reason.IsZero() {
				return nil
			}
			return storableJSON(m.Reason)
		}),
		column(messages, func(m *Unsent) time.Time { return m.QueuedAt }),
		column(messages, func(m *Unsent) string { return m.Topic }),
		hashes,
		column(messages, func(m *Unsent) []byte { return m.Key }),
		column(messages, func(m *Unsent) []byte { return m.Body }),
		column(messages, func(m *Unsent) []byte { return m.PackedHeaders }),
		column(messages, func(m *Unsent) []byte { return m.RowKey }))
	if err != nil {
		return err
	}
	return exec(ctx, tx, `
		update tidemark.unsent set status = 'held' where bus_id = $1 and status = 'released' and key_hash = any (array(
		    select distinct hash from unnest($2::bytea[]) hash
		    where (`+unfinishedOfKey+` order by status limit 1) = 'failed'))`, bus, hashes)
}

// BlockedKeys returns those of a batch's keys that an earlier message holds back. A batch of retries comes before what is
// still released, so only a failure holds it. It also reports whether the producer has any unfinished messages set aside.
func BlockedKeys(ctx context.Context, tx pgx.Tx, bus model.BusID, b *SealedBatch) (blocked map[model.TopicKey]bool, hasBlockers bool, _ error) {
	var hashes [][]byte
	err := tx.QueryRow(ctx, `
		select array(
		    select distinct hash from unnest($3::bytea[]) hash
		    where (`+unfinishedOfKey+` and batch < $2 and (status = 'failed' or not $4) order by status limit 1) is not null),
		    exists (select from tidemark.unsent where bus_id = $1 and status in ('failed', 'held', 'released'))`,
		bus, b.Number, column(b.Messages, keyHashOf), b.IsRetry).Scan(&hashes, &hasBlockers)
	blocked = map[model.TopicKey]bool{}
	for _, hash := range hashes {
		blocked[model.TopicKey(hash)] = true
	}
	return blocked, hasBlockers, err
}

// TakeReleased marks the first released messages as moved, and returns them in order for a new batch.
func TakeReleased(ctx context.Context, tx pgx.Tx, bus model.BusID, limits BatchLimits) ([]model.Outgoing, error) {
	return list(ctx, tx, outgoingFields, `
		with wanted as (
		    select * from (
		        select *, coalesce(sum(coalesce(octet_length(body), 0)) over (order by id rows between unbounded preceding and 1 preceding), 0) as before
		        from (select * from tidemark.unsent where bus_id = $1 and status = 'released' order by id limit $2) first
		    ) sized where before < $3),
		moved as (
		    update tidemark.unsent u set status = 'moved', body = null, changed_at = now()
		    from wanted w where (u.bus_id, u.batch, u.id) = ($1, w.batch, w.id))
		select id, queued_at, topic, key, body, headers, row_key from wanted order by id`, bus, limits.Messages, limits.Bytes)
}

// releaseHeld releases the held messages whose keys no longer have a failed one.
func releaseHeld(ctx context.Context, tx pgx.Tx, bus model.BusID) error {
	return exec(ctx, tx, `
		update tidemark.unsent set status = 'released', changed_at = now()
		where bus_id = $1 and status = 'held' and key_hash in (
		    select key_hash from tidemark.unsent where bus_id = $1 and status in ('failed', 'held') group by 1 having bool_and(status = 'held'))`, bus)
}
