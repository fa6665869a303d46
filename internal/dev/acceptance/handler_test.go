package acceptance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark"
)

// service is an HTTP handler. It answers with the status that a body names, unless it has been told to answer all alike.
type service struct {
	mu       sync.Mutex
	requests []request
	status   int
}

type request struct {
	body, path string
	header     http.Header
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.requests = append(s.requests, request{string(body), r.URL.Path, r.Header})
	status := s.status
	s.mu.Unlock()
	if pause, err := time.ParseDuration(string(body)); err == nil {
		select {
		case <-time.After(pause):
		case <-r.Context().Done():
		}
	}
	if named, err := strconv.Atoi(string(body)); status == 0 && err == nil {
		status = named
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(max(status, http.StatusOK))
	fmt.Fprint(w, "you sent ", r.Header.Get("Authorization"))
}

func (s *service) answerAll(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

func (s *service) seen() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *service) bodies() string {
	var bodies []string
	for _, r := range s.seen() {
		bodies = append(bodies, r.body)
	}
	return strings.Join(bodies, " ")
}

func withService(t *testing.T, timeout string) (*rig, *service) {
	t.Helper()
	r, s := onKfake(t), &service{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	r.createTopic("~t", 1)
	r.apply(r.file(fmt.Sprintf(`modules: [{name: erp, url: "%s/hs/", timeout: %s, headers: {Authorization: Bearer s3cret}}]`, server.URL, timeout),
		`topics: [{topic: ~t, encoding: windows-1251, handler: {module: erp, method: orders/new}}]`))
	return r, s
}

func TestAnHTTPHandlerGetsTheMessageUnchanged(t *testing.T) {
	r, s := withService(t, "30s")
	r.produce(&kgo.Record{Key: []byte("ключ 1"), Value: []byte("{\"a\":\"\xcf\"}"), Headers: []kgo.RecordHeader{
		{Key: "a", Value: []byte("1")}, {Key: "a", Value: []byte("x\r\ny")}, {Key: "Authorization", Value: []byte("forged")}, {Key: "Kafka-Offset", Value: []byte("9")},
	}}, &kgo.Record{Key: []byte("k")})
	r.tidemark("run ~g")
	first, second := s.seen()[0], s.seen()[1]
	r.equal("the request", fmt.Sprintf("%s %q", first.path, first.body), `/hs/orders/new "{\"a\":\"\xcf\"}"`)
	for name, want := range map[string]string{
		"Kafka-Topic": r.named("~t"), "Kafka-Partition": "0", "Kafka-Offset": "0", "Kafka-Key": "%D0%BA%D0%BB%D1%8E%D1%87%201", "A": "1|x%0D%0Ay",
		"Authorization": "Bearer s3cret", "Content-Type": "application/json; charset=windows-1251", "Kafka-Tombstone": "",
	} {
		r.equal(name, strings.Join(first.header.Values(name), "|"), want)
	}
	r.equal("a tombstone", second.header.Get("Kafka-Tombstone")+second.body, "true")
}

func TestHTTPStatusesSayWhoseFaultItIs(t *testing.T) {
	r, s := withService(t, "300ms")
	r.send("204", "400", "409", "422", "201", "500", "200", "1h", "202")
	r.refused(r.try("run ~g --patience 1s", ""), "messages wait to be retried")
	r.expect(statuses, "processed failed failed failed processed retrying processed retrying processed")
	r.contains(r.listed("inbox list --consumer c", "reason"), "HTTP 422 from http://", "you sent ********", "gave no answer within 300ms")
	r.equal("each is sent once before any is retried", s.bodies()[:34], "204 400 409 422 201 500 200 1h 202")
	r.tidemark("inbox skip --consumer c --status retrying")

	r.send("a", "b")
	console := r.serve()
	for _, status := range []int{302, 401, 403, 404, 408, 429, 502, 503, 504} {
		s.answerAll(status)
		r.tidemark("start ~g")
		r.awaitContains(func() string { return r.busForm(console) }, fmt.Sprint("Consumer c waits: HTTP ", status))
		r.tidemark("stop ~g")
	}
	r.expect(`select string_agg(status, ' ') from tidemark.inbox where kafka_offset > 8`, "new new")
	s.answerAll(200)
	r.tidemark("run ~g")
	if slices.ContainsFunc(s.seen(), func(r request) bool { return r.path == "/elsewhere" }) {
		t.Error("a redirect was followed")
	}
}

func TestAnOutageMidBatchDoesNotSendTheEarlierMessagesAgain(t *testing.T) {
	r, s := withService(t, "30s")
	r.send("a", "b", "503", "c")
	r.refused(r.try("run ~g --patience 1s", ""), "HTTP 503")
	r.tidemark("inbox skip --consumer c --id " + r.query(`select id from tidemark.inbox where body = '503'`))
	r.tidemark("run ~g")
	r.equal("the requests", strings.ReplaceAll(s.bodies(), "503 ", ""), "a b c")
	r.expect(statuses, "processed processed cancelled processed")
}

func TestHTTP500OnThreeMessagesInARowFailsNone(t *testing.T) {
	r, s := withService(t, "30s")
	s.answerAll(500)
	r.send("a", "b", "c", "d")
	console := r.serveStarted()
	r.awaitContains(func() string { return r.busForm(console) }, "its handler fails on message after message: HTTP 500")
	// Each is one attempt from failing, and is tried again.
	r.await(`select count(*) from tidemark.exceptions where status = 'retrying'`, "4")
	r.exec(`update tidemark.exceptions set attempts = 10, retry_at = now(), changed_at = 'epoch'`)
	r.await(`select count(*) from tidemark.exceptions where changed_at > 'epoch' and status = 'retrying'`, "4")

	s.answerAll(200)
	r.await(statuses, "processed processed processed processed")
	r.awaitContains(func() string { return r.busForm(console) }, "Running")
}

func TestARequestMayOutlastTheLimitOnIdleTransactions(t *testing.T) {
	r, s := withService(t, "30s")
	r.send("11s")
	r.tidemark("run ~g")
	r.equal("the requests", s.bodies(), "11s")
}

func TestTheIdempotencyKeyChangesOnlyWithADeliberateReplay(t *testing.T) {
	r, s := withService(t, "30s")
	seen := map[string]string{}
	// keys runs the bus, and names the keys that it sent by when each was first seen.
	keys := func() string {
		before := len(s.seen())
		r.tidemark("run ~g")
		var names []string
		for _, request := range s.seen()[before:] {
			key := request.header.Get("Idempotency-Key")
			seen[key] = cmp.Or(seen[key], string(rune('A'+len(seen))))
			names = append(names, seen[key])
		}
		return strings.Join(names, "")
	}
	r.send("a", "422")
	r.equal("at first", keys(), "AB")
	s.answerAll(200)
	r.tidemark("inbox retry --consumer c")
	r.equal("a retry", keys(), "B")

	// As a backup from before both would have it.
	restore := `set local tidemark.own_write = on; update tidemark.positions set position = 0; update tidemark.partitions set replay_until = 0`
	r.exec(restore)
	r.equal("a restored backup", keys(), "AB")

	r.tidemark("reset ~g --all-topics --to-offset 1 --execute")
	r.send("c")
	r.equal("a rewind", keys(), "CD")
	r.exec(restore)
	r.equal("a backup from before the rewind", keys(), "ABD")
	r.exec(`update tidemark.positions set position = 2`)
	r.equal("an edit of the register", keys(), "E")
	r.request(http.MethodPost, r.serve().url+"/inbox/actions/again?id=1-1-0", "")
	r.equal("processing again", keys(), "F")
}

func init() {
	tidemark.Handle("compiled", "append", func(ctx context.Context, tx pgx.Tx, m tidemark.Message) error {
		if _, err := tx.Exec(ctx, `insert into app.calls (consumer, kafka_offset, key, body) values ($1, $2, $3, $4)`, m.Consumer, m.Offset, string(m.Key), string(m.Body)); err != nil {
			return err
		}
		switch string(m.Body) {
		case "error":
			return errors.New("it is wrong")
		case "panic":
			panic("it is very wrong")
		case "cancel":
			return tidemark.Cancel("not wanted")
		case "commit":
			return tx.Commit(ctx)
		case "swallow":
			_, _ = tx.Exec(ctx, `select 1/0`)
		case "leak":
			_, _ = tx.Query(ctx, `select generate_series(1, 100000)`)
		case "down":
			if _, err := tx.Exec(ctx, `select from app.switch`); err != nil {
				return tidemark.Unavailable(errors.New("the other system is down"))
			}
		}
		return nil
	})
}

func TestAGoHandlerCommitsWithTheStatus(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(`topics: [{topic: ~t, encoding: windows-1251, handler: {module: compiled, method: append}}]`)
	r.send("\xe0", "error", "panic", "cancel", "commit", "swallow", "leak", "b")
	r.tidemark("run ~g")
	r.expect(bodies, "а cancel b")
	r.expect(statuses, "processed failed failed cancelled failed failed failed processed")
	r.contains(r.failures(), "1 it is wrong", "2 the handler panicked: it is very wrong", "4 a handler may not end its transaction", "5 the handler went on after an error", "6 the handler left")

	r.send("down")
	r.refused(r.try("run ~g --patience 1s", ""), "the other system is down")
	r.exec(`create table app.switch ()`)
	r.tidemark("run ~g")
	r.expect(bodies, "а cancel b down")
}
