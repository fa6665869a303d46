package store

import (
	"context"
	"time"

	"tidemark/internal/model"
)

// InboxFilter chooses messages. A field left at zero chooses all.
type InboxFilter struct {
	Bus      model.BusID
	Consumer model.ConsumerID
	Status   model.Status
	// Among, unless it is nil, lists the statuses that a message may have. Unlike Status it rules out no batch early.
	Among []model.Status
	// Unfinished leaves out processed and cancelled messages.
	Unfinished bool
	Topic      string
	Range      *OffsetRange
	Key        []byte
	ID         model.MessageID
	// Only, unless it is nil, lists the messages to choose from.
	Only []model.MessageID
	// Before leaves out all but the earlier messages of the same partition.
	Before model.MessageID
	// Cause is that of a failure.
	Cause string
	// From and Until bound the time of storing, both included.
	From, Until time.Time
	// ProducedFrom and ProducedUntil do so for the message's own time.
	ProducedFrom, ProducedUntil time.Time
	// LeavesSuperseded leaves out a message if a later one with its key, in its partition, is processed.
	LeavesSuperseded bool
	// Selection leaves out the messages that are not in it.
	Selection     SelectionID
	Offset, Limit int

	// held, unless it is nil, lists the partitions whose lanes an edit holds. The edit must touch no other.
	held []model.PartitionID
}

// OffsetRange is offsets of one partition in one life of its topic, from From up to Until.
type OffsetRange struct {
	TopicID     model.TopicID
	Partition   int32
	From, Until int64
	// Among, unless it is nil, leaves out the other offsets of the range.
	Among []int64
}

// unfinishedBatch holds for a row b of batches that has a message still to be processed, or one that is set aside.
//
// The cursors are read once for the statement. Its snapshot keeps each new version of a lane from being cleared away,
// so a look for each batch would take ever longer, and would slow processing down with it.
const unfinishedBatch = `(
	b.number >= ((select jsonb_object_agg(partition_id, batch) from (
	    select partition_id, min(next_batch) as batch from tidemark.lanes group by 1) cursors) -> b.partition_id::text)::bigint
	or exists (select from tidemark.exceptions where partition_id = b.partition_id and batch = b.number and status <> 'cancelled')
	or exists (select from tidemark.set_aside where partition_id = b.partition_id and batch = b.number))`

// amongUnfinished holds for a row b of batches that has a message still to be processed. It suits a search, which
// must not look at every batch.
const amongUnfinished = `(b.partition_id, b.number) in (
	select id, generate_series((select min(next_batch) from tidemark.lanes where partition_id = id), last_batch) from tidemark.partitions
	union all
	select partition_id, batch from tidemark.exceptions where status <> 'cancelled')`

func (f InboxFilter) among() []string {
	return column(f.Among, func(status *model.Status) string { return string(*status) })
}

// partitions adds the conditions that concern a row p of partitions.
func (f InboxFilter) partitions(where *conditions) {
	where.addIf(f.Bus != 0, `p.bus_id = ?`, f.Bus)
	where.addIf(f.Consumer != 0, `p.bus_id = (select bus_id from tidemark.consumers where id = ?)`, f.Consumer)
	where.addIf(f.Topic != "", `p.topic = ?`, f.Topic)
	where.addIf(f.ID.Partition != 0, `p.id = ?`, f.ID.Partition)
	where.addIf(f.Before.Partition != 0, `p.id = ?`, f.Before.Partition)
	where.addIf(f.held != nil, `p.id = any (?::bigint[])`, f.held)
	where.addIf(f.Selection != SelectionID{}, `p.id in (select partition_id from tidemark.selected where selection_id = ?)`, [16]byte(f.Selection))
	if f.Range != nil {
		where.addIf(true, `p.partition = ?`, f.Range.Partition)
	}
}

