package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMetricsTellHowEachBusIsDoing(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	r.tidemark("run ~g")
	r.send("expired", "a", "k=bad", "k=held")
	r.expire(1)
	r.tidemark("run ~g")
	r.send("unread")
	console := r.serve()
	metrics := func() string { return r.page(console.url + "/metrics") }
	r.request(http.MethodPost, console.url+"/inbox/actions/again?status=processed", "")
	r.session = ""
	r.awaitContains(metrics, "tidemark_database_up 1", "tidemark_workers 1", `state{bus="~g",state="stopped"} 1`, `lag_offsets{bus="~g"} 1`, `time_lag_seconds{bus="~g"}`,
		`backlog_messages{bus="~g"} 3`, `failed_messages{bus="~g"} 1`, `read_messages_total{bus="~g"} 3`, `finished_messages_total{bus="~g"} 1`,
		`corrections_total{bus="~g"} 1`, "go_goroutines")
	if problems, err := promlint.New(strings.NewReader(metrics())).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus's linter says %v, %v", problems, err)
	}
	r.exec(`alter schema tidemark rename to away`)
	if text := metrics(); !strings.Contains(text, "tidemark_database_up 0") || strings.Contains(text, "tidemark_bus") {
		t.Errorf("with no database: %s", text)
	}
}

func TestServeTakesATokenForMetricsAndLogsJSON(t *testing.T) {
	t.Setenv("TIDEMARK_METRICS_TOKEN", "s3cret")
	t.Setenv("TIDEMARK_LOG_FORMAT", "json")
	r := newRig(t, newKfake(t))
	r.createTopic("~t", 1)
	r.consume(appends)
	console := r.serveStarted()
	for token, want := range map[string]string{"": "401", "Bearer wrong": "401", "Bearer s3cret": "200"} {
		response, _ := r.request(http.MethodGet, console.url+"/metrics", "", "Authorization", token)
		r.equal(token, response.Status[:3], want)
	}
	r.awaitContains(console.log.String, r.named(`"msg":"joined a run","bus":"~g"`))
	if refusal := r.try("start absent", "").err; !json.Valid([]byte(refusal)) || !strings.Contains(refusal, `"level":"ERROR"`) {
		t.Errorf("a refusal is logged as %s", refusal)
	}
	r.equal("an unknown format", fmt.Sprint(r.try("version --log-format xml", "").status), "2")
	r.contains(r.tidemark("version"), "tidemark development")
}

func TestOnlyATrustedProxyIsBelievedAboutAddresses(t *testing.T) {
	for proxies, want := range map[string]string{"10.0.0.0/8": "127.0.0.1", "127.0.0.1, 10.0.0.0/8": "192.0.2.7"} {
		t.Setenv("TIDEMARK_TRUSTED_PROXIES", proxies)
		r := newRig(t, newKfake(t))
		r.succeeds(r.try("user add first --role admin", "the right one"))
		console := r.serveSignedOut()
		for range 6 {
			r.request(http.MethodPost, console.url+"/sign-in", "name=first&password=wrong", "X-Forwarded-For", "198.51.100.1, 192.0.2.7, 10.1.1.1")
		}
		r.expect(`select message from tidemark.journal where level = 'warning'`, "Too many wrong passwords for first; the last came from "+want)
		console.stop()
	}
}

func TestARestoredBackupEndsWithTheSameTables(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 3)
	r.exec(`create table app.items (id int primary key, n int)`)
	r.apply(r.file("rules: [{name: rules, objects: [{"+itemsByID+"}]}]",
		`idempotent: true, parameters: {max.poll.records: 20}, topics: [{topic: ~t, conversion: {rules: rules}}]`, "name: calls, group_id: ~calls, "+appends))
	write := func(from, until int) {
		var messages []string
		for n := from; n < until; n++ {
			messages = append(messages, []string{fmt.Sprintf(`%d={"id":%[1]d,"n":%d}`, n%300, n/600), fmt.Sprint(n%300, "=", tombstone)}[n%7/6])
		}
		built := records(messages...)
		for i, record := range built {
			record.Partition = int32((from + i) % 3)
		}
		r.produce(built...)
	}
	// The backup has processed messages, stored ones, live workers and their claims, and the topic goes on past it.
	r.tidemark("start ~calls")
	console := r.serveStarted()
	write(0, 1000)
	r.await(`select count(*) from app.calls`, "1000")
	r.tidemark("block calls --processing")
	write(1000, 3000)
	r.await(`select sum(stored) > 2000 from tidemark.partitions`, "t")
	backup := filepath.Join(t.TempDir(), "backup")
	testenv.Require(t, testenv.Dump(t.Context(), r.database.URL, backup))
	write(3000, 5000)

	finish := func() string {
		r.tidemark("unblock calls --processing")
		r.await(`select sum(finished) from tidemark.partition_totals`, "10000")
		r.expect(exactlyOnceInOrder, "t 5000")
		return r.query(`select id, n from app.items order by id`) + r.query(`select partition, kafka_offset, key, body from app.calls order by 1, 2`)
	}
	unbroken := finish()
	console.stop()
	r.database = testenv.NewDatabase(t)
	r.check(testenv.Restore(t.Context(), r.database.URL, backup))
	r.admin, r.own = r.pool(r.database.AdminURL), r.pool(r.database.URL)
	r.expect(`select count(*) < 5000 from app.calls`, "t")
	r.serve()
	r.equal("the tables", finish(), unbroken)
}

