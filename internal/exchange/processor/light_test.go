package processor

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
)

// makeLight has the consumer's traffic count as light, as it would after a calm second.
func (r *rig) makeLight() *traffic {
	traffic := r.processor.trafficOf(r.Consumer)
	traffic.mu.Lock()
	defer traffic.mu.Unlock()
	traffic.inARow = lightInARow
	traffic.firstEndedAt = time.Now().Add(-lightSpan)
	return traffic
}

// arrive stores a batch in each of the first partitions. Messages are written as key=body.
func (r *rig) arrive(batches ...string) (arrivals []stage.Arrival) {
	for number, messages := range batches {
		partition, batch := r.StoreBatchIn(r.t, int32(number), messagesOf(messages)...)
		arrivals = append(arrivals, stage.Arrival{Partition: partition, Batch: &stage.Batch{Batch: batch}})
	}
	return arrivals
}

// jointly runs one joint transaction, and returns the partitions that it has left to tasks.
func (r *rig) jointly(arrivals []stage.Arrival) string {
	var left []int32
	for _, arrival := range r.processor.processJointly(stage.Lifetime{Intake: r.t.Context(), Work: r.t.Context()}, r.makeLight(), arrivals) {
		left = append(left, arrival.Partition.Partition)
	}
	return fmt.Sprint(left)
}

// expectLeft tries a few times, since a busy machine may make a joint transaction run out of time.
func (r *rig) expectLeft(arrivals []stage.Arrival, want string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if got := r.jointly(arrivals); got != want {
			return fmt.Errorf("partitions %s were left to tasks, want %s", got, want)
		}
		return nil
	})
}

func TestAJointTransactionWritesSeveralPartitionsAtOnce(t *testing.T) {
	r := prepareRig(t, t, model.OrderPartition, `create table items (id int primary key, source int)`)
	r.convertBy(model.ObjectRule{Table: "items", Key: []string{"id"}, Columns: []model.ColumnRule{{Column: "id", Path: "id"}, {Column: "source", Path: "$partition"}}})
	r.start()
	r.expectLeft(r.arrive(`1={"id":1} 2=[]`, `3={"id":3}`), "[]")
	r.expect(`select string_agg(id || ' from ' || source, ', ' order by id) || ' in ' || count(distinct xmin::text) from items`, "1 from 0, 3 from 1 in 1")
	r.awaitStatuses("processed cancelled processed")
	r.expect(`select sum(backlog) from tidemark.partition_totals`, "0")
}

func TestAJointTransactionLeavesFailuresAndHeldKeysToTasks(t *testing.T) {
	r := newRig(t, model.OrderPartition, appendingHandler)
	r.expectLeft(r.arrive("a=bad", "b=1"), "[0 1]")
	r.expect(calls, "")
	r.awaitStatuses("failed processed")

	r.expectLeft(r.arrive("a=2 c=3", "b=4"), "[0]")
	r.awaitStatuses("failed held processed processed processed")
	r.expectLeft(r.arrive("c=5"), "[]")
	r.expect(calls, "1 4 3 5")
}

func TestAJointTransactionTakesNoBatchOutOfTurn(t *testing.T) {
	for name, edit := range map[string]string{
		"an earlier batch is unfinished": `update tidemark.lanes set next_batch = 1`,
		"the batch is finished":          `update tidemark.lanes set next_batch = 3`,
		"another batch has its number":   `update tidemark.batches set stored_at = stored_at + interval '1 s'`,
		"its message was skipped":        `insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, share) values (1, 2, 0, 1, 'cancelled', 0)`,
		"an earlier message is queued":   `insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, share) values (1, 1, 0, 1, 'new', 0)`,
		"another key has failed":         `insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, share) values (1, 1, 0, 1, 'failed', 0)`,
		"the worker has left the run":    `delete from tidemark.run_workers`,
		"the order has changed":          `update tidemark.consumers set message_order = 'key'`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, model.OrderStrict, appendingHandler)
			r.expectLeft(r.arrive("a=1"), "[]")
			arrivals := r.arrive("b=2")
			r.Exec(t, edit)
			if left := r.jointly(arrivals); left != "[0]" {
				t.Errorf("partitions %s were left to tasks", left)
			}
			r.expect(calls, "1")
		})
	}
}

func TestKeyOrderHasOneLaneWhileTrafficIsLight(t *testing.T) {
	const lanes = `select count(*) from tidemark.lanes`
	r := newRig(t, model.OrderKey, appendingHandler)
	r.store("a=1")
	r.awaitStatuses("processed")
	r.expect(lanes, "64")

	r.await(func() string {
		r.makeLight()
		r.processor.Arrived(r.arrive("b=2"))
		return r.Text(t, lanes)
	}, "1")

	r.processor.Arrived(r.arrive(strings.Repeat("c=3 ", lightMessages+1)))
	r.awaitText(`select (`+lanes+`) || ' ' || sum(backlog) from tidemark.partition_totals`, "64 0")
	r.expect(`select (select count(*) from app.calls) = count(*) from tidemark.inbox`, "true")
}

func TestJointTransactionsLeaveTheStatusesAndRowsOfTasks(t *testing.T) {
	for seed, order := range []model.Order{model.OrderPartition, model.OrderKey} {
		t.Run(string(order), func(t *testing.T) {
			t.Parallel()
			messages := strings.Fields(randomItems(rand.New(rand.NewPCG(uint64(seed), 1)), 90))
			outcomeWith := func(joint bool) string {
				r := newIdleRig(t, t, order, checkedItems)
				r.convertBy(model.ObjectRule{Table: "app.items", Key: []string{"id"}, Mode: model.ModePatch})
				r.start()
				for n := 0; n < len(messages); n += 3 {
					arrivals := r.arrive(strings.Join(messages[n:n+3], " "))
					if joint {
						r.makeLight()
						r.processor.Arrived(arrivals)
					}
				}
				r.awaitText(`select count(*) from tidemark.inbox where status = 'new'`, "0")
				return r.Text(t, itemsOutcome)
			}
			if tasks, joint := outcomeWith(false), outcomeWith(true); joint != tasks || !strings.Contains(tasks, "held") {
				t.Errorf("tasks give\n%s\nand joint transactions give\n%s", tasks, joint)
			}
		})
	}
}
