package store

import (
	"context"

	"tidemark/internal/model"
)

// InboxFilter chooses a consumer's messages. Any other field left at zero chooses all.
type InboxFilter struct {
	Consumer model.ConsumerID
	Status   model.Status
	Topic    string
	Key      []byte
	ID       model.MessageID
	Limit    int
}

// EachInboxEntry visits messages in the order they were read within each partition.
// It does not use the view tidemark.inbox, which would unpack every body.
func EachInboxEntry(ctx context.Context, q Querier, f InboxFilter, visit func(model.InboxEntry) error) error {
	return each(ctx, q, func(e *model.InboxEntry) []any {
		return []any{&e.ID.Partition, &e.ID.Batch, &e.ID.Index, &e.Topic, &e.Partition, &e.Offset, &e.Key, &e.Status, &e.Reason}
	}, visit, `
		select b.partition_id, b.number, m.n - 1, p.topic, p.partition, m.kafka_offset, m.key, s.status, coalesce(e.reason, '')
		from tidemark.batches b
		join tidemark.partitions p on p.id = b.partition_id
		cross join unnest(b.offsets, b.keys) with ordinality m (kafka_offset, key, n)
		join tidemark.lanes l on l.partition_id = p.id and l.lane = tidemark.lane_of(m.key, l.lane_count)
		left join tidemark.exceptions e on (e.partition_id, e.batch, e.index) = (b.partition_id, b.number, m.n - 1),
		lateral (select coalesce(e.status,
		    case when (b.number, m.n - 1) < (l.next_batch, l.next_index) then 'processed' else 'new' end) as status) s
		where b.consumer_id = $1
		  and $2::text in ('', s.status)
		  and ($2 in ('', 'new', 'processed')
		       or exists (select from tidemark.exceptions x where (x.partition_id, x.batch, x.status) = (b.partition_id, b.number, $2)))
		  and $3::text in ('', p.topic)
		  and ($4::bytea is null or m.key = $4)
		  and ($5::bigint = 0 or b.partition_id = $5 and b.number = $6::bigint and m.n - 1 = $7::int)
		order by p.topic collate "C", p.partition, b.number, m.n
		limit nullif($8::bigint, 0)`,
		f.Consumer, f.Status, f.Topic, f.Key, f.ID.Partition, f.ID.Batch, f.ID.Index, f.Limit)
}

// unfinishedBatch holds for a row b of batches that has a message still to be processed.
const unfinishedBatch = `(
	b.number >= (select min(next_batch) from tidemark.lanes where partition_id = b.partition_id)
	or exists (select from tidemark.exceptions where partition_id = b.partition_id and batch = b.number and status <> 'cancelled'))`

// HasUnfinished reports whether any message that the consumer read from the topic is unfinished.
func HasUnfinished(ctx context.Context, q Querier, consumer model.ConsumerID, topic string) (bool, error) {
	return one[bool](ctx, q, `
		select exists (
		    select from tidemark.batches b join tidemark.partitions p on p.id = b.partition_id
		    where b.consumer_id = $1 and p.topic = $2 and `+unfinishedBatch+`)`, consumer, topic)
}
