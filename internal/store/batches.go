package store

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
)

// postgresEpoch is where binary timestamps count from, in Unix microseconds.
const postgresEpoch = 946_684_800_000_000

// queueBatch puts the bodies last, so that the message to the server is grown only once.
func queueBatch(writes *pgconn.Batch, b *model.Batch) {
	count := len(b.Messages)
	headers := make([][]byte, count)
	for i := range headers {
		headers[i] = b.Messages[i].Headers.Pack()
	}
	number := func(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
	writes.ExecParams(`
		insert into tidemark.batches (segment, partition_id, number, consumer_id, messages, bytes, topic_id, replay_mark, replay_until, preceding,
		                              offsets, produced_at, keys, headers, bodies)
		values ((select max(id) from tidemark.segments), $1, $2, $3, $4::bigint, $5::bigint, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
		[][]byte{
			number(int64(b.Partition)), number(b.Number), number(int64(b.Consumer)), number(int64(count)), number(int64(b.Bytes)),
			b.TopicID[:], b.Replay.Mark[:], number(b.Replay.Until), number(b.Preceding),
			int64Array(pgtype.Int8OID, count, func(i int) int64 { return b.Messages[i].Offset }),
			int64Array(pgtype.TimestamptzOID, count, func(i int) int64 { return b.Messages[i].ProducedAt.UnixMicro() - postgresEpoch }),
			BytesArray(pgtype.ByteaOID, count, func(i int) []byte { return b.Messages[i].Key }),
			BytesArray(pgtype.ByteaOID, count, func(i int) []byte { return headers[i] }),
			BytesArray(pgtype.ByteaOID, count, func(i int) []byte { return b.Messages[i].Body }),
		}, nil, []int16{pgx.BinaryFormatCode}, nil)
}

// BatchHead describes a batch without reading its messages.
type BatchHead struct {
	Number   int64
	Consumer model.ConsumerID
	StoredAt time.Time
	Messages int
	Bytes    int
}

// BatchHeads describes the batches with those numbers, in order.
func BatchHeads(ctx context.Context, q Querier, partition model.PartitionID, numbers []int64) ([]BatchHead, error) {
	return list(ctx, q, func(h *BatchHead) []any { return []any{&h.Number, &h.Consumer, &h.StoredAt, &h.Messages, &h.Bytes} }, `
		select number, consumer_id, stored_at, messages, bytes from tidemark.batches
		where partition_id = $1 and number = any ($2) order by number`, partition, numbers)
}

// LoadBatches reads the batches with those numbers.
func LoadBatches(ctx context.Context, q Querier, partition model.PartitionID, numbers []int64) ([]*model.Batch, error) {
	rows, err := q.Query(ctx, `
		select number, consumer_id, stored_at, bytes, topic_id, replay_mark, replay_until, offsets, produced_at, keys, bodies, headers
		from tidemark.batches where partition_id = $1 and number = any ($2)`, partition, numbers)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*model.Batch, error) {
		var (
			offsets               []int64
			times                 []time.Time
			keys, bodies, headers pgtype.FlatArray[[]byte]
		)
		b := &model.Batch{Partition: partition}
		err := row.Scan(&b.Number, &b.Consumer, &b.StoredAt, &b.Bytes, (*[16]byte)(&b.TopicID), &b.Replay.Mark, &b.Replay.Until,
			&offsets, &times, &keys, &bodies, &headers)
		b.Messages = make([]model.Message, len(offsets))
		for i := 0; err == nil && i < len(offsets); i++ {
			b.Messages[i] = model.Message{Offset: offsets[i], ProducedAt: times[i], Key: keys[i], Body: bodies[i]}
			b.Messages[i].Headers, err = model.UnpackHeaders(headers[i])
		}
		return b, err
	})
}
