package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
)

// The table of exceptions is nearly always tiny, and at times grows by a hundred thousand rows in seconds. A plan that was
// kept from its tiny days would read all of it for each row. So the statements here that look up many rows ask for a
// fresh plan, with pgx.QueryExecModeCacheDescribe.

// Exception overrides what the cursor says about one message.
type Exception struct {
	model.Place
	Consumer model.ConsumerID
	Status   model.Status
	Key      model.KeyHash
	Reason   model.Reason
	Attempts int
	// RetryIn is set for a retrying message.
	RetryIn time.Duration
}

// DueException is a message that the cursor has passed, and that is to be tried again.
type DueException struct {
	model.Place
	Attempts int
	// Again is the mark of a "process again", or zero.
	Again [16]byte
	// HoldsOthers is set for a retrying message whose key has held messages.
	HoldsOthers bool
	// LastError is PostgreSQL's message at the last attempt, if that was the reason.
	LastError string
}

// DueExceptions lists, in order, the messages of one status that are to be tried again: those that are new, or those
// that are retrying and whose time has come. It takes only the keys that would be in keyLanes under order by key,
// whatever the order is.
func DueExceptions(ctx context.Context, tx pgx.Tx, partition model.PartitionID, status model.Status, keyLanes []int, limit int) ([]DueException, error) {
	fields := func(e *DueException) []any {
		return []any{&e.Batch, &e.Index, &e.Attempts, &e.Again, &e.HoldsOthers, &e.LastError}
	}
	return list(ctx, tx, fields, `
		select batch, index, attempts, coalesce(again, '00000000-0000-0000-0000-000000000000'),
		       status = 'retrying' and (select true from tidemark.exceptions
		                                where partition_id = $1 and key_hash = e.key_hash and status = 'held' limit 1) is not null,
		       coalesce(case when reason_code = 'database' then reason_args -> 0 ->> 'literal' end, '')
		from tidemark.exceptions e
		where partition_id = $1 and status = $2 and status <> 'cancelled' and share = any ($3::int[]) and (status <> 'retrying' or `+retryIsDue+`)
		order by batch, index limit $4`, pgx.QueryExecModeCacheDescribe, partition, status, keyLanes, limit)
}

// CancelledIn lists the cancelled messages of a range of batches, both ends included.
func CancelledIn(ctx context.Context, q Querier, partition model.PartitionID, first, last int64) (map[model.Place]bool, error) {
	cancelled := map[model.Place]bool{}
	return cancelled, each(ctx, q, func(p *model.Place) []any { return []any{&p.Batch, &p.Index} },
		func(p model.Place) error { cancelled[p] = true; return nil },
		`select batch, index from tidemark.exceptions where partition_id = $1 and batch between $2 and $3 and status = 'cancelled'`, partition, first, last)
}

// Blocker is the earliest message that holds back later ones with its key.
type Blocker struct {
	Key model.KeyHash
	model.Place
}

// AllBlockers finds the blocker of every key. It reports false, with none, if more than so many messages stand in others' way.
func AllBlockers(ctx context.Context, q Querier, partition model.PartitionID, most int) ([]Blocker, bool, error) {
	found, err := list(ctx, q, func(b *Blocker) []any { return []any{(*keyHashScanner)(&b.Key), &b.Batch, &b.Index} }, `
		select key_hash, batch, index from tidemark.exceptions
		where partition_id = $1 and key_hash is not null and status in ('failed', 'retrying', 'held')
		order by key_hash, batch, index limit $2`, partition, most+1)
	if len(found) > most {
		return nil, false, err
	}
	return slices.CompactFunc(found, func(a, b Blocker) bool { return a.Key == b.Key }), true, err
}

// Blockers finds the blocker of each of the keys that has one.
func Blockers(ctx context.Context, q Querier, partition model.PartitionID, keys []model.KeyHash) ([]Blocker, error) {
	return list(ctx, q, func(b *Blocker) []any { return []any{(*keyHashScanner)(&b.Key), &b.Batch, &b.Index} }, `
		select wanted.key_hash, first.batch, first.index
		from unnest($2::bytea[]) wanted (key_hash),
		lateral (select batch, index from tidemark.exceptions
		         where partition_id = $1 and key_hash = wanted.key_hash and status in ('failed', 'retrying', 'held')
		         order by batch, index limit 1) first`, pgx.QueryExecModeCacheDescribe, partition, keyHashes(keys))
}

