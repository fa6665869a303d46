package kafka

import (
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

var (
	filled = model.TopicPartition{Topic: "orders", Partition: 0}
	empty  = model.TopicPartition{Topic: "orders", Partition: 1}
	origin = time.Now().Add(-time.Hour).Truncate(time.Second)
)

func minute(n int) time.Time { return origin.Add(time.Duration(n) * time.Minute) }

// produce writes a record to the filled partition for each of the minutes, and returns the producer.
func produce(t *testing.T, cluster *kfake.Cluster, inTransaction bool, minutes ...int) *kgo.Client {
	t.Helper()
	options := []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner())}
	if inTransaction {
		options = append(options, kgo.TransactionalID("test"))
	}
	producer, err := kgo.NewClient(options...)
	check(t, err)
	t.Cleanup(producer.Close)
	if inTransaction {
		check(t, producer.BeginTransaction())
	}
	for _, n := range minutes {
		record := &kgo.Record{Topic: filled.Topic, Partition: filled.Partition, Value: []byte("{}"), Timestamp: minute(n)}
		check(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
	return producer
}

func offsetsOfOrders(t *testing.T, client *Client) TopicOffsets {
	t.Helper()
	offsets, err := client.TopicOffsets(t.Context(), []string{"orders"})
	check(t, err)
	return offsets
}

func TestTheStableOffsetStopsAtAnOpenTransaction(t *testing.T) {
	cluster := startKafka(t)
	produce(t, cluster, false, 0, 1, 2)
	produce(t, cluster, true, 3, 4)

	offsets := offsetsOfOrders(t, connect(t, cluster))
	id := offsets["orders"].ID
	for tp, want := range map[model.TopicPartition]model.Bounds{filled: {TopicID: id, Stable: 3, Latest: 5}, empty: {TopicID: id}} {
		if got := offsets.Partition(tp); got.Err != nil || got.Bounds != want {
			t.Errorf("%v: got %+v, want %+v", tp, got, want)
		}
	}
}

func TestAMissingTopicOrPartitionSpoilsNoOther(t *testing.T) {
	offsets, err := connect(t, startKafka(t)).TopicOffsets(t.Context(), []string{"orders", "absent"})
	check(t, err)
	check(t, offsets.Partition(filled).Err)
	if !offsets["absent"].Missing() || offsets["orders"].Missing() {
		t.Errorf("got %+v", offsets)
	}
	if got := offsets.Partition(model.TopicPartition{Topic: "orders", Partition: 2}); got.Err == nil {
		t.Errorf("a partition that does not exist is %+v", got)
	}
}

func TestARecreatedTopicHasAnotherIDAtOnce(t *testing.T) {
	client := connect(t, startKafka(t))
	before := offsetsOfOrders(t, client)["orders"].ID
	check(t, client.DeleteTopic(t.Context(), "orders"))
	check(t, client.CreateTopic(t.Context(), "orders", 1, 1, nil))
	if after := offsetsOfOrders(t, client)["orders"].ID; !after.Differs(before) {
		t.Errorf("the id was %x and is %x", before, after)
	}
}

func TestATimeLeadsToTheFirstRecordAtOrAfterItOrElseTheEnd(t *testing.T) {
	cluster := startKafka(t)
	produce(t, cluster, false, 0, 10, 20)
	client := connect(t, cluster)
	offsets := offsetsOfOrders(t, client)
	for n, offset := range map[int]int64{-5: 0, 5: 1, 10: 1, 25: 3} {
		want := map[model.TopicPartition]int64{filled: offset, empty: 0}
		if got := client.OffsetsAt(t.Context(), offsets, minute(n)); !maps.Equal(got, want) {
			t.Errorf("at minute %d: got %v, want %v", n, got, want)
		}
	}
}

func TestAStartNeverPassesAnOpenTransaction(t *testing.T) {
	cluster := startKafka(t)
	produce(t, cluster, false, 0, 10, 20)
	produce(t, cluster, true, 30)
	client := connect(t, cluster)
	offsets := offsetsOfOrders(t, client)
	at := func(n int) model.Start { return model.Start(minute(n).Format(time.RFC3339)) }
	for start, offset := range map[model.Start]int64{model.StartEarliest: 0, model.StartLatest: 3, at(5): 1, at(40): 3} {
		want := map[int32]int64{filled.Partition: offset, empty.Partition: 0}
		if got := client.Starts(t.Context(), offsets, "orders", start); !maps.Equal(got, want) {
			t.Errorf("from %s: got %v, want %v", start, got, want)
		}
	}
}

func TestARecordTimeIsThatOfTheNextRecordPastMarkers(t *testing.T) {
	cluster := startKafka(t)
	// Offsets 0, 1 and 3 are records, and 2 and 4 are the markers of their transactions.
	check(t, produce(t, cluster, true, 0, 10).EndTransaction(t.Context(), kgo.TryCommit))
	check(t, produce(t, cluster, true, 20).EndTransaction(t.Context(), kgo.TryCommit))
	client := connect(t, cluster)
	offsets := offsetsOfOrders(t, client)
	for offset, want := range map[int64]time.Time{0: minute(0), 1: minute(10), 2: minute(20), 4: {}} {
		got, found := client.RecordTimes(t.Context(), offsets, map[model.TopicPartition]int64{filled: offset})[filled]
		if !found || !got.Equal(want) {
			t.Errorf("at offset %d: got %v (found: %v), want %v", offset, got, found, want)
		}
	}
	if got := client.RecordTimes(t.Context(), offsets, map[model.TopicPartition]int64{filled: 99}); len(got) != 0 {
		t.Errorf("beyond the end: got %v", got)
	}
}

func TestARecordTimeIsFetchedOnlyOnce(t *testing.T) {
	cluster := startKafka(t)
	produce(t, cluster, false, 7)
	client := connect(t, cluster)
	offsets := offsetsOfOrders(t, client)
	wanted := map[model.TopicPartition]int64{filled: 0}
	client.RecordTimes(t.Context(), offsets, wanted)
	client.Close()
	if got := client.RecordTimes(t.Context(), offsets, wanted)[filled]; !got.Equal(minute(7)) {
		t.Errorf("without a connection: got %v, want %v", got, minute(7))
	}
}

func TestPassingAGapSkipsNoRecordAndStopsAtTheEnd(t *testing.T) {
	cluster := startKafka(t)
	produce(t, cluster, false, 0, 1)
	client := connect(t, cluster)
	partition := offsetsOfOrders(t, client).Partition(filled)
	for _, from := range []int64{0, 2} {
		if got, err := client.PassGap(t.Context(), filled, partition, from); err != nil || got != from {
			t.Errorf("from %d: got %d, %v", from, got, err)
		}
	}
}

func TestTheNewestMessageIsACommittedOne(t *testing.T) {
	cluster := startKafka(t)
	client := connect(t, cluster)
	_, _, err := client.Newest(t.Context(), "orders")
	expectRefusal(t, err, "has no message to try")

	produce(t, cluster, false, 0, 1)
	check(t, produce(t, cluster, true, 2, 3).EndTransaction(t.Context(), kgo.TryAbort))
	tp, message, err := client.Newest(t.Context(), "orders")
	if err != nil || tp != filled || message.Offset != 1 {
		t.Errorf("got offset %d of %v, %v", message.Offset, tp, err)
	}
}
