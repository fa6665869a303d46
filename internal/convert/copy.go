package convert

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// minCopyRows is where COPY's saving outweighs its extra round trips.
const minCopyRows = 500

// tryCopy writes a run by COPY, which is faster than an upsert and does the same while every key is new.
// If the server refuses, nothing is written, and the table is not copied to again until the plan is compiled anew.
func (r *Rows) tryCopy(ctx context.Context, tx pgx.Tx, run []row) (bool, error) {
	t, sent := run[0].target, r.sentColumns(run[0])
	if _, err := tx.Exec(ctx, `savepoint copying`); err != nil {
		return false, err
	}
	_, err := tx.Conn().PgConn().CopyFrom(ctx, &copyReader{rows: r, rest: run, sent: sent},
		fmt.Sprintf(`copy %s (%s) from stdin`, t.table.Name, t.names(sent, "%s")))
	if err == nil || store.FaultOf(err) == model.FaultOutage {
		return err == nil, err
	}
	t.copyRefused.Store(true)
	_, err = tx.Exec(ctx, `rollback to savepoint copying`)
	return false, err
}

// suitsCopy reports whether the run is worth trying, on a table where COPY and INSERT do the same.
func (r *Rows) suitsCopy(run []row) bool {
	t := run[0].target
	return len(run) >= minCopyRows && !run[0].delete && t.table.Plain && !t.copyRefused.Load() && len(r.sentColumns(run[0])) > 0
}

// copyReader renders rows in COPY's text format as they are read.
type copyReader struct {
	rows    *Rows
	rest    []row
	sent    []int
	buffer  []byte
	pending []byte
}

func (c *copyReader) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		for c.buffer = c.buffer[:0]; len(c.rest) > 0 && len(c.buffer) < len(p)/2+1; c.rest = c.rest[1:] {
			for _, i := range c.sent {
				c.buffer = append(appendCopyValue(c.buffer, c.rows.cells[c.rest[0].firstCell+i].text), '\t')
			}
			c.buffer[len(c.buffer)-1] = '\n'
		}
		if c.pending = c.buffer; len(c.pending) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendCopyValue(line, value []byte) []byte {
	if value == nil {
		return append(line, `\N`...)
	}
	plain := 0
	for i, b := range value {
		if escape := copyEscapes[b]; escape != 0 {
			line, plain = append(append(line, value[plain:i]...), '\\', escape), i+1
		}
	}
	return append(line, value[plain:]...)
}
