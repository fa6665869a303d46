//go:build unix

package acceptance

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func TestATableThatIsBackfilledWhileItChangesReadsBackEqual(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		columns := []string{"id int primary key"}
		for _, c := range sourceColumns {
			columns = append(columns, fmt.Sprintf("%q %s", c.name, c.source))
		}
		r.exec(`create type mood as enum ('glad', 'sad'); create table kinds (` + strings.Join(columns, ", ") + `);
			create table lines (price numeric(8,2), at timestamptz, "Name %" text, n int, primary key (price, at, "Name %"));
			create table app.kinds (like kinds including all); create table app.lines (like lines including all);` + insertKinds(0) + `;
			insert into lines select n / 100.0, '2026-03-02'::timestamptz + n * interval '1 s', 'a "b" ' || n, 0 from generate_series(1, 6000) n`)
		r.createTopic("~kinds", 3)
		r.createTopic("~lines", 3)
		r.apply(r.producerFile(`topics: [{topic: ~kinds, table: public.kinds}, {topic: ~lines, table: public.lines}]`, `rules:
  - {name: kinds, empty_values: keep, objects: [{table: app.kinds, key: [id]}]}
  - {name: lines, objects: [{table: app.lines, key: [price, at, '"Name %"']}]}`,
			`topics: [{topic: ~kinds, conversion: {rules: kinds}}, {topic: ~lines, conversion: {rules: lines}}]`))
		r.tidemark("start out")
		r.serveStarted()
		r.tidemark("backfill out --topic ~kinds")
		r.tidemark("backfill out --topic ~lines")
		r.exec(insertKinds(100) + `; update kinds set id = id + 1000 where id in (1, 101); delete from kinds where id in (2, 102)`)
		for round := 0; round < 3 || r.query(`select count(finished_at) from tidemark.backfills`) != "2"; round++ {
			r.exec(fmt.Sprintf(`set local timezone = 'Asia/Tokyo'; update lines set n = n + 1 where random() < 0.01; update lines set price = -price where random() < 0.005;
				delete from lines where random() < 0.002; insert into lines values (%d, now(), 'new', 0)`, round))
		}
		const differences = `select count(*) from (
			(select t::text from public.%[1]s t except select t::text from app.%[1]s t) union all (select t::text from app.%[1]s t except select t::text from public.%[1]s t)) d`
		r.await(fmt.Sprintf(differences, "lines"), "0")
		// JSON cannot tell its own null from SQL's.
		r.exec(`update kinds set document = null where document::text = 'null'`)
		r.await(`select count(*) from tidemark.queue`, "0")
		r.awaitEqual("kinds", func() string { return r.failures() + r.query(`table app.kinds order by id`) }, r.query(`table public.kinds order by id`))

		r.exec(`truncate lines`)
		r.await(`select count(*) from app.lines`, "0")
	})
}

const ordersWithLines = `
	create table app.orders (id bigint primary key, divisor int default 1) partition by hash (id);
	create table app.orders_0 partition of app.orders for values with (modulus 1, remainder 0);
	create table app.lines (order_id int, n int);
	create function app.order_text(o app.orders) returns text language sql
	return (select coalesce(sum(n), 0) / o.divisor from app.lines where order_id = o.id)::text;`

const sendsOrders = `topics: [{topic: ~t, table: app.orders, body: app.order_text, also: {app.lines: [order_id]}}]`

func TestAChildsChangeSendsItsParentAndABadRowFailsAlone(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(ordersWithLines)
	r.apply(r.producerFile(sendsOrders, ""))
	r.equal("the export", r.apply(r.tidemark("export")), "No changes.\n")
	sent := 0
	expectSent := func(sql, want string) {
		t.Helper()
		r.exec(sql)
		r.tidemark("run out")
		all := strings.Fields(r.sent())
		r.equal(sql, strings.Join(all[sent:], " "), want)
		sent = len(all)
	}
	expectSent(`insert into app.orders values (1), (2); insert into app.lines values (1, 5), (1, 6), (null, 7)`, "2=0 1=11")
	expectSent(`update app.lines set order_id = 2 where n = 6`, "1=5 2=6")
	expectSent(`insert into app.orders_0 values (3, 0), (4, 1)`, "4=0")
	r.contains(r.outbox("--status failed", "key", "reason"), "3 its row cannot be read", "division by zero")
	expectSent(`update app.orders set divisor = 1 where id = 3`, "")
	r.tidemark("outbox retry out")
	expectSent(`select`, "3=0")
	expectSent(`delete from app.orders where id > 1; truncate app.lines`, "3=<tombstone> 4=<tombstone> 1=0 2=<tombstone>")
	expectSent(`truncate app.orders_0`, "1=<tombstone>")

	r.exec(`insert into app.orders values (5)`)
	r.refused(r.try("apply -f -", r.producerFile(sendsEvents, "")), "changes of table app.orders are still unsent")
	r.tidemark("run out")
	r.apply(r.producerFile(sendsEvents, ""))
	r.expect(`select count(*) from pg_trigger where tgname like 'tidemark%'`, "0")
}

