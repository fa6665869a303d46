package processor

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
)

// handlerThat is appendingHandler with more statements before its insert.
func handlerThat(statements string) string {
	return strings.Replace(appendingHandler, "begin\n", "begin\n"+statements+";\n", 1)
}

func TestAnErrorThatFollowsOneMessageIsThatMessages(t *testing.T) {
	schema := handlerThat(`
		if m.body = 'syntax' then perform ('a:' || m.key)::tsvector; end if;
		if m.body = 'missing' then perform app.nowhere(); end if;
		if m.body = 'internal' then raise sqlstate 'XX000'; end if`)
	for _, c := range []struct{ messages, statuses, calls string }{
		{"a=1 b=syntax c=2", "processed failed processed", "1 2"},
		{"a=missing b=1", "failed processed", "1"},
		{"a=1 b=internal", "processed failed", "1"},
		{"a=syntax b=syntax c=syntax d=syntax e=syntax f=1", "failed failed failed failed failed processed", "1"},
		{"a=syntax a=1", "failed held", ""},
	} {
		t.Run(c.messages, func(t *testing.T) {
			r := newRig(t, model.OrderPartition, schema)
			r.store(c.messages)
			r.awaitStatuses(c.statuses)
			r.expect(calls, c.calls)

			r.Exec(t, `update tidemark.exceptions set status = 'new' where status = 'failed'`)
			r.awaitStatuses(c.statuses)
		})
	}
}

func TestAReleasedMessageIsComparedWithThoseReleasedBesideIt(t *testing.T) {
	r := newRig(t, model.OrderStrict, handlerThat(`if m.body = 'missing' then perform app.nowhere(); end if`))
	r.store("a=bad b=missing c=1 d=2")
	r.awaitStatuses("failed held held held")
	r.Exec(t, `update tidemark.exceptions set status = (case status when 'failed' then 'cancelled' else 'new' end), blocker_batch = null, blocker_index = null`)
	r.awaitStatuses("cancelled failed held held")
}

func TestAMalformedValueFailsWithNoOtherMessageToCompareItWith(t *testing.T) {
	r := prepareRig(t, t, model.OrderPartition, `create table documents (id int primary key, words tsvector)`)
	r.convertBy(model.ObjectRule{Table: "documents", Key: []string{"id"}})
	r.start()
	r.store(`a={"id":1,"words":"a:x"}`)
	r.awaitStatuses("failed")
	r.expect(`select reason like 'field words does not fit column words (tsvector)%' from tidemark.inbox`, "true")
}

func TestAnErrorThatGoesAwayInSmallerTransactionsIsNobodys(t *testing.T) {
	for name, statement := range map[string]string{
		"a temporary table":       `create temporary table scratch (n int) on commit drop`,
		"a temporary table's key": `create temporary table if not exists scratch (n int primary key) on commit drop; insert into scratch values (1)`,
		// Really filling the lock table would break the other tests on this server.
		"too many locks": `perform pg_advisory_xact_lock(m.kafka_offset);
			if (select count(*) from pg_locks where pid = pg_backend_pid() and locktype = 'advisory') > 5 then raise sqlstate '53200'; end if`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, model.OrderPartition, handlerThat(statement))
			r.store(strings.Repeat("a=1 b=2 ", 20))
			r.awaitText(statusCounts, "40 processed")
			r.expect(calls, strings.TrimSpace(strings.Repeat("1 2 ", 20)))
		})
	}
}

func TestAnErrorThatEveryMessageMeetsChangesNoStatus(t *testing.T) {
	r := newRig(t, model.OrderPartition, handlerThat(`perform from app.switch`))
	r.store("a=1 b=2 c=3 d=4")
	r.awaitProblem(`relation "app.switch" does not exist`)
	r.expect(statusCounts, "4 new")
	r.Exec(t, `create table app.switch ()`)
	r.awaitText(statusCounts, "4 processed")
	r.expect(calls, "1 2 3 4")
}

func TestACharacterThatTheDatabaseLacksFailsOnlyItsMessage(t *testing.T) {
	for _, c := range []struct {
		encoding string
		order    model.Order
		statuses string
	}{
		{"WIN1251", model.OrderPartition, "processed failed processed"},
		{"LATIN1", model.OrderStrict, "processed failed held"},
	} {
		t.Run(c.encoding+" handler", func(t *testing.T) {
			r := prepareRig(t, testenv.InEncoding(t, c.encoding), c.order, appendingHandler)
			r.start()
			r.store("a=1 b=漢 c=2")
			r.awaitStatuses(c.statuses)
		})
		t.Run(c.encoding+" rules", func(t *testing.T) {
			r := prepareRig(t, testenv.InEncoding(t, c.encoding), c.order, `create table notes (note text)`)
			r.convertBy(model.ObjectRule{Table: "notes"})
			r.start()
			r.store(`a={"note":"1"} b={"note":"x漢😀\u2028"} c={"note":"2"}`)
			r.awaitStatuses(c.statuses)
			r.expect(`select split_part(reason, '; the value is ', 2) from tidemark.inbox where status = 'failed'`, "x<U+6F22><U+1F600><U+2028>")
		})
	}
}

