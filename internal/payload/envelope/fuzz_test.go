package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// everythingIn renders all that rules are given for a message, and checks that the JSON of one which does not fail is JSON.
func everythingIn(t *testing.T, r *Reader, key, body []byte) string {
	t.Helper()
	var all strings.Builder
	var notJSON []byte
	err := r.Changes(payload.Message{Sent: &model.Message{Body: body}, Key: key, Text: body}, func(c Change) error {
		values := []payload.Value{c.Object.Value, c.DeletedKey, c.Key.Value}
		fmt.Fprintln(&all, c.Operation, c.Object.Type, c.DeletedType)
		for _, field := range c.Object.Fields {
			fmt.Fprintf(&all, "%q ", field.Name)
			values = append(values, field.Value)
		}
		for _, value := range values {
			if value.JSON != nil && !json.Valid(value.JSON) {
				notJSON = value.JSON
			}
			fmt.Fprintf(&all, "%s\n", bytes.TrimSpace(value.Written()))
		}
		return nil
	})
	if err == nil && notJSON != nil {
		t.Fatalf("%q with the key %q gives %q, which is not JSON", body, key, notJSON)
	}
	if err != nil && strings.Contains(err.Error(), "broke down") {
		t.Fatalf("%q with the key %q: %v", body, key, err)
	}
	return fmt.Sprint(all.String(), err)
}

// FuzzEnvelopes checks that a reader which remembers earlier messages reads each as a new one does, and that all it gives is JSON.
func FuzzEnvelopes(f *testing.F) {
	const (
		row = `"fields":[{"field":"d","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},{"field":"j","name":"io.debezium.data.Json"},` +
			`{"field":"l","type":"array","items":{"name":"io.debezium.time.Date"}},{"field":"p","name":"io.debezium.data.geometry.Circle"}]`
		values = `{"d":"BNI=","j":"[1]","l":[1,null,"-0001-01-01"],"p":{"center":{"x":1}}}`
		event  = `{"schema":{"fields":[{"field":"after",` + row + `}]},"payload":{"op":"u","after":` + values + `}}`
		record = `{"schema":{` + row + `},"payload":` + values + `}`
	)
	for _, seed := range []string{
		event, record, `{"op":"d","before":null,"source":{"connector":"mongodb"}}`, `{"op":"c","after":"{\"_id\":NaN}"}`, `{"schema":null,"payload":null}`,
		`{"#type":"Array","#value":[{"#type":"ObjectDeletion","#value":{"Ref":{"#type":"j:R","#value":7}}}]}`,
		`<Message><Body><A/><УдалениеОбъекта><a><АСсылка>7</АСсылка></a></УдалениеОбъекта></Body></Message>`,
	} {
		f.Add([]byte(`{"schema":{"fields":[{"field":"d","name":"io.debezium.time.Date"}]},"payload":{"id":"7","d":1}}`), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, key, body []byte) {
		if !model.IsText(body) {
			return
		}
		for envelope, earlier := range map[model.Envelope]string{"": values, model.EnvelopeConnect: record, model.EnvelopeDebezium: event} {
			want := everythingIn(t, &Reader{Envelope: envelope}, key, body)
			used := &Reader{Envelope: envelope}
			everythingIn(t, used, []byte(record), []byte(earlier))
			everythingIn(t, used, key, nil)
			for range 2 {
				if got := everythingIn(t, used, key, body); got != want {
					t.Fatalf("%q in the envelope %q\n got: %s\nwant: %s", body, envelope, got, want)
				}
			}
		}
	})
}

// logicalText is a value of a logical type as rules are given it, without quotes.
func logicalText(schema Schema, value string) (string, error) {
	text, err := schema.appendLogical(nil, payload.JSON(value))
	return strings.Trim(string(text), `"`), err
}

// FuzzDecimals compares decimals and strings of bits with math/big.
func FuzzDecimals(f *testing.F) {
	f.Add([]byte{0xfb, 0xe6}, int8(2))
	f.Add([]byte{0, 0x80}, int8(-3))
	f.Add([]byte{0}, int8(5))
	f.Fuzz(func(t *testing.T, packed []byte, scale int8) {
		if len(packed) == 0 || len(packed) > 100 {
			return
		}
		unscaled := big.NewInt(int64(int8(packed[0])))
		bits := new(big.Int)
		for i, b := range packed {
			if i > 0 {
				unscaled.Add(unscaled.Lsh(unscaled, 8), big.NewInt(int64(b)))
			}
			bits.Or(bits, new(big.Int).Lsh(big.NewInt(int64(b)), uint(8*i)))
		}
		want, _ := new(big.Rat).SetString(fmt.Sprintf("%ve%d", unscaled, -int(scale)))
		encoded := strconv.Quote(base64.StdEncoding.EncodeToString(packed))
		got, err := logicalText(Schema{logical: variableDecimal}, fmt.Sprintf(`{"scale":%d,"value":%s}`, scale, encoded))
		if err != nil || got != want.FloatString(max(int(scale), 0)) {
			t.Fatalf("%x at the scale %d gives %s, %v; want %v", packed, scale, got, err, want)
		}
		length := max(int(scale), 1)
		if got, err := logicalText(Schema{logical: bitString, length: length}, encoded); err != nil || got != fmt.Sprintf("%0*b", length, bits) {
			t.Fatalf("%x as %d bits gives %s, %v", packed, length, got, err)
		}
	})
}

