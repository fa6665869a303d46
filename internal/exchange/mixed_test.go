package exchange

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/control"
	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/service/inbox"
	"tidemark/internal/service/reset"
	"tidemark/internal/store"
)

// mixHandler refuses the offsets in app.broken, and adds a row for any other call. It is slow enough for actions to
// meet transactions that are under way.
const mixHandler = `
	create schema app;
	create table app.broken (kafka_offset bigint);
	create table app.calls (n int generated always as identity, kafka_offset bigint, key text);
	create function app.handle(m tidemark.message) returns void language plpgsql as $$
	begin
	    perform pg_sleep(0.001);
	    if m.kafka_offset in (table app.broken) then raise 'broken'; end if;
	    insert into app.calls (kafka_offset, key) values (m.kafka_offset, m.key);
	end $$`

// mix is a running exchange on one partition, with people who do random things to it.
type mix struct {
	*testenv.Installation
	t        *testing.T
	random   *rand.Rand
	producer *kgo.Client
	inbox    *inbox.Service
	resets   *reset.Service

	produced int64
	// repeats counts, for each offset, the further applications that someone has asked for.
	repeats map[int64]int
	skipped map[int64]bool
}

var mixOperator = model.Actor{Name: "olga", Role: model.RoleOperator}

func TestWhateverPeopleDoEachMessageIsAppliedInOrderOrCancelledOnRequest(t *testing.T) {
	for seed, order := range []model.Order{model.OrderPartition, model.OrderStrict, model.OrderKey} {
		t.Run(string(order), func(t *testing.T) {
			t.Parallel()
			m := newMix(t, order, uint64(seed))
			actions := []func(){m.arrive, m.arrive, m.arrive, m.retry, m.retry, m.repair, m.skip, m.processAgain}
			for range 6 {
				m.arrive()
				m.awaitRead()
				for range 12 {
					actions[m.random.IntN(len(actions))]()
				}
				m.movePosition()
			}
			m.drain()
			m.check(order)
		})
	}
}

func newMix(t *testing.T, order model.Order, seed uint64) *mix {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	testenv.Require(t, err)
	t.Cleanup(cluster.Close)
	m := &mix{t: t, random: rand.New(rand.NewPCG(seed, 1)), repeats: map[int64]int{}, skipped: map[int64]bool{}}
	m.producer, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("t"))
	testenv.Require(t, err)
	t.Cleanup(m.producer.Close)
	m.Installation = testenv.NewInstallation(t, func(k *model.Cluster, c *model.Consumer) {
		k.Nodes = cluster.ListenAddrs()
		c.Order = order
	})
	m.Exec(t, mixHandler)
	clients := &kafka.Clients{}
	t.Cleanup(clients.Close)
	m.inbox = inbox.New(m.DB, clients)
	m.resets = reset.New(m.DB, clients)

	serving, shutDown := context.WithCancel(context.Background())
	supervisor := NewSupervisor(m.DB, NewConsuming(m.DB, clients, stage.NewMemory(stage.DefaultMemory), DefaultPatience), slog.New(slog.DiscardHandler))
	var running sync.WaitGroup
	running.Go(func() { supervisor.Serve(serving) })
	t.Cleanup(func() {
		shutDown()
		running.Wait()
	})
	testenv.Require(t, control.Start(t.Context(), m.DB, m.Bus, "tester"))
	return m
}

func (m *mix) numbers(sql string) []int64 {
	rows, _ := m.DB.Query(m.t.Context(), sql) // CollectRows returns the error.
	numbers, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	testenv.Require(m.t, err)
	return numbers
}

// position is 0 while the partition has none.
func (m *mix) position() int64 {
	return m.numbers(`select coalesce(max(position), 0) from tidemark.current_positions`)[0]
}

func (m *mix) arrive() {
	var records []*kgo.Record
	for range 1 + m.random.IntN(10) {
		if m.random.IntN(8) == 0 {
			m.Exec(m.t, fmt.Sprintf(`insert into app.broken values (%d)`, m.produced))
		}
		records = append(records, &kgo.Record{Key: fmt.Append(nil, m.random.IntN(6)), Value: []byte("x")})
		m.produced++
	}
	testenv.Require(m.t, m.producer.ProduceSync(m.t.Context(), records...).FirstErr())
}

func (m *mix) awaitRead() {
	testenv.Eventually(m.t, func() error {
		if at := m.position(); at < m.produced {
			return fmt.Errorf("the position is %d of %d", at, m.produced)
		}
		return nil
	})
}

func (m *mix) do(action inbox.Action, filter inbox.Filter) bool {
	changed, err := m.inbox.Do(m.t.Context(), mixOperator, action, filter)
	testenv.Require(m.t, err)
	return changed > 0
}

func (m *mix) retry() { m.do(inbox.Retry, inbox.Filter{}) }

func (m *mix) repair() {
	m.Exec(m.t, `delete from app.broken where kafka_offset = (select min(kafka_offset) from app.broken)`)
	m.retry()
}

