package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// aloneAndTogether runs a test with one message in each batch, and with many.
func aloneAndTogether(t *testing.T, table, rule string, test func(r *rig)) {
	t.Helper()
	t.Parallel()
	for _, batch := range []string{"1", "5000"} {
		t.Run("batches of "+batch, func(t *testing.T) {
			r := onKfake(t)
			r.createTopic("~t", 1)
			r.exec(table)
			r.apply(r.file("rules: [{name: rules, timezone: Europe/Moscow, objects: [{"+rule+"}]}]",
				`parameters: {max.poll.records: `+batch+`}, topics: [{topic: ~t, conversion: {rules: rules}}]`))
			test(r)
		})
	}
}

func (r *rig) failures() string {
	r.Helper()
	return r.listed("inbox list --consumer c --status failed", "offset", "reason")
}

const itemsByID = `table: app.items, key: [id]`

func TestTextThatPostgreSQLCannotHoldFailsAlone(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, s text, j jsonb)`, itemsByID, func(r *rig) {
		r.send(`{"id":1,"s":"\ud83d\ude00\\u0000"}`, `{"id":2,"s":"a\u0000b"}`, `{"id":3}`, `{"id":4,"s":"\udc00"}`, `{"id":5,"j":["\u0000"]}`, `{"id":6}`)
		r.tidemark("run ~g")
		r.expect(`select id, s from app.items order by id`, `1 😀\u0000; 3 NULL; 6 NULL`)
		r.expect(`select body from tidemark.inbox where status = 'failed' order by kafka_offset`,
			`{"id":2,"s":"a\u0000b"}; {"id":4,"s":"\udc00"}; {"id":5,"j":["\u0000"]}`)
		r.contains(r.failures(), `1 field s does not fit column s (text): \u0000 cannot be stored`, `3 field s does not fit column s (text): \udc00 is half`,
			`4 field j does not fit column j (jsonb)`)
	})
}

func TestOneValueTooLongFailsAlone(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.exec(`create table app.items (id int primary key, code varchar(5))`)
		r.convertItems()
		messages := make([]string, 1000)
		for i := range messages {
			messages[i] = fmt.Sprintf(`%d={"id":%[1]d,"code":"ok"}`, i)
		}
		messages[700] = `700={"id":700,"code":"too long"}`
		r.send(messages...)
		r.tidemark("run ~g")
		r.expect(`select count(*), max(code) from app.items`, "999 ok")
		r.equal("the failure", r.failures(),
			"700 field code does not fit column code (character varying(5)): value too long for type character varying(5); the value is too long")

		r.exec(`alter table app.items alter code type varchar(10)`)
		r.equal("the retry", r.tidemark("inbox retry --consumer c"), "Messages queued for a retry: 1\n")
		r.tidemark("run ~g")
		r.expect(`select count(*), max(code) from app.items`, "1000 too long")
	})
}

func TestValuesKeepEveryDigitOrFail(t *testing.T) {
	aloneAndTogether(t, `create domain app.code as varchar(3);
		create table app.items (id int primary key, exact numeric, big bigint, code app.code, fixed char(6), bytes bytea, doc json)`, itemsByID, func(r *rig) {
		r.send(`{"id":1,"exact":12345678901234567890.123456789,"big":9007199254740993,"fixed":"000123","bytes":"AAc=","doc":{"price": 2.50}}`,
			`{"id":2,"big":9223372036854775808}`, `{"id":3,"big":18.0,"doc":"text"}`, `{"id":4,"big":18.5}`, `{"id":5,"code":"long"}`, `{"id":6,"bytes":"?"}`)
		r.tidemark("run ~g")
		r.expect(`select * from app.items order by id`,
			`1 12345678901234567890.123456789 9007199254740993 NULL 000123 \x0007 {"price": 2.50}; 3 NULL 18 NULL NULL NULL "text"`)
		r.contains(r.failures(), "1 field big does not fit column big (bigint)", "3 field big", "4 field code does not fit column code (app.code)", "5 field bytes")
	})
}

func TestTimesDoNotDependOnTheServersZone(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, at timestamptz, local timestamp, day date)`, itemsByID, func(r *rig) {
		for i, value := range []string{`"2026-03-01T22:15:00.5Z"`, `"2026-03-02T01:15:00.5+03:00"`, `"2026-03-02 01:15:00.5"`, `"01/02/2026"`, `"now"`, `20260302`} {
			r.send(fmt.Sprintf(`{"id":%d,"at":%[2]s,"local":%[2]s,"day":%[2]s}`, i, value))
		}
		r.tidemark("run ~g")
		r.expect(`select at at time zone 'UTC', local, day, count(*) from app.items group by 1, 2, 3`, "2026-03-01 22:15:00.5 2026-03-02 01:15:00.5 2026-03-02 3")
		r.expect(`select count(*) from tidemark.inbox where reason like '%must be in ISO 8601%'`, "3")
	})
}