// FirstBlocker finds the earliest message of the partition that holds others back, if there is one.
func FirstBlocker(ctx context.Context, q Querier, partition model.PartitionID) ([]Blocker, error) {
	return list(ctx, q, func(b *Blocker) []any { return []any{&b.Batch, &b.Index} }, `
		select first.batch, first.index
		from unnest(array['failed', 'retrying', 'held']) wanted (status),
		lateral (select batch, index from tidemark.exceptions
		         where partition_id = $1 and status = wanted.status and status <> 'cancelled' order by batch, index limit 1) first
		order by 1, 2 limit 1`, partition)
}

// AddExceptions inserts exceptions for messages that have none, as those at a cursor do.
func AddExceptions(ctx context.Context, tx pgx.Tx, partition model.PartitionID, exceptions []Exception) error {
	return insertExceptions(ctx, tx, partition, exceptions, "")
}

// SaveExceptions inserts or replaces exceptions.
func SaveExceptions(ctx context.Context, tx pgx.Tx, partition model.PartitionID, exceptions []Exception) error {
	return insertExceptions(ctx, tx, partition, exceptions, `
		on conflict (partition_id, batch, index) do update
		set status = excluded.status, attempts = excluded.attempts, retry_at = excluded.retry_at, changed_at = now(),
		    reason = excluded.reason, reason_code = excluded.reason_code, reason_args = excluded.reason_args,
		    blocker_batch = excluded.blocker_batch, blocker_index = excluded.blocker_index, cause = excluded.cause`)
}

func insertExceptions(ctx context.Context, tx pgx.Tx, partition model.PartitionID, exceptions []Exception, onConflict string) error {
	if len(exceptions) == 0 {
		return nil
	}
	numbers := func(field func(*Exception) int64) []byte {
		return Int8Array(len(exceptions), func(i int) int64 { return field(&exceptions[i]) })
	}
	texts := func(field func(*Exception) []byte) []byte {
		values := column(exceptions, field)
		return BytesArray(pgtype.ByteaOID, len(values), func(i int) []byte { return values[i] })
	}
	insert := Pipeline{Tx: tx}
	err := insert.QueueInsert(ctx, `
		insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, key_hash, share, attempts, retry_at,
		                                 reason, reason_code, reason_args, blocker_batch, blocker_index, cause)
		select $1::bigint, batch, index, consumer, status, key_hash, coalesce(get_byte(key_hash, 0) % $2::bigint, 0), attempts,
		       case when status = 'retrying' then clock_timestamp() + retry_in * interval '1 microsecond' end,
		       nullif(tidemark.storable(reason), ''), nullif(code, ''), tidemark.storable(args)::jsonb,
		       nullif(blocker_batch, 0), case when blocker_batch > 0 then blocker_index end,
		       tidemark.storable(cause)
		from (select unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]), encode(unnest($6::bytea[]), 'escape'), unnest($7::bytea[]),
		             unnest($8::bigint[]), unnest($9::bigint[]), unnest($10::bigint[]), unnest($11::bigint[]),
		             encode(unnest($12::bytea[]), 'escape'), unnest($13::bytea[]), unnest($14::bytea[]), unnest($15::bytea[]))
		     e (batch, index, consumer, status, key_hash, attempts, retry_in, blocker_batch, blocker_index, code, cause, reason, args)`+onConflict,
		[][]byte{
			int8Param(int64(partition)),
			int8Param(model.LanesByKey),
			numbers(func(e *Exception) int64 { return e.Batch }),
			numbers(func(e *Exception) int64 { return int64(e.Index) }),
			numbers(func(e *Exception) int64 { return int64(e.Consumer) }),
			texts(func(e *Exception) []byte { return []byte(e.Status) }),
			texts(func(e *Exception) []byte { return keyHashOrNull(&e.Key) }),
			numbers(func(e *Exception) int64 { return int64(e.Attempts) }),
			numbers(func(e *Exception) int64 { return e.RetryIn.Microseconds() }),
			numbers(func(e *Exception) int64 { return e.Reason.Blocker.Batch }),
			numbers(func(e *Exception) int64 { return int64(e.Reason.Blocker.Index) }),
			texts(func(e *Exception) []byte { return []byte(e.Reason.Code) }),
			texts(func(e *Exception) []byte {
				if e.Status != model.StatusFailed {
					return nil
				}
				return []byte(e.Reason.Cause().String())
			}),
			texts(func(e *Exception) []byte { return []byte(e.Reason.String()) }),
			texts(func(e *Exception) []byte { return encodeReasonArgs(e.Reason) }),
		})
	if err != nil {
		return err
	}
	return insert.Send(ctx)
}

