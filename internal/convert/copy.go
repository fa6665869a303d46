package convert

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5"
)

func (r *Rows) copyRun(ctx context.Context, tx pgx.Tx, run []row) error {
	t, sent := run[0].target, r.sentColumns(run[0])
	format := "binary"
	if !r.renderBinary(run, sent) {
		format = "text"
		r.renderText(run, sent)
	}
	_, err := tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(r.buffer), fmt.Sprintf(`copy %s (%s) from stdin (format %s)`, t.table.Name, t.names(sent, "%s"), format))
	return err
}

// renderBinary fills the buffer, unless some value has no binary form here.
func (r *Rows) renderBinary(run []row, sent []int) (ok bool) {
	const header, trailer = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\xff\xff"
	columns, data := run[0].target.columns, r.buffer[:0]
	data = append(data, header...)
	for _, row := range run {
		data = binary.BigEndian.AppendUint16(data, uint16(len(sent)))
		for _, i := range sent {
			text, encode := r.cells[row.firstCell+i].text, columns[i].encoder
			if encode == nil && text != nil {
				return false
			} else if data, ok = encode.appendValue(data, text); !ok {
				return false
			}
		}
	}
	data = append(data, trailer...)
	r.buffer = data
	return true
}

func (r *Rows) renderText(run []row, sent []int) {
	r.buffer = r.buffer[:0]
	for _, row := range run {
		for _, i := range sent {
			r.buffer = append(appendCopyValue(r.buffer, r.cells[row.firstCell+i].text), '\t')
		}
		r.buffer[len(r.buffer)-1] = '\n'
	}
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
