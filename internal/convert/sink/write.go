package sink

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/convert"
	"tidemark/internal/store"
)

// Write writes a batch that the sink's plan made. The result equals that of applying the messages one by one,
// or else it is an error, after which the caller rolls back and tries fewer.
func (s *Sink) Write(ctx context.Context, tx pgx.Tx, batch *convert.Batch) error {
	w, _ := spareWriters.Get().(*writer)
	w.sink = s
	w.batch = batch
	defer w.release()

	statements := store.Pipeline{Tx: tx}
	s.settings.queuePin(&statements)
	for rest := w.groupedByTable(); len(rest) > 0; {
		rows := rest[:w.statementLength(rest)]
		rest = rest[len(rows):]
		if strategy := w.strategyFor(rows); strategy != byUpsert {
			if err := statements.Send(ctx); err != nil {
				return err
			}
			written, err := w.try(ctx, tx, strategy, rows)
			if err != nil {
				return err
			}
			if written {
				continue
			}
		}
		if err := w.queue(ctx, &statements, rows); err != nil {
			return err
		}
	}
	return statements.Send(ctx)
}

// writer is the working memory of one Write.
type writer struct {
	sink  *Sink
	batch *convert.Batch
	keys  keySet
	// buffer has what is being sent.
	buffer []byte
}

// spareWriters keeps buffers and key sets from one batch to the next.
var spareWriters = sync.Pool{New: func() any { return &writer{} }}

func (w *writer) release() {
	w.sink = nil
	w.batch = nil
	spareWriters.Put(w)
}

func (w *writer) targetOf(row convert.Row) *target { return w.sink.targets[row.Target.Index] }

// keySet notices a key that comes twice. Two keys with one hash only end a statement early.
type keySet struct {
	hash maphash.Hash
	seen map[uint64]struct{}
}

// reset keeps the set's memory only if it was well used, since clearing costs by its size.
func (k *keySet) reset() {
	if len(k.seen) < minRowsForStrategy {
		k.seen = nil
	}
	clear(k.seen)
}

func (k *keySet) repeats(t *convert.Target, cells []convert.Cell) bool {
	k.hash.Reset()
	k.hash.WriteString(t.Table.Name)
	for _, i := range t.Key {
		k.hash.WriteByte(0)
		k.hash.Write(cells[i].Text)
	}
	if k.seen == nil {
		k.seen = map[uint64]struct{}{}
	}
	before := len(k.seen)
	k.seen[k.hash.Sum64()] = struct{}{}
	return len(k.seen) == before
}

// groupedByTable brings each table's rows together, so that a thousand invoices take three statements and not three thousand.
// Rows of one table keep their order. None crosses from puts to deletes, which may cascade, nor past a second
// version of an object whose sections it replaces.
func (w *writer) groupedByTable() []convert.Row {
	if !w.sink.canReorderTables || len(w.sink.targets) == 1 {
		return w.batch.Rows()
	}
	type group struct {
		table  string
		delete bool
	}
	var (
		ordered = make([]convert.Row, 0, len(w.batch.Rows()))
		order   []group
		groups  = map[group][]convert.Row{}
		parents keySet
	)
	flush := func() {
		for _, g := range order {
			ordered = append(ordered, groups[g]...)
			groups[g] = groups[g][:0]
		}
		order = order[:0]
		parents.seen = nil
	}
	for i, next := range w.batch.Rows() {
		replaces := next.StartsObject && !next.ObjectDeleted && next.Target.HasSections && next.Target.Upserts
		if i > 0 && next.ObjectDeleted != w.batch.Rows()[i-1].ObjectDeleted {
			flush()
		}
		if replaces && parents.repeats(next.Target, w.batch.Cells(next)) {
			flush()
			parents.repeats(next.Target, w.batch.Cells(next))
		}
		g := group{next.Target.Table.Name, next.Delete}
		if len(groups[g]) == 0 {
			order = append(order, g)
		}
		groups[g] = append(groups[g], next)
	}
	flush()
	return ordered
}

// statementLength counts the leading rows that one statement can write: of one shape, and with no key upserted twice.
func (w *writer) statementLength(rows []convert.Row) int {
	first := rows[0]
	keys := &w.keys
	keys.reset()
	for n, next := range rows {
		if !w.sameShape(first, next) || !first.Delete && first.Target.Upserts && keys.repeats(first.Target, w.batch.Cells(next)) {
			return n
		}
	}
	return len(rows)
}

func (w *writer) sameShape(a, b convert.Row) bool {
	if a.Target != b.Target || a.Delete != b.Delete {
		return false
	}
	for i := range a.Target.Columns {
		if w.sends(a, i) != w.sends(b, i) {
			return false
		}
	}
	return true
}

// sends reports whether the statement carries a value for the column. Where no default exists,
// absent is sent as null, so that messages which leave out different fields still share a statement.
func (w *writer) sends(row convert.Row, column int) bool {
	if row.Delete {
		return slices.Contains(row.Target.Key, column)
	}
	return w.batch.Cell(row, column).Present || !row.Target.Patches && !row.Target.Columns[column].HasDefault
}

func (w *writer) sentColumns(row convert.Row) []int {
	var sent []int
	for i := range row.Target.Columns {
		if w.sends(row, i) {
			sent = append(sent, i)
		}
	}
	return sent
}

// arrays has an array for each column that is sent, and the query that turns them into rows. They last until the buffer is next used.
func (w *writer) arrays(rows []convert.Row, sent []int) (arrays [][]byte, given string) {
	values, data := make([]string, len(sent)), w.buffer[:0]
	for n, i := range sent {
		c := &rows[0].Target.Columns[i]
		start := len(data)
		isBinary := false
		if encode := w.targetOf(rows[0]).encoders[i]; encode != nil {
			data, isBinary = w.appendArray(data, rows, i, c.Base.OID, encode)
		}
		// In the select list, unnest streams its elements; in FROM it would first copy them to a tuple store.
		if isBinary {
			values[n] = fmt.Sprintf("unnest($%d::%s[]) as %s", n+1, c.Base.SQL, c.Quoted)
		} else {
			data, _ = w.appendArray(data[:start], rows, i, pgtype.TextOID, encodeText)
			values[n] = fmt.Sprintf("unnest($%d::text[])::%s as %s", n+1, c.Base.SQL, c.Quoted)
		}
		arrays = append(arrays, data[start:])
	}
	w.buffer = data
	return arrays, "select " + strings.Join(values, ", ")
}

func (w *writer) appendArray(data []byte, rows []convert.Row, column int, elementType uint32, encode encoder) (_ []byte, ok bool) {
	data = store.AppendArrayHeader(data, elementType, len(rows))
	for _, row := range rows {
		if data, ok = encode.appendValue(data, w.batch.Cell(row, column).Text); !ok {
			break
		}
	}
	return data, ok
}

func (w *writer) queue(ctx context.Context, statements *store.Pipeline, rows []convert.Row) error {
	t, sent := w.targetOf(rows[0]), w.sentColumns(rows[0])
	if len(sent) == 0 {
		for range rows {
			statements.Queue(`insert into `+t.Table.Name+` default values`, nil)
		}
		return nil
	}
	arrays, given := w.arrays(rows, sent)
	texts := t.statements(sent, given, rows[0].Delete)
	if rows[0].Delete && t.findsByIndex() {
		return statements.QueueByIndex(ctx, texts[0], arrays)
	} else if !rows[0].Delete && !t.Patches {
		return statements.QueueInsert(ctx, texts[0], arrays)
	}
	for _, sql := range texts {
		statements.Queue(sql, arrays)
	}
	return nil
}
