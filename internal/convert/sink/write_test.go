package sink_test

import (
	"fmt"
	"testing"

	"tidemark/internal/model"
)

func TestABatchIsWrittenWholeWhetherItsKeysAreNewOrStored(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key, s text)`, `[{`+itemsByID+`}]`)
	r.batchSize = 200
	// The keys are new, then stored twice over, then half of each.
	for round, first := range []int{0, 0, 0, 100} {
		for id := first; id < first+r.batchSize; id++ {
			r.send(fmt.Sprintf(`{"id":%d,"s":"round %d"}`, id, round))
		}
	}
	r.process()
	r.expect(`select s, min(id), max(id), count(*) from app.items group by s order by s`, "round 2 0 99 100; round 3 100 299 200")
	r.equal("rollbacks", fmt.Sprint(r.rollbacks), "0")
}

func TestAnObjectsLastVersionInABatchGivesItsSection(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key); create table app.lines (id int references app.items, s text)`,
		`[{`+itemsByID+`, rows: [{path: lines, table: app.lines, parent: {id: id}}]}]`)
	r.send(`{"id":1,"lines":[{"s":"old"}]}`, `{"id":2,"lines":[{"s":"gone"}]}`, `{"id":1,"lines":[{"s":"a"},{"s":"b"}]}`, "2="+tombstone)
	r.process()
	r.expect(`select * from app.items full join app.lines using (id) order by s`, "1 a; 1 b")
	r.equal("rollbacks", fmt.Sprint(r.rollbacks), "0")
}

func TestARowThatComesBeforeItsParentIsRetried(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key, parent int references app.items)`, `[{`+itemsByID+`}]`)
	r.send(`{"id":1}`, `{"id":2,"parent":9}`)
	r.process()
	r.expectStatuses("processed retrying")
	r.contains(r.reasons(model.StatusRetrying), "items_parent_fkey")
}

func TestARouteNoticesThatItsSectionsTableWasAltered(t *testing.T) {
	r := newRig(t, `create table app.items (id int primary key); create table app.lines (id int)`,
		`[{`+itemsByID+`, rows: [{path: lines, table: app.lines, parent: {id: id}}]}]`)
	route, err := r.compile()
	r.check(err)
	for _, c := range []struct{ sql, unaltered string }{{`insert into app.lines values (1)`, "true"}, {`alter table app.lines add s text`, "false"}} {
		r.exec(c.sql)
		unaltered, err := route.Unaltered(t.Context(), r.db)
		r.check(err)
		r.equal("unaltered after "+c.sql, fmt.Sprint(unaltered), c.unaltered)
	}
}