func TestATriggerThatIsDisabledOrOutOfDateIsReportedAndPutBackByABackfill(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}]`, ""))
	r.exec(`alter table app.items disable trigger user; insert into app.items values (1)`)
	r.tidemark("start out")
	r.serve()
	r.awaitContains(func() string { return r.listed("status out", "state", "reason") }, "waiting", "a trigger on app.items is missing, disabled or out of date")
	r.tidemark("backfill out --topic ~t")
	r.awaitEqual("after the backfill", r.sent, `1={"id":1}`)

	r.exec(`alter table app.items rename id to number`)
	r.awaitContains(func() string { return r.listed("status out", "state", "reason") }, "a trigger on app.items is missing, disabled or out of date")
	r.tidemark("backfill out --topic ~t")
	r.awaitEqual("after the next", r.sent, `1={"id":1} 1={"number":1}`)
}

func TestNoChangeIsLostWhenTheKeysColumnIsRenamed(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key); insert into app.items values (1), (2), (3)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}]`, ""))
	r.exec(`delete from app.items where id = 1; alter table app.items rename id to "it's 100%s";
		delete from app.items where "it's 100%s" = 2; update app.items set "it's 100%s" = 4; insert into app.items values (5)`)
	r.tidemark("run out")
	const changes = `1=<tombstone> 2=<tombstone> 3=<tombstone> 4={"it's 100%s":4} 5={"it's 100%s":5}`
	r.equal("the changes", r.sent(), changes)
	r.exec(`delete from app.items where "it's 100%s" = 4; truncate app.items`)
	r.tidemark("run out")
	r.equal("after TRUNCATE", r.sent(), changes+` 4=<tombstone> 5=<tombstone>`)
}

func TestATransactionThatIsOlderThanAChangeOfTheKeyGoesOnWriting(t *testing.T) {
	for name, c := range map[string]struct{ change, sent string }{
		"renamed":  {`rename id to number`, `1=<tombstone> 2=<tombstone>`},
		"replaced": {`drop id, add primary key (code)`, ``},
	} {
		t.Run(name, func(t *testing.T) {
			r := onKfake(t)
			r.createTopic("~t", 1)
			r.exec(`create table app.items (id int primary key, code int); insert into app.items values (1, 10), (2, 20)`)
			r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}]`, ""))
			r.check(pgx.BeginTxFunc(r.Context(), r.own, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(older pgx.Tx) error {
				_, err := older.Exec(r.Context(), `select 1`)
				r.check(err)
				r.exec(`alter table app.items ` + c.change)
				_, err = older.Exec(r.Context(), `delete from app.items where code = 10; truncate app.items`)
				return err
			}))
			r.tidemark("run out")
			r.equal("Kafka", r.sent(), c.sent)
			if c.sent == "" {
				r.contains(r.outbox("--status failed", "reason"), "a key column of app.items has changed")
			}
		})
	}
}

func TestABackfillBeginsAgainIfItsPlaceNamesAnotherKey(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key); insert into app.items values (1), (2)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}]`, ""))
	r.tidemark("backfill out --topic ~t")
	r.exec(`update tidemark.backfills set after_key = '{"id": 1}'; alter table app.items rename id to number`)
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), `1={"number":1} 2={"number":2}`)
}

func TestAChangeWhoseKeyCannotBeToldFailsAndTheApplicationGoesOn(t *testing.T) {
	for name, change := range map[string]string{
		"another key":      `insert into app.items values (1, 2); alter table app.items drop constraint items_pkey, add primary key (code)`,
		"a child's column": `alter table app.lines rename item to parent; insert into app.lines values (1); delete from app.lines; truncate app.lines`,
		"no key for a while": `alter table app.items drop id; insert into app.items values (1); truncate app.items;
			alter table app.items add primary key (code)`,
	} {
		t.Run(name, func(t *testing.T) {
			r := onKfake(t)
			r.createTopic("~t", 1)
			r.exec(`create table app.items (id int primary key, code int); create table app.lines (item int)`)
			r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items, also: {app.lines: [item]}}]`, ""))
			r.exec(change + `; alter table app.lines add if not exists item int`)
			r.tidemark("run out")
			r.contains(r.outbox("--status failed", "reason"), "a key column of app.items has changed")
			r.equal("Kafka", r.sent(), "")
		})
	}
}

func TestASessionGoesOnWritingAfterTheKeysTypeHasChanged(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}]`, ""))
	r.exec(`insert into app.items values (1), (2); update app.items set id = id;
		alter table app.items alter id type bigint;
		insert into app.items values (5000000000); update app.items set id = 3 where id = 1; delete from app.items where id = 2`)
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), `5000000000={"id":5000000000} 1=<tombstone> 3={"id":3} 2=<tombstone>`)
}

