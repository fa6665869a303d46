package convert

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Apply writes the rows, and returns the messages that had nothing to write.
// The result equals that of applying the messages one by one.
func (r *Rows) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	// Statements are sent together, in one round trip.
	var statements *pgconn.Batch
	for rest := r.rows; len(rest) > 0; {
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
		return r.refusals, nil
	}
	return r.refusals, tx.Conn().PgConn().ExecBatch(ctx, statements).Close()
}

// runLength counts the leading rows that one statement can write: of one shape, and with no key twice.
// Two keys with one hash only end a run early.
func (r *Rows) runLength(rows []row) int {
	first := rows[0]
	seen := map[uint64]struct{}{}
	var key maphash.Hash
	for n, next := range rows {
		if !r.sameShape(first, next) {
			return n
		}
		if first.delete || len(first.target.key) == 0 {
			continue
		}
		key.Reset()
		for _, i := range first.target.key {
			key.Write(r.cells[next.firstCell+i].text)
			key.WriteByte(0)
		}
		if seen[key.Sum64()] = struct{}{}; len(seen) <= n {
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
	return r.cells[row.firstCell+column].present || !row.delete && !row.target.columns[column].HasDefault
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
	var arrays [][]byte
	for _, i := range sent {
		arrays = append(arrays, store.BytesArray(pgtype.TextOID, len(run), func(n int) []byte { return r.cells[run[n].firstCell+i].text }))
	}
	if len(sent) == 0 {
		for range run {
			statements.ExecParams(`insert into `+t.table+` default values`, nil, nil, nil, nil)
		}
		return
	}
	var sql string
	if run[0].delete {
		sql = t.deleteSQL()
	} else {
		sql = t.upsertSQL(sent)
	}
	statements.ExecParams(sql, arrays, slices.Repeat([]uint32{pgtype.TextArrayOID}, len(sent)), []int16{pgx.BinaryFormatCode}, nil)
}

func (t *target) deleteSQL() string {
	c := t.columns[t.key[0]]
	return fmt.Sprintf(`delete from %s where %s in (select unnest($1)::%s)`, t.table, c.Quoted, c.BaseType)
}

func (t *target) upsertSQL(sent []int) string {
	var names, values []string
	for n, i := range sent {
		// In the select list, unnest streams its elements; in FROM it would first copy them to a tuple store.
		names, values = append(names, t.columns[i].Quoted), append(values, fmt.Sprintf("unnest($%d)::%s", n+1, t.columns[i].BaseType))
	}
	sql := fmt.Sprintf(`insert into %s (%s) overriding system value select %s`, t.table, strings.Join(names, ", "), strings.Join(values, ", "))
	if len(t.key) == 0 {
		return sql
	}
	var key, updates []string
	for i, c := range t.columns {
		switch {
		case slices.Contains(t.key, i):
			key = append(key, c.Quoted)
		case c.Fixed, c.Serial && !slices.Contains(sent, i):
			// A row keeps the number that it was given.
		default:
			updates = append(updates, c.Quoted+" = excluded."+c.Quoted)
		}
	}
	action := "nothing"
	if len(updates) > 0 {
		action = "update set " + strings.Join(updates, ", ")
	}
	return fmt.Sprintf(`%s on conflict (%s) do %s`, sql, strings.Join(key, ", "), action)
}
