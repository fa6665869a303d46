package disk

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
	"tidemark/internal/service/monitor"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var admin = model.Actor{Name: "ann", Role: model.RoleAdmin}

// configuration has three consumers, each with a topic of its name. The settings keep messages for three days.
const configuration = `
clusters: [{name: main, nodes: ["127.0.0.1:1"]}]
dispatchers:
  - name: d
    consumers:
      - {name: short, retention: 1h, cluster: main, group_id: g, topics: [{topic: short, handler: {module: public, method: take}}]}
      - {name: usual, cluster: main, group_id: g, topics: [{topic: usual, handler: {module: public, method: take}}]}
      - {name: long, retention: 30d, cluster: main, group_id: g, topics: [{topic: long, handler: {module: public, method: take}}]}
    producers: [{name: out, cluster: main, topics: [{topic: sent}]}]`

type fixture struct {
	t         *testing.T
	db        *store.DB
	directory *model.Directory
	offsets   map[string]int64
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, db: testenv.NewStore(t), offsets: map[string]int64{}}
	f.exec(`create function public.take(m tidemark.message) returns void language plpgsql as 'begin end'`)
	file, err := configfile.Read(strings.NewReader(configuration), configfile.Options{})
	testenv.Require(t, err)
	_, err = directory.New(f.db, &kafka.Clients{}, secret.Keyring{}).Apply(t.Context(), admin, file, directory.ApplyOptions{})
	testenv.Require(t, err)
	f.directory, err = f.db.Directory(t.Context())
	testenv.Require(t, err)
	return f
}

func (f *fixture) exec(sql string, args ...any) {
	f.t.Helper()
	_, err := f.db.Exec(f.t.Context(), sql, args...)
	testenv.Require(f.t, err)
}

func noise(size int) []byte {
	body := make([]byte, size)
	rand.Read(body)
	return body
}

// receive stores a batch of one message, which does not compress, for each status.
func (f *fixture) receive(consumer string, size int, statuses ...model.Status) {
	f.t.Helper()
	ctx := f.t.Context()
	testenv.Require(f.t, f.db.Tx(ctx, func(tx pgx.Tx) error {
		claim, err := store.ClaimPartition(ctx, tx, f.directory.Buses[0].ID, f.directory.Consumer(consumer).ID, model.TopicPartition{Topic: consumer})
		testenv.Require(f.t, err)
		for _, status := range statuses {
			offset := f.offsets[consumer]
			f.offsets[consumer]++
			batch := &model.Batch{Partition: claim.ID, Consumer: claim.Consumer, Messages: []model.Message{{Offset: offset, ProducedAt: time.Now(), Body: noise(size)}}}
			advance := store.Advance{Claim: claim, From: offset, To: model.Position{Offset: offset + 1}, Batch: batch}
			if offset == 0 {
				advance.From = store.NoPosition
			}
			testenv.Require(f.t, store.Store(ctx, tx, []store.Advance{advance}))
			if status == model.StatusNew {
				continue
			}
			if status != model.StatusProcessed {
				exception := store.Exception{Place: model.Place{Batch: batch.Number}, Consumer: claim.Consumer, Status: status, Reason: model.NewReason(model.ReasonSkipped)}
				testenv.Require(f.t, store.SaveExceptions(ctx, tx, claim.ID, []store.Exception{exception}))
			}
			finished := 1
			if status == model.StatusFailed {
				finished = 0
			}
			testenv.Require(f.t, store.AdvanceLanes(ctx, tx, claim.ID, []store.Lane{{}}, model.Place{Batch: batch.Number + 1}, finished))
		}
		return nil
	}))
}

// send stores a batch of one message, with a receipt if Kafka has it.
func (f *fixture) send(number, size int, isSent bool) {
	f.t.Helper()
	bus := f.directory.Producer("out").ID
	f.exec(`insert into tidemark.sealed_batches values ($1, $2, gen_random_uuid(), now(), false, 1, $2, $2, array[$2::bigint], array[now()],
		'{sent}', '{null}', '{null}', '{null}', array[$3::bytea])`, bus, number, noise(size))
	if isSent {
		f.exec(`insert into tidemark.receipts values ($1, $2, gen_random_uuid(), now(), $2, 0)`, bus, number)
	}
}