func TestTheWritersSettingsDoNotChangeAKey(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (f float8, i interval, d daterange, primary key (f, i, d));
		create function app.word(app.items) returns text language sql return 'found'`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items, body: app.word}]`, ""))
	r.exec(`set local datestyle = 'SQL, DMY'; set local extra_float_digits = 0; set local intervalstyle = 'sql_standard';
		insert into app.items values (0.1::float8 + 0.2::float8, '-1 day -2 hours', '[2026-02-01,2026-03-04)')`)
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), `{"f":0.30000000000000004,"i":"P-1DT-2H","d":"[2026-02-01,2026-03-04)"}=found`)
}

func TestAParentIsSentUnderItsOwnSpellingOfTheKey(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id numeric primary key); create table app.lines (item numeric); insert into app.items values (1)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items, also: {app.lines: [item]}}]`, ""))
	r.exec(`insert into app.lines values (1.00)`)
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), `1={"id":1}`)
}

func TestALockedTableIsNamedAndDelaysOnlyItsOwnMessages(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}]`, ""))
	r.exec(`insert into app.items values (1)`)
	locker, err := r.own.Begin(r.Context())
	r.check(err)
	defer func() { _ = locker.Rollback(r.Context()) }()
	_, err = locker.Exec(r.Context(), `lock app.items`)
	r.check(err)
	r.tidemark("start out")
	r.serve()
	r.awaitContains(func() string { return r.listed("status out", "state", "reason") }, "waiting", "the rows of app.items cannot be read while a long transaction")
	r.enqueue("a=1")
	r.awaitEqual("while it is locked", r.sent, "a=1")
	r.check(locker.Commit(r.Context()))
	r.awaitEqual("afterwards", r.sent, `a=1 1={"id":1}`)
	r.awaitEqual("the state", func() string { return r.listed("status out", "state") }, "running")
}

func TestAQueuedRowIsFoundByItsWholeKeyOnly(t *testing.T) {
	r := onKfake(t)
	r.exec(`create table app.items (id int primary key); create table app.pairs (a int, b int, primary key (a, b))`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.items}, {topic: ~pairs, table: app.pairs}]`, ""))
	r.exec(`insert into app.items values (1), (2); insert into app.pairs values (2, 1)`)
	r.equal("by a value", r.outbox("--key 1", "key"), `{"id": 1}`)
	page := r.page(r.serve().url + "/outbox?key=" + url.QueryEscape(`{"a": 2, "b": 1}`))
	r.equal("by the key as it is shown", fmt.Sprint(strings.Count(page, `<tr id="message-`)), "1")
}

func TestSendTakesXMLAndSaysWhenATopicsNameIsImpossible(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.apply(r.producerFile(`topics: [{topic: ~t}, {topic: "events.*"}]`, ""))
	r.exec(`select tidemark.send('~t', 'k', xmlelement(name "Заказ", 17)), tidemark.send('~t', 'k', null)`)
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), `k=<Заказ>17</Заказ> k=<tombstone>`)
	_, err := r.own.Exec(r.Context(), `select tidemark.send('events.заказы', 'k', 'b')`)
	r.contains(fmt.Sprint(err), "'events.заказы' is not a topic's name")
}

func TestInstallingTriggersGivesWayToATransactionThatItWouldDeadlockWith(t *testing.T) {
	r := onKfake(t)
	r.exec(ordersWithLines)
	application, err := r.own.Begin(r.Context())
	r.check(err)
	defer func() { _ = application.Rollback(r.Context()) }()
	_, err = application.Exec(r.Context(), `insert into app.lines values (1, 5)`)
	r.check(err)
	saved := make(chan outcome, 1)
	go func() { saved <- r.try("apply -f -", r.producerFile(sendsOrders, "")) }()
	// The parent is written once the save has met the child's lock, and has outlasted its own check for a deadlock.
	for r.query(`select count(*) from pg_locks where relation = 'app.lines'::regclass and not granted and database = (select oid from pg_database where datname = current_database())`) == "0" && len(saved) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	_, err = application.Exec(r.Context(), `select pg_sleep_for(2 * current_setting('deadlock_timeout')::interval); insert into app.orders values (1)`)
	r.check(err)
	r.check(application.Commit(r.Context()))
	r.contains(r.succeeds(<-saved), "producer out")
}

