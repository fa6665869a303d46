package acceptance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// change is one generated message. An empty field is left out of it, and nil lines leave out the section.
type change struct {
	kind  string
	id    int
	a, b  string
	lines []int
}

func (c change) body() string {
	fields := fmt.Sprintf(`"id":%d`, c.id)
	for _, field := range [][2]string{{"a", c.a}, {"b", c.b}} {
		if field[1] != "" {
			fields += fmt.Sprintf(`,%q:%q`, field[0], field[1])
		}
	}
	if c.lines != nil {
		fields += `,"lines":` + strings.ReplaceAll(fmt.Sprint(c.lines), " ", ",")
	}
	switch c.kind {
	case "tombstone":
		return tombstone
	case "not JSON":
		return "{"
	case "too long":
		return fmt.Sprintf(`{"#type":"put","#value":{"id":%d,"a":"too long"}}`, c.id)
	case "bad line":
		return fmt.Sprintf(`{"#type":"patch","#value":{"id":%d,"a":"x","lines":[1,-1]}}`, c.id)
	case "marked":
		return `{"#type":"put","#value":{"gone":true,` + fields + "}}"
	}
	return fmt.Sprintf(`{"#type":%q,"#value":{%s}}`, c.kind, fields)
}

func drawChange(t *rapid.T, sections bool) change {
	kinds := append(slices.Repeat([]string{"put", "put", "put", "patch", "patch", "patch", "tombstone", "marked", "other"}, 4), "too long", "not JSON")
	if sections {
		kinds = append(kinds, "bad line")
	}
	value := rapid.SampledFrom([]string{"", "x", "y"})
	c := change{kind: rapid.SampledFrom(kinds).Draw(t, "kind"), id: rapid.IntRange(1, 25).Draw(t, "id"), a: value.Draw(t, "a"), b: value.Draw(t, "b")}
	if sections && rapid.Bool().Draw(t, "has lines") {
		c.lines = append([]int{}, rapid.SliceOfN(rapid.IntRange(1, 3), 0, 3).Draw(t, "lines")...)
	}
	return c
}

// oneAtATime is the simple model that batched, threaded processing must agree with.
type oneAtATime struct {
	strict, idempotent bool
	rows               map[int]change
	processed          map[int]string
	blocked            map[int]bool
	statuses           []string
}

func (m *oneAtATime) take(c change) {
	status := "processed"
	switch row, exists := m.rows[c.id]; {
	case m.blocked[c.id], m.strict && len(m.blocked) > 0:
		status = "held"
	case m.idempotent && m.processed[c.id] == c.body(), c.kind == "other":
		status = "cancelled"
	case c.kind == "patch" && exists:
		row.a, row.b = cmp.Or(c.a, row.a), cmp.Or(c.b, row.b)
		if c.lines != nil {
			row.lines = c.lines
		}
		m.rows[c.id] = row
	case c.kind == "put", c.kind == "patch":
		m.rows[c.id] = c
	case c.kind == "tombstone", c.kind == "marked":
		delete(m.rows, c.id)
	default:
		status, m.blocked[c.id] = "failed", true
	}
	if m.statuses = append(m.statuses, status); status == "processed" {
		m.processed[c.id] = c.body()
	}
}

func (m *oneAtATime) String() string {
	var rows []string
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		row := m.rows[id]
		rows = append(rows, fmt.Sprint(id, " ", cmp.Or(row.a, "none"), " ", cmp.Or(row.b, "NULL"), " ", row.lines))
	}
	return strings.Join(rows, "; ") + " / " + strings.Join(m.statuses, " ")
}

// modelRules has the shapes that are written differently: with and without sections, and by one rule or by two.
func modelRules(sections, patches bool) string {
	rule := itemsByID + ", delete_when: gone"
	if sections {
		rule += ", rows: [{path: lines, table: app.lines, parent: {item: id}, columns: {n: $index, value: .}}]"
	}
	if patches {
		rule += "}, {type: patch, mode: patch, " + rule
	}
	return "rules: [{name: rules, objects: [{type: put, " + rule + "}]}]"
}

func TestBatchesAndThreadsAgreeWithOneMessageAtATime(t *testing.T) {
	r := onKfake(t)
	r.exec(`create table app.items (id int primary key, a varchar(5) default 'none', b text);
		create table app.lines (item int references app.items, n int, value int check (value > 0), primary key (item, n))`)
	cases := 0
	rapid.Check(t, func(t *rapid.T) {
		cases++
		name := fmt.Sprint("~", cases)
		order, sections, patches := rapid.SampledFrom([]string{"partition", "strict", "key"}).Draw(t, "order"), rapid.Bool().Draw(t, "sections"), rapid.Bool().Draw(t, "patches")
		model := &oneAtATime{
			strict: order == "strict", idempotent: rapid.Bool().Draw(t, "idempotent"), rows: map[int]change{}, processed: map[int]string{}, blocked: map[int]bool{},
		}
		var messages []string
		for range 1 + 10*rapid.IntRange(0, 15).Draw(t, "tens of messages") {
			c := drawChange(t, sections && patches)
			if sections && !patches {
				c.lines = rapid.SliceOfN(rapid.IntRange(1, 3), 0, 3).Draw(t, "lines")
			}
			if c.kind == "patch" && !patches {
				c.kind = "put"
			}
			for range rapid.SampledFrom([]int{1, 1, 1, 2}).Draw(t, "copies") {
				model.take(c)
				messages = append(messages, fmt.Sprint(c.id, "=", c.body()))
			}
		}

		r.exec(`truncate app.items, app.lines`)
		r.createTopic(name, 1)
		built := records(messages...)
		for _, record := range built {
			record.Topic = name
		}
		r.produce(built...)
		r.apply(strings.Replace(r.file(modelRules(sections, patches),
			fmt.Sprintf(`name: %[1]s, group_id: %[1]s, order: %s, idempotent: %t, parameters: {max.poll.records: %d}, topics: [{topic: %[1]s, conversion: {rules: rules}}]`,
				name, order, model.idempotent, rapid.SampledFrom([]int{5000, 20, 3, 1}).Draw(t, "batch"))),
			"  - name: d\n", fmt.Sprintf("  - name: d\n    processing_threads: %d\n", rapid.IntRange(1, 8).Draw(t, "threads")), 1))
		r.tidemark("run " + name)

		got := r.query(`select *, '[' || array_to_string(array(select value from app.lines where item = id order by n), ' ') || ']' from app.items order by id`) +
			" / " + r.query(statuses+` where topic = '`+name+`'`)
		if got != model.String() {
			t.Fatalf("\n got: %s\nwant: %s", got, model)
		}
	})
}
