package envelope

import (
	"fmt"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// readValue returns what rules are given for the only field of an event, and the type of column that it would get.
func readValue(t *testing.T, r *Reader, schema, value string) (got string) {
	t.Helper()
	body := fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"v",%s}]}]},`+
		`"payload":{"op":"c","after":{"v":%s}}}`, schema, value)
	err := r.Changes(payload.Message{Sent: &model.Message{Body: body}, Text: body}, func(c Change) error {
		got = "unchanged"
		if len(c.Object.Fields) > 0 {
			got = fmt.Sprintf("%s %s", c.Object.Schema.Fields[0].SQLType, []byte(c.Object.Fields[0].JSON))
		}
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return got
}

func TestEachLogicalTypeIsSpeltAsPostgreSQLReadsIt(t *testing.T) {
	const clock = `"hour":9,"minute":5,"second":0,"nanos":120000000`
	reader := &Reader{Envelope: model.EnvelopeDebezium}
	for _, c := range []struct{ name, value, want string }{
		{"time.Date", `20514`, `date "2026-03-02"`},
		{"time.Date", `2146033979`, `date "infinity"`},
		{"time.Date", `-2147472691`, `date "-infinity"`},
		{"time.Date", `-2147472692`, `date "infinity"`},
		{"time.IsoDate", `"+5877611-06-21Z"`, `date "infinity"`},
		{"time.IsoDate", `"5877611-06-21"`, `date "infinity"`},
		{"time.IsoDate", `"-0043-03-15Z"`, `date "0044-03-15 BC"`},
		{"time.IsoDate", `"0000-03-15Z"`, `date "0001-03-15 BC"`},
		{"time.IsoTime", `"09:05:00Z"`, `time "09:05:00"`},
		{"time.IsoTimestamp", `"2026-03-02T09:05:00Z"`, `timestamp "2026-03-02T09:05:00"`},
		{"time.IsoTimestamp", `"-292275055-05-16T23:00:00Z"`, `timestamp "-infinity"`},
		{"time.ZonedTimestamp", `"+12345-06-07T08:09:00Z"`, `timestamptz "12345-06-07T08:09:00+00:00"`},
		{"time.NanoTimestamp", `-1`, `timestamp "1969-12-31T23:59:59.999999999"`},
		{"time.NanoTime", `10000000000`, `time "00:00:10"`},
		{"time.NanoDuration", `-1500000000`, `interval "-00:00:01.5"`},
		{"time.StructuredDate", `{"year":2026,"month":3,"day":2,"specialValue":null}`, `date "2026-03-02"`},
		{"time.StructuredTimestamp", `{"year":null,"specialValue":"NEGATIVE_INFINITY"}`, `timestamp "-infinity"`},
		{"time.StructuredZonedTime", `{` + clock + `,"offsetSeconds":-19800}`, `timetz "09:05:00.12-05:30"`},
		{"time.StructuredZonedTimestamp", `{"year":2026,"month":3,"day":2,` + clock + `,"offsetSeconds":0}`, `timestamptz "2026-03-02T09:05:00.12+00:00"`},
		{"time.StructuredDuration", `{"years":1,"months":2,"days":-3,"seconds":-1,"nanos":-500000000}`, `interval "P1Y2M-3DT0H0M-1.5S"`},
		{"data.VariableScaleDecimal", `{"scale":-2,"value":"/w=="}`, `numeric -100`},
		{"data.VariableScaleDecimal", `{"value":"/w=="}`, `field v: a decimal of variable scale must have a scale and a value`},
		{"data.geometry.Circle", `{"center":{"x":1.0,"y":2.0,"srid":null},"radius":3.5}`, `circle "<(1.0,2.0),3.5>"`},
		{"data.geometry.Line", `{"a":1.0,"b":-2.0,"c":3.0}`, `line "{1.0,-2.0,3.0}"`},
		{"data.geometry.Geometry", `{"wkb":"AQ==","srid":4326}`, `jsonb {"wkb":"AQ==","srid":4326}`},
	} {
		if got := readValue(t, reader, `"name":"io.debezium.`+c.name+`"`, c.value); got != c.want {
			t.Errorf("%s %s\n got: %s\nwant: %s", c.name, c.value, got, c.want)
		}
	}
}

func TestEachSpellingOfThePlaceholderLeavesItsFieldOut(t *testing.T) {
	const dates = `"type":"array","items":{"type":"int32","name":"io.debezium.time.Date"}`
	reader := &Reader{Envelope: model.EnvelopeDebezium}
	for spelling := range placeholders {
		if got := readValue(t, reader, dates, spelling); got != "unchanged" {
			t.Errorf("%s gives %s", spelling, got)
		}
	}
	for value, want := range map[string]string{
		`[ "b68a35a7-17ad-35b3-af2a-ae46edb4545a" ]`: "unchanged",
		`"__debezium_unavailable_value "`:            `text "__debezium_unavailable_value "`,
		`["__debezium_unavailable_value","a"]`:       `text ["__debezium_unavailable_value","a"]`,
	} {
		if got := readValue(t, reader, `"type":"string"`, value); got != want {
			t.Errorf("%s gives %s", value, got)
		}
	}
}

func TestTypesOfRecordThatAlternateKeepTheirSchemas(t *testing.T) {
	texts := [][]byte{[]byte(`{"type":"int32"}`), []byte(`{"type":"int64"}`)}
	var (
		reader Reader
		seen   []*Schema
	)
	for n := range 4 {
		body := []byte(`{}`)
		err := reader.Changes(payload.Message{Sent: &model.Message{Body: body}, Text: body, Schema: texts[n%2]}, func(c Change) error {
			seen = append(seen, c.Object.Schema)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if seen[0].SQLType != "integer" || seen[1].SQLType != "bigint" || seen[0] != seen[2] || seen[1] != seen[3] {
		t.Errorf("got %v", seen)
	}
}

func TestAValueThatDoesNotFitItsLogicalTypeFails(t *testing.T) {
	reader := &Reader{Envelope: model.EnvelopeDebezium}
	for _, c := range []struct{ name, value, want string }{
		{"time.Date", `144115188075855872`, "as a count of days, 144115188075855872 is beyond any date; check the field's type in the schema"},
		{"time.StructuredTime", `{"hour":9.5}`, "field hour: it must be a whole number from 0 to 2147483647"},
		{"time.StructuredTime", `{"nanos":1000000000}`, "field nanos: it must be a whole number from 0 to 999999999"},
		{"time.StructuredDuration", `{"days":"x"}`, "field days: it must be a whole number from -9223372036854775808 to 9223372036854775807"},
		{"data.VariableScaleDecimal", `{"scale":2,"value":1234}`, "bytes must be a string in base64"},
		{"data.VariableScaleDecimal", `{"scale":0,"value":null}`, "bytes must be a string in base64"},
	} {
		if got := readValue(t, reader, `"name":"io.debezium.`+c.name+`"`, c.value); got != "field v: "+c.want {
			t.Errorf("%s %s\n got: %s\nwant: %s", c.name, c.value, got, c.want)
		}
	}
}
