package processor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is a processor on a real inbox, with no Kafka and no supervisor.
type rig struct {
	*testenv.Installation
	t         *testing.T
	processor *Processor
	problems  *stage.Problems
}

// appendingHandler adds a row for each call, since an upsert would hide a repeat.
const appendingHandler = `
	create schema app;
	create table app.calls (n int generated always as identity, body text);
	create function app.handle(m tidemark.message) returns void language plpgsql as $$
	begin
	    if m.body like 'bad%' then raise 'cannot take %', m.body; end if;
	    insert into app.calls (body) values (m.body);
	end $$`

const calls = `select string_agg(body, ' ' order by n) from app.calls`

func newRig(t *testing.T, order model.Order, schema string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, problems: stage.NewProblems(slog.New(slog.DiscardHandler))}
	r.Installation = testenv.NewInstallation(t, func(_ *model.Cluster, c *model.Consumer) { c.Order = order })
	r.Exec(t, schema)
	threads := &stage.Threads{}
	threads.Resize(r.Directory.Dispatchers)
	r.processor = New(Config{
		DB: r.DB, Clients: &kafka.Clients{}, Membership: r.JoinRun(t), Directory: func() *model.Directory { return r.Directory },
		Threads: threads, Handover: &stage.Handover{}, Problems: r.problems, Activity: stage.NewActivity(),
	})
	intake, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.processor.Run(stage.Lifetime{Intake: intake, Work: context.Background()}) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return r
}

// store puts messages, each written as key=body, into the inbox as one batch.
func (r *rig) store(messages string) {
	r.t.Helper()
	var batch []model.Message
	for message := range strings.FieldsSeq(messages) {
		key, body, _ := strings.Cut(message, "=")
		batch = append(batch, model.Message{Key: []byte(key), Body: []byte(body)})
	}
	r.StoreBatch(r.t, batch...)
}

// await wakes the processor as a supervisor would, until get returns what is wanted.
func (r *rig) await(get func() string, want string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		pending, err := store.PendingPartitions(r.t.Context(), r.DB, []model.BusID{r.Bus})
		for _, partition := range pending {
			r.processor.Wake(partition.InboxPartition, partition.Consumer)
		}
		if got := get(); err != nil || got != want {
			return fmt.Errorf("got %.500q (%w), want %.500q", got, err, want)
		}
		return nil
	})
}

func (r *rig) awaitStatuses(want string) {
	r.t.Helper()
	r.await(func() string { return r.Statuses(r.t) }, want)
}

func (r *rig) expect(sql, want string) {
	r.t.Helper()
	if got := r.Text(r.t, sql); got != want {
		r.t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

func TestABadMessageHoldsOnlyWhatItsOrderSays(t *testing.T) {
	for order, want := range map[model.Order]string{
		model.OrderPartition: "processed failed processed held",
		model.OrderKey:       "processed failed processed held",
		model.OrderStrict:    "processed failed held held",
	} {
		t.Run(string(order), func(t *testing.T) {
			r := newRig(t, order, appendingHandler)
			r.store("a=1 b=bad a=2 b=3")
			r.awaitStatuses(want)
			r.expect(`select (reason_code, blocker_batch, blocker_index, reason) from tidemark.exceptions where index = 3`, `(held,1,1,"Held behind message 1-1-1")`)
			r.expect(`select (reason_code, reason_args -> 0 ->> 'literal') from tidemark.exceptions where index = 1`, `(database,"cannot take bad")`)
		})
	}
}

func TestAMissingHandlerIsWaitedForAndChangesNoStatus(t *testing.T) {
	r := newRig(t, model.OrderPartition, `select`)
	r.store("a=1 b=2")
	r.await(func() string {
		return fmt.Sprint(strings.Contains(r.problems.Obstacle().String(), "function app.handle"))
	}, "true")
	r.awaitStatuses("new new")
	r.Exec(t, appendingHandler)
	r.awaitStatuses("processed processed")
	r.expect(calls, "1 2")
}
