package sink_test

import (
	"fmt"
	"testing"
)

func TestABatchEqualsOneMessageAtATimeWhereSomethingCouldNotice(t *testing.T) {
	const (
		items = `create table app.items (id int primary key, s text);`
		// note logs what a trigger can see of app.items.
		note = `create table app.log (n serial, seen text);
			create function app.note() returns trigger language plpgsql as $$ begin
			    insert into app.log (seen) select tg_op || count(*) from app.items; return coalesce(new, old); end $$;`
		everyWrite = ` insert or update or delete on `
		byID       = `[{` + itemsByID + `}]`
	)
	puts := []string{`{"id":1,"s":"a"}`, `{"id":2,"s":"b"}`, `{"id":3,"s":"c"}`, "1=" + tombstone, "2=" + tombstone}
	r := newRig(t, ``, ``)
	for name, c := range map[string]struct {
		tables, rules string
		messages      []string
	}{
		"after each row":       {items + `create trigger t after` + everyWrite + `app.items for each row execute function app.note()`, byID, puts},
		"after each statement": {items + `create trigger t after insert on app.items referencing new table as added execute function app.note()`, byID, puts},
		"before a patch": {items + `insert into app.items values (2); create trigger t before` + everyWrite + `app.items for each row execute function app.note()`,
			`[{` + itemsByID + `, mode: patch}]`, puts},
		"at commit": {items + `create constraint trigger t after` + everyWrite + `app.items initially deferred for each row execute function app.note()`, byID, puts},
		"on a partition": {`create table app.items (id int primary key, s text) partition by range (id); create table app.part partition of app.items default;
			create trigger t after` + everyWrite + `app.part for each row execute function app.note()`, byID, puts},
		"behind a view": {items + `create view app.v as table app.items; create trigger t after insert on app.items for each row execute function app.note()`,
			`[{table: app.v}]`, puts[:3]},
		"a rule": {items + `create rule r as on insert to app.items do also insert into app.log (seen) select count(*) from app.items`, `[{table: app.items}]`, puts[:3]},
		"reached by a cascade": {items + `create table app.child (id int references app.items on delete cascade); insert into app.items values (1), (2);
			insert into app.child values (1), (2); create trigger t after delete on app.child for each row execute function app.note()`, byID, puts},
		"a reference to itself": {`create table app.items (id int primary key, parent int references app.items)`, byID,
			[]string{`{"id":2,"parent":1}`, `{"id":1}`, `[{"id":4,"parent":3},{"id":3}]`}},
		"deletes under a reference to itself": {`create table app.items (id int primary key, parent int references app.items); insert into app.items values (1, null), (2, 1)`,
			byID, puts[3:]},
		"patches of a second unique column": {`create table app.items (id int primary key, s text unique); insert into app.items values (2, 'a')`,
			`[{` + itemsByID + `, mode: patch}]`, puts[:2]},
		"a deferrable unique column": {`create table app.items (id int primary key, s text unique deferrable); insert into app.items values (2, 'a')`, byID, puts[:2]},
		"a deferred unique column":   {`create table app.items (id int primary key, s text unique initially deferred); insert into app.items values (2, 'a')`, byID, puts[:2]},
		"a unique column of a section": {items + `create table app.lines (id int, s text unique); insert into app.lines values (2, 'x')`,
			`[{` + itemsByID + `, rows: [{path: lines, table: app.lines, parent: {id: id}}]}]`, []string{`{"id":1,"lines":[{"s":"x"}]}`, `{"id":2}`}},
	} {
		var results []string
		for _, size := range []int{1, 5000} {
			r.exec(`drop schema app cascade; create schema app;` + note + c.tables)
			r.useRules(c.rules)
			r.batchSize = size
			r.send(c.messages...)
			r.process()
			var stored string
			r.check(r.db.QueryRow(t.Context(), `select concat(array(select i from app.items i order by id), array(select seen from app.log order by n))`).Scan(&stored))
			results = append(results, fmt.Sprint(stored, r.outcomes))
		}
		if results[0] != results[1] {
			t.Errorf("%s\n   alone: %s\ntogether: %s", name, results[0], results[1])
		}
	}
}

func TestAnOrdinaryTableIsWrittenInOneStatement(t *testing.T) {
	r := newRig(t, `create table app.owners (id int primary key);
		create table app.items (n serial primary key, id int unique, email text unique, owner int references app.owners initially deferred);
		create table app.child (id int references app.items (id) on delete cascade);
		create trigger same before update on app.child for each row execute function suppress_redundant_updates_trigger()`, `[{`+itemsByID+`, columns: {id: id}}]`)
	r.send(`{"id":1}`, `{"id":2}`, `{"id":3}`)
	r.process()
	r.expect(`select count(*), count(distinct cmin::text) from app.items`, "3 1")
}
