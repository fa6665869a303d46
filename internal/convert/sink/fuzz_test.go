package sink

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/convert"
	"tidemark/internal/dev/fuzzing"
	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
	"tidemark/internal/store"
)

// oracle asks PostgreSQL's own input functions what a text means.
type oracle struct{ conn *pgx.Conn }

func newOracle(f *testing.F, setup string) oracle {
	f.Helper()
	conn, err := pgx.Connect(f.Context(), testenv.NewDatabase(f).URL)
	testenv.Require(f, err)
	f.Cleanup(func() { conn.Close(context.Background()) })
	_, err = conn.Exec(f.Context(), `set timezone = 'UTC'; `+setup)
	testenv.Require(f, err)
	return oracle{conn}
}

// ask returns a query's one value as text, and reports false if the server refuses the parameter.
func (o oracle) ask(t *testing.T, sql string, value []byte, format int16, oids ...uint32) (string, bool) {
	t.Helper()
	result := o.conn.PgConn().ExecParams(t.Context(), sql, [][]byte{append([]byte{}, value...)}, oids, []int16{format}, nil).Read()
	if result.Err != nil && !store.IsServerError(result.Err) {
		t.Fatal(result.Err)
	}
	if result.Err != nil {
		return result.Err.Error(), false
	}
	return string(result.Rows[0][0]), true
}

func (o oracle) read(t *testing.T, sqlType, text string) (string, bool) {
	t.Helper()
	return o.ask(t, `select $1::`+sqlType, []byte(text), pgx.TextFormatCode)
}

func (o oracle) set(t *testing.T, setting string) {
	t.Helper()
	_, err := o.conn.Exec(t.Context(), `set `+setting)
	testenv.Require(t, err)
}

// speller gives the text that rules send to a column for a string in a message. It reports false if they refuse the
// string, or make it null.
type speller func(text string) (string, bool)

func newSpeller(f *testing.F, base convert.Type, zone string) speller {
	f.Helper()
	table := convert.Table{Name: "t", Columns: []convert.Column{{Name: "v", Base: base}}}
	rules := model.RuleSet{Timezone: zone, Objects: []model.ObjectRule{{Table: "t"}}}
	plan, err := convert.Compile(rules, func(string) (convert.Table, error) { return table, nil })
	testenv.Require(f, err)
	return func(text string) (string, bool) {
		body, _ := json.Marshal(map[string]string{"v": text}) // A string always encodes.
		batch := plan.Begin(model.Origin{}, 1)
		if batch.Add(payload.Message{Sent: &model.Message{Body: body}, Text: body}, &envelope.Reader{}) != nil {
			return "", false
		}
		spelt := batch.Cell(batch.Rows()[0], 0).Text
		return string(spelt), spelt != nil
	}
}

// FuzzBinaryValues checks that a value which is sent in binary, or vouched for without the server, is one that
// PostgreSQL takes as text, and reads as the same.
func FuzzBinaryValues(f *testing.F) {
	server := newOracle(f, "")
	for _, seed := range []string{
		"-32768", "2147483647", "999999999999999999", "-0", "-00012345.678900", "true", "2024-02-29T23:59:59.999999Z", "0001-01-01T00:00:00Z",
		"6F1D2C30-0000-4000-8000-0123456789ab",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = fuzzing.Within("01234567890123456789-+.:TZ aeflrstuDF", text)
		for _, oid := range []uint32{pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.UUIDOID, pgtype.TimestamptzOID} {
			if binary, ok := encoders[oid](nil, []byte(text)); ok {
				got, _ := server.ask(t, `select $1`, binary, pgx.BinaryFormatCode, oid)
				if want, isTaken := server.ask(t, `select $1`, []byte(text), pgx.TextFormatCode, oid); !isTaken || got != want {
					t.Fatalf("type %d, %q: got %s, want %s", oid, text, got, want)
				}
			}
		}
	})
}