// lockTable holds a table's lock until the returned function is called.
func (r *rig) lockTable(name string) (unlock func()) {
	tx, err := r.DB.Begin(r.t.Context())
	testenv.Require(r.t, err)
	_, err = tx.Exec(r.t.Context(), `lock table `+name)
	testenv.Require(r.t, err)
	return func() { _ = tx.Rollback(r.t.Context()) }
}

func TestALockedTableIsAnOutageAlsoUnderAStatementTimeout(t *testing.T) {
	r := newRig(t, model.OrderPartition, appendingHandler+`; alter role current_user set statement_timeout = '1500ms'`)
	unlock := r.lockTable("app.calls")
	defer unlock()
	r.store("a=1")
	r.awaitProblem("lock timeout")
	r.expect(`select count(*) from tidemark.exceptions`, "0")
	unlock()
	r.awaitStatuses("processed")
}

func TestAWaitingConsumerLeavesHalfOfTheThreads(t *testing.T) {
	r := newRig(t, model.OrderKey, appendingHandler)
	r.store("a=0")
	r.awaitStatuses("processed")
	defer r.lockTable("app.calls")()
	r.store("a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1 k=1 l=1 m=1 n=1 o=1 p=1")
	r.awaitProblem("lock timeout")

	const atMostTwoWait = `select count(*) <= 2 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`
	r.awaitText(atMostTwoWait, "true")
	for range 100 {
		r.expect(atMostTwoWait, "true")
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAMissingPartitionOrAnExhaustedSequenceFailsNothing(t *testing.T) {
	for name, c := range map[string]struct{ schema, problem, repair string }{
		"partition": {`create table items (id int) partition by range (id)`, "no partition of relation", `create table rest partition of items default`},
		"a sequence that outgrows its column": {
			`create sequence numbers start 2147483648; create table items (id int, n int default nextval('numbers'))`,
			"integer out of range", `alter sequence numbers restart 1`,
		},
		"sequence": {
			`create sequence numbers maxvalue 2; select setval('numbers', 2); create table items (id int, n int default nextval('numbers'))`,
			"reached maximum value", `alter sequence numbers no maxvalue`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := prepareRig(t, t, model.OrderPartition, c.schema)
			r.convertBy(model.ObjectRule{Table: "items"})
			r.start()
			r.store(`a={"id":1} b={"id":2} c={"id":3} d={"id":4}`)
			r.awaitProblem(c.problem)
			r.awaitText(statusCounts, "4 retrying")
			r.lastAttemptsNow()
			r.awaitText(`select count(*) from tidemark.exceptions where status = 'retrying' and changed_at > 'epoch'`, "4")
			r.Exec(t, c.repair+`; update tidemark.exceptions set retry_at = now()`)
			r.awaitText(statusCounts, "4 processed")
		})
	}
}

// lastAttemptsNow makes each retrying message due for its last attempt. Once that is made, its changed_at is recent.
func (r *rig) lastAttemptsNow() {
	r.Exec(r.t, fmt.Sprintf(`select from tidemark.lanes for update;
		update tidemark.exceptions set attempts = %d, retry_at = now(), changed_at = 'epoch' where status = 'retrying'`, maxAttempts-1))
}

func TestAServiceThatAnswers500ToEverythingFailsNothingUnderStrictOrder(t *testing.T) {
	var healthy atomic.Bool
	r := prepareRig(t, t, model.OrderStrict, `select`)
	r.postTo(func(w http.ResponseWriter, _ *http.Request) {
		if !healthy.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	r.start()
	r.store("a=1 b=2")
	r.awaitStatuses("retrying held")
	r.lastAttemptsNow()
	r.awaitProblem("HTTP 500")
	r.awaitText(`select status from tidemark.exceptions where index = 0 and changed_at > 'epoch'`, "retrying")
	healthy.Store(true)
	r.awaitStatuses("processed processed")
}

func TestAMessageThatAServiceHangsUpOnFailsInTheEnd(t *testing.T) {
	r := prepareRig(t, t, model.OrderPartition, `select`)
	r.postTo(func(_ http.ResponseWriter, request *http.Request) {
		if body, _ := io.ReadAll(request.Body); string(body) == "poison" {
			panic(http.ErrAbortHandler)
		}
	})
	r.start()
	r.store("a=1 b=poison c=2 b=3")
	r.awaitStatuses("processed retrying processed held")
	r.lastAttemptsNow()
	r.awaitStatuses("processed failed processed held")
	r.expect(`select reason like '%hung up without an answer%' from tidemark.inbox where status = 'failed'`, "true")
}

func TestAServiceIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	var (
		mu    sync.Mutex
		times []time.Time
	)
	r := prepareRig(t, t, model.OrderPartition, `select`)
	r.postTo(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		times = append(times, time.Now())
		if len(times) == 1 {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	r.start()
	r.store("a=1")
	r.awaitStatuses("processed")
	mu.Lock()
	defer mu.Unlock()
	if wait := times[1].Sub(times[0]); wait < 2*time.Second {
		t.Errorf("it was called again after %v", wait)
	}
}
