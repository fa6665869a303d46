package registry

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"tidemark/internal/model"
	"tidemark/internal/payload/guard"
)

func mustCompile(f *testing.F, kind, text string) *schema {
	f.Helper()
	var root source
	root.Type = kind
	root.Text = text
	compiled, err := compile([]source{root})
	if err != nil {
		f.Fatal(err)
	}
	return compiled
}

// FuzzFrames compares the prefix with franz-go's reading of it, and checks that a header names a schema as a prefix does.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x02\x04\x02\x00rest"))
	f.Add([]byte("\x010123456789abcdef\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		id, rest, err := new(sr.ConfluentHeader).DecodeID(data)
		prefix, hasPrefix := prefixFrame(data)
		if hasPrefix != (err == nil && id >= 0 && id < 1<<24) || hasPrefix && (prefix.name.id != id || !bytes.Equal(prefix.payload, rest)) {
			t.Fatalf("%x has the prefix %+v; want %d, %v", data, prefix, id, err)
		}
		header, hasHeader := headerFrame(model.Headers{{Key: valueHeader, Value: data}}, valueHeader, []byte{})
		if err == nil && (!hasHeader || header.name.id != id || !bytes.Equal(header.headerRest, rest)) {
			t.Fatalf("the header %x gives %+v", data, header)
		}
		if header.name.guid != "" && strings.ReplaceAll(header.name.guid, "-", "") != fmt.Sprintf("%x", data[1:17]) {
			t.Fatalf("the header %x gives %+v", data, header)
		}
	})
}

// FuzzAvro writes a record as the specification says, and compares what is read with math/big and time. Its raw bytes
// are also read as a whole message, which must give JSON or a plain failure.
func FuzzAvro(f *testing.F) {
	compiled := mustCompile(f, "AVRO", `{"type":"record","name":"R","fields":[{"name":"Long","type":"long"},
		{"name":"At","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"Clock","type":{"type":"long","logicalType":"time-micros"}},
		{"name":"Decimal","type":{"type":"bytes","logicalType":"decimal","precision":900,"scale":3}},
		{"name":"Own","type":{"type":"bytes","logicalType":"big-decimal"}},{"name":"Text","type":["null","string"]},
		{"name":"Map","type":{"type":"map","values":"bytes"}}]}`)
	f.Add(int64(-1), uint8(0), "я\"", "k", []byte{0xfb, 0xe6})
	f.Add(int64(1700000000123456), uint8(3), "\xff", "k", []byte{})
	f.Add(int64(1), uint8(62), "", "\xff", []byte("\x02\x02\x02\x02\x01\x06\x02\x01\x04\x02\x02a\x02\x02k\x00\x00"))
	counted := func(to, data []byte) []byte { return append(binary.AppendVarint(to, int64(len(data))), data...) }
	f.Fuzz(func(t *testing.T, n int64, shift uint8, text, name string, raw []byte) {
		if output, err := compiled.apply(frame{payload: raw}); err == nil && !json.Valid(output.JSON) || err != nil && strings.Contains(err.Error(), "broke down") {
			t.Fatalf("%x gives %s, %v", raw, output.JSON, err)
		}
		n <<= shift % 64 // The fuzzer changes a number only by small steps.
		raw = raw[:min(len(raw), 100)]
		scale := int64(int8(shift))
		data := binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(nil, n), n), n)
		data = counted(counted(data, raw), binary.AppendVarint(counted(nil, raw), scale))
		data = counted(binary.AppendVarint(data, 1), []byte(text))
		data = append(counted(counted(binary.AppendVarint(data, 1), []byte(name)), raw), 0)
		output, err := compiled.apply(frame{payload: data})
		if isText := utf8.ValidString(text) && utf8.ValidString(name); isText != (err == nil) {
			t.Fatalf("%q and %q give %s, %v", text, name, output.JSON, err)
		}
		if err != nil {
			return
		}

		var got struct {
			Long            int64
			At, Clock, Text string
			Decimal, Own    json.Number
			Map             map[string][]byte
		}
		if err := json.Unmarshal(output.JSON, &got); err != nil || got.Long != n || got.Text != text || got.Map[name] == nil || !bytes.Equal(got.Map[name], raw) {
			t.Fatalf("%x gives %s, %v", data, output.JSON, err)
		}
		unscaled := new(big.Int)
		for i, b := range raw {
			digit := int64(b)
			if i == 0 {
				digit = int64(int8(b))
			}
			unscaled.Add(unscaled.Lsh(unscaled, 8), big.NewInt(digit))
		}
		for places, number := range map[int64]json.Number{3: got.Decimal, scale: got.Own} {
			want, _ := new(big.Rat).SetString(fmt.Sprintf("%ve%d", unscaled, -places))
			if read, ok := new(big.Rat).SetString(string(number)); !ok || read.Cmp(want) != 0 {
				t.Fatalf("%x at the scale %d gives %s", raw, places, number)
			}
		}
		at, err := time.Parse(time.RFC3339Nano, got.At)
		if year := time.UnixMicro(n).UTC().Year(); year >= 0 && year <= 9999 && (err != nil || at.UnixMicro() != n) {
			t.Fatalf("%d gives the time %s", n, got.At)
		}
		span, err := time.ParseDuration(strings.Replace(strings.Replace(got.Clock, ":", "h", 1), ":", "m", 1) + "s")
		if math.Abs(float64(n)) < 9e15 && (err != nil || span.Microseconds() != n) {
			t.Fatalf("%d gives the clock %s", n, got.Clock)
		}
	})
}

