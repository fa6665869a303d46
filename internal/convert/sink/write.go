package sink

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Write writes a batch that the sink's plan made, and returns the messages that were stale. The result equals that of
// applying the messages one by one, or else it is an error, after which the caller rolls back and tries fewer.
// A batch can be written only once.
func (s *Sink) Write(ctx context.Context, tx pgx.Tx, batch *convert.Batch) (stale []model.Refusal, err error) {
	w := s.newWriter(batch)
	defer w.release()
	w.observed = w.isObserved()

	statements := &store.Pipeline{Tx: tx}
	s.settings.queuePin(statements)
	if s.readsFirst {
		stale, err = w.writeInStretches(ctx, statements)
	} else {
		err = w.writeStretch(ctx, statements, batch.Rows(), false)
	}
	if err != nil {
		return nil, err
	}
	return stale, statements.Send(ctx)
}

// writeStretch writes rows that are ready. goesOn says that the last one's message has more rows in the next stretch.
func (w *writer) writeStretch(ctx context.Context, statements *store.Pipeline, rows []convert.Row, goesOn bool) error {
	w.rows = rows
	w.keysCompared = false
	switch {
	case len(rows) == 0:
		return nil
	case rows[0].Truncate:
		w.queueTruncate(statements, w.targetOf(rows[0]))
		return nil
	case !w.observed:
		return w.writeRows(ctx, statements, rows)
	}
	for rest := rows; len(rest) > 0; {
		length := messageLength(rest)
		if err := w.writeRows(ctx, statements, rest[:length]); err != nil {
			return err
		}
		rest = rest[length:]
		if len(rest) > 0 || !goesOn {
			w.sink.queueDeferredChecks(statements)
		}
	}
	return nil
}

// messageLength counts the leading rows that come from one message.
func messageLength(rows []convert.Row) int {
	for n, row := range rows {
		if row.Message != rows[0].Message {
			return n
		}
	}
	return len(rows)
}

