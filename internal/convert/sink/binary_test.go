package sink

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"tidemark/internal/convert"
	"tidemark/internal/dev/testenv"
)

const (
	integers = `-?[0-9]{1,5}|-?(3276|214748364|922337203685477580)[6-9]|[-+ ]?[0-9]{0,20}`
	instants = `(0000|0001|1582|1999|2024|2026|9999)-(0[0-9]|02|1[0-3])-([0-2][0-9]|29|3[0-2])T(0[0-9]|2[2-4]):[0-6]0:(00|59|60)(\.[0-9]{0,10}|\.[0-9]{3}|)Z`
)

func TestBinaryValuesEqualWhatTheServerReadsFromText(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), testenv.NewDatabase(t).URL)
	testenv.Require(t, err)
	defer conn.Close(t.Context())
	read := func(oid uint32, value []byte, format int16) string {
		result := conn.PgConn().ExecParams(t.Context(), `select $1`, [][]byte{value}, []uint32{oid}, []int16{format}, nil).Read()
		return fmt.Sprintf("%s %v", result.Rows, result.Err)
	}
	for oid, spellings := range map[uint32]string{
		pgtype.Int2OID: integers, pgtype.Int4OID: integers, pgtype.Int8OID: integers, pgtype.BoolOID: `true|false|t|1|TRUE|`,
		pgtype.NumericOID: `-?0{0,6}[0-9]{0,25}(\.0{0,9}[0-9]{0,9}0{0,5})?(e1)?`, pgtype.TimestamptzOID: instants,
		pgtype.UUIDOID: `[0-9a-gA-F]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, pgtype.TextOID: `[ aё\\\n]{0,5}`, pgtype.VarcharOID: `[ aё]{0,5}`, pgtype.BPCharOID: `[ aё]{0,5}`,
	} {
		encoded := 0
		rapid.Check(t, func(t *rapid.T) {
			for _, text := range rapid.SliceOfN(rapid.StringMatching(spellings), 10, 10).Draw(t, "texts") {
				binary, ok := encoders[oid]([]byte{}, []byte(text))
				if !ok {
					continue
				}
				encoded++
				if got, want := read(oid, binary, pgx.BinaryFormatCode), read(oid, append([]byte{}, text...), pgx.TextFormatCode); got != want {
					t.Fatalf("type %d, %q: got %s, want %s", oid, text, got, want)
				}
			}
		})
		if encoded < 20 {
			t.Errorf("type %d: only %d values were encoded", oid, encoded)
		}
	}
}

func TestThePlainTimestampIsReadAsGoReadsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(instants), 100, 100).Draw(t, "texts") {
			want, err := time.Parse(time.RFC3339Nano, text)
			if got, ok := convert.ParseUTC([]byte(text)); ok && (err != nil || !got.Equal(want)) {
				t.Fatalf("%s reads as %v; want %v, %v", text, got, want, err)
			}
		}
	})
}
