package convert

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Apply writes the rows. The result equals that of applying the messages one by one, or else it is an error,
// after which the caller tries fewer.
func (r *Rows) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	// Statements are sent together, in one round trip.
	var statements *pgconn.Batch
	for rest := r.regrouped(); len(rest) > 0; {
		run := rest[:r.runLength(rest)]
		rest = rest[len(run):]
		if statements == nil && r.suitsCopy(run) {
			if copied, err := r.tryCopy(ctx, tx, run); err != nil {
				return nil, err
			} else if copied {
				continue
			}
		}
		if statements == nil {
			statements = &pgconn.Batch{}
		}
		r.queue(statements, run)
	}
	if statements == nil {
		return nil, nil
	}
	return nil, tx.Conn().PgConn().ExecBatch(ctx, statements).Close()
}

// keySet notices a key that comes twice. Two keys with one hash only end a statement early.
type keySet struct {
	hash maphash.Hash
	seen map[uint64]struct{}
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
	var keys keySet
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

func (r *Rows) queue(statements *pgconn.Batch, run []row) {
	t, sent := run[0].target, r.sentColumns(run[0])
	if len(sent) == 0 {
		for range run {
			statements.ExecParams(`insert into `+t.table.Name+` default values`, nil, nil, nil, nil)
		}
		return
	}
	var arrays [][]byte
	for _, i := range sent {
		arrays = append(arrays, store.BytesArray(pgtype.TextOID, len(run), func(n int) []byte { return r.cells[run[n].firstCell+i].text }))
	}
	for _, sql := range t.statements(sent, run[0].delete) {
		statements.ExecParams(sql, arrays, slices.Repeat([]uint32{pgtype.TextArrayOID}, len(sent)), []int16{pgx.BinaryFormatCode}, nil)
	}
}