// FuzzNumbers checks that a number which PostgreSQL reads by itself keeps its value, and is refused only for a reason
// that the manual gives.
func FuzzNumbers(f *testing.F) {
	server := newOracle(f, "")
	spellers := map[string]speller{}
	for _, name := range []string{"int8", "numeric"} {
		spellers[name] = newSpeller(f, convert.Type{Name: name}, "")
	}
	for _, seed := range []string{"18.0", " -1.50e3 ", "+.5", "1.234", "007", "1e-2", "NaN", "-inf", "1_000", "0x1F", "1e 2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = fuzzing.Within("0123456789000.+-eE _xFNainf", text[:min(len(text), 30)])
		want, isNumber := server.ask(t, `select trim_scale($1::numeric)`, []byte(text), pgx.TextFormatCode)
		if !isNumber {
			return
		}
		isUnportable := strings.ContainsAny(text, "_x") || strings.Contains(strings.ToLower(text), "e ")
		for name, spell := range spellers {
			spelt, ok := spell(text)
			if ok == isUnportable {
				t.Fatalf("%q for %s gives %q, %v", text, name, spelt, ok)
			}
			got, isTaken := server.ask(t, `select trim_scale($1::`+name+`::numeric)`, []byte(spelt), pgx.TextFormatCode)
			if ok && got != want && (isTaken || name == "numeric") {
				t.Fatalf("%q for %s is sent as %q, which is %s; want %s", text, name, spelt, got, want)
			}
		}
	})
}

var (
	// isoTime matches the spellings that PostgreSQL reads in the order year, month, day whatever its DateStyle.
	isoTime = regexp.MustCompile(`^\d{4,}-\d\d-\d\d([ T]|$)`)
	// pastNanoseconds matches digits that rules drop, and that can tip PostgreSQL's rounding.
	pastNanoseconds = regexp.MustCompile(`\.\d{10}`)
	// splitFigures matches a space between the digits of a clock, which nothing may guess at.
	splitFigures = regexp.MustCompile(`^[^+-]*\d +\d`)
)

// FuzzTimestamps checks that a time which rules take is the one that PostgreSQL reads in the same zone.
func FuzzTimestamps(f *testing.F) {
	server := newOracle(f, "")
	zones := []string{"UTC", "America/Sao_Paulo", "Europe/Berlin"}
	var spellers []speller
	for _, zone := range zones {
		spellers = append(spellers, newSpeller(f, convert.Type{Name: "timestamptz"}, zone))
	}
	for _, seed := range []string{
		"2026-03-02T09:15:00.123Z", "2026-03-02 09:15 +03", "2026-03-02T09:15:00-0330", "2018-11-04", "2026-03-29 02:30:00", "0001-01-01T01:00:00+03:00",
		"9999-12-31T23:59:59-05:00", "0044-03-15 12:00:00+00 BC", "2026-03-02 09:15:00.5 03",
	} {
		f.Add(seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		text = fuzzing.Within("0123456789001122-+.:TZ BC", text[:min(len(text), 40)])
		zone := int(choice) % len(zones)
		spelt, ok := spellers[zone](text)
		if !ok || !isoTime.MatchString(text) {
			return
		}
		server.set(t, `timezone = '`+zones[zone]+`'`)
		// The clock is compared, since an hour that the clocks repeat has two instants, and either is right.
		want, isTime := server.read(t, "timestamptz::timestamp", text)
		got, isTaken := server.read(t, "timestamptz::timestamp", spelt)
		if isTime && got != want && !pastNanoseconds.MatchString(text) || !isTime && isTaken && splitFigures.MatchString(text[len(time.DateOnly):]) {
			t.Fatalf("%q in %s is sent as %q, which is %s; want %s", text, zones[zone], spelt, got, want)
		}
	})
}

