package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
)

// formats has a directory for each storage format, with a configuration file and the dump of an installation that ran
// it. Never edit one that has been released. The variable newFormat names the directory whose dump is to be written.
const (
	formats   = "testdata/formats"
	newFormat = "TIDEMARK_NEW_FORMAT"
)

// storageFormat says how a format's installation is filled, and how to tell that all of it is still there.
type storageFormat struct {
	name             string
	populate, verify func(i installation, dir string)
}

var storageFormats = []storageFormat{
	{"1", installation.populate, installation.verify},
	{"2", installation.populateSecond, installation.verifySecond},
}

// The files name these servers, and a test puts its own in their place.
const (
	storedKafka   = "kafka.invalid:9092"
	storedService = "http://service.invalid"
)

// installation is a rig that stands in for the servers that a format's files name.
type installation struct {
	*rig
	service *service
	// standIns gives the test's own text for each placeholder in the files.
	standIns map[string]string
}

func newInstallation(t *testing.T) installation {
	t.Helper()
	t.Parallel()
	return newInstallationOn(t, newKfake(t))
}

func newInstallationOn(t *testing.T, kafka *broker) installation {
	t.Helper()
	r := &rig{T: t, broker: kafka, database: testenv.NewDatabase(t), dataDir: t.TempDir()}
	r.admin, r.own = r.pool(r.database.AdminURL), r.pool(r.database.URL)
	r.check(os.WriteFile(filepath.Join(r.dataDir, "secret.key"), []byte("the key of the fixtures"), 0o600))
	s := &service{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return installation{r, s, map[string]string{storedKafka: r.address, storedService: server.URL}}
}

func (i installation) read(dir, name string) string {
	i.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	i.check(err)
	text := string(content)
	for stored, live := range i.standIns {
		text = strings.ReplaceAll(text, stored, live)
	}
	return text
}

func (i installation) load(dump string) {
	i.Helper()
	// The dump changes the session's settings, so it has a connection of its own.
	conn, err := pgx.Connect(i.Context(), i.database.URL)
	i.check(err)
	defer conn.Close(i.Context())
	_, err = conn.Exec(i.Context(), dump)
	i.check(err)
}

func (i installation) writeDump(dir string) {
	i.Helper()
	dump, err := testenv.DumpAsInserts(i.Context(), i.database.URL)
	i.check(err)
	dump = strings.ReplaceAll(dump, i.query(`select author from tidemark.journal order by id limit 1`), "admin@host")
	host, err := os.Hostname()
	i.check(err)
	dump = regexp.MustCompile(`\b`+regexp.QuoteMeta(host)+`\b`).ReplaceAllString(dump, "host")
	for stored, live := range i.standIns {
		dump = strings.ReplaceAll(dump, live, stored)
	}
	i.check(os.WriteFile(filepath.Join(dir, "dump.sql"), []byte(dump), 0o600))
}

func TestWhatEachStorageFormatStoredOpensWhole(t *testing.T) {
	t.Parallel()
	for _, format := range storageFormats {
		t.Run(format.name, func(t *testing.T) {
			i := newInstallation(t)
			dir := filepath.Join(formats, format.name)
			i.load(i.read(dir, "dump.sql"))
			i.tidemark("migrate")
			i.verifySchema()
			format.verify(i, dir)
		})
	}
}

// This also keeps the making of a dump in working order.
func TestEachFormatsConfigurationFileStillMakesTheSameInstallation(t *testing.T) {
	t.Parallel()
	for _, format := range storageFormats {
		t.Run(format.name, func(t *testing.T) {
			i := newInstallation(t)
			dir := filepath.Join(formats, format.name)
			format.populate(i, dir)
			if os.Getenv(newFormat) == format.name {
				i.writeDump(dir)
			}
			format.verify(i, dir)
		})
	}
}

// schemaObjects describes what the migrations make. It leaves out the inbox's segments, and the functions that are
// written from the configuration.
const schemaObjects = `
	with relations as (select oid from pg_class where relnamespace = 'tidemark'::regnamespace and not relispartition)
	select format('column %s.%s %s, not null: %s, default: %s', attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid))
	from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
	where attrelid in (table relations) and attnum > 0 and not attisdropped
	union all select format('constraint %s of %s', conname, conrelid::regclass) from pg_constraint where conrelid in (table relations) and contype <> 'n'
	union all select format('trigger %s of %s', tgname, tgrelid::regclass) from pg_trigger where tgrelid in (table relations) and not tgisinternal
	union all select format('function %s, body %s', oid::regprocedure, md5(prosrc)) from pg_proc
	where pronamespace = 'tidemark'::regnamespace and proname <> 'routing'
	  and oid not in (select tgfoid from pg_trigger where tgrelid not in (table relations))
	order by 1`

// verifySchema checks that an upgraded database has the schema of a new one.
func (i installation) verifySchema() {
	fresh := *i.rig
	fresh.admin = i.pool(testenv.NewMigratedDatabase(i.T).AdminURL)
	got := strings.Split(i.query(schemaObjects), "; ")
	want := strings.Split(fresh.query(schemaObjects), "; ")
	var differences []string
	for _, object := range slices.Concat(got, want) {
		if !slices.Contains(got, object) {
			differences = append(differences, "missing: "+object)
		} else if !slices.Contains(want, object) {
			differences = append(differences, "extra: "+object)
		}
	}
	if len(differences) > 0 {
		i.Fatalf("The upgraded schema is not that of a new database. If you have edited an unreleased migration, "+
			"write the newest format's dump again, as CONTRIBUTING.md says.\n%s", strings.Join(differences, "\n"))
	}
}

func addressedTo(topic string, messages []*kgo.Record) []*kgo.Record {
	for _, message := range messages {
		message.Topic = topic
	}
	return messages
}

func (i installation) populate(dir string) { i.populateWith(dir, "") }

// populateWith leaves messages in every status but retrying, which does not last. It first creates the further tables
// that a later format's file needs.
func (i installation) populateWith(dir, moreSchema string) {
	i.tidemark("migrate")
	i.exec(applicationSchema + `;
		create table app.orders (id int primary key, state varchar(5), paid_at timestamptz);
		create table app.lines (order_id int, line int, price numeric);
		create table app.idempotency_keys (key text);
		update tidemark.settings set message_retention = '36500 days', hash_retention = '36500 days', journal_retention = '36500 days';` + moreSchema)
	i.apply(i.read(dir, "exchange.yaml"))
	i.succeeds(i.try("user add operator --role operator", "a long password"))
	send := func(topic string, messages ...*kgo.Record) { i.produce(addressedTo(topic, messages)...) }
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
	i.expect(`select topic, position from tidemark.current_positions where bus_id = 1 order by topic`, "notes 1; orders 6; requests 1")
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

	address := i.query(`select url from tidemark.modules where name = 'warehouse'`)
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
