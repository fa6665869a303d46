//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

const (
	orderedTopic, keyedTopic = "ordered", "keyed"
	// heldKeyPrefix marks the keys that bad messages have.
	heldKeyPrefix = "held-"
	burstInterval = 100 * time.Millisecond
)

// readTopics are those of the bus.
var readTopics = []string{orderedTopic, keyedTopic, postedTopic, foldedTopic, sectionedTopic, mirroredTopic}

var partitionCounts = map[string]int32{
	orderedTopic: 4, keyedTopic: 4, postedTopic: 2, foldedTopic: 2, sectionedTopic: 2, mirroredTopic: 2, outgoingTopic: 4, stockTopic: 2,
}

// traffic writes a steady stream: half of it plainly, and half in transactions of which a fifth are aborted.
type traffic struct {
	brokers   []string
	perSecond int
	// committed counts the records that Kafka has acknowledged as committed.
	committed atomic.Int64
	// offered counts all that were made.
	offered atomic.Int64
	// isSlowed cuts the rate to a tenth. It never stops, since a partition shows that it is alive by moving.
	isSlowed atomic.Bool
}

func (t *traffic) burst(random *rand.Rand, serial *int, name string) []*kgo.Record {
	size := t.perSecond / 2 / int(time.Second/burstInterval)
	if t.isSlowed.Load() {
		size = max(size/10, 1)
	}
	records := make([]*kgo.Record, size)
	for i := range records {
		*serial++
		records[i] = t.next(random, fmt.Sprint(name, "-", *serial))
	}
	return records
}

// next makes a record, with a body that no other has. A quarter go to each topic of the SQL handler, and most others to rules.
func (t *traffic) next(random *rand.Rand, name string) *kgo.Record {
	// The keys of rules move on, so that each row ends after a few messages, and stays as evidence of those.
	const recordsPerKey, keysInUse = 40, 30
	id := int(t.offered.Add(1))/recordsPerKey + random.IntN(keysInUse)
	switch share := random.IntN(100); {
	case share < 28:
		return foldedRecord(random, id, name)
	case share < 38:
		return sectionedRecord(random, id, name)
	case share < 48:
		return mirroredRecord(random, id, name)
	case share < 50:
		return &kgo.Record{Topic: postedTopic, Key: fmt.Append(nil, "k", random.IntN(100)), Value: []byte(name)}
	}
	key := fmt.Sprint("k", random.IntN(500))
	state := "good"
	switch draw := random.IntN(2000); {
	case draw == 0:
		key = fmt.Sprint(heldKeyPrefix, random.IntN(20))
		state = "bad"
	case draw < 4:
		key = fmt.Sprint(heldKeyPrefix, random.IntN(20))
	}
	return &kgo.Record{Topic: []string{orderedTopic, keyedTopic}[random.IntN(2)], Key: []byte(key), Value: []byte(state + " " + name)}
}

// lastRecord ends a partition. For rules it is a tombstone, of a key that no row has.
func lastRecord(topic string, partition int32) *kgo.Record {
	last := &kgo.Record{Topic: topic, Partition: partition, Key: fmt.Appendf(nil, `{"id":"last-%d"}`, partition)}
	if !isConverted(topic) {
		last.Value = []byte("good last")
	}
	return last
}

func (t *traffic) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(t.brokers...), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(200*time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RetryBackoffFn(func(int) time.Duration { return 200 * time.Millisecond }))...)
}

// writePlainly returns once stop is closed and its records are acknowledged.
func (t *traffic) writePlainly(ctx context.Context, stop <-chan struct{}, random *rand.Rand) error {
	client, err := t.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	serial := 0
	ticks := time.Tick(burstInterval)
	for {
		select {
		case <-stop:
			return client.Flush(ctx)
		case <-ticks:
		}
		for _, r := range t.burst(random, &serial, "plain") {
			client.Produce(ctx, r, func(_ *kgo.Record, err error) {
				if err == nil {
					t.committed.Add(1)
				}
			})
		}
	}
}

// writeTransactions starts a new producer whenever a fault breaks one, which also ends its open transaction.
func (t *traffic) writeTransactions(ctx context.Context, stop <-chan struct{}, random *rand.Rand) error {
	for serial := 0; ctx.Err() == nil; time.Sleep(burstInterval) {
		client, err := t.newClient(kgo.TransactionalID("traffic"), kgo.TransactionTimeout(20*time.Second))
		if err != nil {
			return err
		}
		for err == nil {
			err = t.writeTransaction(ctx, client, random, &serial)
			select {
			case <-stop:
				if err == nil {
					client.Close()
					return nil
				}
			default:
			}
		}
		client.Close()
	}
	return ctx.Err()
}

func (t *traffic) writeTransaction(ctx context.Context, client *kgo.Client, random *rand.Rand, serial *int) error {
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	outcome := kgo.AbortingFirstErrPromise(client)
	written := 0
	for range 1 + random.IntN(4) {
		for _, r := range t.burst(random, serial, "transactional") {
			client.Produce(ctx, r, outcome.Promise())
			written++
		}
		time.Sleep(burstInterval)
	}
	commit := kgo.TransactionEndTry(random.IntN(5) > 0)
	err := errors.Join(client.Flush(ctx), outcome.Err())
	if err == nil {
		err = client.EndTransaction(ctx, commit)
	}
	if err == nil && commit {
		t.committed.Add(int64(written))
	}
	return err
}

// readLog reads every committed record that the consumers read, and returns the partitions' ends too.
func (t *traffic) readLog(ctx context.Context) (log []record, ends map[model.TopicPartition]int64, err error) {
	ends, err = t.readCommitted(ctx, readTopics, func(r *kgo.Record) {
		log = append(log, record{place{model.TopicPartition{Topic: r.Topic, Partition: r.Partition}, r.Offset}, string(r.Key), string(r.Value)})
	})
	return log, ends, err
}

// readCommitted reads topics to their ends with a plain consumer.
func (t *traffic) readCommitted(ctx context.Context, topics []string, visit func(*kgo.Record)) (ends map[model.TopicPartition]int64, _ error) {
	client, err := t.newClient(kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// A last plain record comes after every marker, so that the ends stand still.
	closer, err := t.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	if err := awaitStable(ctx, kadm.NewClient(closer), topics); err != nil {
		return nil, err
	}
	ends = map[model.TopicPartition]int64{}
	for _, topic := range topics {
		for partition := range max(partitionCounts[topic], 1) {
			last := lastRecord(topic, partition)
			if err := closer.ProduceSync(ctx, last).FirstErr(); err != nil {
				return nil, err
			}
			ends[model.TopicPartition{Topic: topic, Partition: partition}] = last.Offset + 1
		}
	}
	for left := len(ends); left > 0; {
		polling, cancel := context.WithTimeout(ctx, patience)
		fetches := client.PollFetches(polling)
		cancel()
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset+1 == ends[model.TopicPartition{Topic: r.Topic, Partition: r.Partition}] {
				left--
			}
		}
	}
	return ends, nil
}

func awaitStable(ctx context.Context, admin *kadm.Client, topics []string) error {
	return await(ctx, "the last transaction to end", func() (err error) {
		stable, stableErr := admin.ListCommittedOffsets(ctx, topics...)
		ends, endsErr := admin.ListEndOffsets(ctx, topics...)
		ends.Each(func(end kadm.ListedOffset) {
			if stable[end.Topic][end.Partition].Offset != end.Offset {
				err = errors.New("it is open")
			}
		})
		return errors.Join(err, stableErr, endsErr, ends.Error())
	})
}
