package store

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// The outbox is three tables seen as one list: the queue, the sealed batches, and the messages that were set aside.
// PostgreSQL cannot resolve escapes, so no query here reads a filter's Contains. FindOutgoing turns it into Numbers.

type outboxQuery struct {
	model.OutboxFilter
	where conditions
}

// matching adds the conditions on a message named m, whose row_key is JSON of the given form.
func (o *outboxQuery) matching(topic, rowKey string) {
	where := &o.where
	where.addIf(o.Topic != "", topic+` = ?`, o.Topic)
	where.addIf(o.ID != model.OutgoingID{}, `m.id = ? and tidemark.message_id(m.queued_at, m.id) = ?`, o.ID.Number(), [16]byte(o.ID))
	where.addIf(o.UpTo != 0, `m.id <= ?`, o.UpTo)
	// A row's Kafka key is known only once the row has been read. Until then it is found by its primary key as that is shown,
	// or by the value of a key that has one column.
	where.addIf(o.Key != nil, `m.key = ? or m.key is null and ? in (convert_to(`+rowKey+`::text, 'UTF8'),
		(select convert_to(min(value), 'UTF8') from jsonb_each_text(`+rowKey+`) having count(*) = 1))`, o.Key, o.Key)
	where.addIf(o.Numbers != nil, `m.id in (select unnest(?::bigint[]))`, o.Numbers)
}

const storedRowKey = `convert_from(m.row_key, 'UTF8')::jsonb`

func (o *outboxQuery) wants(status model.OutboxStatus) bool {
	return o.Status == "" || o.Status == status
}

// queued is the WHERE clause for tidemark.queue m.
func (o *outboxQuery) queued() string {
	o.where.addIf(!o.wants(model.OutboxQueued), `false`)
	o.where.addIf(o.Bus != 0, `m.bus_id = ?`, o.Bus)
	o.matching("m.topic", "m.row_key")
	return o.where.sql()
}

// unsent is the WHERE clause for tidemark.unsent m.
func (o *outboxQuery) unsent() string {
	o.where.addIf(o.Status == "", `m.status <> 'moved'`)
	o.where.addIf(o.Status != "", `m.status = ?`, strings.Replace(string(o.Status), string(model.OutboxQueued), "released", 1))
	o.where.addIf(o.Bus != 0, `m.bus_id = ?`, o.Bus)
	o.matching("m.topic", storedRowKey)
	return o.where.sql()
}

// sealed is the FROM and WHERE clauses for the messages m of batches b, with their receipts r. The batches come newest first.
func (o *outboxQuery) sealed() string {
	where := &o.where
	where.addIf(!o.wants(model.OutboxQueued) && !o.wants(model.OutboxSent), `false`)
	where.addIf(o.Bus != 0, `b.bus_id = ?`, o.Bus)
	const confirmed = `(select coalesce(max(number), 0) from tidemark.receipts where bus_id = b.bus_id)`
	where.addIf(o.Status == model.OutboxQueued, `b.number > `+confirmed)
	where.addIf(o.Status == model.OutboxSent, `b.number <= `+confirmed)
	where.addIf(o.ID != model.OutgoingID{}, `b.last_id >= ? and b.first_id <= ?`, o.ID.Number(), o.ID.Number())
	if len(o.Numbers) > 0 {
		where.addIf(true, `b.last_id >= ? and b.first_id <= ?`, slices.Min(o.Numbers), slices.Max(o.Numbers))
	}
	where.addIf(o.Numbers != nil && len(o.Numbers) == 0, `false`)
	where.addIf(o.Key != nil, `? = any (b.keys)`, o.Key)
	where.addIf(o.Topic != "", `? = any (b.topics)`, []byte(o.Topic))
	from := ` from (select * from tidemark.sealed_batches b` + where.sql() + ` order by number desc offset 0) b
		left join lateral (select * from tidemark.receipts r where (r.bus_id, r.number) = (b.bus_id, b.number) limit 1) r on true
		cross join unnest(b.ids, b.queued_at, b.topics, b.keys, b.bodies, b.headers, b.row_keys, r.partitions, r.offsets)
		    m (id, queued_at, topic, key, body, headers, row_key, partition, kafka_offset)`
	where.addIf(true, `(select true from tidemark.unsent u where (u.bus_id, u.batch, u.id) = (b.bus_id, b.number, m.id)) is null`)
	o.matching(`encode(m.topic, 'escape')`, storedRowKey)
	return from + where.sql()
}

