package acceptance

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// secondSchema has the tables that the second format's file adds to the first's. The table app.remembered keeps what
// lives outside Tidemark's tables, so that the dump carries it too.
const secondSchema = `
	create schema replica;
	create table app.buyers (id serial primary key, ref text unique);
	create table app.deals (id int, revision int, stage text, total numeric(8,2), buyer_id int, opened date, weight numeric);
	create table app.deal_lines (deal_id int, line int, sku text);
	create table app.parcels (id int primary key);
	create table app.parcel_items (parcel_id int, sku text);
	create function app.parcel_json(p app.parcels) returns text language sql stable
	return (select coalesce(string_agg(sku, ',' order by sku), 'empty') from app.parcel_items where parcel_id = p.id);
	create table app.remembered (name text primary key, value text)`

var secondTopics = []string{"shop.public.items", "deals", "parcels", "events.paid", "events.small", "markers"}

func deal(id, revision int, fields string) string {
	return fmt.Sprintf(`%d={"type":"saved","revision":%d,"data":{"id":%[1]d,%[3]s}}`, id, revision, fields)
}

func mirrored(id int, fields string) string {
	return fmt.Sprintf(`{"op":"c","source":{"table":"items"},"after":{"id":%d,%s}}`, id, fields)
}

// populateSecond adds what the second format brought to all that the first had.
func (i installation) populateSecond(dir string) {
	i.populateWith(dir, secondSchema)
	i.remember("token", i.issueToken("viewer"))

	for _, topic := range []string{"shop.public.items", "deals", "parcels", "events.paid"} {
		i.createTopic(topic, 1)
	}
	item := func(id int, fields string) {
		i.produce(&kgo.Record{Topic: "shop.public.items", Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: []byte(mirrored(id, fields))})
	}
	item(1, `"name":"Kettle"`)
	i.produce(addressedTo("deals", records(
		deal(1, 2, `"stage":1,"cents":250,"buyer":"ada","opened":"01.02.2026","weight":"1,5","lines":[{"sku":"a"}]`),
		deal(1, 1, `"stage":1`),
		deal(2, 1, `"stage":1,"cents":100000000`),
		deal(2, 2, `"stage":0,"cents":300,"buyer":"bob"`),
	))...)
	i.tidemark("run shop")
	i.tidemark("block shop --processing")
	item(2, `"name":"Mug","colour":"red"`)
	i.produce(addressedTo("deals", records(deal(1, 3, `"stage":1,"cents":275,"buyer":"ada","opened":"09.09.2026","weight":"2,5","lines":[{"sku":"b"}]`)))...)
	i.tidemark("run shop")

	// This topic refuses the two large messages.
	i.createTopic("events.small", 1, "max.message.bytes", "1000")
	const incompressible = `(select string_agg(md5(n::text), '') from generate_series(1, 200) n)`
	i.exec(`insert into app.parcels values (1); select tidemark.send('events.paid', 'a', 'sent')`)
	i.exec(`select tidemark.send('events.small', 'b', ` + incompressible + `), tidemark.send('events.small', 'b', 'held');
		select tidemark.send('events.small', 'c', ` + incompressible + `)`)
	i.tidemark("run out")
	i.tidemark("outbox skip out --key c")
	i.exec(`insert into app.parcel_items values (1, 'x')`)
	i.exec(`select tidemark.send('events.paid', 'd', 'queued', '{"trace": "7"}')`)
	i.remember("id", i.outbox("--key d", "id"))

	markers := i.readCommitted("markers")
	last := markers[len(markers)-1]
	i.remember("marker's key", string(last.Key))
	i.remember("marker", string(last.Value))

	// A dump is verified on an empty Kafka, so this installation is too.
	for _, topic := range secondTopics {
		i.deleteTopic(topic)
	}
}

func (i installation) remember(name, value string) {
	i.Helper()
	_, err := i.own.Exec(i.Context(), `insert into app.remembered values ($1, $2)`, name, value)
	i.check(err)
}

func (i installation) recall(name string) (value string) {
	i.Helper()
	i.check(i.own.QueryRow(i.Context(), `select value from app.remembered where name = $1`, name).Scan(&value))
	return value
}

func (i installation) verifySecond(dir string) {
	for _, topic := range secondTopics {
		i.createTopic(topic, 1)
	}
	i.verify(dir)
	i.verifyNewRules()
	i.verifySending()

	console := i.serveSignedOut()
	response, _ := i.request(http.MethodGet, console.url+"/api/v1/buses", "", "Authorization", "Bearer "+i.recall("token"))
	i.equal("a request with the token", response.Status, "200 OK")
	for _, path := range []string{"/producers", "/outbox", "/rules/2", "/rules/3", "/disk"} {
		i.page(console.url+path, "Accept-Language", "ru")
	}
}

func (i installation) verifyNewRules() {
	deals := func() string { return i.listed("inbox list --consumer shop --topic deals", "status") }
	i.equal("the deals", deals(), "processed; cancelled; failed; held; new")
	i.exec(`alter table app.deals alter total type numeric(12,2)`)
	i.tidemark("block shop --reading")
	i.tidemark("unblock shop --processing")
	i.tidemark("inbox retry --consumer shop")
	i.tidemark("run shop")
	i.equal("the deals after a retry", deals(), "processed; cancelled; processed; processed; processed")
	i.expect(`select d.id, revision, stage, total, ref, opened::text, weight, sku
		from app.deals d join app.buyers b on b.id = buyer_id left join app.deal_lines on deal_id = d.id order by d.id`,
		"1 3 open 2.75 ada 2026-02-01 2.5 b; 2 2 NULL 3.00 bob NULL NULL NULL")
	i.expect(`select id, name, colour from replica.items order by id`, "1 Kettle NULL; 2 Mug red")
}

// verifySending gives Kafka the last marker that the producer wrote, so the producer must go on without halting.
func (i installation) verifySending() {
	i.produce(&kgo.Record{Topic: "markers", Key: []byte(i.recall("marker's key")), Value: []byte(i.recall("marker"))})
	i.equal("the outbox", i.outbox("", "topic", "status"),
		"parcels sent; events.paid sent; events.small failed; events.small held; events.small cancelled; parcels queued; events.paid queued")

	i.exec(`insert into app.parcels values (2)`)
	i.tidemark("outbox retry out")
	i.tidemark("run out")
	sent := func(topic string) string {
		var messages []string
		for _, record := range i.readCommitted(topic) {
			messages = append(messages, fmt.Sprintf("%s=%.8s", record.Key, record.Value))
		}
		return strings.Join(messages, " ")
	}
	i.equal("the table's changes", sent("parcels"), "1=x 2=empty")
	i.equal("the retried messages", sent("events.small"), "b=c4ca4238 b=held")
	i.equal("the queued messages", sent("events.paid"), "d=queued")
	i.contains(i.listed("messages main events.paid", "headers"), `"trace"`, i.recall("id"))
}
