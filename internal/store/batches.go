package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
)

func queueBatch(writes *pgx.Batch, b *model.Batch) {
	count := len(b.Messages)
	offsets, times := make([]int64, count), make([]time.Time, count)
	keys, bodies, headers := make([][]byte, count), make([][]byte, count), make([][]byte, count)
	for i := range b.Messages {
		m := &b.Messages[i]
		offsets[i], times[i], keys[i], bodies[i], headers[i] = m.Offset, m.ProducedAt, m.Key, m.Body, m.Headers.Pack()
	}
	writes.Queue(`
		insert into tidemark.batches (partition_id, number, consumer_id, segment, messages, bytes, offsets, produced_at, keys, bodies, headers)
		values ($1, $2, $3, (select max(id) from tidemark.segments), $4, $5, $6, $7, $8, $9, $10)
		returning stored_at`,
		b.Partition, b.Number, b.Consumer, count, b.Bytes, offsets, times,
		pgtype.FlatArray[[]byte](keys), pgtype.FlatArray[[]byte](bodies), pgtype.FlatArray[[]byte](headers),
	).QueryRow(func(row pgx.Row) error { return row.Scan(&b.StoredAt) })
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
		select number, consumer_id, stored_at, bytes, offsets, produced_at, keys, bodies, headers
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
		err := row.Scan(&b.Number, &b.Consumer, &b.StoredAt, &b.Bytes, &offsets, &times, &keys, &bodies, &headers)
		b.Messages = make([]model.Message, len(offsets))
		for i := 0; err == nil && i < len(offsets); i++ {
			b.Messages[i] = model.Message{Offset: offsets[i], ProducedAt: times[i], Key: keys[i], Body: bodies[i]}
			b.Messages[i].Headers, err = model.UnpackHeaders(headers[i])
		}
		return b, err
	})
}