// EachOutboxEntry visits the messages that a filter chooses, newest first. It leaves out their bodies, unless it asks
// for them or chooses one by its id.
func EachOutboxEntry(ctx context.Context, q Querier, f model.OutboxFilter, visit func(model.OutboxEntry) error) error {
	o := outboxQuery{OutboxFilter: f}
	body := "null::bytea"
	if f.WithBodies || f.ID != (model.OutgoingID{}) {
		body = "m.body"
	}
	// Each of the three tables gives at most the rows up to the end of the page.
	reach := 0
	if f.Limit > 0 {
		reach = f.Offset + f.Limit
	}
	first := page(0, reach)
	return each(ctx, q, func(e *model.OutboxEntry) []any {
		return append(outgoingFields(&e.Outgoing), &e.Bus, &e.Status, &e.Reason, &e.SentAt, &e.Partition, &e.Offset)
	}, visit, `
		select id, queued_at, topic, key, body, headers, row_key, bus_id, status, reason, sent_at, partition, kafka_offset from (
		    (select m.id, m.queued_at, m.topic, m.key, `+body+`, convert_to(m.headers::text, 'UTF8'), convert_to(m.row_key::text, 'UTF8'), m.bus_id,
		            'queued', '{}'::jsonb, null::timestamptz, null::bigint, null::bigint, null::bigint
		     from tidemark.queue m`+o.queued()+` order by m.id desc`+first+`)
		    union all
		    (select m.id, m.queued_at, m.topic, m.key, `+body+`, m.headers, m.row_key, m.bus_id,
		            replace(m.status, 'released', 'queued'), coalesce(m.reason, '{}'), null, null, null, m.batch
		     from tidemark.unsent m`+o.unsent()+` order by m.batch desc, m.id desc`+first+`)
		    union all
		    (select m.id, m.queued_at, encode(m.topic, 'escape'), m.key, `+body+`, m.headers, m.row_key, b.bus_id,
		            case when r.number is null then 'queued' else 'sent' end, '{}', r.sent_at, m.partition, m.kafka_offset, b.number`+
		o.sealed()+` order by b.number desc, m.id desc`+first+`)
		) entries (id, queued_at, topic, key, body, headers, row_key, bus_id, status, reason, sent_at, partition, kafka_offset, batch)
		order by batch desc nulls first, id desc`+page(f.Offset, f.Limit), o.where.args...)
}

// FindOutgoing returns the numbers of those chosen messages whose key and body pass a test. If the filter has a limit,
// it reads each table only as far as that page can reach. The result is not nil.
func FindOutgoing(ctx context.Context, tx pgx.Tx, f model.OutboxFilter, test func(key, body []byte) bool) ([]int64, error) {
	// The orders are those of EachOutboxEntry.
	tables := []func(o *outboxQuery) string{
		func(o *outboxQuery) string { return ` from tidemark.queue m` + o.queued() + ` order by m.id desc` },
		func(o *outboxQuery) string {
			return ` from tidemark.unsent m` + o.unsent() + ` order by m.batch desc, m.id desc`
		},
		func(o *outboxQuery) string { return o.sealed() + ` order by b.number desc, m.id desc` },
	}
	numbers := []int64{}
	for _, table := range tables {
		o := outboxQuery{OutboxFilter: f}
		declaration := `declare outgoing no scroll cursor for select m.id, m.key, m.body` + table(&o)
		if err := exec(ctx, tx, declaration, o.where.args...); err != nil {
			return nil, err
		}
		found, err := fetchMatching(ctx, tx, f, test)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, found...)
	}
	return numbers, nil
}

