package convert

import (
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

func TestValuesAsPeopleWriteThem(t *testing.T) {
	comma, point := model.Conventions{Decimal: ","}, model.Conventions{Decimal: "."}
	for _, c := range []struct {
		columnType, written string
		conventions         model.Conventions
		// want is the text for PostgreSQL, or after "!" a part of the failure.
		want string
	}{
		{"numeric", `"1 234,50"`, model.Conventions{}, "1234.50"},
		{"numeric", "\"-1\u00a0234\u202f567,5\"", model.Conventions{}, "-1234567.5"},
		{"numeric", `"12,50"`, point, "12.50"},
		{"numeric", `"0,234"`, model.Conventions{}, "0.234"},
		{"numeric", `"1234,567"`, model.Conventions{}, "1234.567"},
		{"numeric", `"1,234.50"`, model.Conventions{}, "1234.50"},
		{"numeric", `"1.234,50"`, model.Conventions{}, "1234.50"},
		{"numeric", `"1'234.50"`, model.Conventions{}, "1234.50"},
		{"numeric", `"1,234,567"`, model.Conventions{}, "1234567"},
		{"numeric", `"1.234.567"`, model.Conventions{}, "1234567"},
		{"numeric", `"1,234"`, model.Conventions{}, "!decimal"},
		{"numeric", `"1,234"`, comma, "1.234"},
		{"numeric", `"1,234"`, point, "1234"},
		{"numeric", `"1.234"`, model.Conventions{}, "1.234"},
		{"numeric", `"1.234"`, comma, "1234"},
		{"numeric", `-1.234`, comma, "-1.234"},
		{"numeric", `"1,2,3"`, model.Conventions{}, "1,2,3"},
		{"int4", `"1 234,00"`, model.Conventions{}, "1234"},
		{"int4", `" "`, model.Conventions{}, "null"},
		{"text", `""`, model.Conventions{}, ""},
		{"bool", `"Истина"`, model.Conventions{}, "true"},
		{"bool", `"нет"`, model.Conventions{}, "false"},
		{"bool", `""`, model.Conventions{}, "null"},
		{"uuid", `""`, model.Conventions{}, "null"},
		{"date", `""`, model.Conventions{}, "null"},
		{"date", `"01.02.2026"`, model.Conventions{}, "2026-02-01T00:00:00"},
		{"date", `"01/02/2026"`, model.Conventions{}, "!date_order"},
		{"date", `"01/02/2026"`, model.Conventions{DateOrder: model.MonthFirst}, "2026-01-02T00:00:00"},
		{"date", `"12/25/2026"`, model.Conventions{}, "2026-12-25T00:00:00"},
		{"date", `"12/25/2026"`, model.Conventions{DateOrder: model.DayFirst}, "2026-25-12"},
		{"date", `"25.12.26"`, model.Conventions{}, "!ISO 8601"},
		{"date", `"2026-03-02+03:00"`, model.Conventions{}, "2026-03-02T00:00:00"},
		{"date", `"01.01.0001 0:00:00"`, model.Conventions{}, "null"},
		{"date", `"0001-01-01T00:00:00"`, model.Conventions{EmptyValues: model.EmptyValuesKeep}, "0001-01-01T00:00:00"},
		{"date", `19439`, model.Conventions{Envelope: model.EnvelopeDebezium}, "2023-03-23T00:00:00"},
		{"timestamp", `"25.12.2026 9:00:00"`, model.Conventions{}, "2026-12-25T09:00:00"},
		{"timestamp", `"12/25/2026, 12:05 AM"`, model.Conventions{}, "2026-12-25T00:05:00"},
		{"timestamp", `20261225140000`, model.Conventions{}, "2026-12-25T14:00:00"},
		{"timestamp", `1679581805000`, model.Conventions{Envelope: model.EnvelopeDebezium}, "!epoch"},
		{"numeric", `"AQI="`, model.Conventions{Envelope: model.EnvelopeDebezium}, "!decimal.handling.mode"},
		{"timestamptz", `"2026-06-28T00:56:40+09:00[Asia/Seoul]"`, model.Conventions{}, "2026-06-27T15:56:40Z"},
		{"timestamp", `"25.12.2026 13:00 AM"`, model.Conventions{}, "!ISO 8601"},
		{"timestamp", `"25.12.2026 9:00:00.5 03"`, model.Conventions{}, "!ISO 8601"},
		{"timestamptz", `"25.12.2026 9:00 +03:00"`, model.Conventions{}, "2026-12-25T06:00:00Z"},
		{"timestamptz", `"0001-01-01T01:00:00+03:00"`, model.Conventions{}, "0001-12-31T22:00:00Z BC"},
		{"interval", `"1- 5:00"`, model.Conventions{}, "!ISO 8601"},
		{"interval", `".5 days"`, model.Conventions{}, "+0.5 days"},
		{"timestamptz", `"2026-03-02+03:00"`, model.Conventions{}, "2026-03-01T21:00:00Z"},
	} {
		converter := newConverter(Type{Name: c.columnType, IsText: c.columnType == "text"}, model.ColumnRule{}, dialect{Conventions: c.conventions})
		text, err := converter.fromValue(payload.Value{JSON: []byte(c.written)})
		got := string(text)
		if text == nil {
			got = "null"
		}
		if part, fails := strings.CutPrefix(c.want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && (err != nil || got != c.want) {
			t.Errorf("%s as %s with %+v gives %q and %v, want %q", c.written, c.columnType, c.conventions, got, err, c.want)
		}
	}
}

func TestTypesAreWidenedAndNeverNarrowed(t *testing.T) {
	for _, c := range [][3]string{
		{"integer", "bigint", "bigint"}, {"bigint", "smallint", "bigint"}, {"integer", "numeric(3,1)", "numeric"}, {"integer", "text", "integer"},
		{"numeric(12,2)", "numeric(8,4)", "numeric(14,4)"}, {"numeric(12,2)", "numeric(3,0)", "numeric(12,2)"}, {"numeric", "numeric(3,0)", "numeric"},
		{"character varying(5)", "character varying(8)", "character varying(8)"}, {"text", "character varying(8)", "text"},
		{"real", "double precision", "double precision"}, {"integer[]", "bigint[]", "bigint[]"}, {"integer[]", "bigint", "integer[]"},
	} {
		if got := Widened(c[0], c[1]); got != c[2] {
			t.Errorf("%s with %s gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestATopicsNameCannotChooseASchema(t *testing.T) {
	for table, want := range map[string]string{
		"replica.*": `replica."Pub.""x"`, "Copy_*": `"copy_Pub.""x"`, `"a*".b`: `"a*".b`, "*.orders": "", "replica.*_*": "",
	} {
		if got, err := tableFor(table, `Pub."x`); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %s and %v, want %s", table, got, err, want)
		}
	}
}
