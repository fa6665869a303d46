package acceptance

import (
	"fmt"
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

func TestRepeatedKeysAndTombstonesApplyInOrderInOneTransaction(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key, s text)`)
	r.convertItems()
	r.send(`1={"id":1,"s":"a"}`, `1={"id":1,"s":"b"}`, `2={"id":2,"s":"a"}`, "2="+tombstone, `2={"id":2,"s":"b"}`, `3={"id":3}`, "3="+tombstone)
	r.tidemark("run ~g")
	r.expect(`select id, s, xmin = (select xmin from tidemark.lanes) from app.items order by id`, "1 b t; 2 b t")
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

func TestAnOrdersTombstoneWaitsForItsLinesToGo(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.items (id int primary key); create table app.lines (item int references app.items on delete restrict);
		insert into app.items values (7); insert into app.lines values (7)`)
	r.convertItems()
	r.serveStarted()
	r.produce(&kgo.Record{Topic: "~t", Key: []byte("7")})
	r.await(`select status from tidemark.exceptions`, "retrying")
	r.exec(`delete from app.lines`)
	r.await(`select count(*) from app.items`, "0")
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