// fetchMatching reads the cursor of FindOutgoing until it has enough messages, and closes it.
func fetchMatching(ctx context.Context, tx pgx.Tx, f model.OutboxFilter, test func(key, body []byte) bool) (numbers []int64, _ error) {
	fields := func(m *model.Outgoing) []any { return []any{&m.Number, &m.Key, &m.Body} }
	for hasMore := true; hasMore && (f.Limit == 0 || len(numbers) < f.Offset+f.Limit); {
		hasMore = false
		err := each(ctx, tx, fields, func(m model.Outgoing) error {
			hasMore = true
			if test(m.Key, m.Body) {
				numbers = append(numbers, m.Number)
			}
			return nil
		}, `fetch 1000 from outgoing`)
		if err != nil {
			return nil, err
		}
	}
	return numbers, exec(ctx, tx, `close outgoing`)
}

// The edits below need the filter's bus, which the caller has locked with LockProducer. Each returns how many messages it changed.

// RetryOutgoing releases the chosen failed messages, and those that they held.
func RetryOutgoing(ctx context.Context, tx pgx.Tx, f model.OutboxFilter) (int64, error) {
	o := outboxQuery{OutboxFilter: f}
	tag, err := tx.Exec(ctx, `update tidemark.unsent m set status = 'released', reason = null, changed_at = now()`+o.unsent()+` and status = 'failed'`, o.where.args...)
	if err != nil {
		return 0, err
	}
	return tag.RowsAffected(), releaseHeld(ctx, tx, f.Bus)
}

// SkipOutgoing cancels those of the chosen messages that are unsent, except in a batch that may be on its way to Kafka.
func SkipOutgoing(ctx context.Context, tx pgx.Tx, f model.OutboxFilter) (int64, error) {
	o := outboxQuery{OutboxFilter: f}
	skipped, err := one[int64](ctx, tx, `
		with cancelled as (
		    update tidemark.unsent m set status = 'cancelled', changed_at = now()`+o.unsent()+` and status in ('failed', 'held', 'released') returning 1),
		dequeued as (delete from tidemark.queue m`+o.queued()+` returning *),
		kept as (
		    insert into tidemark.unsent (bus_id, batch, id, was_sealed, status, queued_at, topic, key, body, headers, row_key)
		    select bus_id, (select coalesce(max(number), 0) from tidemark.receipts r where r.bus_id = d.bus_id), id, false, 'cancelled',
		           queued_at, topic, key, body, convert_to(headers::text, 'UTF8'), convert_to(row_key::text, 'UTF8')
		    from dequeued d returning 1)
		select (select count(*) from cancelled) + (select count(*) from kept)`, o.where.args...)
	if err == nil {
		err = exec(ctx, tx, `update tidemark.producers set also_finished = also_finished + $2 where bus_id = $1`, f.Bus, skipped)
	}
	if err != nil {
		return 0, err
	}
	return skipped, releaseHeld(ctx, tx, f.Bus)
}

// SendAgain queues a new copy of each chosen message that is sent or cancelled. For a table's row it queues the key.
func SendAgain(ctx context.Context, tx pgx.Tx, f model.OutboxFilter) (int64, error) {
	o := outboxQuery{OutboxFilter: f}
	tag, err := tx.Exec(ctx, `
		insert into tidemark.queue (bus_id, topic, key, body, headers, row_key)
		select bus_id, topic, case when row_key is null then key end, case when row_key is null then body end,
		       convert_from(headers, 'UTF8')::jsonb, `+storedRowKey+` from (
		    select m.id, m.bus_id, m.topic, m.key, m.body, m.headers, m.row_key from tidemark.unsent m`+o.unsent()+` and status = 'cancelled'
		    union all
		    select m.id, b.bus_id, encode(m.topic, 'escape'), m.key, m.body, m.headers, m.row_key`+o.sealed()+` and r.number is not null
		) m order by id`, o.where.args...)
	return tag.RowsAffected(), err
}

// LastOutgoingNumber is the number of the last message that has been queued.
func LastOutgoingNumber(ctx context.Context, q Querier) (int64, error) {
	return one[int64](ctx, q, `select coalesce(pg_sequence_last_value('tidemark.queue_ids'), 0)`)
}
