package sink_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/convert/sink"
	"tidemark/internal/model"
	"tidemark/internal/service/directory/configfile"
)

// useRules replaces the rules, and forgets the messages so far.
func (r *rig) useRules(objects string) {
	r.Helper()
	parsed, err := configfile.ParseObjects(objects)
	r.check(err)
	r.rules.Objects = parsed
	r.messages = nil
	r.outcomes = nil
	r.rollbacks = 0
}

// ruleWarnings joins the warnings that saving the rules would give.
func (r *rig) ruleWarnings() string {
	r.Helper()
	compiled, err := sink.Compile(r.Context(), r.db, r.rules)
	r.check(err)
	var lines []string
	for _, warning := range compiled.Plan.Warnings {
		lines = append(lines, warning.String())
	}
	return strings.Join(lines, "; ")
}

const (
	ordersAndCustomers = `create table app.orders (id text primary key); create table app.customers (id text primary key)`
	oneOfEach          = `insert into app.orders values ('7') on conflict do nothing; insert into app.customers values ('7') on conflict do nothing`
	countOfEach        = `select (select count(*) from app.orders), (select count(*) from app.customers)`
)

func TestATombstoneDeletesOnlyInTheRulesWhoseKeyItIs(t *testing.T) {
	r := newRig(t, ordersAndCustomers, ``)
	const nested = "columns: {id: customer/id}, "
	for _, c := range []struct{ orders, customers, status, left string }{
		{"", nested, "failed", "1 1"},
		{"type: Order, ", nested, "failed", "1 1"},
		{"", nested + "on_tombstone: ignore, ", "processed", "0 1"},
		{"on_tombstone: delete, ", nested, "processed", "0 1"},
		{"on_tombstone: delete, ", nested + "on_tombstone: delete, ", "processed", "0 0"},
		{"on_tombstone: ignore, ", nested + "on_tombstone: ignore, ", "cancelled", "1 1"},
		{"", "columns: {id: ./ID}, ", "processed", "0 0"},
		{"type: Order, on_tombstone: delete, ", "type: Customer, ", "processed", "0 1"},
		{"type: Order, ", "type: Customer, on_tombstone: ignore, ", "processed", "0 1"},
		{"type: Order, on_tombstone: delete, ", "type: Customer, on_tombstone: delete, ", "processed", "0 0"},
	} {
		t.Log(c)
		r.exec(oneOfEach)
		r.useRules(`[{` + c.orders + `table: app.orders, key: [id]}, {` + c.customers + `table: app.customers, key: [id]}]`)
		r.send("7=" + tombstone)
		r.process()
		r.expect(countOfEach, c.left)
		r.expectStatuses(c.status)
		if c.status == "failed" {
			r.contains(r.failures(), "on_tombstone", "customer/id")
			r.contains(r.ruleWarnings(), "on_tombstone", "customer/id")
		} else {
			r.equal("warnings", r.ruleWarnings(), "")
		}
	}
}

func TestATombstoneThatDeletesInTheTablesOfSeveralTypesIsWarnedOf(t *testing.T) {
	r := newRig(t, ordersAndCustomers+"; "+oneOfEach, `[{type: Order, table: app.orders, key: [id]}, {type: Customer, table: app.customers, key: [id]}]`)
	r.contains(r.ruleWarnings(), "app.orders and app.customers", "on_tombstone")
	r.send("7=" + tombstone)
	r.process()
	r.expect(countOfEach, "0 0")
	r.useRules(`[{type: Created, table: app.orders, key: [id]}, {type: Changed, table: app.orders, key: [id]}]`)
	r.equal("warnings for one table", r.ruleWarnings(), "")
}

