package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	topic      = "orders"
	partitions = 6

	createOrders = `create table orders (id bigint primary key, customer text, status text, total numeric(12,2), currency text,
		items int, paid boolean, created_at timestamptz, note text, landed_at timestamptz default clock_timestamp())`
)

// orders is what the topic holds.
type orders struct {
	count, bytes int
	cents        int64
}

func produceOrders(ctx context.Context, broker string, count int) (orders, error) {
	produced := orders{count: count}
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.DefaultProduceTopic(topic))
	if err != nil {
		return produced, err
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return produced, err
	}
	source := rand.NewChaCha8([32]byte{})
	random, began := rand.New(source), time.Date(2026, 1, 20, 10, 0, 0, 0, time.UTC)
	statuses := []string{"new", "paid", "shipped", "closed"}
	outcome := kgo.AbortingFirstErrPromise(client)
	for id := range count {
		var note [42]byte
		_, _ = source.Read(note[:]) // It never fails.
		cents := random.Int64N(500_000)
		body := fmt.Appendf(nil, `{"id":%d,"customer":"customer-%d","status":%q,"total":%d.%02d,"currency":"EUR","items":%d,"paid":%t,"created_at":%q,"note":%q}`,
			id, random.IntN(50_000), statuses[random.IntN(len(statuses))], cents/100, cents%100, 1+random.IntN(20), random.IntN(2) == 0,
			began.Add(time.Duration(id)*10*time.Millisecond).Format("2006-01-02T15:04:05.000Z"), hex.EncodeToString(note[:]))
		produced.cents, produced.bytes = produced.cents+cents, produced.bytes+len(body)
		client.Produce(ctx, &kgo.Record{Key: strconv.AppendInt(nil, int64(id), 10), Value: body}, outcome.Promise())
	}
	return produced, outcome.Err()
}

func (o orders) verify(ctx context.Context, conn *pgx.Conn) error {
	var (
		count int
		cents int64
	)
	if err := conn.QueryRow(ctx, `select count(*), coalesce(sum(total) * 100, 0)::bigint from orders`).Scan(&count, &cents); err != nil {
		return err
	}
	if count != o.count || cents != o.cents {
		return fmt.Errorf("the table has %d rows worth %d cents; the topic has %d worth %d", count, cents, o.count, o.cents)
	}
	return nil
}

// landed returns when the first and the last row were written.
func landed(ctx context.Context, conn *pgx.Conn) (first, last time.Time, err error) {
	err = conn.QueryRow(ctx, `select min(landed_at), max(landed_at) from orders`).Scan(&first, &last)
	return first, last, err
}