// joinOnly joins each row b of batches to the indexes of its messages that are in Only, and drops a batch that has none.
func (f InboxFilter) joinOnly(where *conditions) (join, indexes string) {
	if f.Only == nil {
		return "", "null::int4multirange"
	}
	return where.bind(`
		join (select partition_id, batch, range_agg(int4range(index, index + 1)) as indexes
		      from unnest(?::bigint[], ?::bigint[], ?::int[]) id (partition_id, batch, index) group by 1, 2) listed
		    on (listed.partition_id, listed.batch) = (b.partition_id, b.number)`,
		column(f.Only, func(id *model.MessageID) int64 { return int64(id.Partition) }),
		column(f.Only, func(id *model.MessageID) int64 { return id.Batch }),
		column(f.Only, func(id *model.MessageID) int { return id.Index })), "listed.indexes"
}

// batches adds the conditions that rule out a whole row b of batches, whose partition is p. It returns the expression
// for the indexes of the batch's messages that are in the filter's selection.
func (f InboxFilter) batches(where *conditions) (selected string) {
	excepted := f.Status != "" && f.Status != model.StatusNew && f.Status != model.StatusProcessed
	f.partitions(where)
	where.addIf(!f.ProducedFrom.IsZero(), `?::timestamptz <= any (b.produced_at)`, f.ProducedFrom)
	where.addIf(!f.ProducedUntil.IsZero(), `?::timestamptz >= any (b.produced_at)`, f.ProducedUntil)
	where.addIf(f.Consumer != 0, `b.consumer_id = ?`, f.Consumer)
	where.addIf(f.ID.Partition != 0, `b.number = ?`, f.ID.Batch)
	where.addIf(f.Unfinished || f.Status == model.StatusNew, amongUnfinished)
	where.addIf(f.Key != nil, `? = any (b.keys)`, f.Key)
	where.addIf(excepted, `(b.partition_id, b.number) in (select partition_id, batch from tidemark.exceptions where status = ?)`, f.Status)
	where.addIf(f.Cause != "", `(b.partition_id, b.number) in (select partition_id, batch from tidemark.exceptions where status = 'failed' and cause = ?)`, f.Cause)
	where.addIf(!f.From.IsZero(), `b.stored_at >= ?`, f.From)
	where.addIf(!f.Until.IsZero(), `b.stored_at <= ?`, f.Until)
	if f.Range != nil {
		where.addIf(true, `not tidemark.topics_differ(b.topic_id, ?) and b.offsets[1] < ? and b.offsets[b.messages] >= ?`, [16]byte(f.Range.TopicID), f.Range.Until, f.Range.From)
	}
	where.addIf(f.Before.Partition != 0, `b.number <= ?`, f.Before.Batch)
	selected = "null::int4multirange"
	if f.Selection != (SelectionID{}) {
		selected = where.bind(`(select indexes from tidemark.selected
		                        where (selection_id, partition_id, batch) = (?::uuid, b.partition_id, b.number))`, [16]byte(f.Selection))
		where.addIf(true, selected+` is not null`)
	}
	return selected
}