// pass makes everything that is stored older, and a measurement due.
func (f *fixture) pass(span time.Duration) {
	f.t.Helper()
	f.exec(`
		with batches as (update tidemark.batches set stored_at = stored_at - $1::interval),
		     receipts as (update tidemark.receipts set sent_at = sent_at - $1),
		     measured as (update tidemark.disk_use set due_at = now())
		update tidemark.segments set opened_at = opened_at - $1, closed_at = closed_at - $1`, span)
}

// tidy checks which offsets each topic has left, and that the inbox's counts agree with its messages.
func (f *fixture) tidy(want string) model.DiskUse {
	f.t.Helper()
	ctx := f.t.Context()
	testenv.Require(f.t, Tidy(ctx, f.db))
	var left string
	testenv.Require(f.t, f.db.QueryRow(ctx, `
		select coalesce(string_agg(topic || ' ' || offsets, '; ' order by topic), '')
		from (select topic, string_agg(kafka_offset::text, ',' order by kafka_offset) as offsets from tidemark.inbox group by 1) topics`).Scan(&left))
	if left != want {
		f.t.Errorf("the inbox has %q, want %q", left, want)
	}
	counts, err := store.CountByStatus(ctx, f.db, store.InboxFilter{})
	testenv.Require(f.t, err)
	for status, counted := range counts {
		var listed int64
		testenv.Require(f.t, f.db.QueryRow(ctx, `select count(*) from tidemark.inbox where status = $1`, status).Scan(&listed))
		if counted != listed {
			f.t.Errorf("%d messages are counted as %s, and %d listed", counted, status, listed)
		}
	}
	use, err := New(f.db).Use(ctx, admin)
	testenv.Require(f.t, err)
	return use
}

const processed, failed = model.StatusProcessed, model.StatusFailed

func TestEachConsumerKeepsFinishedMessagesForItsOwnRetention(t *testing.T) {
	f := newFixture(t)
	for _, consumer := range []string{"short", "usual", "long"} {
		f.receive(consumer, 10, processed, failed, model.StatusCancelled, processed, model.StatusNew)
	}
	f.pass(50 * time.Minute)
	f.tidy("long 0,1,2,3,4; short 0,1,2,3,4; usual 0,1,2,3,4")
	f.pass(model.Day)
	f.tidy("long 0,1,2,3,4; short 1,4; usual 0,1,2,3,4")
	f.pass(4 * model.Day)
	f.tidy("long 0,1,2,3,4; short 1,4; usual 1,4")
	f.pass(20 * model.Day)
	f.tidy("long 0,1,2,3,4; short 1,4; usual 1,4")
	f.pass(6 * model.Day)
	f.tidy("long 1,4; short 1,4; usual 1,4")
}

func TestRetentionGoesOnPastWhatOneTransactionTakes(t *testing.T) {
	f := newFixture(t)
	many := slices.Repeat([]model.Status{processed}, 230)
	f.receive("long", 10, many...)
	f.receive("short", 10, many...)
	var offsets []string
	for offset := range many {
		offsets = append(offsets, fmt.Sprint(offset))
	}
	for range 2 {
		f.pass(4 * model.Day)
		f.tidy("long " + strings.Join(offsets, ","))
	}
	// The messages of a deleted consumer follow the settings.
	f.exec(`delete from tidemark.consumers where name = 'long'`)
	f.tidy("")
}

func TestAShortRetentionGivesItsDiskBackBeforeTheUsualOneEnds(t *testing.T) {
	f := newFixture(t)
	f.receive("short", 1<<20, processed, processed, processed)
	f.receive("usual", 10, processed)
	if use := f.tidy("short 0,1,2; usual 0"); use.InboxBytes < 3<<20 {
		t.Errorf("the inbox takes %d bytes before", use.InboxBytes)
	}
	f.pass(model.Day)
	if use := f.tidy("usual 0"); use.InboxBytes > 1<<20 {
		t.Errorf("the inbox takes %d bytes after", use.InboxBytes)
	}
}

