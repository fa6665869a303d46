package convert

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
)

// Apply writes the rows in one round trip, and returns the messages that had nothing to write.
// The result equals that of applying the messages one by one.
func (r *Rows) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	if len(r.rows) == 0 {
		return r.refusals, nil
	}
	statements := &pgconn.Batch{}
	for rest := r.rows; len(rest) > 0; {
		run := rest[:r.runLength(rest)]
		r.queue(statements, run)
		rest = rest[len(run):]
	}
	return r.refusals, tx.Conn().PgConn().ExecBatch(ctx, statements).Close()
}

// runLength counts the leading rows that one statement can write: of one shape, and with no key twice.
func (r *Rows) runLength(rows []row) int {
	first := rows[0]
	seen := map[string]struct{}{}
	var key []byte
	for n, next := range rows {
		if !r.sameShape(first, next) {
			return n
		}
		if first.delete || len(first.target.key) == 0 {
			continue
		}
		key = key[:0]
		for _, i := range first.target.key {
			key = append(append(key, r.cells[next.firstCell+i].text...), 0)
		}
		if _, repeated := seen[string(key)]; repeated {
			return n
		}
		seen[string(key)] = struct{}{}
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

func (r *Rows) queue(statements *pgconn.Batch, run []row) {
	t := run[0].target
	var (
		sent   []int
		arrays [][]byte
	)
	for i := range t.columns {
		if r.sends(run[0], i) {
			sent, arrays = append(sent, i), append(arrays, r.textArray(run, i))
		}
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

// textArray encodes one column of the rows as a text[] in PostgreSQL's binary format, in one allocation.
func (r *Rows) textArray(run []row, column int) []byte {
	const dimensions, mayHaveNulls, lowerBound, null = 1, 1, 1, 0xFFFFFFFF
	size := 20
	for _, row := range run {
		size += 4 + len(r.cells[row.firstCell+column].text)
	}
	array := make([]byte, 0, size)
	for _, word := range []uint32{dimensions, mayHaveNulls, pgtype.TextOID, uint32(len(run)), lowerBound} {
		array = binary.BigEndian.AppendUint32(array, word)
	}
	for _, row := range run {
		if text := r.cells[row.firstCell+column].text; text == nil {
			array = binary.BigEndian.AppendUint32(array, null)
		} else {
			array = append(binary.BigEndian.AppendUint32(array, uint32(len(text))), text...)
		}
	}
	return array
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
