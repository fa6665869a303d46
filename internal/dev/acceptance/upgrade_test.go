package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
)

// formats has a directory for each released storage format, with a configuration file and the dump of an installation
// that ran it. Never edit one. To add one, copy the newest file to a new directory, and name that in newFormat.
const (
	formats   = "testdata/formats"
	newFormat = "TIDEMARK_NEW_FORMAT"
)

// installation is a rig that stands in for the servers that a format's files name.
type installation struct {
	*rig
	service          *service
	toLive, toStored *strings.Replacer
}

func newInstallation(t *testing.T) installation {
	t.Helper()
	t.Parallel()
	r, s := &rig{T: t, broker: newKfake(t), database: testenv.NewDatabase(t), dataDir: t.TempDir()}, &service{}
	r.admin, r.own = r.pool(r.database.AdminURL), r.pool(r.database.URL)
	r.check(os.WriteFile(filepath.Join(r.dataDir, "secret.key"), []byte("the key of the fixtures"), 0o600))
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return installation{
		r, s,
		strings.NewReplacer("kafka.invalid:9092", r.address, "http://service.invalid", server.URL),
		strings.NewReplacer(r.address, "kafka.invalid:9092", server.URL, "http://service.invalid"),
	}
}

func (i installation) read(dir, name string) string {
	i.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	i.check(err)
	return i.toLive.Replace(string(text))
}

func TestWhatEachStorageFormatStoredOpensWhole(t *testing.T) {
	t.Parallel()
	dumps, err := filepath.Glob(filepath.Join(formats, "*", "dump.sql"))
	if err != nil || len(dumps) == 0 {
		t.Fatal("there are no dumps", err)
	}
	for _, dump := range dumps {
		t.Run(filepath.Base(filepath.Dir(dump)), func(t *testing.T) {
			i := newInstallation(t)
			conn, err := pgx.Connect(t.Context(), i.database.URL)
			i.check(err)
			defer conn.Close(t.Context())
			_, err = conn.Exec(t.Context(), i.read(filepath.Split(dump)))
			i.check(err)
			i.verify(filepath.Dir(dump))
		})
	}
}

// This also keeps the making of a dump in working order.
func TestTheFirstConfigurationFileStillMakesTheSameInstallation(t *testing.T) {
	i, dir := newInstallation(t), filepath.Join(formats, "1")
	if name := os.Getenv(newFormat); name != "" {
		dir = filepath.Join(formats, name)
	}
	i.populate(dir)
	if os.Getenv(newFormat) != "" {
		dump, err := testenv.DumpAsInserts(t.Context(), i.database.URL)
		i.check(err)
		author := i.query(`select author from tidemark.journal order by id limit 1`)
		dump = strings.ReplaceAll(i.toStored.Replace(dump), author, "admin@host")
		i.check(os.WriteFile(filepath.Join(dir, "dump.sql"), []byte(dump), 0o600))
	}
	i.verify(dir)
}