func TestTheSizeLimitRemovesTheOldestFinishedMessagesAndNoOthers(t *testing.T) {
	const size = 300 << 10
	f := newFixture(t)
	f.receive("long", size, failed, processed)
	f.receive("short", size, model.StatusNew, model.StatusNew, model.StatusNew, model.StatusNew)
	f.send(1, size, true)
	f.receive("long", size, processed)
	f.receive("usual", size, processed)
	f.send(2, size, true)
	f.send(3, size, false)
	f.exec(`select tidemark.send('sent', 'key', 'queued'::text)`)
	f.tidy("long 0,1,2; short 0,1,2,3; usual 0")

	f.exec(`update tidemark.settings set finished_size_limit = 1 << 20`)
	f.pass(time.Minute)
	use := f.tidy("long 0,2; short 0,1,2,3; usual 0")
	if use.FinishedBytes < 3*size || use.FinishedBytes > 1<<20 {
		t.Errorf("finished messages take %d bytes", use.FinishedBytes)
	}
	var outbox string
	testenv.Require(t, f.db.QueryRow(t.Context(), `
		select string_agg(number::text, ',' order by number) || ' and ' || (select count(*) from tidemark.queue) from tidemark.sealed_batches`).Scan(&outbox))
	if outbox != "2,3 and 1" {
		t.Errorf("the outbox has batches %s queued", outbox)
	}
}

func TestDiskUseIsDividedAmongConsumersAndScrapedWithoutMeasuring(t *testing.T) {
	const size = 100 << 10
	f := newFixture(t)
	f.receive("usual", size, processed, processed, failed)
	f.receive("long", size, processed)
	f.send(1, size, true)
	f.send(2, size, false)
	f.exec(`
		with t as (insert into tidemark.bus_topics (bus_id, topic) values ($1, 'long') returning id)
		insert into tidemark.hashes select t.id, now(), 0, 0, gen_random_uuid(), gen_random_uuid(), '' from t, generate_series(1, 100)`, f.directory.Buses[0].ID)
	use := f.tidy("long 0; usual 0,1,2")
	var got []string
	for _, c := range use.Consumers {
		got = append(got, fmt.Sprint(c.Name, " ", c.InboxBytes/size, c.FinishedBytes/size, c.HashBytes/use.HashBytes))
	}
	for _, p := range use.Producers {
		got = append(got, fmt.Sprint(p.Name, " ", p.OutboxBytes/size, p.FinishedBytes/size))
	}
	if want := "usual 3 2 0; long 1 1 1; short 0 0 0; out 2 1"; strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if use.FinishedBytes/size != 4 || use.InboxBytes < 4*size || use.OutboxBytes < 2*size || use.JournalBytes == 0 {
		t.Errorf("the totals are %+v", use)
	}

	f.receive("usual", size, processed)
	f.tidy("long 0; usual 0,1,2,3")
	families, err := monitor.New(f.db).Metrics(t.Context()).Gather()
	testenv.Require(t, err)
	var scraped float64
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "tidemark_consumer_inbox_bytes" && metric.GetLabel()[0].GetValue() == "usual" {
				scraped = metric.GetGauge().GetValue()
			}
		}
	}
	if int64(scraped) != use.Consumers[0].InboxBytes {
		t.Errorf("the metric is %v, and the last measurement %d", scraped, use.Consumers[0].InboxBytes)
	}
}

func TestMeasuringDoesNotReadTheLanesForEachBatch(t *testing.T) {
	const countScans = `select seq_scan + idx_scan from pg_stat_xact_user_tables where relid = 'tidemark.lanes'::regclass`
	f := newFixture(t)
	f.receive("usual", 10, slices.Repeat([]model.Status{model.StatusProcessed}, 30)...)
	var before, after int
	testenv.Require(t, f.db.Tx(t.Context(), func(tx pgx.Tx) error {
		testenv.Require(t, tx.QueryRow(t.Context(), countScans).Scan(&before))
		_, err := store.MeasureDisk(t.Context(), tx)
		testenv.Require(t, err)
		return tx.QueryRow(t.Context(), countScans).Scan(&after)
	}))
	if scans := after - before; scans != 1 {
		t.Errorf("the lanes were read %d times", scans)
	}
}