func TestEverythingWorksThroughPgBouncerWithNoSetting(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, broker: newKfake(t), database: testenv.NewDatabase(t), dataDir: t.TempDir()}
	r.admin, r.own = r.pool(r.database.AdminURL), r.pool(r.database.URL)
	pooler, err := testenv.StartPooler(t.Context(), t.TempDir(), r.database)
	testenv.Require(t, err)
	t.Cleanup(pooler.Stop)
	r.database.URL = pooler.URL
	var rivals errgroup.Group
	for range 3 {
		rivals.Go(func() error { return missing(r.try("migrate", "").out, "up to date") })
	}
	r.check(rivals.Wait())
	r.expect(`select count(*) from pg_locks where locktype = 'advisory' and database = (select oid from pg_database where datname = current_database())`, "0")

	r.exec(applicationSchema + `; create table app.items (id int primary key)`)
	r.createTopic("~t", 1)
	r.apply(r.file("rules: [{name: rules, objects: [{"+itemsByID+"}]}]",
		`idempotent: true, topics: [{topic: ~t, conversion: {rules: rules}}]`, "name: calls, group_id: ~calls, "+appends))
	messages := []string{`{"id":"x"}`}
	for id := range 3000 {
		messages = append(messages, fmt.Sprintf(`{"id":%d}`, id))
	}
	r.send(messages...)
	r.tidemark("run ~calls")
	console := r.serveStarted()
	r.await(`select count(*), (select count(*) from app.calls) from app.items`, "3000 3001")
	for _, path := range []string{"/", "/buses/1", "/inbox?text=x", "/register", "/journal"} {
		r.page(console.url + path)
	}
}

func TestTheDocumentedPrivilegesAreEnough(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, broker: newKfake(t), database: testenv.NewDatabase(t), dataDir: t.TempDir()}
	r.admin = r.pool(r.database.AdminURL)
	r.query(`revoke all on database ` + r.database.Name + ` from public; create schema app; create table app.items (id int primary key, n int)`)
	r.query(strings.NewReplacer("exchange", r.database.Name+"_least", "...", r.database.Name+"_least", "database app", "database "+r.database.Name,
		"sales.orders", "app.items", "schema sales", "schema app").Replace(r.examples("docs/operations.md")[0].text))
	address, err := url.Parse(r.database.URL)
	r.check(err)
	address.User = url.UserPassword(r.database.Name+"_least", r.database.Name+"_least")
	r.database.URL = address.String()
	r.createTopic("~t", 1)
	r.convertItems()
	r.query(`update tidemark.settings set message_retention = '0'; update tidemark.segments set opened_at = '2020-01-01'`)
	r.send(`{"id":1}`, `{"id":2}`, `{"id":1,"n":5}`, "2="+tombstone)
	for range 2 {
		r.tidemark("run ~g")
	}
	r.expect(`select id, n, (select count(*) from tidemark.inbox) from app.items`, "1 5 0")
}

func TestLocksOfAWorkerFrozenWithinAStatementAreFreed(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	r.tidemark("run ~g")
	frozen, err := store.Open(t.Context(), r.database.URL)
	r.check(err)
	defer frozen.Close()
	frozen.Sign(model.WorkerID{1})
	rows, thaw := io.Pipe()
	defer thaw.Close()
	outcome := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		outcome <- frozen.WorkTx(ctx, func(tx pgx.Tx) error {
			_, err := tx.Conn().PgConn().CopyFrom(ctx, rows, `select from tidemark.lanes for update; copy app.calls (body) from stdin`)
			return err
		})
	}()
	r.await(`select count(*) from pg_stat_progress_copy where datname = current_database()`, "1")
	r.send("a")
	r.serveStarted()
	r.await(bodies, "a")
	if thaw.Close(); <-outcome == nil {
		t.Error("the frozen transaction committed")
	}
}
