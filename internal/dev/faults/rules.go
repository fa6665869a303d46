//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Three topics go through conversion rules, each to the table of its name. The checker applies Kafka's committed records
// one at a time to a model, and compares that with the tables.

const (
	// foldedTopic has puts, patches and tombstones for few keys, which Tidemark folds to their net effect.
	foldedTopic = "folded"
	// sectionedTopic has objects whose lines go to a table of their own.
	sectionedTopic = "sectioned"
	// mirroredTopic has Debezium's events. Tidemark creates its table, and adds columns as new fields appear.
	mirroredTopic = "mirrored"

	rulesSchema = `
		create table folded (id text primary key, a text, b text, c text);
		create table sectioned (id text primary key, a text);
		create table lines (parent text references sectioned, line int, item text, primary key (parent, line));`
	rulesFile = `
rules:
  - name: folded
    objects:
      - {when: {op: put}, table: public.folded, key: [id], on_tombstone: ignore}
      - {when: {op: patch}, table: public.folded, key: [id], mode: patch, on_tombstone: delete}
  - name: sectioned
    objects:
      - {table: public.sectioned, key: [id], rows: [{path: lines, table: public.lines, parent: {parent: id}, columns: {line: $index, item: item}}]}
  - name: mirrored
    envelope: debezium
    objects: [{table: replica.mirrored, create: true}]
`
)

func isConverted(topic string) bool {
	return topic == foldedTopic || topic == sectionedTopic || topic == mirroredTopic
}

// keyedByID makes a record whose key is a JSON object. It is a tombstone if there is no body.
func keyedByID(topic string, id int, body string) *kgo.Record {
	r := &kgo.Record{Topic: topic, Key: fmt.Appendf(nil, `{"id":"k%d"}`, id)}
	if body != "" {
		r.Value = []byte(body)
	}
	return r
}

func foldedRecord(random *rand.Rand, id int, name string) *kgo.Record {
	if random.IntN(8) == 0 {
		return keyedByID(foldedTopic, id, "")
	}
	// Only a run of one object's rows is folded, so the other object must come seldom.
	op := "patch"
	if random.IntN(200) == 0 {
		op = "put"
	}
	body := fmt.Sprintf(`{"op":%q,"id":"k%d"`, op, id)
	for _, column := range []string{"a", "b", "c"} {
		switch draw := random.IntN(10); {
		case draw < 4:
			body += fmt.Sprintf(`,%q:%q`, column, name)
		case draw < 5:
			body += fmt.Sprintf(`,%q:null`, column)
		}
	}
	return keyedByID(foldedTopic, id, body+"}")
}

func sectionedRecord(random *rand.Rand, id int, name string) *kgo.Record {
	if random.IntN(8) == 0 {
		return keyedByID(sectionedTopic, id, "")
	}
	lines := make([]string, random.IntN(4))
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"item":"%s/%d"}`, name, i)
	}
	return keyedByID(sectionedTopic, id, fmt.Sprintf(`{"id":"k%d","a":%q,"lines":[%s]}`, id, name, strings.Join(lines, ",")))
}

func mirroredRecord(random *rand.Rand, id int, name string) *kgo.Record {
	const keysPerColumn, source = 1000, `"source":{"connector":"postgresql","table":"mirrored"}`
	if random.IntN(8) == 0 {
		return keyedByID(mirroredTopic, id, fmt.Sprintf(`{"op":"d","before":{"id":"k%d"},"after":null,%s}`, id, source))
	}
	column := fmt.Sprint("c", (id/keysPerColumn+random.IntN(2))%100)
	return keyedByID(mirroredTopic, id, fmt.Sprintf(`{"op":%q,"before":null,"after":{"id":"k%d","a":%q,%q:%[3]q},%[5]s}`,
		[]string{"c", "u", "r"}[random.IntN(3)], id, name, column, source))
}

type rowKey struct{ table, id string }

func (k rowKey) String() string { return "row " + k.id + " of " + k.table }

// row has the columns that are not null, apart from the id. A section's items are in "lines", in order.
type row map[string]string

// ruleMessage has the fields of all three topics.
type ruleMessage struct {
	Op      string
	A, B, C json.RawMessage
	Lines   []struct{ Item string }
	After   row
}

// set gives a column a field's value. An absent field changes nothing.
func (r row) set(column string, field json.RawMessage) {
	if text := string(field); text == "null" {
		delete(r, column)
	} else if text != "" {
		r[column] = strings.Trim(text, `"`)
	}
}

// modelRows is what the rules must leave. Reading a partition's last records again, as after a rewind, gives the same.
func modelRows(log []record) map[rowKey]row {
	rows := map[rowKey]row{}
	for _, r := range log {
		if !isConverted(r.Topic) {
			continue
		}
		var (
			id struct{ ID string }
			m  ruleMessage
		)
		_ = json.Unmarshal([]byte(r.key), &id) // The suite has written both, and a tombstone leaves m empty.
		_ = json.Unmarshal([]byte(r.body), &m)
		key := rowKey{r.Topic, id.ID}
		if r.body == "" || m.Op == "d" {
			delete(rows, key)
			continue
		}
		if rows[key] == nil || m.Op == "put" || r.Topic == sectionedTopic {
			rows[key] = row{}
		}
		changed := rows[key]
		changed.set("a", m.A)
		changed.set("b", m.B)
		changed.set("c", m.C)
		maps.Copy(changed, m.After)
		delete(changed, "id")
		for i, line := range m.Lines {
			changed["lines"] += fmt.Sprintf("%d=%s;", i+1, line.Item)
		}
	}
	return rows
}

func collectRows(ctx context.Context, conn *pgx.Conn, h *history) error {
	rows, _ := conn.Query(ctx, `
		select topic, columns ->> 'id', jsonb_strip_nulls(columns - 'id') from (
		    select 'folded' as topic, to_jsonb(f) as columns from folded f
		    union all select 'mirrored', to_jsonb(m) from replica.mirrored m
		    union all select 'sectioned', to_jsonb(s) || jsonb_build_object('lines',
		        (select string_agg(line || '=' || item || ';', '' order by line) from lines where parent = s.id)) from sectioned s
		) every_table`) // The rows carry the error.
	defer rows.Close()
	h.rows = map[rowKey]row{}
	for rows.Next() {
		var (
			key     rowKey
			columns row
		)
		if err := rows.Scan(&key.table, &key.id, &columns); err != nil {
			return err
		}
		h.rows[key] = columns
	}
	return rows.Err()
}

func (h history) checkRows(v *verdict) {
	expected := modelRows(h.log)
	for key, columns := range expected {
		if stored, exists := h.rows[key]; !exists || !maps.Equal(stored, columns) {
			v.add(wrongRow, 1, key)
		}
	}
	for key := range h.rows {
		if expected[key] == nil {
			v.add(wrongRow, 1, key)
		}
	}
}