// writeRows writes rows in as few statements as it can. It may leave some of those in the pipeline.
func (w *writer) writeRows(ctx context.Context, statements *store.Pipeline, all []convert.Row) error {
	grouped, err := w.groupedByTable(ctx, statements, all)
	if err != nil {
		return err
	}
	for rest := grouped; len(rest) > 0; {
		rows := rest[:targetLength(rest)]
		rest = rest[len(rows):]
		if rows[0].Target.IsVirtual() {
			continue
		}
		if rows[0].Target.IsSection && w.sink.readsFirst {
			if err := w.linkToParents(ctx, statements, rows); err != nil {
				return err
			}
		}
		folded, err := w.writeFolded(ctx, statements, rows)
		if err == nil && !folded {
			err = w.writeInOrder(ctx, statements, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// targetLength counts the leading rows that have one target.
func targetLength(rows []convert.Row) int {
	for n, row := range rows {
		if row.Target != rows[0].Target {
			return n
		}
	}
	return len(rows)
}

// writeInOrder is the plain path: a statement ends at each repeated key, and at each change of shape.
func (w *writer) writeInOrder(ctx context.Context, statements *store.Pipeline, rows []convert.Row) error {
	if err := w.compareKeys(ctx, statements); err != nil {
		return err
	}
	for len(rows) > 0 {
		length := w.statementLength(rows)
		if err := w.writeStatement(ctx, statements, rows[:length]); err != nil {
			return err
		}
		rows = rows[length:]
	}
	return nil
}

// writeStatement writes rows of one shape, in which no key is upserted twice.
func (w *writer) writeStatement(ctx context.Context, statements *store.Pipeline, rows []convert.Row) error {
	if strategy := w.strategyFor(rows); strategy != byUpsert {
		if err := statements.Send(ctx); err != nil {
			return err
		}
		written, err := w.try(ctx, statements.Tx, strategy, rows)
		if written || err != nil {
			return err
		}
	}
	return w.queue(ctx, statements, rows)
}

// writer is the working memory of one Write.
type writer struct {
	sink  *Sink
	batch *convert.Batch
	// observed is set if each message must be written whole before the next.
	observed bool
	// rows are those of the stretch that is being written.
	rows      []convert.Row
	staleness staleness
	rekeyed   *rekeyedRow
	keys      keySet
	folder    folder
	// buffer has what is being sent.
	buffer []byte
	// sameKeyAs leads from the hash of a key to that of the first equal key in the batch, where the server was asked.
	sameKeyAs    map[uint64]uint64
	keysCompared bool
	keyBuffer    []byte
}

// spareWriters keeps buffers and key sets from one batch to the next.
var spareWriters = sync.Pool{New: func() any { return &writer{} }}

func (s *Sink) newWriter(batch *convert.Batch) *writer {
	w, _ := spareWriters.Get().(*writer)
	w.sink = s
	w.batch = batch
	return w
}

func (w *writer) release() {
	// A buffer that one huge message needed would otherwise stay for good.
	const largestKept = 16 << 20
	if cap(w.buffer) > largestKept {
		w.buffer = nil
	}
	w.sink = nil
	w.batch = nil
	w.rows = nil
	spareWriters.Put(w)
}

func (w *writer) targetOf(row convert.Row) *target { return w.sink.targets[row.Target.Index] }

// groupedByTable brings each table's rows together, so that a thousand invoices take three statements and not three thousand.
// Rows of one table keep their order. None crosses from puts to deletes, which may cascade, nor past a second
// version of an object whose sections it replaces.
func (w *writer) groupedByTable(ctx context.Context, statements *store.Pipeline, rows []convert.Row) ([]convert.Row, error) {
	if !w.sink.canReorderTables || len(w.sink.targets) == 1 {
		return rows, nil
	}
	if w.sink.hasIndependentTables {
		ordered := make([]convert.Row, 0, len(rows))
		for _, t := range w.sink.targets {
			for _, row := range rows {
				if row.Target == t.Target {
					ordered = append(ordered, row)
				}
			}
		}
		return ordered, nil
	}
	if err := w.compareKeys(ctx, statements); err != nil {
		return nil, err
	}
	type group struct {
		table  string
		delete bool
	}
	var (
		ordered = make([]convert.Row, 0, len(rows))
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
	for i, next := range rows {
		replaces := next.StartsObject && !next.ObjectDeleted && next.Target.HasSections && next.Target.Upserts
		if i > 0 && next.ObjectDeleted != rows[i-1].ObjectDeleted {
			flush()
		}
		if replaces && parents.repeats(w.keyOf(next)) {
			flush()
			parents.repeats(w.keyOf(next))
		}
		if next.Target.IsVirtual() {
			continue
		}
		g := group{next.Target.Table.Name, next.Delete}
		if len(groups[g]) == 0 {
			order = append(order, g)
		}
		groups[g] = append(groups[g], next)
	}
	flush()
	return ordered, nil
}

// statementLength counts the leading rows that one statement can write: of one shape, and with no key upserted twice.
func (w *writer) statementLength(rows []convert.Row) int {
	first := rows[0]
	if w.splitsByMessage(first) {
		rows = rows[:messageLength(rows)]
	}
	keys := &w.keys
	keys.reset()
	for n, next := range rows {
		if !w.sameShape(first, next) || !first.Delete && first.Target.Upserts && keys.repeats(w.keyOf(next)) {
			return n
		}
	}
	return len(rows)
}

func (w *writer) sameShape(a, b convert.Row) bool {
	if a.Target != b.Target || a.Delete != b.Delete {
		return false
	}
	others := w.batch.Cells(b)
	for i, cell := range w.batch.Cells(a) {
		if cell.Present != others[i].Present && w.sends(a, i) != w.sends(b, i) {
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
	return w.batch.Cell(row, column).Present || !row.Target.Columns[column].HasDefault && !w.targetOf(row).keepsStored[column]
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
// The converted columns of a section take their values as the parent stores them.
func (w *writer) arrays(rows []convert.Row, sent, converted []int) (arrays [][]byte, given string) {
	arrays, values := w.unnested(rows, sent, converted)
	return arrays, w.withStoredKeys("select "+strings.Join(values, ", "), rows, sent, converted)
}

// unnested is arrays with only the query's select list.
func (w *writer) unnested(rows []convert.Row, sent, converted []int) (arrays [][]byte, selected []string) {
	values := make([]string, len(sent))
	data := w.buffer[:0]
	for n, i := range sent {
		c := &rows[0].Target.Columns[i]
		start := len(data)
		isBinary := false
		baseType := c.Base.SQL
		if slices.Contains(converted, i) {
			baseType = "text"
		} else if encode := w.targetOf(rows[0]).encoders[i]; encode != nil {
			data, isBinary = w.appendArray(data, rows, i, c.Base.OID, encode)
		}
		// In the select list, unnest streams its elements; in FROM it would first copy them to a tuple store.
		if isBinary {
			values[n] = fmt.Sprintf("unnest($%d::%s[]) as %s", n+1, c.Base.SQL, c.Quoted)
		} else {
			data, _ = w.appendArray(data[:start], rows, i, pgtype.TextOID, encodeText)
			values[n] = fmt.Sprintf("unnest($%d::text[])::%s as %s", n+1, baseType, c.Quoted)
		}
		arrays = append(arrays, data[start:])
	}
	w.buffer = data
	return arrays, values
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
	if rows[0].Delete {
		return w.queueDeletes(ctx, statements, rows)
	}
	t := w.targetOf(rows[0])
	sent := w.sentColumns(rows[0])
	if len(sent) == 0 {
		for range rows {
			statements.Queue(`insert into `+t.Table.Name+` default values`, nil)
		}
		return nil
	}
	arrays, given := w.arrays(rows, sent, w.convertedColumns(rows))
	if t.Merges {
		statements.Queue(t.mergeSQL(sent, given), arrays)
		return nil
	}
	if t.Patches {
		statements.Queue(t.putSQL(sent, given), arrays)
		return nil
	}
	return statements.QueueInsert(ctx, t.putSQL(sent, given), arrays)
}

func (w *writer) queueDeletes(ctx context.Context, statements *store.Pipeline, rows []convert.Row) error {
	t := w.targetOf(rows[0])
	converted := w.convertedColumns(rows)
	// Rows of a section may also hold their parent's key as a message spelt it. Those are deleted too, if the column could take that spelling.
	refusesSpelling := func(i int) bool {
		return !t.storage[i].base.IsText && t.storage[i].base.OID != t.parentStorage(i).base.OID
	}
	if len(converted) > 0 && !slices.ContainsFunc(converted, refusesSpelling) {
		if err := w.queueDelete(ctx, statements, rows, nil); err != nil {
			return err
		}
	}
	return w.queueDelete(ctx, statements, rows, converted)
}

func (w *writer) queueDelete(ctx context.Context, statements *store.Pipeline, rows []convert.Row, converted []int) error {
	t := w.targetOf(rows[0])
	arrays, given := w.arrays(rows, w.sentColumns(rows[0]), converted)
	// Only a section's delete takes the sections within it along. An object's sections have deletes of their own.
	var deletes []string
	byIndex := t.findsByIndex()
	if t.IsSection {
		deletes = w.deleteWithinSQL(t, "stored", t.isGiven(given))
		byIndex = byIndex && w.sectionsFindByIndex(t)
	}
	for _, sql := range append(deletes, t.deleteSQL(given)) {
		if !byIndex {
			statements.Queue(sql, arrays)
		} else if err := statements.QueueByIndex(ctx, sql, arrays); err != nil {
			return err
		}
	}
	return nil
}
