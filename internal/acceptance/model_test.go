package acceptance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// oneAtATime is the simple model that batched, threaded processing must agree with.
type oneAtATime struct {
	strict   bool
	rows     map[int]string
	blocked  map[int]bool
	statuses []string
}

func (m *oneAtATime) take(id int, kind, value string) {
	status := "processed"
	switch {
	case m.blocked[id], m.strict && len(m.blocked) > 0:
		status = "held"
	case kind == "put":
		m.rows[id] = fmt.Sprint(id, " ", value)
	case kind == "delete":
		delete(m.rows, id)
	default:
		status, m.blocked[id] = "failed", true
	}
	m.statuses = append(m.statuses, status)
}

func TestBatchesAndThreadsAgreeWithOneMessageAtATime(t *testing.T) {
	r := onKfake(t)
	r.exec(`create table app.items (id int primary key, s varchar(5) default 'none')`)
	kinds := append(slices.Repeat([]string{"put", "put", "put", "delete"}, 5), "too long", "not JSON")
	cases := 0
	rapid.Check(t, func(t *rapid.T) {
		cases++
		name := fmt.Sprint("~", cases)
		order := rapid.SampledFrom([]string{"partition", "strict", "key"}).Draw(t, "order")
		model := oneAtATime{strict: order == "strict", rows: map[int]string{}, blocked: map[int]bool{}}
		var messages []string
		for i := range rapid.IntRange(1, 150).Draw(t, "messages") {
			id, kind, value := rapid.IntRange(1, 25).Draw(t, "id"), rapid.SampledFrom(kinds).Draw(t, "kind"), fmt.Sprint(i)
			body := map[string]string{
				"put": fmt.Sprintf(`{"id":%d,"s":%q}`, id, value), "delete": tombstone,
				"too long": fmt.Sprintf(`{"id":%d,"s":"too long"}`, id), "not JSON": "{",
			}[kind]
			if kind == "put" && rapid.Bool().Draw(t, "absent") {
				body, value = fmt.Sprintf(`{"id":%d}`, id), "none"
			}
			model.take(id, kind, value)
			messages = append(messages, fmt.Sprint(id, "=", body))
		}

		r.exec(`truncate app.items`)
		r.createTopic(name, 1)
		built := records(messages...)
		for _, record := range built {
			record.Topic = name
		}
		r.produce(built...)
		r.apply(strings.Replace(r.file("rules: [{name: rules, objects: [{"+itemsByID+"}]}]",
			fmt.Sprintf(`name: %[1]s, group_id: %[1]s, order: %s, parameters: {max.poll.records: %d}, topics: [{topic: %[1]s, conversion: {rules: rules}}]`,
				name, order, rapid.SampledFrom([]int{1, 3, 20, 5000}).Draw(t, "batch"))),
			"  - name: d\n", fmt.Sprintf("  - name: d\n    processing_threads: %d\n", rapid.IntRange(1, 5).Draw(t, "threads")), 1))
		r.tidemark("run " + name)

		var rows []string
		for _, id := range slices.Sorted(maps.Keys(model.rows)) {
			rows = append(rows, model.rows[id])
		}
		got := r.query(`select * from app.items order by id`) + " / " + r.query(statuses+` where topic = '`+name+`'`)
		if want := strings.Join(rows, "; ") + " / " + strings.Join(model.statuses, " "); got != want {
			t.Fatalf("\n got: %s\nwant: %s", got, want)
		}
	})
}
