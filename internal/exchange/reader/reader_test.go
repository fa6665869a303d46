package reader

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is a bounded reader of the topic t on kfake, with no processor and no supervisor.
type rig struct {
	*testenv.Installation
	t          *testing.T
	producer   *kgo.Client
	membership store.RunMembership
	ends       EndOffsets
	problems   *stage.Problems
	announced  atomic.Int32
}

func newRig(t *testing.T, partitions int32, producing ...kgo.Opt) *rig {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "t"))
	testenv.Require(t, err)
	t.Cleanup(cluster.Close)
	r := &rig{t: t, problems: stage.NewProblems(slog.New(slog.DiscardHandler))}
	r.producer, err = kgo.NewClient(append(producing, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("t"))...)
	testenv.Require(t, err)
	t.Cleanup(r.producer.Close)
	r.Installation = testenv.NewInstallation(t, func(c *model.Cluster, _ *model.Consumer) { c.Nodes = cluster.ListenAddrs() })
	r.membership = r.JoinRun(t)
	return r
}

func (r *rig) produce(records ...*kgo.Record) {
	r.t.Helper()
	testenv.Require(r.t, r.producer.ProduceSync(r.t.Context(), records...).FirstErr())
}

// start runs the reader until stop is called.
func (r *rig) start(memory *stage.Memory) (stop func()) {
	var (
		threads stage.Threads
		running sync.WaitGroup
	)
	threads.Resize(r.Directory.Dispatchers)
	reader := New(Config{
		IsLeased: func() bool { return true },
		DB:       r.DB, Log: slog.New(slog.DiscardHandler), Membership: r.membership, Directory: func() *model.Directory { return r.Directory },
		EndOffsets: &r.ends, Threads: &threads, Memory: memory, Handover: &stage.Handover{}, Problems: r.problems, Activity: stage.NewActivity(),
		Stored: func(arrivals []stage.Arrival) { r.announced.Add(int32(len(arrivals))) },
	})
	intake, endIntake := context.WithCancel(context.Background())
	running.Go(func() { reader.Run(stage.Lifetime{Intake: intake, Work: context.Background()}) })
	stop = func() {
		endIntake()
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) awaitEnd() {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if left := r.ends.Remaining([]string{"t"}); left.Unread {
			return fmt.Errorf("still to read: %+v", left)
		}
		return nil
	})
}

func TestABoundedReaderStoresUpToItsEndOffsetsAndAnnouncesEachBatch(t *testing.T) {
	r := newRig(t, 1)
	r.produce(kgo.StringRecord("one"), kgo.StringRecord("two"))
	stop := r.start(stage.NewMemory(stage.DefaultMemory))
	r.awaitEnd()
	r.produce(kgo.StringRecord("past the end"))
	stop()

	got := r.Text(t, `select (string_agg(body, ' ' order by kafka_offset), (select position from tidemark.current_positions),
		(select token from tidemark.partitions)) from tidemark.inbox`)
	if want := `("one two",2,)`; got != want || r.announced.Load() != 1 {
		t.Errorf("got %s with %d batches announced, want %s with one", got, r.announced.Load(), want)
	}
}

func TestATopicThatUnpacksPastTheBudgetIsReadInPartsAndNothingIsSkipped(t *testing.T) {
	const budget, partitions, each = 1 << 20, 3, 8
	r := newRig(t, partitions, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for n := range int32(partitions * each) {
		r.produce(&kgo.Record{Partition: n % partitions, Value: bytes.Repeat([]byte("x"), budget/10)})
	}
	r.Directory.Clusters[0].Parameters = model.Parameters{
		// If a postponed fetch counted as a failed one, the rest would wait for this long.
		{Key: "retry.backoff.ms", Value: "300000"}, {Key: "retry.backoff.max.ms", Value: "300000"},
		// So would a request that timed out on a busy machine.
		{Key: "session.timeout.ms", Value: "120000"}, {Key: "socket.timeout.ms", Value: "120000"},
	}
	memory := stage.NewMemory(budget)
	stop := r.start(memory)
	r.awaitEnd()
	stop()

	got := r.Text(t, `select (count(*), count(distinct (partition, kafka_offset)), max(kafka_offset)) from tidemark.inbox`)
	if want := "(24,24,7)"; got != want {
		t.Errorf("the inbox has %s, want %s", got, want)
	}
	if announced := r.announced.Load(); announced != partitions*each {
		t.Errorf("%d batches were stored, want one for each record, since each is more than a consumer's share", announced)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range 2 {
		if _, reserved := memory.Reserve(ctx, budget/2); !reserved {
			t.Fatal("the stopped reader still holds memory")
		}
	}
}

func TestABatchThatUnpacksPastTheLimitStopsItsPartitionAndSaysHowToPassIt(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a batch of 257 MiB")
	}
	r := newRig(t, 1, kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(300<<20), kgo.BrokerMaxWriteBytes(300<<20))
	r.produce(kgo.StringRecord("before"))
	r.produce(&kgo.Record{Value: make([]byte, 257<<20)})
	r.produce(kgo.StringRecord("after"))
	r.start(stage.NewMemory(stage.DefaultMemory))
	testenv.Eventually(t, func() error {
		const want = "the batch at offset 1 is too large to read; to pass it, set the position to 2"
		if problem := r.problems.Obstacle().String(); !strings.Contains(problem, want) {
			return fmt.Errorf("the problem is %q, want %q", problem, want)
		}
		return nil
	})
	testenv.Eventually(t, func() error {
		if got := r.Text(t, `select coalesce(string_agg(body, ' '), '') from tidemark.inbox`); got != "before" {
			return fmt.Errorf("the inbox has %q", got)
		}
		return nil
	})
}

func TestARebalanceDoesNotWaitForAWholePollToBeStored(t *testing.T) {
	const partitions, each = 2, 300
	r := newRig(t, partitions, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	var records []*kgo.Record
	for n := range int32(partitions * each) {
		records = append(records, &kgo.Record{Partition: n % partitions, Value: []byte("x")})
	}
	r.produce(records...)
	// One poll brings everything, and storing that would take longer than the test waits.
	r.Directory.Clusters[0].Parameters = model.Parameters{
		{Key: "max.poll.records", Value: "1"}, {Key: "heartbeat.interval.ms", Value: "100"}, {Key: "max.poll.interval.ms", Value: "300000"},
	}
	r.Exec(t, `
		create table delay as select 0.5::float8 as seconds;
		create function dawdle() returns trigger language plpgsql as $$ begin perform pg_sleep(seconds) from delay; return null; end $$;
		create trigger dawdle after insert on tidemark.batches execute function dawdle()`)
	r.start(stage.NewMemory(stage.DefaultMemory))
	await := func(sql string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if r.Text(t, sql) != "true" {
				return fmt.Errorf("not yet: %s", sql)
			}
			return nil
		})
	}
	await(`select (min(stored) > 0 and count(*) = 2)::text from tidemark.partitions`)
	r.Exec(t, `create table first_tokens as select token from tidemark.partitions`)

	r.start(stage.NewMemory(stage.DefaultMemory))
	await(`select exists (select from tidemark.partitions where token not in (table first_tokens) and stored < 300)::text`)
	r.Exec(t, `delete from delay`)
	await(`select (sum(position) = 600)::text from tidemark.current_positions`)
	if got, want := r.Text(t, `select (count(*), count(distinct (partition, kafka_offset))) from tidemark.inbox`), "(600,600)"; got != want {
		t.Errorf("the inbox has %s, want %s", got, want)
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
