package sink_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestValuesKeepEveryDigitOrFail(t *testing.T) {
	aloneAndTogether(t, `create domain app.code as varchar(3);
		create table app.items (id int primary key, exact numeric, big bigint, code app.code, fixed char(6), bytes bytea, doc json)`, itemsByID, func(r *rig) {
		r.send(`{"id":1,"exact":12345678901234567890.123456789,"big":9007199254740993,"fixed":"000123","bytes":"AAc=","doc":{"price": 2.50}}`,
			`{"id":2,"big":9223372036854775808}`, `{"id":3,"big":18.0,"doc":"text"}`, `{"id":4,"big":18.5}`, `{"id":5,"code":"long"}`, `{"id":6,"bytes":"?"}`)
		r.process()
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
		r.process()
		r.expect(`select at at time zone 'UTC', local, day, count(*) from app.items group by 1, 2, 3`, "2026-03-01 22:15:00.5 2026-03-02 01:15:00.5 2026-03-02 3")
		r.equal("failures that ask for ISO 8601", fmt.Sprint(strings.Count(r.failures(), "must be in ISO 8601")), "2")
		r.contains(r.failures(), "date_order")
	})
}

func TestAnEpochNumberAndItsISOFormAreOneInstant(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int primary key, us timestamptz, s timestamptz, plain timestamptz, day date)`,
		itemsByID+`, columns: {id: id, us: {path: us, epoch: us}, s: {path: s, epoch: s}, plain: plain, day: {path: day, epoch: days}}`, func(r *rig) {
			r.send(`{"id":1,"us":1700000000123456,"s":1700000000.123456,"plain":"2023-11-15T01:13:20.123456+03:00","day":19675}`,
				`{"id":2,"plain":1700000000}`, `{"id":3,"s":1700000000123456}`)
			r.process()
			r.expect(`select us at time zone 'UTC', us = s and s = plain, day from app.items`, "2023-11-14 22:13:20.123456 t 2023-11-14")
			r.contains(r.failures(), "1 field plain", "declare its unit", "2 field s", "check the unit")
		})
}

func TestEveryKindOfColumnTakesJSONAndXML(t *testing.T) {
	aloneAndTogether(t, `create extension hstore; create type app.mood as enum ('ok', 'so so'); create domain app.positive as int check (value > 0);
		create type app.place as (city varchar(5), since timestamptz, tags text[]);
		create table app.items (id int primary key, tags varchar(4)[], grid int[], places app.place[], place app.place, mood app.mood, counts app.positive[], pairs hstore,
		    flag bool, span interval, range int4range, address inet, bits bit(3), spot point, ratio float8, markup xml, doc jsonb, bytes bytea, n app.positive, label name)`,
		itemsByID, func(r *rig) {
			r.send(`{"id":1,"tags":["a\"b",null,"","NULL"],"grid":[[1,2],[3,4.0]],"places":[{"city":"a,b","since":"2026-03-02 03:00"}],"place":{"City":"x\\y","tags":["(",""]},
				"mood":"so so","counts":"{1,2}","pairs":{"k":"v\"","n":null},"flag":true,"span":"P1DT2H","range":"[1,5)","address":"10.0.0.1/8","bits":"101","spot":"(1,2)",
				"ratio":0.1,"markup":"<a/>","doc":{"#type":"t","#value":2.50},"bytes":"AAc="}`,
				`<item xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" id="2"><tags>a</tags><tags>b</tags><grid><v>1</v><v>2</v></grid><places><city>c</city></places>
				<mood xsi:nil="true"/><counts/><flag>1</flag><span> </span><markup><a b="c"/></markup><doc><a>1</a><a>2</a></doc><bytes>AA
				c=</bytes></item>`,
				`{"id":3,"tags":["too long"]}`, `{"id":4,"place":{"city":"too long"}}`, `{"id":5,"counts":[0]}`, `{"id":6,"bits":"1"}`, `{"id":7,"n":0}`,
				`{"id":8,"label":"`+strings.Repeat("x", 64)+`"}`, `{"id":9,"place":{"other":1}}`)
			r.process()
			r.expect(`select tags, grid, places[1].city, places[1].since at time zone 'UTC', (place).city, (place).tags, mood, counts, pairs, flag, span, range, address, bits, spot, ratio, markup, doc, bytes
				from app.items order by id`,
				`{"a\"b",NULL,"","NULL"} {{1,2},{3,4}} a,b 2026-03-02 00:00:00 x\y {(,""} so so {1,2} "k"=>"v\"", "n"=>NULL t 1 day 02:00:00 [1,5) 10.0.0.1/8 101 (1,2) 0.1 <a/> {"#type": "t", "#value": 2.50} \x0007; `+
					`{a,b} {1,2} c NULL NULL NULL NULL {} NULL t NULL NULL NULL NULL NULL NULL <markup><a b="c"/></markup> {"a": ["1", "2"]} \x0007`)
			r.contains(r.failures(), "2 field tags", "3 field place", "4 field counts", "5 field bits", "6 field n does not fit", "7 field label", "8 field place")
		})
}

func TestASignBeforeAnISODurationAppliesToEveryField(t *testing.T) {
	r := newRig(t, `create table app.items (id serial, v interval)`, `[{table: app.items}]`)
	r.send(`{"v":"-PT1H30M"}`, `{"v":"-P1DT0.5S"}`, `{"v":"-PT-1H30M"}`, `{"v":"+PT1M"}`)
	r.process()
	r.expect(`select extract(epoch from v)::float8 from app.items order by id`, "-5400; -86400.5; 1800; 60")
}

func TestAnArraysLiteralIsReadAsPostgreSQLReadsIt(t *testing.T) {
	r := newRig(t, `create table app.items (id serial, v name[])`, `[{table: app.items}]`)
	r.sendBodies(`{"v":"{\"a\" , b\\, , c\\  }"}`, `{"v":"{\"a\"\"b\"}"}`, `{"v":"{a\"b\"}"}`)
	r.process()
	r.expect(`select v from app.items`, `{a,"b,","c "}`)
	r.expectStatuses("processed failed failed")
}
