//go:build unix

package acceptance

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"tidemark/internal/dev/testenv"
)

const quickEviction = `parameters: {session.timeout.ms: 2000, max.poll.records: 50, max.partition.fetch.bytes: 1}, `

func (r *rig) count(sql string) int {
	r.Helper()
	count, err := strconv.Atoi(r.query(sql))
	r.check(err)
	return count
}

// trickle writes to four partitions in small batches until a count passes a mark, and returns how much it wrote.
func (r *rig) trickle(sql string, mark int) (written int) {
	r.Helper()
	testenv.Eventually(r, func() error {
		r.fill("~t", 4, 100)
		written += 400
		if count := r.count(sql); count <= mark {
			return fmt.Errorf("%s is %d, not past %d", sql, count, mark)
		}
		return nil
	})
	return written
}

func TestTenKillsLeaveEachMessageExactlyOnceInOrder(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		const calls = `select count(*) from app.calls`
		r.createTopic("~t", 4)
		r.consume(quickEviction + appends)
		r.tidemark("start ~g")
		written, midFlow := 0, 0
		for range 10 {
			stored := r.count(`select coalesce(sum(stored), 0) from tidemark.partitions`)
			process := spawn(r.T, r.arguments("serve --listen 127.0.0.1:0")...)
			// Once it has processed something that it read itself, both stages are at work.
			written += r.trickle(calls, stored)
			r.fill("~t", 4, 250)
			written += 1000
			process.Kill()
			if r.count(calls) < written {
				midFlow++
			}
		}
		if midFlow < 10 {
			r.Fatalf("only %d kills came in mid-flow", midFlow)
		}
		r.serve()
		r.await(exactlyOnceInOrder, fmt.Sprint("t ", written))
		r.expect(`select count(*), count(distinct (partition, kafka_offset)), max(status) = min(status) from tidemark.inbox`, fmt.Sprint(written, " ", written, " t"))
	})
}

func TestAFrozenWorkerCannotWriteWhenItWakes(t *testing.T) {
	r := onApache(t)
	const calls = `select count(*) from app.calls`
	r.createTopic("~t", 4)
	r.consume(quickEviction + appends)
	r.tidemark("start ~g")
	frozen := spawn(t, r.arguments("serve --listen 127.0.0.1:0")...)
	written := r.trickle(calls, 1000)
	r.check(frozen.Process.Signal(syscall.SIGSTOP))

	successor := r.serve()
	r.fill("~t", 4, 100)
	written += 400
	r.await(exactlyOnceInOrder, fmt.Sprint("t ", written))
	r.check(frozen.Process.Signal(syscall.SIGCONT))
	successor.stop()
	r.fill("~t", 4, 100)
	r.await(exactlyOnceInOrder, fmt.Sprint("t ", written+400))
}

func TestRunTakesOverFromAKilledRun(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.send("a", "b")
	r.consume(quickEviction + appends)
	unlock := r.lockCalls()
	killed := spawn(t, r.arguments("run ~g")...)
	r.await(`select count(*) from tidemark.inbox`, "2")
	killed.Kill()
	unlock()

	r.tidemark("run ~g")
	r.expect(bodies, "a b")
	r.expect(`select outcome from tidemark.runs order by id`, "interrupted; completed")
}
