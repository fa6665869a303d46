package convert

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Apply writes the rows. The result equals that of applying the messages one by one, or else it is an error,
// after which the caller tries fewer.
func (r *Rows) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	statements := store.Pipeline{Tx: tx}
	for rest := r.regrouped(); len(rest) > 0; {
		run := rest[:r.runLength(rest)]
		rest = rest[len(run):]
		if way := r.shortcutFor(run); way != noShortcut {
			if err := statements.Send(ctx); err != nil {
				return nil, err
			} else if written, err := r.take(ctx, tx, way, run); err != nil {
				return nil, err
			} else if written {
				continue
			}
		}
		if err := r.queue(ctx, &statements, run); err != nil {
			return nil, err
		}
	}
	return nil, statements.Send(ctx)
}

// keySet notices a key that comes twice. Two keys with one hash only end a statement early.
type keySet struct {
	hash maphash.Hash
	seen map[uint64]struct{}
}

// reset keeps the set's memory only if it was well used, since clearing costs by its size.
func (k *keySet) reset() {
	if len(k.seen) < minShortcutRows {
		k.seen = nil
	}
	clear(k.seen)
}

func (k *keySet) repeats(t *target, cells []cell) bool {
	k.hash.Reset()
	k.hash.WriteString(t.table.Name)
	for _, i := range t.key {
		k.hash.WriteByte(0)
		k.hash.Write(cells[i].text)
	}
	if k.seen == nil {
		k.seen = map[uint64]struct{}{}
	}
	before := len(k.seen)
	k.seen[k.hash.Sum64()] = struct{}{}
	return len(k.seen) == before
}

// regrouped brings each table's rows together, so that a thousand invoices take three statements and not three thousand.
// Rows of one table keep their order. None crosses from puts to deletes, which may cascade, nor past a second
// version of an object whose sections it replaces.
func (r *Rows) regrouped() []row {
	if objects := r.plan.objects; !r.plan.regroups || len(objects) == 1 && len(objects[0].sections) == 0 {
		return r.rows
	}
	type group struct {
		table  string
		delete bool
	}
	var (
		ordered = make([]row, 0, len(r.rows))
		order   []group
		groups  = map[group][]row{}
		parents keySet
	)
	flush := func() {
		for _, g := range order {
			ordered, groups[g] = append(ordered, groups[g]...), groups[g][:0]
		}
		order, parents.seen = order[:0], nil
	}
	for i, next := range r.rows {
		replaces := next.leads && !next.removes && next.target.hasSections && next.target.upserts
		if i > 0 && next.removes != r.rows[i-1].removes {
			flush()
		}
		if replaces && parents.repeats(next.target, r.cellsOf(next)) {
			flush()
			parents.repeats(next.target, r.cellsOf(next))
		}
		g := group{next.target.table.Name, next.delete}
		if len(groups[g]) == 0 {
			order = append(order, g)
		}
		groups[g] = append(groups[g], next)
	}
	flush()
	return ordered
}

// runLength counts the leading rows that one statement can write: of one shape, and with no key upserted twice.
func (r *Rows) runLength(rows []row) int {
	first := rows[0]
	keys := &r.keys
	keys.reset()
	for n, next := range rows {
		if !r.sameShape(first, next) || !first.delete && first.target.upserts && keys.repeats(first.target, r.cellsOf(next)) {
			return n
		}
	}
	return len(rows)
}

func (r *Rows) sameShape(a, b row) bool {
	if a.target != b.target || a.delete != b.delete {
		return false
	}
	for i := range a.target.columns {
		if r.sends(a, i) != r.sends(b, i) {
			return false
		}
	}
	return true
}

// sends reports whether the statement carries a value for the column. Where no default exists,
// absent is sent as null, so that messages which leave out different fields still share a statement.
func (r *Rows) sends(row row, column int) bool {
	if row.delete {
		return slices.Contains(row.target.key, column)
	}
	return r.cells[row.firstCell+column].present || !row.target.patches && !row.target.columns[column].HasDefault
}

func (r *Rows) sentColumns(row row) []int {
	var sent []int
	for i := range row.target.columns {
		if r.sends(row, i) {
			sent = append(sent, i)
		}
	}
	return sent
}

// arrays has an array for each column that is sent, and the query that turns them into rows. They last until the buffer is next used.
func (r *Rows) arrays(run []row, sent []int) (arrays [][]byte, given string) {
	values, data := make([]string, len(sent)), r.buffer[:0]
	for n, i := range sent {
		c, start, isBinary := &run[0].target.columns[i], len(data), false
		if c.encoder != nil {
			data, isBinary = r.appendArray(data, run, i, c.Base.OID, c.encoder)
		}
		// In the select list, unnest streams its elements; in FROM it would first copy them to a tuple store.
		if values[n] = fmt.Sprintf("unnest($%d::%s[]) as %s", n+1, c.Base.SQL, c.Quoted); !isBinary {
			data, _ = r.appendArray(data[:start], run, i, pgtype.TextOID, encodeText)
			values[n] = fmt.Sprintf("unnest($%d::text[])::%s as %s", n+1, c.Base.SQL, c.Quoted)
		}
		arrays = append(arrays, data[start:])
	}
	r.buffer = data
	return arrays, "select " + strings.Join(values, ", ")
}

func (r *Rows) appendArray(data []byte, run []row, column int, elementType uint32, encode encoder) (_ []byte, ok bool) {
	data = store.AppendArrayHeader(data, elementType, len(run))
	for _, row := range run {
		if data, ok = encode.appendValue(data, r.cells[row.firstCell+column].text); !ok {
			break
		}
	}
	return data, ok
}

func (r *Rows) queue(ctx context.Context, statements *store.Pipeline, run []row) error {
	t, sent := run[0].target, r.sentColumns(run[0])
	if len(sent) == 0 {
		for range run {
			statements.Queue(`insert into `+t.table.Name+` default values`, nil)
		}
		return nil
	}
	arrays, given := r.arrays(run, sent)
	texts := t.statements(sent, given, run[0].delete)
	if run[0].delete && t.findsByIndex() {
		return statements.QueueByIndex(ctx, texts[0], arrays)
	} else if !run[0].delete && !t.patches {
		return statements.QueueInsert(ctx, texts[0], arrays)
	}
	for _, sql := range texts {
		statements.Queue(sql, arrays)
	}
	return nil
}
