package sink

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
)

func (w *writer) copyRows(ctx context.Context, tx pgx.Tx, rows []convert.Row) error {
	t := w.targetOf(rows[0])
	sent := w.sentColumns(rows[0])
	format := "binary"
	if !w.renderBinary(rows, sent) {
		format = "text"
		w.renderText(rows, sent)
	}
	_, err := tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(w.buffer), fmt.Sprintf(`copy %s (%s) from stdin (format %s)`, t.Table.Name, t.names(sent, "%s"), format))
	return err
}

// renderBinary fills the buffer, unless some value has no binary form here.
func (w *writer) renderBinary(rows []convert.Row, sent []int) (ok bool) {
	const header, trailer = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\xff\xff"
	encoders := w.targetOf(rows[0]).encoders
	data := w.buffer[:0]
	data = append(data, header...)
	for _, row := range rows {
		data = binary.BigEndian.AppendUint16(data, uint16(len(sent)))
		for _, i := range sent {
			text := w.batch.Cell(row, i).Text
			encode := encoders[i]
			if encode == nil && text != nil {
				return false
			}
			if data, ok = encode.appendValue(data, text); !ok {
				return false
			}
		}
	}
	data = append(data, trailer...)
	w.buffer = data
	return true
}

func (w *writer) renderText(rows []convert.Row, sent []int) {
	w.buffer = w.buffer[:0]
	for _, row := range rows {
		for _, i := range sent {
			w.buffer = append(appendCopyValue(w.buffer, w.batch.Cell(row, i).Text), '\t')
		}
		w.buffer[len(w.buffer)-1] = '\n'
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
			line = append(line, value[plain:i]...)
			line = append(line, '\\', escape)
			plain = i + 1
		}
	}
	return append(line, value[plain:]...)
}