// entries is the FROM and WHERE of the chosen messages: batch b, message m, exception e, and s for what follows
// from them. Unlike the view tidemark.inbox it rules out whole batches first, and leaves bodies packed.
func (f InboxFilter) entries(where *conditions, batchOrder string) string {
	latest := ""
	if f.LeavesSuperseded {
		latest = f.joinLatest(where)
	}
	joinOnly, only := f.joinOnly(where)
	selected := f.batches(where)
	batches := where.sql()

	where.addIf(f.Only != nil, `m.n::int - 1 <@ b.only_indexes`)
	where.addIf(f.Before.Partition != 0, `(b.number, m.n - 1) < (?::bigint, ?::bigint)`, f.Before.Batch, f.Before.Index)
	where.addIf(f.Selection != SelectionID{}, `m.n::int - 1 <@ b.selected`)
	where.addIf(f.ID.Partition != 0, `m.n - 1 = ?::int`, f.ID.Index)
	where.addIf(f.Key != nil, `m.key = ?`, f.Key)
	where.addIf(!f.ProducedFrom.IsZero(), `m.produced_at >= ?`, f.ProducedFrom)
	where.addIf(!f.ProducedUntil.IsZero(), `m.produced_at <= ?`, f.ProducedUntil)
	where.addIf(f.LeavesSuperseded, `latest.place is null or latest.place <= array[b.number, m.n]`)
	times := "null::timestamptz[]"
	if !f.ProducedFrom.IsZero() || !f.ProducedUntil.IsZero() {
		times = "b.produced_at"
	}
	where.addIf(f.Cause != "", `e.status = 'failed' and e.cause = ?`, f.Cause)
	where.addIf(f.Status != "", `s.status = ?`, f.Status)
	where.addIf(f.Among != nil, `s.status = any (?::text[])`, f.among())
	where.addIf(f.Unfinished, `s.status not in ('processed', 'cancelled')`)
	if f.Range != nil {
		where.addIf(true, `m.kafka_offset >= ? and m.kafka_offset < ?`, f.Range.From, f.Range.Until)
		where.addIf(f.Range.Among != nil, `m.kafka_offset = any (?::bigint[])`, f.Range.Among)
	}
	return `
		from (select b.*, p.bus_id, p.topic, p.partition, ` + selected + ` as selected, ` + only + ` as only_indexes
		      from tidemark.batches b join tidemark.partitions p on p.id = b.partition_id` + joinOnly + batches + batchOrder + ` offset 0) b
		cross join lateral (select count(*)::smallint as lane_count, array_agg(next_batch order by lane) as next_batch,
		                           array_agg(next_index order by lane) as next_index
		                    from tidemark.lanes where partition_id = b.partition_id) l
		cross join unnest(b.offsets, b.keys, ` + times + `) with ordinality m (kafka_offset, key, produced_at, n)` + latest + `
		left join lateral (select * from tidemark.exceptions
		                   where (partition_id, batch, index) = (b.partition_id, b.number, m.n::int - 1) limit 1) e on true,
		lateral (select tidemark.lane_of(m.key, l.lane_count) + 1 as n) lane,
		lateral (select (b.number, m.n - 1) < (l.next_batch[lane.n], l.next_index[lane.n]) as passed) c,
		lateral (select c.passed, coalesce(e.status, case when c.passed then 'processed' else 'new' end) as status) s` + where.sql()
}

// joinLatest finds, for each key, the place of its last processed message. It reads only from the first batch that could
// have a chosen message.
func (f InboxFilter) joinLatest(where *conditions) string {
	if !f.ProducedFrom.IsZero() {
		where.addIf(true, `b.stored_at >= (select stored_at from tidemark.batches where ?::timestamptz <= any (produced_at) order by stored_at limit 1)`, f.ProducedFrom)
	}
	processed := InboxFilter{Bus: f.Bus, Topic: f.Topic, Key: f.Key, From: f.From, Status: model.StatusProcessed, held: f.held}
	where.addIf(f.Consumer != 0, `p.bus_id = (select bus_id from tidemark.consumers where id = ?)`, f.Consumer)
	return `
		left join (select b.partition_id, m.key, max(array[b.number, m.n]) as place` + processed.entries(where, "") + ` group by 1, 2) latest
		    on (latest.partition_id, latest.key) = (b.partition_id, m.key)`
}

const selectEntries = `
	select b.partition_id, b.number, m.n - 1, b.topic, b.partition, m.kafka_offset, m.key, s.status,
	       b.bus_id, b.consumer_id, b.stored_at, coalesce(e.attempts, 0), case when s.status = 'retrying' then e.retry_at end,` + reasonColumns

func entryFields(e *model.InboxEntry) []any {
	return append([]any{
		&e.ID.Partition, &e.ID.Batch, &e.ID.Index, &e.Topic, &e.Partition, &e.Offset, &e.Key, &e.Status,
		&e.Bus, &e.Consumer, &e.StoredAt, &e.Attempts, &e.RetryAt,
	}, reasonFields(&e.Reason)...)
}

// Order is the order of a list of messages or batches.
type Order string

// The orders, as those of EachInboxEntry and NewestEntries.
const (
	AsRead      Order = ` order by p.topic collate "C", p.partition, b.number`
	NewestFirst Order = ` order by b.stored_at desc, b.partition_id desc, b.number desc`
)