// FuzzProtobuf checks that a message is taken exactly when Google's library takes it, and gives the JSON that protojson does.
func FuzzProtobuf(f *testing.F) {
	const text = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/struct.proto";
		message M { int32 a = 1; sint64 b = 2; string c = 3; bytes d = 4; E e = 5; repeated float f = 6; optional double g = 7; M m = 8;
		  map<string, M> named = 9; map<sint32, bool> numbered = 10; oneof o { fixed64 p = 11; uint32 q = 12; } repeated M list = 13;
		  google.protobuf.Timestamp at = 14; google.protobuf.Struct any = 15; enum E { Z = 0; Y = 1; } }`
	compiled := mustCompile(f, "PROTOBUF", text)
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"m.proto": text})}
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(f.Context(), "m.proto")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		"\x08\x07\x10\x01\x1a\x02я\x22\x01\xff\x28\x09\x32\x04\xcd\xcc\xcc\x3d\x39\x00\x00\x00\x00\x00\x00\xf0\x7f",
		"\x42\x02\x08\x01\x4a\x05\x0a\x01k\x12\x00\x52\x04\x08\x03\x10\x01\x60\x01\x6a\x00\x72\x04\x08\x01\x10\x01\x7a\x09\x0a\x07\x0a\x01k\x12\x02\x08\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > maxDepth {
			return
		}
		output, err := compiled.apply(frame{payload: append([]byte{0}, data...)})
		message := dynamicpb.NewMessage(files[0].Messages().Get(0))
		standardErr := func() (err error) {
			defer guard.Recover(&err) // The library panics at a map's entry whose second key has the wrong type.
			return proto.Unmarshal(data, message)
		}()
		if (err == nil) != (standardErr == nil) {
			t.Fatalf("%x gives %v; want %v", data, err, standardErr)
		}
		if err != nil {
			return
		}
		var got, want any
		if err := json.Unmarshal(output.JSON, &got); err != nil {
			t.Fatalf("%x gives %s: %v", data, output.JSON, err)
		}
		// protojson refuses a whole message for one time that is out of range.
		standard, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
		if err == nil && (json.Unmarshal(standard, &want) != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("%x\n got: %s\nwant: %s", data, output.JSON, standard)
		}
	})
}