func TestNullWritesNullAndAbsentTakesTheDefault(t *testing.T) {
	aloneAndTogether(t, `create table app.items (n serial, id int primary key, "Full_Name" text default 'n', twice int generated always as (id * 2) stored)`,
		itemsByID, func(r *rig) {
			r.send(`{"ID":1,"fullName":null}`, `{"id":2,"extra":1}`, `[{"id":3,"FULLNAME":"x","twice":0},{"id":4,"fullname":"y"}]`, `{"id":4}`)
			r.tidemark("run ~g")
			r.expect(`select * from app.items order by id`, "1 1 NULL 2; 2 2 n 4; 3 3 x 6; 4 4 n 8")
		})
}

func TestRepeatedKeysAndTombstonesApplyInOrderInOneTransaction(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key, s text)`)
	r.convertItems()
	r.send(`1={"id":1,"s":"a"}`, `1={"id":1,"s":"b"}`, `2={"id":2,"s":"a"}`, "2="+tombstone, `2={"id":2,"s":"b"}`, `3={"id":3}`, "3="+tombstone)
	r.tidemark("run ~g")
	r.expect(`select id, s, xmin = (select xmin from tidemark.lanes) from app.items order by id`, "1 b t; 2 b t")
}

func TestTwoSpellingsOfAKeyApplyInOrder(t *testing.T) {
	for _, mode := range []string{"put", "patch"} {
		t.Run(mode, func(t *testing.T) {
			aloneAndTogether(t, `create table app.items (id int primary key, s text); insert into app.items values (1)`, itemsByID+", mode: "+mode, func(r *rig) {
				r.send(`{"id":1,"s":"a"}`, `{"id":"01","s":"b"}`, `{"id":"001","s":"c"}`)
				r.tidemark("run ~g")
				r.expect(`select * from app.items`, "1 c")
				r.equal("failures", r.failures(), "")
			})
		})
	}
}

func TestAnEpochNumberAndItsISOFormAreOneInstant(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, us timestamptz, s timestamptz, plain timestamptz, day date)`,
		itemsByID+`, columns: {id: id, us: {path: us, epoch: us}, s: {path: s, epoch: s}, plain: plain, day: {path: day, epoch: days}}`, func(r *rig) {
			r.send(`{"id":1,"us":1700000000123456,"s":1700000000.123456,"plain":"2023-11-15T01:13:20.123456+03:00","day":19675}`,
				`{"id":2,"plain":1700000000}`, `{"id":3,"s":1700000000123456}`)
			r.tidemark("run ~g")
			r.expect(`select us at time zone 'UTC', us = s and s = plain, day from app.items`, "2023-11-14 22:13:20.123456 t 2023-11-14")
			r.contains(r.failures(), "1 field plain", "declare its unit", "2 field s", "check the unit")
		})
}