// populate leaves messages in every status but retrying, which does not last.
func (i installation) populate(dir string) {
	i.tidemark("migrate")
	i.exec(applicationSchema + `;
		create table app.orders (id int primary key, state varchar(5), paid_at timestamptz);
		create table app.lines (order_id int, line int, price numeric);
		create table app.idempotency_keys (key text);
		update tidemark.settings set message_retention = '36500 days', hash_retention = '36500 days', journal_retention = '36500 days'`)
	i.apply(i.read(dir, "exchange.yaml"))
	i.succeeds(i.try("user add operator --role operator", "a long password"))
	send := func(topic string, messages ...*kgo.Record) {
		for _, m := range messages {
			m.Topic = topic
		}
		i.produce(messages...)
	}
	for _, topic := range []string{"orders", "notes", "requests"} {
		i.createTopic(topic, 1)
	}
	const first = `1={"id":1,"state":"Да","paidAt":1700000000000,"lines":[{"price":2.50}]}`
	send("orders", records(first, first, `2={"id":2,"state":"too long"}`, `2={"id":2,"paidAt":0}`)...)
	send("requests", records("k=a request")...)
	i.service.answerAll(http.StatusBadRequest)
	i.tidemark("run erp")
	i.exec(fmt.Sprintf(`insert into app.idempotency_keys values ('%s')`, i.service.seen()[0].header.Get("Idempotency-Key")))

	i.tidemark("block sales --processing")
	i.tidemark("block calls --processing")
	send("orders", records(first, `3={"id":3}`)...)
	send("notes", &kgo.Record{Value: []byte("\xcf\xf0\xe8\xe2\xe5\xf2"), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a"}}})
	i.tidemark("run erp")
	i.tidemark("reset erp --topic notes --shift-by -1 --execute")
	i.tidemark("run erp")
}

// verify uses only what later versions promise to keep: commands, routes, and the documented table and view.
func (i installation) verify(dir string) {
	i.contains(i.apply(i.read(dir, "exchange.yaml")), "No changes.")
	i.contains(i.apply(i.tidemark("export")), "No changes.")
	i.expect(`select topic, position from tidemark.current_positions order by topic`, "notes 1; orders 6; requests 1")
	i.expect(`select headers from tidemark.inbox where topic = 'notes' and status = 'new'`, `[{"key": "a", "value": "1"}, {"key": "a", "value": null}]`)
	sales := func() string { return i.listed("inbox list --consumer sales", "status") }
	i.equal("the inbox", sales(), "processed; cancelled; failed; held; new; new")
	i.contains(i.listed("journal", "message"), "Created: cluster main", "Positions reset: notes:0 1 → 0")

	i.verifyReasons()

	i.exec(`alter table app.orders alter state type text`)
	i.service.answerAll(http.StatusOK)
	for _, consumer := range []string{"sales", "calls"} {
		i.tidemark("block " + consumer + " --reading") // The topics in Kafka are not those of the dump.
		i.tidemark("unblock " + consumer + " --processing")
		i.tidemark("inbox retry --consumer " + consumer)
	}
	i.tidemark("run erp")
	i.equal("the inbox after a retry", sales(), "processed; cancelled; processed; processed; cancelled; processed")
	i.expect(`select id, state, extract(epoch from paid_at)::bigint, price from app.orders left join app.lines on order_id = id order by id`,
		"1 paid 1700000000 2.50; 2 new 0 NULL; 3 new NULL NULL")
	i.expect(bodies, "Привет")
	requests := i.service.seen()
	last := requests[len(requests)-1].header
	i.equal("the secret", last.Get("Authorization"), "Bearer s3cret")
	i.expect(`select key from app.idempotency_keys`, last.Get("Idempotency-Key"))

	console := i.serveSignedOut()
	i.contains(i.signIn(console, "operator", "a long password"), "303")
	for _, path := range []string{"/", "/buses/1", "/inbox", "/inbox/hashes", "/register", "/journal", "/consumers", "/alerts", "/settings"} {
		i.page(console.url+path, "Accept-Language", "ru")
	}
}

// verifyReasons checks that each stored reason shows in English and in Russian, and that a held message links to its blocker.
func (i installation) verifyReasons() {
	const misfit = "field state does not fit column state (character varying(5)): value too long for type character varying(5)"
	failed := i.query(`select id from tidemark.inbox where consumer = 'sales' and status = 'failed'`)
	i.equal("the reasons", i.listed("inbox list --consumer sales", "reason"),
		"null; Message already processed; "+misfit+"; the value is too long; Held behind message "+failed+"; null; null")

	address := i.query(`select url from tidemark.modules`)
	i.expect(`select cause from tidemark.exceptions where cause like 'HTTP%'`, "HTTP 400 from "+address+"/orders/new: you sent ********")

	console := i.serve()
	defer console.stop()
	link := `<a href="/inbox/messages/` + failed + `">`
	i.contains(i.page(console.url+"/inbox", "Accept-Language", "en"),
		"Message already processed", "A reset reads this offset again", misfit+"</a>", misfit+"; the value is too long", link+"Held behind message")
	const translated = "поле state не подходит для колонки state (character varying(5)): value too long for type character varying(5)"
	i.contains(i.page(console.url+"/inbox", "Accept-Language", "ru"),
		"Сообщение уже обработано", translated+"</a>", translated+"; значение: too long", link+"Задержано из-за сообщения")
}

func TestAnUnsafeConfigurationThatTheFirstReleaseAcceptedLoadsWithWarnings(t *testing.T) {
	r := onKfake(t)
	r.exec(`create table app.orders (id int primary key, total numeric, note text, took interval); create table app.customers (id int primary key)`)
	applied := r.try("apply -f testdata/unsafe.yaml", "")
	r.succeeds(applied)
	r.contains(applied.err, "on_tombstone", "totalCents / 100", "tidemark.users")
	r.contains(r.apply(r.tidemark("export")), "No changes.")
}
