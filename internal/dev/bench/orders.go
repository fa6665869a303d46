package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	createOrders = `create table orders (id bigint primary key, customer text, status text, total numeric(12,2), currency text,
		items int, paid boolean, created_at timestamptz, note text, landed_at timestamptz default clock_timestamp());`
	sumOrders = `select count(*) || ' ' || coalesce(sum(total) * 100, 0)::bigint from orders`
)

// ordersTopic describes a topic of orders.
type ordersTopic struct {
	name              string
	partitions, count int
	// noteBytes is how many random bytes a note spells out, 42 unless set. One order in badEvery does not fit the table.
	noteBytes, badEvery int
}

// orders is a filled topic. sum is what sumOrders gives once it is loaded.
type orders struct {
	ordersTopic
	sum string
}

// largestRecordBatch is what the topics take.
const largestRecordBatch = 60 << 20

// newProducer creates a topic, and returns a client that writes to it.
func (b *bench) newProducer(ctx context.Context, topic string, partitions int, options ...kgo.Opt) (*kgo.Client, error) {
	defaults := []kgo.Opt{
		kgo.SeedBrokers(b.kafka.Address), kgo.DefaultProduceTopic(topic), kgo.UnknownTopicRetries(-1),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MaxBufferedBytes(64 << 20),
	}
	client, err := kgo.NewClient(append(defaults, options...)...)
	if err != nil {
		return nil, err
	}
	if _, err = kadm.NewClient(client).CreateTopic(ctx, int32(partitions), 1, map[string]*string{"max.message.bytes": new(fmt.Sprint(largestRecordBatch))}, topic); err != nil {
		client.Close()
	}
	return client, err
}

// orderSource makes the same orders in every run.
type orderSource struct {
	bytes  *rand.ChaCha8
	random *rand.Rand
	note   []byte
}

func newOrderSource(noteBytes int) *orderSource {
	bytes := rand.NewChaCha8([32]byte{})
	return &orderSource{bytes, rand.New(bytes), make([]byte, cmp.Or(noteBytes, 42))}
}

func (s *orderSource) next(id int, bad bool) (_ *kgo.Record, cents int64) {
	statuses := []string{"new", "paid", "shipped", "closed"}
	began := time.Date(2026, 1, 20, 10, 0, 0, 0, time.UTC)
	_, _ = s.bytes.Read(s.note) // It never fails.
	cents = s.random.Int64N(500_000)
	units := cents / 100
	if bad {
		units += 1e10 // Too much for numeric(12,2).
	}
	body := fmt.Appendf(nil, `{"id":%d,"customer":"customer-%d","status":%q,"total":%d.%02d,"currency":"EUR","items":%d,"paid":%t,"created_at":%q,"note":"%s"}`,
		id, s.random.IntN(50_000), statuses[s.random.IntN(len(statuses))], units, cents%100, 1+s.random.IntN(20), s.random.IntN(2) == 0,
		began.Add(time.Duration(id)*10*time.Millisecond).Format("2006-01-02T15:04:05.000Z"), hex.EncodeToString(s.note))
	return &kgo.Record{Key: strconv.AppendInt(nil, int64(id), 10), Value: body}, cents
}

// produceOrders fills a topic, unless an earlier workload has.
func (b *bench) produceOrders(ctx context.Context, topic ordersTopic) (orders, error) {
	if filled, ok := b.filled[topic]; ok {
		return filled, nil
	}
	client, err := b.newProducer(ctx, topic.name, topic.partitions, kgo.ProducerBatchMaxBytes(1_000_012+int32(topic.noteBytes/10)))
	if err != nil {
		return orders{}, err
	}
	defer client.Close()
	source := newOrderSource(topic.noteBytes)
	outcome := kgo.AbortingFirstErrPromise(client)
	var good, sum int64
	for id := range topic.count {
		bad := topic.badEvery > 0 && id%topic.badEvery == topic.badEvery/2
		record, cents := source.next(id, bad)
		client.Produce(ctx, record, outcome.Promise())
		if !bad {
			good++
			sum += cents
		}
	}
	b.filled[topic] = orders{topic, fmt.Sprint(good, sum)}
	return b.filled[topic], outcome.Err()
}
