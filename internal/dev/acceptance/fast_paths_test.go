package acceptance

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// withTwinTables has bus ~g write app.fast by any fast path, and bus ~p write app.plain, whose trigger rules those out,
// a message at a time. app.statements gets the kinds of statement that wrote app.fast.
func withTwinTables(t *testing.T, columns, rule, consumer string) *rig {
	t.Helper()
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.fast (id int primary key, ` + columns + `);
		create table app.plain (like app.fast including all);
		create trigger same before update on app.plain for each row execute function suppress_redundant_updates_trigger();
		create table app.statements (kind text);
		create function app.note(id int) returns bool language sql as $$
		    insert into app.statements select split_part(current_query(), ' ', 1) where id % 100 = 0; select true $$;
		alter table app.fast add constraint noted check (app.note(id))`)
	r.apply(r.file(fmt.Sprintf("rules: [{name: fast, objects: [{table: app.fast, key: [id]%s}]}, {name: plain, objects: [{table: app.plain, key: [id]%[1]s}]}]", rule),
		// In batches of this size, some have only new keys and some only stored ones.
		`parameters: {max.poll.records: 200}, `+consumer+`topics: [{topic: ~t, conversion: {rules: fast}}]`,
		`name: p, group_id: ~p, parameters: {max.poll.records: 1}, `+consumer+`topics: [{topic: ~t, conversion: {rules: plain}}]`))
	return r
}

func (r *rig) expectTwinsAgree(statements string) {
	r.Helper()
	r.tidemark("run ~g")
	r.tidemark("run ~p")
	r.expect(`select count(*) from app.fast f full join app.plain p using (id) where f::text is distinct from p::text`, "0")
	// After the error, PostgreSQL quotes the whole row, and screening only the columns that the constraint looks at.
	const outcomes = `select kafka_offset, status,
		    case when status = 'failed' then regexp_replace(replace(reason, 'plain', 'fast'), '\n(Failing row contains|The row has) .*', '') end
		from tidemark.inbox where status <> 'processed' and bus = '%s' order by 1`
	r.equal("outcomes", r.query(fmt.Sprintf(outcomes, "~g")), r.query(fmt.Sprintf(outcomes, "~p")))
	r.contains(r.query(`select distinct kind from app.statements order by 1`), statements)
}

func TestFastPathsAndBisectingAgreeWithOneMessageAtATime(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ columns, consumer string }{
		"binary":     {"s varchar(12), n numeric(5,1) check (n <> 13), at timestamptz, d text default 'd'", ""},
		"text":       {"s varchar(12), n numeric(5,1) check (n <> 13), bytes bytea", ""},
		"idempotent": {"s varchar(12), n numeric(5,1) check (n <> 13)", "idempotent: true, "},
	} {
		t.Run(name, func(t *testing.T) {
			r, random := withTwinTables(t, c.columns, "", c.consumer), rand.New(rand.NewPCG(1, 1))
			texts := []string{`"a\tb\nc\rd"`, `"\\N"`, `null`, `""`, `"\\."`, `"back\\"`, `"ёж"`}
			var messages []string
			add := func(id int, spelling string) {
				text, number := texts[random.IntN(len(texts))], fmt.Sprint(random.IntN(3), ".25")
				switch random.IntN(600) {
				case 0:
					text = `"far too long for it"`
				case 1:
					number = "13"
				}
				messages = append(messages, fmt.Sprintf(`%d={"id":%s,"s":%s,"n":%s,"at":"2026-03-02T09:15:00.123Z","bytes":"XAo="}`, id, fmt.Sprintf(spelling, id), text, number))
			}
			// New keys, then the same again, then a mix in which some come twice under two spellings.
			for i := range 2400 {
				add(i%1200, "%d")
			}
			for i := range 600 {
				if add(900+i, "%d"); i%200 == 50 {
					add(900+i, `"0%d"`)
				}
			}
			r.send(messages...)
			r.expectTwinsAgree("copy; insert; update")
			r.expect(`select count(distinct status) filter (where status in ('failed', 'held')) from tidemark.inbox`, "2")
		})
	}
}

func TestAnUpdateIsNotTakenWhereAnUpsertWouldRefuse(t *testing.T) {
	r := withTwinTables(t, "n int, required text not null", ", columns: {id: id, n: n}", "")
	r.exec(`alter table app.fast drop constraint noted;
		insert into app.fast select id, 0, 'x' from generate_series(1, 700) id; insert into app.plain table app.fast`)
	var messages []string
	for id := range 700 {
		messages = append(messages, fmt.Sprintf(`{"id":%d,"n":1}`, id+1))
	}
	r.send(messages...)
	r.expectTwinsAgree("")
	r.expect(`select count(*) from tidemark.inbox where status = 'failed'`, "1400")
}

func TestOneKeyInTwoPartitionsHasOneHash(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 4)
	r.consume("idempotent: true, " + appends)
	for partition := range int32(4) {
		var messages []string
		for key := range 3000 {
			messages = append(messages, fmt.Sprint(key, "=", partition))
		}
		built := records(messages...)
		for _, record := range built {
			record.Partition = partition
		}
		r.produce(built...)
	}
	r.tidemark("run ~g")
	r.expect(`select (select count(*) from app.calls), count(*) from tidemark.hashes`, "12000 3000")
}