func TestTablesThatCannotBeSentAndLoopsAreRefused(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(ordersWithLines + `create view app.seen as table app.orders; create table app.items (id int primary key);
		create table app.base (id int primary key); create table app.heir () inherits (app.base);
		create table app.guarded (id int primary key); alter table app.guarded enable row level security, force row level security`)
	_, err := r.admin.Exec(r.Context(), `create table app.theirs (id int primary key)`)
	r.check(err)
	for publication, cause := range map[string]string{
		"table: app.absent": "there is no table app.absent", "table: app.lines": "has no primary key", "table: app.seen": "app.seen is not one",
		"table: tidemark.users": "is never sent", "table: 'a b;'": "a b;", "table: app.items, body: app.order_text": "there is no function app.order_text(app.items)",
		"table: app.items, also: {app.lines: [absent]}": "has no column absent", "table: app.items, also: {app.lines: [order_id, n]}": "a column for each part",
		"body: app.order_text": "need a table", "table: app.base": "other tables inherit from app.base", "table: app.guarded": "bypassrls",
		"table: app.theirs": "grant select, trigger on app.theirs to " + r.query(`select tableowner from pg_tables where tablename = 'guarded'`),
	} {
		r.refused(r.try("apply -f -", r.producerFile(`topics: [{topic: ~t, `+publication+`}]`, "")), "producer out: topic ~t", cause)
	}

	loop := r.producerFile(`topics: [{topic: ~t, table: app.items}]`, `rules: [{name: rules, objects: [{table: app.items, key: [id]}]}]`,
		`topics: [{topic: ~t, conversion: {rules: rules}}]`)
	r.refused(r.try("apply -f -", loop), "for ever; set skip_received: true")
	r.apply(strings.Replace(loop, "table: app.items}", "table: app.items, skip_received: true}", 1))
	r.send(`{"id":1}`)
	r.exec(`insert into app.items values (2)`)
	for _, bus := range []string{"out", "~g", "out"} {
		r.tidemark("run " + bus)
	}
	r.equal("Kafka", r.sent(), `={"id":1} 2={"id":2}`)
	r.expect(`table app.items order by id`, "1; 2")
}

func TestInABrowserATableIsBackfilledAndItsChangeIsFoundInTheOutboxAndTheViewer(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 1, "max.message.bytes", "2000")
	r.exec(`create table app.customers (id int primary key, name text); insert into app.customers values (1, 'Ёлка'), (2, 'Harbour')`)
	r.apply(r.file(""))
	console := r.serve()
	b := r.signedInBrowser(console)
	b.open(console.url + "/producers")
	b.follow("New producer")
	b.fill("name", "out", "state_topic", r.named("~state"), "topics.0.topic", r.named("~t"), "topics.0.table", "app.custmers")
	b.save("There is no table app.custmers")
	b.inspectAsItIs("producer-refused-en")
	b.fill("topics.0.table", "app.customers")
	b.save("Saved: producer out")
	b.inspect("producers")
	b.follow("out")
	b.follow("Backfill…")
	b.click("[data-action=confirm]")
	b.awaitText("#publications", "0 of about")
	b.click("[data-action=start]")
	b.awaitText("#publications", "Done", "Rows: 2")

	r.exec(`update app.customers set name = 'Ёлка и сыновья' where id = 1; update app.customers set name = '` + noise(5000) + `' where id = 2`)
	b.awaitText("[data-status=failed]", "1")
	b.inspect("bus-sending")
	b.follow("Outbox")
	b.awaitText("#messages", "Failed", "raise max.message.bytes", "Sent")
	b.inspect("outbox")
	b.fill("text", "СЫНОВЬЯ", "columns", "id, name")
	b.click("[data-action=filter]")
	b.awaitText("#messages mark", "сыновья")
	r.equal("messages found", b.on("#messages", `e.querySelectorAll("tbody th a").length`), "1")
	r.sees(b, "#messages .key", "1; 1; Ёлка и сыновья")
	b.click("#messages th a")
	b.awaitText("main", `"name": "Ёлка и сыновья"`)
	r.sees(b, "#changed-values tbody :is(th, td)", `name; "Ёлка"; "Ёлка и сыновья"`)
	b.inspect("outbox-message")
	b.click("[data-action=viewer]")
	b.awaitText("main", `"name": "Ёлка и сыновья"`, "tidemark-id")

	r.exec(`update app.customers set name = 'Harbour Tools' where id = 2`)
	b.open(console.url + "/")
	b.click("[data-action=failures]")
	b.follow("Skip…")
	b.awaitText("main", "applies to: 1", "Shown: 1 of 1", "raise max.message.bytes")
	b.click("[data-action=confirm]")
	r.awaitContains(r.sent, `2={"id":2,"name":"Harbour Tools"}`)

	r.exec(`update tidemark.producers set token = null, halt = '{"is_behind": true, "kafka_batch": 1, "database_batch": 3}'`)
	b.follow("out")
	b.awaitText("#halt", "Kafka has lost what it was sent")
	b.inspect("bus-halted")
	b.click("[data-action=resume]")
	b.awaitText("#state", "Running")
}