func TestAPatchLeavesWhatItDoesNotMention(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, a text not null, b text, c text default 'd')`, itemsByID+", mode: patch", func(r *rig) {
		r.send(`{"id":1,"a":"x"}`, `{"id":1,"b":"y"}`, `{"id":2,"a":"x","b":"y","c":"z"}`, `{"id":2,"b":null}`, `{"id":2}`, `{"id":3,"b":"y"}`)
		r.tidemark("run ~g")
		r.expect(`select * from app.items order by id`, "1 x y d; 2 x NULL z")
		r.contains(r.failures(), `5 null value in column "a"`)
	})
}

func TestASecondTombstoneChangesNothing(t *testing.T) {
	const id = "6f1d2c30-1111-4a4a-9b9b-000000000001"
	aloneAndTogether(t, `create table app.items (id uuid primary key); insert into app.items values ('`+id+`'), (gen_random_uuid())`, itemsByID, func(r *rig) {
		r.send(id+"="+tombstone, id+"="+tombstone)
		r.tidemark("run ~g")
		r.expect(`select count(*), bool_or(id = '`+id+`') from app.items`, "1 f")
		r.expect(statuses, "processed processed")
	})
}

func TestPartitionsThatWriteRowsInOppositeOrdersBothFinish(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 2)
	// Neither goes on to its second row until both have their first.
	r.exec(`create table app.items (id int primary key, second bool); create sequence app.arrivals;
		create function app.meet() returns trigger language plpgsql as $$
		begin
		    if new.second and nextval('app.arrivals') = 1 then
		        while (select last_value from app.arrivals) < 2 loop perform pg_sleep(0.01); end loop;
		    end if;
		    return new;
		end $$;
		create trigger meet before insert on app.items for each row execute function app.meet()`)
	r.convertItems()
	r.produce(&kgo.Record{Value: []byte(`[{"id":1},{"id":2,"second":true}]`)}, &kgo.Record{Partition: 1, Value: []byte(`[{"id":2},{"id":1,"second":true}]`)})
	r.tidemark("run ~g")
	r.expect(statuses, "processed processed")
	r.expect(`select count(*), (select last_value > 2 from app.arrivals) from app.items`, "2 t")
}

func TestALineThatComesBeforeItsOrderLands(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.createTopic("~orders", 1)
		r.exec(`create table app.orders (id int primary key); create table app.lines (id int primary key, order_id int references app.orders)`)
		r.apply(r.file("rules: [{name: orders, objects: [{table: app.orders, key: [id]}]}, {name: lines, objects: [{table: app.lines, key: [id]}]}]",
			`topics: [{topic: ~t, conversion: {rules: lines}}, {topic: ~orders, conversion: {rules: orders}}]`))
		r.serveStarted()
		r.send(`{"id":1,"orderId":7}`)
		r.await(`select attempts > 3 from tidemark.exceptions where status = 'retrying'`, "t")
		r.produce(&kgo.Record{Topic: "~orders", Value: []byte(`{"id":7}`)})
		r.await(`select * from app.lines`, "1 7")
		r.await(statuses, "processed processed")
	})
}

func TestRulesFollowATableThatIsAltered(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key, gone text, n text)`)
	r.convertItems()
	console := r.serveStarted()
	r.send(`{"id":1,"gone":"a","n":"1","added":"x"}`)
	r.await(`select count(*) from app.items`, "1")
	r.exec(`alter table app.items drop gone, add added text, alter n type int using n::int`)
	r.send(`{"id":2,"gone":"a","n":2.0,"added":"y"}`)
	r.await(`select * from app.items order by id`, "1 1 NULL; 2 2 y")

	// A column that is only added fails no statement, so nothing but the catalog can tell.
	r.exec(`alter table app.items add later text`)
	r.send(`{"id":3,"later":"z"}`)
	r.await(`select later from app.items where id = 3`, "z")

	r.exec(`alter table app.items drop constraint items_pkey`)
	r.send(`{"id":4}`)
	r.awaitContains(func() string { return r.busForm(console) }, "an upsert needs a primary key")
	r.exec(`alter table app.items add primary key (id)`)
	r.await(statuses, "processed processed processed processed")
}

func TestColumnsCanComeFromPathsAndFromTheMessage(t *testing.T) {
	aloneAndTogether(t, `create table app.items (key text, city text, line int, at bigint, origin text, untouched text default 'kept')`,
		`table: app.items, columns: {key: $key, city: Адрес/Город, line: $index, at: $offset, origin: $header/absent}`, func(r *rig) {
			r.send(`k=[{"Адрес":{"Город":"Тверь"}},{"Адрес":null}]`, `[]`)
			r.tidemark("run ~g")
			r.expect(`select * from app.items order by line`, "k Тверь 1 0 NULL kept; k NULL 2 0 NULL kept")
			r.expect(statuses, "processed cancelled")
		})
}

func TestBodiesThatAreNotRowsFailWithTheReason(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, s text)`, itemsByID, func(r *rig) {
		r.send(`{"id":1`, ``, `"text"`, `{"id":1} {"id":2}`, `{"s":"x"}`, `{"other":1}`, `[{"id":8},{"id":"x"}]`,
			`{"id":1,"s":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)+`}`, `{"id":1,"ID":2}`, tombstone, `{"id":9}`)
		r.tidemark("run ~g")
		r.expect(`select id from app.items`, "9")
		r.contains(r.failures(), "0 the body is not JSON", "1 the body is not JSON", "2 the body is JSON, but not an object", "3 the body is not JSON: more follows",
			"4 the message has no value for id", "5 no field of the message matches", "6 field id does not fit", "7 the body is nested deeper",
			"8 two fields match column id", "9 the tombstone has no key")
	})
}

// A trigger makes a table take the plain path, so both paths see the same messages.