// BatchPlace says where a batch is, and how large.
type BatchPlace struct {
	Partition model.PartitionID
	Number    int64
	Topic     string
	Bytes     int
}

// CandidateBatches lists the batches that may have a message which the filter chooses. It unpacks none.
func CandidateBatches(ctx context.Context, q Querier, f InboxFilter, order Order) ([]BatchPlace, error) {
	var where conditions
	f.batches(&where)
	return list(ctx, q, func(b *BatchPlace) []any { return []any{&b.Partition, &b.Number, &b.Topic, &b.Bytes} }, `
		select b.partition_id, b.number, p.topic, b.bytes
		from tidemark.batches b join tidemark.partitions p on p.id = b.partition_id`+where.sql()+string(order), where.args...)
}

// EachInboxEntry visits messages in the order they were read within each partition.
func EachInboxEntry(ctx context.Context, q Querier, f InboxFilter, visit func(model.InboxEntry) error) error {
	var where conditions
	entries := f.entries(&where, string(AsRead))
	return each(ctx, q, entryFields, visit,
		selectEntries+entries+` order by b.topic collate "C", b.partition, b.number, m.n`+page(f.Offset, f.Limit), where.args...)
}

// NewestEntries lists messages, the last stored first. Batches are unpacked only until the limit is reached.
func NewestEntries(ctx context.Context, q Querier, f InboxFilter) ([]model.InboxEntry, error) {
	const order = string(NewestFirst)
	var where conditions
	entries := f.entries(&where, order)
	return list(ctx, q, entryFields, selectEntries+entries+order+`, m.n desc`+page(f.Offset, f.Limit), where.args...)
}

// ReadsEveryBatch reports whether the filter looks for a key or the message's own time, or the caller reads bodies, and
// nothing in the filter leads straight to a few batches.
func (f InboxFilter) ReadsEveryBatch(readsBodies bool) bool {
	isNarrow := f.Status != "" && f.Status != model.StatusProcessed || f.Unfinished || f.Cause != "" || f.ID.Partition != 0
	return (f.Key != nil || readsBodies || !f.ProducedFrom.IsZero() || !f.ProducedUntil.IsZero()) && !isNarrow
}

// NewestStretch finds the newest batches within the filter's times that a search can read in a moment. It returns
// when the first of them was stored, and whether they are all that there are.
func NewestStretch(ctx context.Context, q Querier, f InboxFilter, mostBatches int, readsBodies bool) (start time.Time, isLast bool, _ error) {
	mostBytes := 128 << 20
	if !readsBodies {
		mostBytes *= 16 // A search by key reads no bodies.
	}
	var where conditions
	where.addIf(!f.From.IsZero(), `stored_at >= ?`, f.From)
	where.addIf(!f.Until.IsZero(), `stored_at <= ?`, f.Until)
	sql := `
		select stored_at from (
		    select stored_at, row_number() over newest as batches, sum(bytes) over newest as bytes from tidemark.batches` + where.sql() + `
		    window newest as (order by stored_at desc rows unbounded preceding)) counted` + where.bind(`
		where batches >= ?::bigint or bytes >= ?::bigint limit 1`, mostBatches, mostBytes)
	start, found, err := first(list(ctx, q, func(at *time.Time) []any { return []any{at} }, sql, where.args...))
	return start, !found, err
}

// CountInbox counts the chosen messages.
func CountInbox(ctx context.Context, q Querier, f InboxFilter) (int64, error) {
	var where conditions
	entries := f.entries(&where, "")
	return one[int64](ctx, q, `select count(*)`+entries, where.args...)
}

// HasUnfinished reports whether any message that the consumer read from the topic is unfinished.
func HasUnfinished(ctx context.Context, q Querier, consumer model.ConsumerID, topic string) (bool, error) {
	return one[bool](ctx, q, `
		select exists (
		    select from tidemark.batches b join tidemark.partitions p on p.id = b.partition_id
		    where b.consumer_id = $1 and p.topic = $2 and `+amongUnfinished+`)`, consumer, topic)
}
