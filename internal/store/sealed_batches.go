package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
)

// SealedBatch is messages that go to Kafka together. They never change, but some may be set aside.
type SealedBatch struct {
	Number int64
	// Nonce is a random UUID.
	Nonce    string
	IsRetry  bool
	Messages []model.Outgoing
	// SetAside has the numbers of the messages that are left out.
	SetAside map[int64]bool
}

// Marker is what is sent with the batch.
func (b *SealedBatch) Marker() model.Marker {
	return model.Marker{Batch: b.Number, Nonce: b.Nonce, Messages: len(b.Messages) - len(b.SetAside)}
}

// SealBatch stores a batch, whose messages are in order, and gives it its nonce. It returns ErrClaimLost if the batch before it
// is unknown: a failover has then taken the database back, under a claim that the standby had too.
func SealBatch(ctx context.Context, tx pgx.Tx, bus model.BusID, b *SealedBatch) error {
	count := len(b.Messages)
	// An array ends with its last element that is not null.
	array := func(part func(*model.Outgoing) []byte) []byte {
		length := count
		for length > 0 && part(&b.Messages[length-1]) == nil {
			length--
		}
		return BytesArray(pgtype.ByteaOID, length, func(i int) []byte { return part(&b.Messages[i]) })
	}
	var topic []byte
	isRetry := []byte{0}
	if b.IsRetry {
		isRetry[0] = 1
	}
	params := [][]byte{
		int8Param(int64(bus)), int8Param(b.Number), isRetry, int8Param(int64(count)), int8Param(b.Messages[0].Number), int8Param(b.Messages[count-1].Number),
		Int8Array(count, func(i int) int64 { return b.Messages[i].Number }),
		TimeArray(count, func(i int) time.Time { return b.Messages[i].QueuedAt }),
		array(func(m *model.Outgoing) []byte {
			topic = append(topic[:0], m.Topic...)
			return topic
		}),
		array(func(m *model.Outgoing) []byte { return m.Key }),
		array(func(m *model.Outgoing) []byte { return m.PackedHeaders }),
		array(func(m *model.Outgoing) []byte { return m.RowKey }),
		array(func(m *model.Outgoing) []byte { return m.Body }),
	}
	statements := &Pipeline{Tx: tx}
	err := statements.queueRow(ctx, `
		insert into tidemark.sealed_batches (bus_id, number, nonce, is_retry, messages, first_id, last_id, ids, queued_at, topics, keys, headers, row_keys, bodies)
		select $1::bigint, $2::bigint, gen_random_uuid(), $3::boolean, $4::bigint, $5::bigint, $6::bigint,
		       $7::bigint[], $8::timestamptz[], $9::bytea[], $10::bytea[], $11::bytea[], $12::bytea[], $13::bytea[]
		where $2::bigint = 1 or exists (select from tidemark.receipts where bus_id = $1::bigint and number = $2::bigint - 1)
		   or exists (select from tidemark.sealed_batches where bus_id = $1::bigint and number = $2::bigint - 1)
		returning nonce::text`, params, func(values [][]byte, found bool) error {
		if !found {
			return ErrClaimLost
		}
		b.Nonce = string(values[0])
		return nil
	})
	if err != nil {
		return err
	}
	return statements.Send(ctx)
}

// LoadSealedBatch reads a batch, with what has been set aside from it.
func LoadSealedBatch(ctx context.Context, q Querier, bus model.BusID, number int64) (*SealedBatch, error) {
	b := &SealedBatch{Number: number, SetAside: map[int64]bool{}}
	var setAside []int64
	err := q.QueryRow(ctx, `
		select nonce::text, is_retry, array(select id from tidemark.unsent where bus_id = $1 and batch = $2 and was_sealed)
		from tidemark.sealed_batches where bus_id = $1 and number = $2`, bus, number).Scan(&b.Nonce, &b.IsRetry, &setAside)
	if err != nil {
		return nil, err
	}
	for _, id := range setAside {
		b.SetAside[id] = true
	}
	b.Messages, err = list(ctx, q, outgoingFields, `
		select m.id, m.queued_at, encode(m.topic, 'escape'), m.key, m.body, m.headers, m.row_key
		from tidemark.sealed_batches b, `+sealedMessages+` where bus_id = $1 and number = $2 order by m.n`, bus, number)
	return b, err
}

// sealedMessages unpacks a batch named b.
const sealedMessages = `unnest(b.ids, b.queued_at, b.topics, b.keys, b.bodies, b.headers, b.row_keys) with ordinality m (id, queued_at, topic, key, body, headers, row_key, n)`

func outgoingFields(m *model.Outgoing) []any {
	return []any{&m.Number, &m.QueuedAt, &m.Topic, &m.Key, &m.Body, &m.PackedHeaders, &m.RowKey}
}

// lastConfirmed is the number of the last batch of bus $1 that has a receipt.
const lastConfirmed = `(select coalesce(max(number), 0) from tidemark.receipts where bus_id = $1)`

// SendingState is how far a producer has got, by the database.
type SendingState struct {
	// Confirmed is the last batch that Kafka is known to have. It is zero before the first.
	Confirmed model.Marker
	// Pending describes the batches that have been sealed since, in order.
	Pending []model.Marker
	// IsBelieved is set if a person has said to go on from here, whatever Kafka has.
	IsBelieved bool
	// HasBlockers is set if any message is failed, held or released.
	HasBlockers bool
}

