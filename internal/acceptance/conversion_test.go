package acceptance

import (
	"fmt"
	"strings"
	"testing"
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

func TestP1_TextThatPostgreSQLCannotHoldFailsAlone(t *testing.T) {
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

func TestP2_OneValueTooLongFailsAlone(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.exec(`create table app.items (id int primary key, code varchar(5))`)
		r.convert(itemsByID)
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

func TestRepeatedKeysAndTombstonesApplyInOrder(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, s text)`, itemsByID, func(r *rig) {
		r.send(`1={"id":1,"s":"a"}`, `1={"id":"01","s":"b"}`, `2={"id":2,"s":"a"}`, "2="+tombstone, `2={"id":2,"s":"b"}`, `3={"id":3}`, "3="+tombstone, "3="+tombstone)
		r.tidemark("run ~g")
		r.expect(`select * from app.items order by id`, "1 b; 2 b")
		r.equal("failures", r.failures(), "")
	})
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
func TestCopyAndUpsertWriteTheSameRows(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.fast (id int primary key, s varchar(12), n numeric(5,1), bytes bytea, d text default 'd');
		create table app.plain (like app.fast including all);
		create trigger same before update on app.plain for each row execute function suppress_redundant_updates_trigger();
		create table app.statements (kind text);
		create function app.note() returns bool language sql as $$
		    insert into app.statements values (split_part(current_query(), ' ', 1)); select true $$;
		alter table app.fast add check (id % 100 <> 0 or app.note())`)
	rules := "rules: [{name: fast, objects: [{table: app.fast, key: [id]}]}, {name: plain, objects: [{table: app.plain, key: [id]}]}]"
	r.apply(r.file(rules, `topics: [{topic: ~t, conversion: {rules: fast}}]`, `name: p, group_id: ~p, topics: [{topic: ~t, conversion: {rules: plain}}]`))
	texts := []string{`"a\tb\nc\rd"`, `"\\N"`, `null`, `""`, `"\\."`, `"back\\"`, `"ёж"`}
	var messages []string
	for i := range 12000 {
		text := texts[i%len(texts)]
		if i == 9000 {
			text = `"far too long for it"`
		}
		messages = append(messages, fmt.Sprintf(`{"id":%d,"s":%s,"n":%d.25,"bytes":"XAo="}`, i%11000, text, i%1000))
	}
	r.send(messages...)
	r.tidemark("run ~g")
	r.tidemark("run ~p")
	r.expect(`select distinct kind from app.statements order by 1`, "copy; insert")
	r.expect(`select count(*), count(*) filter (where f::text = p::text) from app.fast f full join app.plain p using (id)`, "10999 10999")
	r.expect(`select count(*), count(distinct reason) from tidemark.inbox where status = 'failed'`, "2 1")
}