func TestADeletionMarkIsTrueOrFalseOrFails(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key)`, ``)
	for _, c := range []struct{ marks, status, left string }{
		{`true "TRUE" 1 1.0 "Y" "yes" "Да"`, "processed", "0"},
		{`false 0 0.0 "N" "Нет" "" null`, "processed", "1"},
		{`2 1.5 "d" "2026-03-02" {} [true]`, "failed", "1"},
	} {
		for mark := range strings.FieldsSeq(c.marks) {
			t.Log(mark)
			r.useRules(`[{table: app.items, key: [id], delete_when: gone}]`)
			r.sendBodies(`{"id":1}`, `{"id":1,"gone":`+mark+`}`)
			r.process()
			r.expectStatuses("processed " + c.status)
			r.expect(`select count(*) from app.items`, c.left)
		}
	}
	r.contains(r.failures(), "gone is neither true nor false", "[true]")
}

func TestADeletionObjectDeletesOnlyTheObjectThatItNames(t *testing.T) {
	r := newRig(t, ordersAndCustomers, ``)
	const (
		platform       = `{"#type":"ObjectDeletion","#value":{"Ref":{"#type":"DocumentRef.Заказ","#value":"7"}}}`
		enterpriseData = `<УдалениеОбъекта><СсылкаНаОбъект><ЗаказСсылка>7</ЗаказСсылка></СсылкаНаОбъект></УдалениеОбъекта>`
		order          = "type: DocumentObject.Заказ, "
		byRef          = "columns: {id: Ref}"
	)
	for _, c := range []struct{ orders, customers, body, failure, left string }{
		{order + byRef, order + "columns: {id: Контрагент}", platform, "", "0 1"},
		{order + byRef, "columns: {id: Контрагент/Ref}", platform, "", "0 1"},
		{order + byRef, order + "columns: {id: $key}", platform, "", "0 0"},
		{order + "columns: {id: a}", order + "columns: {id: b}", platform, "on_tombstone", "1 1"},
		{order + "columns: {id: a}", order + "columns: {id: b}, on_tombstone: ignore", platform, "", "0 1"},
		{"type: Документ.Заказ", "type: Справочник.Заказ", enterpriseData, "deletion_type", "1 1"},
		{"type: Документ.Заказ", "type: Справочник.Заказ, deletion_type: ДругаяСсылка", enterpriseData, "", "0 1"},
	} {
		t.Log(c)
		r.exec(oneOfEach)
		r.useRules(`[{` + c.orders + `, table: app.orders, key: [id]}, {` + c.customers + `, table: app.customers, key: [id]}]`)
		r.sendBodies(c.body)
		r.process()
		r.expect(countOfEach, c.left)
		r.contains(r.failures(), c.failure)
	}
}

func TestATombstonesKeyIsReadInEveryFormOrFails(t *testing.T) {
	r := newRig(t, `create table app.texts (id text primary key); create table app.times (id timestamptz primary key);
		create table app.pairs (tenant text, id text, primary key (tenant, id))`, ``)
	const (
		byName = `table: app.texts, key: [id]`
		nested = byName + `, columns: {id: order/number}`
	)
	for _, c := range []struct{ rule, row, key, encoding, failure string }{
		{rule: byName, row: `'A-1'`, key: `"A-1"`},
		{rule: byName, row: `'Ё'`, key: "\uFEFF \"\\u0401\"\r\n"},
		{rule: byName, row: `'A-1'`, key: "\uFEFFA-1"},
		{rule: byName, row: `'7'`, key: `7`},
		{rule: byName, row: `'A-1'`, key: ` {"ID": "A-1"}`},
		{rule: byName, row: `'A-1'`, key: `"{\"id\":\"A-1\"}"`},
		{rule: byName, row: `'A-1'`, key: `{"schema":{"type":"struct"},"payload":{"id":"A-1"}}`},
		{rule: byName, row: `'A-1'`, key: `{"schema":null,"payload":"A-1"}`},
		{rule: byName, row: `'{A-1}'`, key: `{A-1}`},
		{rule: byName, row: `'{AF1D2C30-1111-4A4A-9B9B-000000000001}'`, key: `{AF1D2C30-1111-4A4A-9B9B-000000000001}`},
		{rule: byName, row: `'Bolt (M8)'`, key: `Bolt (M8)`},
		{rule: byName, row: `'{id=A-1}'`, key: `"{id=A-1}"`},
		{rule: byName + `, columns: {id: $key}`, row: `'{id=A-1}'`, key: `{id=A-1}`},
		{rule: byName + `, columns: {id: {path: id, map: {"{id=1}": one}}}`, row: `'one'`, key: `{id=1}`},
		{rule: byName, row: `'<a@b>'`, key: `<a@b>`},
		{rule: byName, row: `'Ёж'`, key: r.encoded(charmap.Windows1251, `"Ёж"`), encoding: "windows-1251"},
		{rule: byName, row: `'Ёж'`, key: "Ёж", encoding: "windows-1251"},
		{rule: byName, row: `'Ёж'`, key: r.encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "Ёж"), encoding: "utf-16le"},
		{rule: nested, row: `'A-1'`, key: `{"id":"other","order":{"number":"A-1"}}`},
		{rule: nested, row: `'A-1'`, key: `{"number":"A-1"}`},
		{rule: byName + `, columns: {id: payload/code}`, row: `'A-1'`, key: `{"schema":{},"payload":{"code":"A-1","n":1}}`},
		{rule: byName + `, columns: {id: $key}`, row: `'"A-1"'`, key: `"A-1"`},
		{rule: byName + `, columns: {id: {path: id, map: {N: new}}}`, row: `'new'`, key: `"N"`},
		{rule: `table: app.times, key: [id], columns: {id: {path: at, epoch: s}}`, row: `to_timestamp(60)`, key: `{"schema":{},"payload":60}`},
		{rule: `table: app.pairs, key: [tenant, id], columns: {id: id, tenant: {default: north}}`, row: `'north', 'A-1'`, key: `"A-1"`},

		{rule: byName, row: `'A-1'`, key: `{"customer":"A-1"}`, failure: "has no field for this column"},
		{rule: byName, row: `'A-1'`, key: `{"id":null}`, failure: "names no row"},
		{rule: byName, row: `'A-1'`, key: `{"schema":{},"payload":null}`, failure: "names no row"},
		{rule: byName, row: `'A-1'`, key: `{"id":{"string":"A-1"}}`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `["A-1"]`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `{"id":"A-1"`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `{'id': 'A-1'}`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `{id=A-1}`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `{ id: 'A-1' }`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `OrderKey(id=A-1)`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `OrderKey[id=A-1]`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `OrderKey { Id = A-1 }`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `Struct{id=A-1}`, failure: "on_tombstone"},
		{rule: byName, row: `'A-1'`, key: `<id>A-1</id>`, failure: "on_tombstone"},
		{rule: byName, row: `'7'`, key: "\x00\x00\x00\x07", failure: "not text"},
		{rule: byName + `, columns: {id: $offset}`, row: `'7'`, key: `7`, failure: "on_tombstone"},
	} {
		t.Logf("%q", c)
		r.useRules("[{" + c.rule + "}]")
		table := r.rules.Objects[0].Table
		r.exec(fmt.Sprintf(`delete from %s; insert into %[1]s values (%s)`, table, c.row))
		r.spec.Encoding = model.DefaultEncoding
		if c.encoding != "" {
			r.spec.Encoding = c.encoding
		}
		r.sendMessages(model.Message{Key: []byte(c.key)})
		r.process()
		if c.failure == "" {
			r.equal("failures", r.failures(), "")
			r.expect(`select count(*) from `+table, "0")
		} else {
			r.contains(r.failures(), c.failure)
			r.expect(`select count(*) from `+table, "1")
		}
	}
}