// LoadSendingState reads a producer's state.
func LoadSendingState(ctx context.Context, q Querier, bus model.BusID) (state SendingState, err error) {
	err = q.QueryRow(ctx, `
		select coalesce(r.number, 0), coalesce(r.nonce::text, ''), coalesce(r.marker_offset, 0), is_believed,
		       exists (select from tidemark.unsent where bus_id = $1 and status in ('failed', 'held', 'released'))
		from tidemark.producers p left join tidemark.receipts r on r.bus_id = $1 and r.number = `+lastConfirmed+` where p.bus_id = $1`, bus).
		Scan(&state.Confirmed.Batch, &state.Confirmed.Nonce, &state.Confirmed.Offset, &state.IsBelieved, &state.HasBlockers)
	if err != nil {
		return state, err
	}
	state.Pending, err = list(ctx, q, func(m *model.Marker) []any { return []any{&m.Batch, &m.Nonce, &m.Messages} }, `
		select number, nonce::text, messages - (select count(*) from tidemark.unsent u where (u.bus_id, u.batch) = (b.bus_id, b.number) and was_sealed)
		from tidemark.sealed_batches b where bus_id = $1 and number > $2 order by number`, bus, state.Confirmed.Batch)
	return state, err
}

// Receipt says where Kafka has put a batch. Partitions and Offsets have an entry for each message, or are nil if those are unknown.
type Receipt struct {
	model.Marker
	Partitions, Offsets []int64
}

// Confirm records that Kafka has a batch. Like SealBatch, it returns ErrClaimLost if a failover has taken the batch away.
func Confirm(ctx context.Context, tx pgx.Tx, bus model.BusID, r Receipt) error {
	isSealed, err := changed(ctx, tx, `
		insert into tidemark.receipts (bus_id, number, nonce, total, marker_offset, partitions, offsets)
		select bus_id, number, nonce, $4 + coalesce((select total from tidemark.receipts where bus_id = $1 order by number desc limit 1), 0), $5, $6, $7
		from tidemark.sealed_batches where bus_id = $1 and number = $2 and nonce = $3::text::uuid`,
		bus, r.Batch, r.Nonce, r.Messages, r.Offset, r.Partitions, r.Offsets)
	if err == nil && !isSealed {
		return ErrClaimLost
	}
	return err
}

// LastSentOffsets returns, for each partition that a producer's last few kept batches went to, the offset of its last message.
func LastSentOffsets(ctx context.Context, q Querier, bus model.BusID) (map[model.TopicPartition]int64, error) {
	const batches = 10
	type sent struct {
		model.TopicPartition
		offset int64
	}
	offsets := map[model.TopicPartition]int64{}
	// A message that was set aside has offset 0 in its receipt.
	return offsets, each(ctx, q, func(s *sent) []any { return []any{&s.Topic, &s.Partition, &s.offset} },
		func(s sent) error {
			offsets[s.TopicPartition] = s.offset
			return nil
		}, `
		select encode(m.topic, 'escape'), m.partition, max(m.kafka_offset)
		from (select number, partitions, offsets from tidemark.receipts where bus_id = $1 order by number desc limit $2) r
		join tidemark.sealed_batches b on b.bus_id = $1 and b.number = r.number,
		     unnest(b.topics, r.partitions, r.offsets) m (topic, partition, kafka_offset)
		where m.kafka_offset > 0 group by r.number, m.topic, m.partition order by r.number`, bus, batches)
}

// Unconfirm has the kept batches after a number sent again, and returns how many messages those had sent.
func Unconfirm(ctx context.Context, tx pgx.Tx, bus model.BusID, after int64) (int64, error) {
	total := func() (int64, error) { return one[int64](ctx, tx, finishedSending("$1"), bus) }
	before, err := total()
	if err != nil {
		return 0, err
	}
	messages, err := one[int64](ctx, tx, `
		with gone as (
		    delete from tidemark.receipts r using tidemark.sealed_batches b
		    where r.bus_id = $1 and r.number > $2 and (b.bus_id, b.number) = (r.bus_id, r.number)
		    returning b.messages - (select count(*) from tidemark.unsent u where (u.bus_id, u.batch) = (b.bus_id, b.number) and was_sealed) as sent)
		select coalesce(sum(sent), 0)::bigint from gone`, bus, after)
	if err != nil {
		return 0, err
	}
	now, err := total()
	if err != nil {
		return 0, err
	}
	// The count of finished messages must never fall.
	return messages, exec(ctx, tx, `update tidemark.producers set also_finished = also_finished + $2 where bus_id = $1`, bus, before-now)
}

// PruneSent removes the oldest of a producer's batches that were sent before the expiry, and reports whether it
// removed any. The last receipt always stays, and so does what is unfinished.
func PruneSent(ctx context.Context, tx pgx.Tx, bus model.BusID, e Expiry) (bool, error) {
	const atOnce = 200
	if err := exec(ctx, tx, `select from tidemark.producers where bus_id = $1 for key share`, bus); err != nil {
		return false, err
	}
	return one[bool](ctx, tx, `
		with old as (
		    select coalesce(max(number), -1) as through from (select number, sent_at from tidemark.receipts where bus_id = $1 order by number limit $3) oldest
		    where sent_at <= greatest(now() - $2::interval, $4::timestamptz)),
		batches as (delete from tidemark.sealed_batches where bus_id = $1 and number <= (table old)),
		unsent as (
		    delete from tidemark.unsent
		    where bus_id = $1 and batch <= (table old) and status in ('moved', 'cancelled') and changed_at <= greatest(now() - $2::interval, $4::timestamptz)),
		receipts as (delete from tidemark.receipts where bus_id = $1 and number <= (table old) and number < `+lastConfirmed+` returning 1)
		select exists (table receipts)`, bus, e.Retention, atOnce, e.Until)
}
