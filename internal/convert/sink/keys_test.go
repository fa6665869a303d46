package sink_test

import (
	"fmt"
	"testing"

	"tidemark/internal/model"
)

func TestKeysAreComparedAsTheirColumnStoresThem(t *testing.T) {
	// The extension's operators are off the search path.
	r := newRig(t, `create extension citext schema app; create domain app.second as timestamptz(0); create domain app.moment as app.second;
		create collation app.nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`, ``)
	const early, late = `"2026-03-02T09:15:00.123Z"`, `"2026-03-02T09:15:00.456Z"`
	for n, c := range []struct{ parent, section, first, second string }{
		{"timestamptz(0)", "", early, late},
		{"timestamp(0)", "", early, late},
		{"app.moment", "", early, late},
		{"timestamptz(0)[]", "", "[" + early + "]", "[" + late + "]"},
		{"time(0)", "", `"09:15:00.1"`, `"09:15:00.2"`},
		{"interval day", "", `"P1DT1H"`, `"P1DT2H"`},
		{"numeric(5,1)", "", `1.23`, `1.24`},
		{"numeric", "", `1.0`, `1`},
		{"real", "", `0.1`, `0.100000001`},
		{"int", "", `1`, `"01"`},
		{"uuid", "", `"6f1d2c30-1111-4a4a-9b9b-00000000000a"`, `"6F1D2C30-1111-4A4A-9B9B-00000000000A"`},
		{"char(4)", "", `"ab"`, `"ab "`},
		{"varchar(3)", "", `"ab   "`, `"ab    "`},
		{"varchar(3)[]", "", `["ab   "]`, `["ab    "]`},
		{"app.citext", "", `"Ab"`, `"aB"`},
		{"text collate app.nocase", "", `"Ab"`, `"aB"`},
		{"timestamptz(0)", "timestamptz", early, late},
		{"timestamptz(0)", "text", early, late},
		{"numeric(5,1)", "numeric", `1.23`, `1.24`},
		{"numeric(5,1)", "int", `1`, `1.01`},
		{"int", "text", `1`, `"01"`},
		{"char(4)", "text", `"ab"`, `"ab "`},
		{"app.citext", "text", `"Ab"`, `"aB"`},
		{"text collate app.nocase", "text", `"Ab"`, `"aB"`},
	} {
		if c.section == "" {
			c.section = c.parent
		}
		items, lines := fmt.Sprint("app.items", n), fmt.Sprint("app.lines", n)
		r.exec(fmt.Sprintf(`create table %s (id %s primary key, s text default 'd'); create table %s (id %s, s text); create index on %[3]s (id)`, items, c.parent, lines, c.section))
		for _, mode := range []string{"put", "patch"} {
			t.Log(c, mode)
			r.useRules(fmt.Sprintf(`[{table: %s, key: [id], mode: %s, rows: [{path: lines, table: %s, parent: {id: id}}]}]`, items, mode, lines))
			both := fmt.Sprintf(`select (select string_agg(s, ',') from %s), (select string_agg(s, ',') from %s)`, items, lines)
			// The two versions have different fields, so no one statement meets both.
			r.sendBodies(`{"id":`+c.first+`,"lines":[{"s":"a"}]}`, `{"id":`+c.second+`,"s":"b","lines":[{"s":"b"}]}`)
			r.process()
			r.expect(both, "b b")
			r.sendBodies(`[{"id":` + c.second + `,"s":"c","lines":[{"s":"c"}]},{"id":` + c.first + `,"s":"e","lines":[{"s":"e"}]}]`)
			r.process()
			r.expect(both, "e e")
			r.sendMessages(model.Message{Key: []byte(`{"id":` + c.second + `}`)})
			r.process()
			r.expect(both, "NULL NULL")
			r.equal("rollbacks", fmt.Sprint(r.rollbacks), "0")
		}
	}
}

func TestAKeyThatIsTooLongIsNeverCutToMatchAnother(t *testing.T) {
	for _, declared := range []string{"varchar(3)", "char(3)"} {
		t.Run(declared, func(t *testing.T) {
			r := newRig(t, `create domain app.code as `+declared+`; create table app.items (id app.code primary key, s text); insert into app.items values ('abc', 'kept')`,
				`[{`+itemsByID+`, mode: patch}]`)
			r.send(`{"id":"abcd ","s":"x"}`, "abcd ="+tombstone)
			r.process()
			r.expect(`select * from app.items`, "abc kept")
			r.contains(r.failures(), "0 field id", "too long")
		})
	}
}

func TestSectionRowsThatHoldTheKeyAsSentAreReplacedToo(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key); create table app.lines (id text, s text);
		insert into app.items values (1); insert into app.lines values ('01', 'as sent'), ('1', 'as stored')`,
		`[{`+itemsByID+`, rows: [{path: lines, table: app.lines, parent: {id: id}}]}]`)
	r.send(`{"id":"01","lines":[{"s":"new"}]}`)
	r.process()
	r.expect(`select * from app.lines`, "1 new")
}

func TestAnUpdateKeepsAUniqueKeyThatTheMessageDoesNotCarry(t *testing.T) {
	const tables = `
		create domain app.token as uuid default gen_random_uuid();
		create domain app.address as text;
		create table app.items (id uuid primary key default gen_random_uuid(), code int unique, token app.token unique, slug text default random(),
		    made timestamptz default clock_timestamp(), email app.address unique, note text default 'd', unique (code, made));
		create unique index on app.items (lower(slug)) include (note) where code >= 0;
		insert into app.items (code, email, note) select n, n, 'old' from generate_series(0, 119) n;
		create table app.before as table app.items`
	for name, columns := range map[string]string{"by name": "", "listed": ", columns: {id: id, code: code, token: token, slug: slug, made: made, email: email, note: note}"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tables, `[{table: app.items, key: [code]`+columns+`}]`)
			r.batchSize = 120
			for n := range 2 * r.batchSize {
				r.send(fmt.Sprintf(`{"code":%d}`, n%r.batchSize))
			}
			r.send(`{"code":0,"id":"` + guid(1) + `"}`)
			r.process()
			r.expect(`select count(*), count(i.email), max(i.note) from app.items i join app.before using (id, code, token, slug, made)`, "119 0 d")
			r.expect(`select id from app.items where code = 0`, guid(1))
		})
	}
}

func TestAnUpdateKeepsAPrimaryKeyThatATriggerMade(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key, code int unique, s text); create sequence app.ids;
		create function app.number() returns trigger language plpgsql as $$ begin new.id = nextval('app.ids'); return new; end $$;
		create trigger number before insert on app.items for each row execute function app.number()`, `[{table: app.items, key: [code]}]`)
	r.send(`{"code":5,"s":"a"}`, `{"code":5,"s":"b"}`)
	r.process()
	r.expect(`select * from app.items`, "1 5 b")
}
