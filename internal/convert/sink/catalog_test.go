package sink_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert/sink"
)

func TestRulesNeverWriteToTidemarksOwnSchemaOrTheSystems(t *testing.T) {
	r := newRig(t, `create table tidemark.victims (id int primary key); insert into tidemark.victims values (1);
		create table app.items (id int primary key);
		create view app.near as table tidemark.victims; create view app.far as table app.near;
		create view app.reader as select * from app.items where not exists (select from tidemark.inbox)`, ``)
	for _, rule := range []string{
		`table: tidemark.victims, key: [id]`,
		`table: '"tidemark" . VICTIMS', key: [id]`,
		`table: app.far`,
		`table: information_schema.sql_parts, columns: {comments: id}`,
		itemsByID + `, rows: [{path: ., table: tidemark.victims, parent: {id: id}, columns: {id: id}}]`,
	} {
		t.Log(rule)
		r.useRules("[{" + rule + "}]")
		r.send(`{"id":2}`, "1="+tombstone)
		r.process()
		r.expect(`select id from tidemark.victims`, "1")
		r.contains(r.failures(), "0 ", "rules never write")
		r.contains(r.ruleWarnings(), "rules never write")
	}
	r.useRules(`[{table: app.reader}]`)
	r.send(`{"id":2}`)
	r.process()
	r.expectStatuses("processed")
}

func TestABareNamePassesOverTidemarksSchemaOnTheSearchPath(t *testing.T) {
	r := newRig(t, `create table app.users (id int primary key)`, `[{table: users, key: [id]}]`)
	r.check(r.db.Tx(t.Context(), func(tx pgx.Tx) error {
		// This is the path of a database user who is named tidemark.
		if _, err := tx.Exec(t.Context(), `set local search_path = tidemark, app`); err != nil {
			return err
		}
		compiled, err := sink.Compile(t.Context(), tx, r.rules)
		if err == nil && compiled.Plan.Targets[0].Table.Name != "app.users" {
			t.Errorf("the rule writes %s", compiled.Plan.Targets[0].Table.Name)
		}
		return err
	}))
}
