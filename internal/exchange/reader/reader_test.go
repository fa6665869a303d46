package reader

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestABoundedReaderStoresUpToItsEndOffsetsAndAnnouncesEachBatch(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	testenv.Require(t, err)
	defer cluster.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("t"))
	testenv.Require(t, err)
	defer producer.Close()
	testenv.Require(t, producer.ProduceSync(t.Context(), kgo.StringRecord("one"), kgo.StringRecord("two")).FirstErr())

	i := testenv.NewInstallation(t, func(c *model.Cluster, _ *model.Consumer) { c.Nodes = cluster.ListenAddrs() })
	var (
		ends      EndOffsets
		threads   stage.Threads
		announced atomic.Int32
		running   sync.WaitGroup
	)
	threads.Resize(i.Directory.Dispatchers)
	log := slog.New(slog.DiscardHandler)
	reader := New(Config{
		DB: i.DB, Log: log, Membership: i.JoinRun(t), Directory: func() *model.Directory { return i.Directory }, EndOffsets: &ends,
		Threads: &threads, Handover: &stage.Handover{}, Problems: stage.NewProblems(log), Activity: stage.NewActivity(),
		Stored: func(model.InboxPartition, model.ConsumerID) { announced.Add(1) },
	})
	intake, stop := context.WithCancel(t.Context())
	defer stop()
	running.Go(func() { reader.Run(stage.Lifetime{Intake: intake, Work: t.Context()}) })
	testenv.Eventually(t, func() error {
		if left := ends.Remaining([]string{"t"}); left.Unread {
			return fmt.Errorf("still to read: %+v", left)
		}
		return nil
	})
	testenv.Require(t, producer.ProduceSync(t.Context(), kgo.StringRecord("past the end")).FirstErr())
	stop()
	running.Wait()

	got := i.Text(t, `select (string_agg(body, ' ' order by kafka_offset), (select position from tidemark.current_positions),
		(select token from tidemark.partitions)) from tidemark.inbox`)
	if want := `("one two",2,)`; got != want || announced.Load() != 1 {
		t.Errorf("got %s with %d batches announced, want %s with one", got, announced.Load(), want)
	}
}

func TestRecordsAreCutIntoAdvancesThatFollowOn(t *testing.T) {
	large := make([]byte, stage.MaxBatchBytes/2)
	for _, c := range []struct {
		name      string
		offsets   []int64
		body      []byte
		batchSize int
		end       int64
		want      []string
	}{
		{"by count", []int64{10, 11, 12}, nil, 2, noEnd, []string{"10-12 with 2", "12-13 with 1"}},
		{"by size", []int64{10, 11}, large, 100, noEnd, []string{"10-11 with 1", "11-12 with 1"}},
		{"a gap is passed", []int64{15, 20}, nil, 100, noEnd, []string{"10-21 with 2"}},
		{"what was already stored is dropped", []int64{8, 9, 10}, nil, 100, noEnd, []string{"10-11 with 1"}},
		{"a gap at the end moves the position to the end", []int64{10, 20}, nil, 100, 15, []string{"10-15 with 1"}},
	} {
		d := &delivery{partition: &ownedPartition{position: model.Position{Offset: 10}, end: c.end}}
		var records []*kgo.Record
		for _, offset := range c.offsets {
			records = append(records, &kgo.Record{Offset: offset, Value: c.body})
		}
		d.add(records, c.batchSize)
		describe := func(a store.Advance) string {
			return fmt.Sprintf("%d-%d with %d", a.From, a.To.Offset, len(a.Batch.Messages))
		}
		var got []string
		for _, advance := range d.advances {
			got = append(got, describe(advance))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestEndOffsetsAreThoseFirstSeen(t *testing.T) {
	topicAt := func(stable int64) kafka.Topic {
		return kafka.Topic{Partitions: []kafka.Partition{{Bounds: model.Bounds{Stable: stable}}}}
	}
	var ends EndOffsets
	ends.see("t", topicAt(5))
	ends.see("t", topicAt(9))
	if end := ends.claim(model.TopicPartition{Topic: "t"}, model.Bounds{Stable: 12}); end != 5 {
		t.Errorf("the end is %d, want 5", end)
	}
	if end := (*EndOffsets)(nil).claim(model.TopicPartition{Topic: "t"}, model.Bounds{Stable: 12}); end != noEnd {
		t.Errorf("a continuous run ends at %d", end)
	}
}
