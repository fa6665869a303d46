package registry_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"runtime"
	"strings"
	"testing"
)

func avroLong(n int64) string { return string(binary.AppendVarint(nil, n)) }

// withSchema gives every id the same schema.
func withSchema(t *testing.T, schemaType, text string) *rig {
	t.Helper()
	r := newRig(t)
	r.serve("/schemas/ids/", http.StatusOK, fmt.Sprintf(`{"schemaType":%q,"schema":%q}`, schemaType, text))
	return r
}

func TestAvroValuesAreReadAsTheirWriterMeant(t *testing.T) {
	for _, c := range []struct{ fieldType, data, want string }{
		{`{"type":"string","logicalType":"date"}`, "\x06May", `"May"`},
		{`{"type":"long","logicalType":"date"}`, "\x02", `1`},
		{`{"type":"int","logicalType":"local-timestamp-millis"}`, "\x02", `1`},
		{`{"type":"string","logicalType":"local-timestamp-micros"}`, "\x02a", `"a"`},
		{`{"type":"string","logicalType":"decimal","precision":5}`, "\x021", `"1"`},
		{`{"type":"bytes","logicalType":"decimal"}`, "\x02\x01", `"AQ=="`},
		{`{"type":"bytes","logicalType":"decimal","precision":1,"scale":2}`, "\x02\x01", `"AQ=="`},
		{`{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":9}`, "\x01", `"AQ=="`},
		{`{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}`, "\x04\x04\x1a", `10.50`},
		{`["null",{"type":"bytes","logicalType":"decimal","precision":5,"scale":3}]`, "\x02\x02\xff", `-0.001`},
		{`{"type":"bytes","logicalType":"big-decimal"}`, "\x08\x04\x04\x1a\x04", `10.50`},
		{`{"type":"bytes","logicalType":"big-decimal"}`, "\x0e\x02\x01" + avroLong(math.MaxInt32), `1e-2147483647`},
		{`{"type":"int","logicalType":"date"}`, "\x02", `"1970-01-02"`},
		{`"int","logicalType":"date"`, "\x02", `"1970-01-02"`},
		{`{"type":"int","logicalType":"time-millis"}`, avroLong(86_400_000), `"24:00:00"`},
		{`{"type":"long","logicalType":"time-micros"}`, avroLong(-1), `"-00:00:00.000001"`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, avroLong(1500), `"1970-01-01T00:00:01.5Z"`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, avroLong(math.MaxInt64), `"infinity"`},
		{`{"type":"long","logicalType":"local-timestamp-micros"}`, avroLong(math.MinInt64), `"-infinity"`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, avroLong(253402300800000), `"10000-01-01T00:00:00Z"`},
		{`{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`, strings.Repeat("\x11", 16), `"11111111-1111-1111-1111-111111111111"`},
		{`{"type":"fixed","name":"F","size":12,"logicalType":"duration"}`, "\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00", `"P1M2DT0.003S"`},
		{`"float"`, "\x00\x00\xc0\x7f", `"NaN"`},
		{`"bytes"`, "\x00", `""`},
		{`{"type":"array","items":["null","long"]}`, "\x04\x00\x02\x02\x00", `[null,1]`},
		{`{"type":"array","items":"long"}`, "\x00", `[]`},
		{`"string","default":null,"order":"any","aliases":["a b"]`, "\x02a", `"a"`},
		{`["null","int"],"default":"none"`, "\x00", `null`},
		{`{"type":"enum","name":"Вид-1","symbols":["в пути"],"default":"нет"}`, "\x00", `"в пути"`},
		{`{"type":"record","name":"1С.Заказ","fields":[{"name":"номер-1","type":"int"}]}`, "\x02", `{"номер-1":1}`},
	} {
		t.Run(c.fieldType, func(t *testing.T) {
			r := withSchema(t, "AVRO", `{"type":"record","name":"R","fields":[{"name":"v","type":`+c.fieldType+`}]}`)
			r.expect(framed(1, c.data), `{"v":`+c.want+`}`)
		})
	}
}

func TestAvroThatDoesNotFollowItsSchemaFails(t *testing.T) {
	r := withSchema(t, "AVRO", `{"type":"array","items":"string"}`)
	r.expectFailure(framed(1, "\x00a"), "bytes are left over")
	r.expectFailure(framed(1, avroLong(1<<40)), "does not follow schema 1")
	r.expectFailure(framed(1, "\x02"+avroLong(1<<40)), "does not follow schema 1")
	withSchema(t, "AVRO", `{"type":"record"`).expectFailure(framed(1, ""), "schema 1 cannot be used")
	withSchema(t, "THRIFT", `struct`).expectFailure(framed(1, ""), "schema 1 cannot be used")
}

func TestAvroCannotTakeMemoryOrStackWithoutBound(t *testing.T) {
	// Each level holds the one below it twice, so no bytes at all stand for 2^40 records.
	doubling := fmt.Sprintf(`{"type":"record","name":"R0","fields":[{"name":"%s","type":"null"}]}`, strings.Repeat("n", 10_000))
	for level := 1; level <= 40; level++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, level, doubling, level-1)
	}
	withSchema(t, "AVRO", doubling).expectFailure(framed(1, ""), "512 MiB")

	endless := withSchema(t, "AVRO", `{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`)
	endless.expectFailure(framed(1, ""), "schema 1")

	// Every list claims a million items, and begins with another such list.
	tree := withSchema(t, "AVRO", `{"type":"record","name":"R","fields":[{"name":"r","type":{"type":"array","items":"R"}}]}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	tree.expectFailure(framed(1, strings.Repeat(avroLong(1_000_000), 100)+strings.Repeat("\xff", 1_000_000)), "")
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 512<<20 {
		t.Errorf("a message of 1 MB took %d MiB", taken>>20)
	}
}

func TestAnAvroStringThatIsNotUTF8Fails(t *testing.T) {
	r := withSchema(t, "AVRO", `{"type":"map","values":["null","string"]}`)
	r.expect(framed(1, "\x02\x02k\x02\x04я\x00"), `{"k":"я"}`)
	r.expectFailure(framed(1, "\x02\x02k\x02\x02\xff\x00"), "not valid UTF-8")
	r.expectFailure(framed(1, "\x02\x02\xff\x00\x00"), "not valid UTF-8")
}
