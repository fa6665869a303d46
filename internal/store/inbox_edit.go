package store

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// Touched is the messages of one partition that an edit of the inbox changed.
type Touched struct {
	Partition model.PartitionID
	Bus       model.BusID
	model.Passage
}

func touchedFields(t *Touched) []any {
	return []any{&t.Partition, &t.Bus, &t.Topic, &t.Passage.Partition, &t.Messages, &t.Offsets}
}

// chosen selects what an edit needs to know of each message.
const chosen = `
	select b.partition_id, b.number as batch, m.n::int - 1 as index, b.consumer_id, sha256(m.key) as key_hash,
	       b.bus_id, b.topic, b.partition, m.kafka_offset, s.status, s.passed`

// selectTouched sums up the rows of a query named chosen.
const selectTouched = `
	select partition_id, bus_id, topic, partition, count(*), range_agg(int8range(kafka_offset, kafka_offset + 1))::text
	from chosen group by 1, 2, 3, 4 order by 3, 4`

// holdLanes waits for the threads at work on the filter's partitions, and keeps them out until the transaction ends.
func holdLanes(ctx context.Context, tx pgx.Tx, f InboxFilter) error {
	var where conditions
	f.partitions(&where)
	return exec(ctx, tx, `
		select from tidemark.lanes l join tidemark.partitions p on p.id = l.partition_id`+where.sql()+`
		order by l.partition_id, l.lane for update of l`, where.args...)
}

// CancelMessages cancels those of the chosen messages that are unfinished, and releases what they held back.
func CancelMessages(ctx context.Context, tx pgx.Tx, f InboxFilter, code model.ReasonCode) ([]Touched, error) {
	if err := holdLanes(ctx, tx, f); err != nil {
		return nil, err
	}
	f.Unfinished = true
	var where conditions
	sql := `with chosen as materialized (` + chosen + f.entries(&where, "") + where.bind(`),
		cancelled as (
		    insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, key_hash, share, reason, reason_code)
		    select partition_id, batch, index, consumer_id, 'cancelled', key_hash, coalesce(get_byte(key_hash, 0) % ?::int, 0), ?, ? from chosen
		    on conflict (partition_id, batch, index) do update
		    set status = 'cancelled', reason = excluded.reason, reason_code = excluded.reason_code, reason_args = null,
		        blocker_batch = null, blocker_index = null, retry_at = null, changed_at = now())`,
		model.LanesByKey, model.NewReason(code).String(), code)
	touched, err := list(ctx, tx, touchedFields, sql+selectTouched, where.args...)
	for i := 0; err == nil && i < len(touched); i++ {
		err = settleCancelled(ctx, tx, touched[i])
	}
	return touched, err
}

// RetryMessages makes the chosen messages new. The filter's Among says which statuses may be retried; it is checked
// again on each row as it is locked, since a thread may have processed the message meanwhile.
func RetryMessages(ctx context.Context, tx pgx.Tx, f InboxFilter) ([]Touched, error) {
	f.Unfinished = true
	var where conditions
	return list(ctx, tx, touchedFields, `
		with found as materialized (`+chosen+f.entries(&where, "")+where.bind(`),
		chosen as (
		    update tidemark.exceptions e set status = 'new', attempts = 0, retry_at = null, changed_at = now()
		    from found f
		    where (e.partition_id, e.batch, e.index) = (f.partition_id, f.batch, f.index) and e.status = any (?::text[])
		    returning f.*)`, f.among())+selectTouched, where.args...)
}

// ProcessAgain makes those of the chosen messages that are finished new, if their consumer still has their topic.
func ProcessAgain(ctx context.Context, tx pgx.Tx, f InboxFilter) ([]Touched, error) {
	// Meanwhile no consumer may be deleted, and no batch be dropped.
	err := exec(ctx, tx, `select pg_advisory_xact_lock($1) from tidemark.settings for share`, segmentsLock)
	if err := cmp.Or(err, holdLanes(ctx, tx, f)); err != nil {
		return nil, err
	}
	var where conditions
	// One that was skipped before its cursor came is simply left to the cursor again.
	touched, err := list(ctx, tx, touchedFields, `
		with chosen as materialized (`+chosen+f.entries(&where, "")+where.bind(` and s.status in ('processed', 'cancelled') and exists (
		    select from tidemark.consumers c join tidemark.consumer_topics t on t.consumer_id = c.id
		    where (c.id, c.bus_id, t.topic) = (b.consumer_id, b.bus_id, b.topic))),
		restored as (
		    delete from tidemark.exceptions e using chosen c
		    where (e.partition_id, e.batch, e.index) = (c.partition_id, c.batch, c.index) and not c.passed),
		queued as (
		    insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, key_hash, share, again)
		    select partition_id, batch, index, consumer_id, 'new', key_hash, coalesce(get_byte(key_hash, 0) % ?::int, 0), gen_random_uuid()
		    from chosen where passed
		    on conflict (partition_id, batch, index) do update
		    set status = 'new', `+noReason+`, attempts = 0, again = excluded.again, changed_at = now())`, model.LanesByKey)+selectTouched, where.args...)
	for i := 0; err == nil && i < len(touched); i++ {
		err = exec(ctx, tx, `update tidemark.lanes set finished = finished - $2, reopened = reopened + $2 where partition_id = $1 and lane = 0`,
			touched[i].Partition, touched[i].Messages)
	}
	return touched, err
}

func settleCancelled(ctx context.Context, tx pgx.Tx, t Touched) error {
	statements := &pgx.Batch{}
	statements.Queue(`update tidemark.lanes set finished = finished + $2 where partition_id = $1 and lane = 0`, t.Partition, t.Messages)
	// A held message goes on unless an earlier one still stands in its way.
	statements.Queue(`
		with blockers as materialized (
		    select distinct on (key_hash) key_hash, batch, index from tidemark.exceptions
		    where partition_id = $1 and status in ('failed', 'retrying') order by key_hash, batch, index)
		update tidemark.exceptions e set status = 'new', changed_at = now()
		from tidemark.consumers c
		where e.partition_id = $1 and e.status = 'held' and c.id = e.consumer_id
		  and not exists (select from blockers b where b.key_hash = e.key_hash and (b.batch, b.index) < (e.batch, e.index))
		  and (c.message_order <> 'strict' or not exists (select from blockers b where (b.batch, b.index) < (e.batch, e.index)))`, t.Partition)
	// With nothing left to do, the cursors need not wait for a run to pass the cancelled messages.
	statements.Queue(`
		update tidemark.lanes l set next_batch = p.last_batch + 1, next_index = 0
		from tidemark.partitions p join tidemark.partition_totals t using (id)
		where l.partition_id = $1 and p.id = $1 and t.backlog = 0`, t.Partition)
	return tx.SendBatch(ctx, statements).Close()
}