// DeleteExceptions leaves the messages to the cursor, which has passed them: they are processed.
func DeleteExceptions(ctx context.Context, tx pgx.Tx, partition model.PartitionID, places []model.Place) error {
	return exec(ctx, tx, `
		delete from tidemark.exceptions where ctid = any (array(
		    select found.ctid from unnest($2::bigint[], $3::int[]) done (batch, index),
		    lateral (select ctid from tidemark.exceptions where (partition_id, batch, index) = ($1, done.batch, done.index) limit 1) found))`,
		pgx.QueryExecModeCacheDescribe, partition,
		column(places, func(p *model.Place) int64 { return p.Batch }), column(places, func(p *model.Place) int { return p.Index }))
}

// ReleaseKeys queues the first messages that are held under each of the distinct keys, about limit in all and at least
// one of each key. When those are finished, the next ones are released in turn. One that is still behind a blocker is
// held again.
func ReleaseKeys(ctx context.Context, tx pgx.Tx, partition model.PartitionID, keys []model.KeyHash, limit int) error {
	if len(keys) == 0 {
		return nil
	}
	return exec(ctx, tx, `
		update tidemark.exceptions set status = 'new', changed_at = now()
		where ctid = any (array(
		    select held.ctid from unnest($2::bytea[]) wanted (key_hash),
		    lateral (select ctid from tidemark.exceptions
		             where partition_id = $1 and key_hash = wanted.key_hash and status = 'held' order by batch, index limit $3) held))`,
		pgx.QueryExecModeCacheDescribe, partition, keyHashes(keys), max(limit/len(keys), 1))
}

// ReleasePartition is ReleaseKeys for a partition whose messages all wait for one another.
func ReleasePartition(ctx context.Context, tx pgx.Tx, partition model.PartitionID, limit int) error {
	return exec(ctx, tx, `
		update tidemark.exceptions set status = 'new', changed_at = now()
		where ctid = any (array(select ctid from tidemark.exceptions where partition_id = $1 and status = 'held' order by batch, index limit $2))`,
		pgx.QueryExecModeCacheDescribe, partition, limit)
}

// ReleaseTopic queues every held message of a topic, once no thread is at work on its partitions.
func ReleaseTopic(ctx context.Context, tx pgx.Tx, bus model.BusID, topic string) error {
	const partitions = `partition_id in (select id from tidemark.partitions where bus_id = $1 and topic = $2)`
	if _, err := HoldLanes(ctx, tx, InboxFilter{Bus: bus, Topic: topic}); err != nil {
		return err
	}
	return exec(ctx, tx, `update tidemark.exceptions set status = 'new', changed_at = now() where status = 'held' and `+partitions, bus, topic)
}

func keyHashes(keys []model.KeyHash) [][]byte { return column(keys, keyHashOrNull) }

func keyHashOrNull(key *model.KeyHash) []byte {
	if *key == (model.KeyHash{}) {
		return nil
	}
	return key[:]
}

type keyHashScanner model.KeyHash

// ScanBytes implements pgtype.BytesScanner.
func (k *keyHashScanner) ScanBytes(b []byte) error {
	copy(k[:], b)
	return nil
}