var (
	printedTime  = regexp.MustCompile(`^(\d{4,})(-\d\d-\d\d)(T[\d:.]+)?(?:\+00:00)?( BC)?$`)
	printedClock = regexp.MustCompile(`^(-?)(\d\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)
)

// secondsIn reads back a clock, or a time since 1970, exactly. It returns nil for any other text.
func secondsIn(text string) *big.Rat {
	if parts := printedClock.FindStringSubmatch(text); parts != nil {
		total := new(big.Rat)
		for _, part := range parts[2:] {
			amount, _ := new(big.Rat).SetString(parts[1] + part)
			total.Add(total.Mul(total, big.NewRat(60, 1)), amount)
		}
		return total
	}
	parts := printedTime.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	year, _ := strconv.ParseInt(parts[1], 10, 64)
	if parts[4] != "" {
		year = 1 - year
	}
	// The calendar repeats every 400 years, which brings any year within those that package time reads.
	const cycleSeconds = 146097 * 24 * 60 * 60
	day, err := time.Parse(time.DateOnly, fmt.Sprint(2000+year%400, parts[2]))
	if err != nil {
		return nil
	}
	total := new(big.Rat).Mul(big.NewRat(year/400-5, 1), big.NewRat(cycleSeconds, 1))
	total.Add(total, big.NewRat(day.Unix(), 1))
	if parts[3] != "" {
		total.Add(total, secondsIn(parts[3][1:]))
	}
	return total
}

// FuzzTimes checks that each logical type which counts days or parts of a second is spelt as exactly that count.
func FuzzTimes(f *testing.F) {
	for _, seed := range []int64{0, -1, 20514, -719163, 1700000000123456, -62135596800001, 1 << 57, -1 << 63} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, count int64, shift uint8) {
		count <<= shift % 64 // The fuzzer changes a number only by small steps.
		for name, schema := range logicalTypes {
			unit := schema.unit
			if schema.logical == daysSinceEpoch {
				unit = model.Day
			}
			if unit == 0 {
				continue
			}
			got, err := logicalText(schema, fmt.Sprint(count))
			want := new(big.Rat).Mul(big.NewRat(count, 1), big.NewRat(int64(unit), int64(time.Second)))
			// PostgreSQL has no time that is more than six million years away, and Debezium's infinities are beyond its timestamps.
			years, _ := new(big.Rat).Quo(new(big.Rat).Abs(want), big.NewRat(366*24*60*60, 1)).Float64()
			isEndless := strings.HasSuffix(got, "infinity") && (years > 290_000 || count > 9e18 || count < -9e18)
			if isEndless || err != nil && years > 6e6 {
				continue
			}
			if seconds := secondsIn(got); seconds == nil || seconds.Cmp(want) != 0 {
				t.Fatalf("%d as %s gives %q, %v", count, name, got, err)
			}
		}
	})
}

// FuzzStructs checks that the logical types which are structs read their parts as encoding/json does, or fail.
func FuzzStructs(f *testing.F) {
	for _, seed := range []string{
		`{"hour":9,"minute":5,"second":0,"nanos":120000000}`, `{"hour":"9","minute":null}`, `{"hour":9.5}`, `{"nanos":1000000000}`,
		`{"scale":2,"value":"BNI="}`, `{"scale":2,"value":1234}`, `{"scale":0,"value":null}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		var written map[string]json.RawMessage
		if !model.IsText([]byte(value)) || !strings.HasPrefix(value, "{") || json.Unmarshal([]byte(value), &written) != nil {
			return
		}
		if got, err := logicalText(Schema{logical: variableDecimal}, value); err == nil {
			var packed []byte
			if json.Unmarshal(written["value"], &packed) != nil || len(packed) == 0 {
				t.Fatalf("%s has no bytes, and gives the decimal %s", value, got)
			}
		}
		got, err := logicalText(logicalTypes["io.debezium.time.StructuredTime"], value)
		seconds := secondsIn(got)
		if err != nil || seconds == nil {
			return
		}
		want := new(big.Rat)
		for name, unit := range map[string]time.Duration{"hour": time.Hour, "minute": time.Minute, "second": time.Second, "nanos": time.Nanosecond} {
			text := strings.Trim(string(written[name]), `"`)
			if written[name] == nil || text == "null" {
				continue
			}
			amount, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				t.Fatalf("the %s of %s is no whole number, and it gives %s", name, value, got)
			}
			want.Add(want, new(big.Rat).Mul(big.NewRat(amount, 1), big.NewRat(int64(unit), int64(time.Second))))
		}
		if seconds.Cmp(want) != 0 {
			t.Fatalf("%s gives %s", value, got)
		}
	})
}
