package sink_test

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/model"
)

const itemsByID = `table: app.items, key: [id]`

func TestNullWritesNullAndAbsentTakesTheDefault(t *testing.T) {
	aloneAndTogether(t, `create table app.items (n serial, id int primary key, "Full_Name" text default 'n', twice int generated always as (id * 2) stored)`,
		itemsByID, func(r *rig) {
			r.send(`{"ID":1,"fullName":null}`, `{"id":2,"extra":1}`, `[{"id":3,"FULLNAME":"x","twice":0},{"id":4,"fullname":"y"}]`, `{"id":4}`)
			r.process()
			r.expect(`select * from app.items order by id`, "1 1 NULL 2; 2 2 n 4; 3 3 x 6; 4 4 n 8")
		})
}

func TestTwoSpellingsOfAKeyApplyInOrder(t *testing.T) {
	for _, mode := range []string{"put", "patch"} {
		t.Run(mode, func(t *testing.T) {
			aloneAndTogether(t, `create table app.items (id int primary key, s text); insert into app.items values (1)`, itemsByID+", mode: "+mode, func(r *rig) {
				r.send(`{"id":1,"s":"a"}`, `{"id":"01","s":"b"}`, `{"id":"001","s":"c"}`)
				r.process()
				r.expect(`select * from app.items`, "1 c")
				r.equal("failures", r.failures(), "")
			})
		})
	}
}

func TestAPatchLeavesWhatItDoesNotMention(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, a text not null, b text, c text default 'd')`, itemsByID+", mode: patch", func(r *rig) {
		r.send(`{"id":1,"a":"x"}`, `{"id":1,"b":"y"}`, `{"id":2,"a":"x","b":"y","c":"z"}`, `{"id":2,"b":null}`, `{"id":2}`, `{"id":3,"b":"y"}`)
		r.process()
		r.expect(`select * from app.items order by id`, "1 x y d; 2 x NULL z")
		r.contains(r.failures(), `5 null value in column "a"`)
	})
}

func TestASecondTombstoneChangesNothing(t *testing.T) {
	const id = "6f1d2c30-1111-4a4a-9b9b-000000000001"
	aloneAndTogether(t, `create table app.items (id uuid primary key); insert into app.items values ('`+id+`'), (gen_random_uuid())`, itemsByID, func(r *rig) {
		r.send(id+"="+tombstone, id+"="+tombstone)
		r.process()
		r.expect(`select count(*), bool_or(id = '`+id+`') from app.items`, "1 f")
		r.expectStatuses("processed processed")
	})
}

func TestColumnsCanComeFromPathsAndFromTheMessage(t *testing.T) {
	aloneAndTogether(t, `create table app.items (key text, city text, line int, at bigint, origin text, untouched text default 'kept')`,
		`table: app.items, columns: {key: $key, city: Адрес/Город, line: $index, at: $offset, origin: $header/absent}`, func(r *rig) {
			r.send(`k=[{"Адрес":{"Город":"Тверь"}},{"Адрес":null}]`, `[]`)
			r.process()
			r.expect(`select * from app.items order by line`, "k Тверь 1 0 NULL kept; k NULL 2 0 NULL kept")
			r.expectStatuses("processed cancelled")
		})
}

func TestBodiesThatAreNotRowsFailWithTheReason(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, s text)`, itemsByID, func(r *rig) {
		r.send(`{"id":1`, ``, `"text"`, `{"id":1} {"id":2}`, `{"s":"x"}`, `{"other":1}`, `[{"id":8},{"id":"x"}]`,
			`{"id":1,"s":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)+`}`, `{"id":1,"ID":2}`, tombstone, `{"id":9}`)
		r.process()
		r.expect(`select id from app.items`, "9")
		r.contains(r.failures(), "0 the body is not JSON", "1 the body is not JSON", "2 the body is JSON, but not an object", "3 the body is not JSON: more follows",
			"4 the message has no value for id", "5 no field of the message matches", "6 field id does not fit", "7 the body is nested deeper",
			"8 two fields match column id", "9 the tombstone has no key")
	})
}

func TestABareObjectsSectionFollowsItsPatches(t *testing.T) {
	aloneAndTogether(t, `create table app.items (a int, b text, name text, primary key (a, b)); create table app.lines (a int, b text, s text, owner text)`,
		`table: app.items, key: [a, b], mode: patch, rows: [{path: tabularSection/row, table: app.lines, parent: {a: a, b: b}, columns: {s: string, owner: ../../name}}]`, func(r *rig) {
			for a := range 4 {
				r.send(fmt.Sprintf(`{"a":%d,"b":"x","name":"Болт","tabularSection":{"row":[{"string":"партия 7"}]}}`, a))
			}
			r.send(`{"a":0,"b":"x","name":"Гайка"}`, `{"a":1,"b":"x","tabularSection":{}}`, `{"a":2,"b":"x","tabularSection":{"row":{"string":"one"}}}`)
			r.sendMessages(model.Message{Key: []byte(`{"a":3,"b":"x"}`)}, model.Message{Key: []byte("3")})
			r.process()
			r.expect(`select a, name, s, owner from app.items full join app.lines using (a, b) order by a`, "0 Гайка партия 7 Болт; 1 Болт NULL NULL; 2 Болт one NULL")
			r.contains(r.failures(), "8 field $key", "must be a JSON object")
		})
}

func TestTheLongFormHasDefaultsAndMaps(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int, state text, paid bool, skus text[], origin text)`,
		`table: app.items, columns: {id: "@id", state: {path: s, default: N, map: {N: new, 001: first}}, paid: {path: p, map: {Да: true, Нет: false, "-": null}},
		  skus: line/sku, origin: {default: erp}}`, func(r *rig) {
			r.send(`<o id="1"><p>Да</p><line><sku>a</sku></line><line><sku>b</sku></line></o>`, `{"@id":2,"s":"001","p":"-","line":[{"sku":"c"}]}`, `{"@id":3,"s":null}`,
				`<o id="4"><s>a</s><s>b</s></o>`)
			r.process()
			r.expect(`select * from app.items order by id`, "1 new t {a,b} erp; 2 first NULL {c} erp; 3 NULL NULL NULL erp")
			r.contains(r.failures(), "3 field s", "several times")
		})
}