// pick returns a random entry with one of the statuses. It draws a number even if there is none, so that timing
// does not change what the seed chooses afterwards.
func (m *mix) pick(statuses ...model.Status) (model.InboxEntry, bool) {
	draw := m.random.Int()
	entries, err := store.NewestEntries(m.t.Context(), m.DB, store.InboxFilter{Among: statuses})
	testenv.Require(m.t, err)
	if len(entries) == 0 {
		return model.InboxEntry{}, false
	}
	return entries[draw%len(entries)], true
}

func (m *mix) skip() {
	entry, found := m.pick(inbox.Skip.Statuses()...)
	if found && m.do(inbox.Skip, inbox.Filter{ID: entry.ID}) {
		m.skipped[entry.Offset] = true
	}
}

func (m *mix) processAgain() {
	entry, found := m.pick(model.StatusProcessed)
	if found && m.do(inbox.Again, inbox.Filter{ID: entry.ID}) {
		m.repeats[entry.Offset]++
	}
}

// movePosition stops the bus, rewinds it, and undoes all, part or none of that. Meanwhile Kafka may lose the oldest
// of the records that were read.
func (m *mix) movePosition() {
	ctx := m.t.Context()
	run, err := control.Stop(ctx, m.DB, m.Bus, "tester")
	testenv.Require(m.t, err)
	testenv.Require(m.t, control.AwaitEnd(ctx, m.DB, m.Bus, run))
	before := m.position()
	waiting := m.numbers(`select kafka_offset from tidemark.inbox where status not in ('processed', 'cancelled')`)

	rewound := int64(m.random.Float64() * float64(before))
	between := rewound + int64(m.random.Float64()*float64(before-rewound))
	m.moveTo(rewound)
	switch m.random.IntN(4) {
	case 0:
		m.moveTo(before)
	case 1:
		m.moveTo(between)
	case 2:
		var offsets kadm.Offsets
		offsets.AddOffset("t", 0, between, model.NoEpoch)
		_, err := kadm.NewClient(m.producer).DeleteRecords(ctx, offsets)
		testenv.Require(m.t, err)
	}
	for offset := m.position(); offset < before; offset++ {
		if !slices.Contains(waiting, offset) {
			m.repeats[offset]++
		}
	}
	testenv.Require(m.t, control.Start(ctx, m.DB, m.Bus, "tester"))
}

func (m *mix) moveTo(offset int64) {
	if m.random.IntN(2) == 0 {
		m.Exec(m.t, fmt.Sprint(`update tidemark.positions set position = `, offset))
		return
	}
	request, err := reset.NewRequest(reset.Offset, fmt.Sprint(offset), time.UTC)
	testenv.Require(m.t, err)
	preview, err := m.resets.Preview(m.t.Context(), mixOperator, m.Bus, request)
	testenv.Require(m.t, err)
	testenv.Require(m.t, m.resets.Apply(m.t.Context(), mixOperator, m.Bus, preview.Plan, reset.ApplyOptions{}))
}

// drain repairs everything, and waits until nothing is left to read or to process.
func (m *mix) drain() {
	m.Exec(m.t, `delete from app.broken`)
	m.awaitRead()
	testenv.Eventually(m.t, func() error {
		m.retry()
		if left := m.Text(m.t, `select string_agg(id || ' ' || status, ', ') from tidemark.inbox where status not in ('processed', 'cancelled')`); left != "" {
			return fmt.Errorf("unfinished: %s", left)
		}
		return nil
	})
}

func (m *mix) check(order model.Order) {
	if backlog := m.Text(m.t, `select backlog from tidemark.partition_totals`); backlog != "0" {
		m.t.Errorf("nothing is unfinished, and the backlog is %s", backlog)
	}
	rows, _ := m.DB.Query(m.t.Context(), `select kafka_offset, key from app.calls order by n`) // ForEachRow returns the error.
	var (
		offset int64
		key    string
		calls  = map[int64]int{}
		newest = map[string]int64{}
	)
	_, err := pgx.ForEachRow(rows, []any{&offset, &key}, func() error {
		calls[offset]++
		// A repeat is out of turn by its nature, and so is a skipped message that a rewind reads again.
		if calls[offset] > 1 || m.skipped[offset] {
			return nil
		}
		if order == model.OrderStrict {
			key = "any"
		}
		if offset < newest[key] {
			m.t.Errorf("offset %d of key %s was applied after offset %d", offset, key, newest[key])
		}
		newest[key] = offset
		return nil
	})
	testenv.Require(m.t, err)
	for offset := range m.produced {
		if calls[offset] == 0 && !m.skipped[offset] {
			m.t.Errorf("offset %d was never applied, and nobody skipped it", offset)
		}
		if asked := 1 + m.repeats[offset]; calls[offset] > asked {
			m.t.Errorf("offset %d was applied %d times, and asked for %d times", offset, calls[offset], asked)
		}
	}
}