// FuzzIntervals checks that what is sent for an interval is read alike under each IntervalStyle, and as PostgreSQL by
// default reads the original.
func FuzzIntervals(f *testing.F) {
	server := newOracle(f, "")
	spell := newSpeller(f, convert.Type{Name: "interval"}, "")
	for _, seed := range []string{
		"P1Y-2M3DT4H5M6.5S", "-PT1H30M", "P0001-02-03T04:05:06", "@ 1 year 2 mons -3 days 04:05:06.5 ago", "+1-2 -3 +4:05:06", "-1 day 2:00", "1h, 30 m", ".5 days", "1:30.5",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = fuzzing.Within("0123456789   --+.:,@PYMDTHSdayhmsonergw", text[:min(len(text), 50)])
		spelt, ok := spell(text)
		if !ok {
			return
		}
		const fields = `select format('%s %s %s', extract(year from v) * 12 + extract(month from v), extract(day from v), extract(epoch from v - date_trunc('day', v))) from (select $1::interval) given (v)`
		server.set(t, `intervalstyle = sql_standard`)
		standard, _ := server.ask(t, fields, []byte(spelt), pgx.TextFormatCode)
		server.set(t, `intervalstyle = postgres`)
		got, _ := server.ask(t, fields, []byte(spelt), pgx.TextFormatCode)
		want, isInterval := server.ask(t, fields, []byte(text), pgx.TextFormatCode)
		if got != standard || isInterval && got != want {
			t.Fatalf("%q is sent as %q, which is %s, or under sql_standard %s; want %s", text, spelt, got, standard, want)
		}
	})
}

// FuzzLiterals checks that rewriting PostgreSQL's own text for an array, a composite or a range changes no value. The
// parts are of type name, which rules check but do not respell.
func FuzzLiterals(f *testing.F) {
	server := newOracle(f, `create type pair as (a name, b name); create type span as range (subtype = name, multirange_type_name = spans)`)
	name := convert.Type{Name: "name", Delimiter: ','}
	span := convert.Type{Bound: &name}
	spellers := map[string]speller{
		"name[]": newSpeller(f, convert.Type{Element: &name}, ""),
		"pair":   newSpeller(f, convert.Type{Fields: []convert.Column{{Name: "a", Base: name}, {Name: "b", Base: name}}}, ""),
		"span":   newSpeller(f, span, ""),
		"spans":  newSpeller(f, convert.Type{Range: &span}, ""),
	}
	for _, seed := range []string{
		`{a b ,"c\"",NULL,"NULL",\ }`, `{{a},{b}}`, `[0:1]={a,b}`, `{"a" , b\, }`, `{"a""b"}`, `(a,"b""c")`, `(, )`, `["a",b)`, `(,)`, `empty`, `{[a,b), empty ,(c,]}`, `{}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = fuzzing.Within(`{}()[],,""\  abcNULempty01:=`, text[:min(len(text), 40)])
		for sqlType, spell := range spellers {
			// Any other string is an array's only item.
			if sqlType == "name[]" && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[0:1]={") {
				continue
			}
			want, isLiteral := server.read(t, sqlType, text)
			spelt, ok := spell(text)
			got := "a refusal"
			if ok {
				got, ok = server.read(t, sqlType, spelt)
			}
			if ok != isLiteral || ok && got != want {
				t.Fatalf("%s for %s is sent as %s, which gives %s; want %s", text, sqlType, spelt, got, want)
			}
		}
	})
}

// FuzzStatements puts a text in each kind of SQL's quotes and comments. PostgreSQL must get the same text back from
// the statements that the script is split into.
func FuzzStatements(f *testing.F) {
	server := newOracle(f, "")
	f.Add(`a;b`)
	f.Add(`it's -- /* "x" */ \ $$`)
	f.Fuzz(func(t *testing.T, text string) {
		text = "a" + fuzzing.Within(`;;''"\$-/* aeE`+"\n", text[:min(len(text), 30)])
		inComment := strings.NewReplacer("*", "", "\n", "").Replace(text)
		for _, literal := range []string{
			`'` + strings.ReplaceAll(text, `'`, `''`) + `'`,
			`E'` + strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace(text) + `'`,
			`$q$` + text + `$q$`,
		} {
			script := fmt.Sprintf("select /* /* %s */ %[1]s */ %s as \"%s\", $1::text as a$b$; -- %[1]s\nselect 2", inComment, literal, strings.ReplaceAll(text, `"`, `""`))
			statements := splitStatements(script)
			if len(statements) != 2 || statements[1] != "select 2" {
				t.Fatalf("%s\nis split into %q", script, statements)
			}
			if got, _ := server.ask(t, statements[0], nil, pgx.TextFormatCode); got != text {
				t.Fatalf("%s\ngives %q", script, got)
			}
		}
	})
}
