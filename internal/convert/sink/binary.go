package sink

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"tidemark/internal/store"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/convert"
)

// encoder appends a value in PostgreSQL's binary form, which spares the server from parsing it. It takes only the
// plainest spelling, and reports false for any other, which is then sent as text for the server to judge.
type encoder func(to, text []byte) ([]byte, bool)

var encoders = map[uint32]encoder{
	pgtype.TextOID: encodeText, pgtype.VarcharOID: encodeText, pgtype.BPCharOID: encodeText,
	pgtype.BoolOID: encodeBool, pgtype.NumericOID: encodeNumeric, pgtype.UUIDOID: encodeUUID, pgtype.TimestamptzOID: encodeInstant,
	pgtype.Int2OID: func(to, text []byte) ([]byte, bool) {
		n, ok := parseInteger(text, math.MaxInt16)
		return binary.BigEndian.AppendUint16(to, uint16(n)), ok
	},
	pgtype.Int4OID: func(to, text []byte) ([]byte, bool) {
		n, ok := parseInteger(text, math.MaxInt32)
		return binary.BigEndian.AppendUint32(to, uint32(n)), ok
	},
	pgtype.Int8OID: func(to, text []byte) ([]byte, bool) {
		n, ok := parseInteger(text, math.MaxInt64)
		return binary.BigEndian.AppendUint64(to, uint64(n)), ok
	},
}

// appendValue writes a value with its length before it, as both arrays and COPY take it.
func (encode encoder) appendValue(to, text []byte) (_ []byte, ok bool) {
	start := len(to)
	to = append(to, 0xff, 0xff, 0xff, 0xff)
	if text == nil {
		return to, true
	}
	to, ok = encode(to, text)
	binary.BigEndian.PutUint32(to[start:], uint32(len(to)-start-4))
	return to, ok
}

func encodeText(to, text []byte) ([]byte, bool) { return append(to, text...), true }

func encodeBool(to, text []byte) ([]byte, bool) {
	if string(text) == "true" {
		return append(to, 1), true
	}
	return append(to, 0), string(text) == "false"
}

func parseInteger(text []byte, greatest int64) (int64, bool) {
	if len(text) > 0 && text[0] == '-' {
		n, ok := convert.ParseDigits(text[1:])
		return -n, ok && n <= greatest
	}
	n, ok := convert.ParseDigits(text)
	return n, ok && n <= greatest
}

// encodeNumeric writes groups of four digits, counted from the point. The server drops the zeros at either end.
func encodeNumeric(to, text []byte) ([]byte, bool) {
	const negative, longest = 0x4000, 100
	sign := 0
	if len(text) > 0 && text[0] == '-' {
		sign = negative
		text = text[1:]
	}
	whole, fraction, pointed := bytes.Cut(text, []byte{'.'})
	if len(whole) == 0 || pointed && len(fraction) == 0 || len(text) > longest {
		return to, false
	}
	wholeGroups := (len(whole) + 3) / 4
	for _, word := range [...]int{wholeGroups + (len(fraction)+3)/4, wholeGroups - 1, sign, len(fraction)} {
		to = binary.BigEndian.AppendUint16(to, uint16(word))
	}
	for length := len(whole) - 4*(wholeGroups-1); len(whole) > 0; whole, length = whole[length:], 4 {
		group, ok := convert.ParseDigits(whole[:length])
		to = binary.BigEndian.AppendUint16(to, uint16(group))
		if !ok {
			return to, false
		}
	}
	for ; len(fraction) > 0; fraction = fraction[min(len(fraction), 4):] {
		padded := [4]byte{'0', '0', '0', '0'}
		copy(padded[:], fraction)
		group, ok := convert.ParseDigits(padded[:])
		to = binary.BigEndian.AppendUint16(to, uint16(group))
		if !ok {
			return to, false
		}
	}
	return to, true
}

func encodeUUID(to, text []byte) (_ []byte, ok bool) {
	const length = 36
	if len(text) != length || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return to, false
	}
	for _, part := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		var err error
		if to, err = hex.AppendDecode(to, part); err != nil {
			return to, false
		}
	}
	return to, true
}

// encodeInstant leaves digits past the microsecond to the server, which rounds them.
func encodeInstant(to, text []byte) ([]byte, bool) {
	at, ok := convert.ParseUTC(text)
	return binary.BigEndian.AppendUint64(to, uint64(store.Timestamp(at))), ok && at.Nanosecond()%int(time.Microsecond) == 0
}
