package registry_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"
)

// indexes spells the path to a nested message.
func indexes(path ...int64) string {
	text := avroLong(int64(len(path)))
	for _, index := range path {
		text += avroLong(index)
	}
	return text
}

// nested spells a field that holds a string or a message.
func nested(field protowire.Number, data string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), data))
}

func TestMessageIndexesCountWhatTheSchemasTextDeclares(t *testing.T) {
	const rest = `enum E { Z = 0; } message A { int32 a = 1; } message B { int32 b = 1; } }`
	short := withSchema(t, "PROTOBUF", `syntax = "proto3"; message M { map<string, int32> counts = 1; `+rest)
	short.expect(framed(1, indexes(0, 0)+"\x08\x07"), `{"a":7}`)
	short.expect(framed(1, indexes(0, 1)+"\x08\x07"), `{"b":7}`)
	short.expectFailure(framed(1, indexes(0, 3)), "names a message that the schema does not have")
	short.expectFailure(framed(1, indexes(-1)), "names a message that the schema does not have")

	printed := withSchema(t, "PROTOBUF", `syntax = "proto3"; package shop; message M { repeated .shop.M.CountsEntry counts = 1;
		message CountsEntry { option map_entry = true; string key = 1; int32 value = 2; } `+rest)
	printed.expect(framed(1, indexes(0, 1)+"\x08\x07"), `{"a":7}`)
	printed.expect(framed(1, indexes(0, 2)+"\x08\x07"), `{"b":7}`)
	printed.expect(framed(1, "\x00"+nested(1, nested(1, "bolt")+"\x10\x02")), `{"counts":{"bolt":2}}`)
}

func TestProtobufValuesAreReadAsTheirWriterMeant(t *testing.T) {
	const imports = `syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
		import "google/protobuf/any.proto"; import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto";
		import "google/type/decimal.proto"; import "google/type/date.proto"; import "google/type/latlng.proto";
		option (unknown.file) = 1; enum E { option allow_alias = true; Z = 0; Y = 0; }`
	for _, c := range []struct{ fields, data, want string }{
		{`int32 order_id = 1; int64 n = 2; string s = 3; bytes b = 4; bool t = 5; E e = 6; repeated int32 l = 7; optional int32 o = 8; M m = 9;`,
			"\x08\x07", `{"order_id":7,"n":"0","s":"","b":"","t":false,"e":"Z","l":[]}`},
		{`E e = 1; float f = 2; float g = 3;`, "\x08\x09\x15\xcd\xcc\xcc\x3d\x1d\x00\x00\x80\xff", `{"e":9,"f":0.1,"g":"-Infinity"}`},
		{`repeated int32 l = 1 [packed = false]; map<int32, bool> m = 2;`,
			"\x08\x01" + nested(1, "\x02\x03") + nested(2, "\x08\x0a") + nested(2, "\x08\x09"), `{"l":[1,2,3],"m":{"9":false,"10":false}}`},
		{`confluent.type.Decimal v = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];`,
			nested(1, nested(1, "\xfb\xe6")+"\x18\x02"), `{"v":-10.50}`},
		{`confluent.type.Decimal v = 1;`, nested(1, ""), `{"v":0}`},
		{`google.type.Decimal v = 1;`, nested(1, nested(1, "10.50")), `{"v":"10.50"}`},
		{`google.type.Date v = 1;`, nested(1, "\x10\x03\x18\x02"), `{"v":"0000-03-02"}`},
		{`google.type.LatLng v = 1;`, nested(1, ""), `{"v":{"latitude":0,"longitude":0}}`},
		{`google.protobuf.Struct v = 1;`, nested(1, nested(1, nested(1, "k")+nested(2, "\x08\x00"))), `{"v":{"k":null}}`},
		{`google.protobuf.Timestamp v = 1;`, nested(1, "\x08\xff\xff\xff\xff\xff\xff\xff\xff\x7f"), `{"v":{"seconds":"9223372036854775807","nanos":0}}`},
		{`google.protobuf.Any v = 1;`, nested(1, nested(1, "x/Other")+nested(2, "\x08\x01")), `{"v":{"@type":"x/Other","@bytes":"CAE="}}`},
		{`google.protobuf.Any v = 1;`, nested(1, nested(1, "x/google.protobuf.Duration")+nested(2, "\x08\x01")),
			`{"v":{"@type":"x/google.protobuf.Duration","value":"1s"}}`},
	} {
		t.Run(c.fields, func(t *testing.T) {
			withSchema(t, "PROTOBUF", imports+"message M {"+c.fields+"}").expect(framed(1, "\x00"+c.data), c.want)
		})
	}
}

func TestProto2AndEditionsAreRead(t *testing.T) {
	proto2 := withSchema(t, "PROTOBUF", `syntax = "proto2";
		message M { required int32 a = 1 [default = 5]; optional group G = 2 { optional int32 b = 1; } extensions 10 to 20; }
		extend M { optional int32 more = 10; }`)
	proto2.expect(framed(1, "\x00\x08\x01\x13\x08\x02\x14"), `{"a":1,"G":{"b":2}}`)
	proto2.expectFailure(framed(1, "\x00"), "required")
	editions := withSchema(t, "PROTOBUF", `edition = "2023"; message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; }`)
	editions.expect(framed(1, "\x00"), `{"b":0}`)
}

func TestARegisteredFileTakesThePlaceOfABuiltInOne(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("date", 1, 1, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; package google.type; message Date { int32 year = 1; }`})
	references := []sr.SchemaReference{{Name: "google/type/date.proto", Subject: "date", Version: 1}}
	r.server.SeedSchema("t-value", 1, 2, sr.Schema{Type: sr.TypeProtobuf, References: references, Schema: `syntax = "proto3"; import public "google/type/date.proto";`})
	r.expect(framed(2, "\x00\x08\x07"), `{"year":7}`)
}

func TestProtobufCannotTakeMemoryOrStackWithoutBound(t *testing.T) {
	r := withSchema(t, "PROTOBUF", `syntax = "proto3"; import "google/protobuf/any.proto"; message M { repeated M m = 1; google.protobuf.Any a = 2; }`)
	r.expectFailure(framed(1, "\x00"+strings.Repeat(nested(1, ""), 2_000_000)), "512 MiB")
	var direct, throughAny string
	for range 300 {
		direct = nested(1, direct)
		throughAny = nested(2, nested(1, "x/M")+nested(2, throughAny))
	}
	r.expectFailure(framed(1, "\x00"+direct), "nested deeper")
	r.expectFailure(framed(1, "\x00"+throughAny), "nested deeper")
}

func TestAPanicInADecoderFailsTheMessage(t *testing.T) {
	// Package protojson trusts that a message with this name has the standard fields.
	r := withSchema(t, "PROTOBUF", `syntax = "proto3"; package google.protobuf; message Timestamp { string other = 7; }`)
	r.expectFailure(framed(1, "\x00"), "a decoder broke down")
}

func TestAMapEntryWithASecondKeyOfTheWrongTypeFailsTheMessage(t *testing.T) {
	r := withSchema(t, "PROTOBUF", `syntax = "proto3"; message M { map<string, int32> m = 1; }`)
	r.expectFailure(framed(1, "\x00"+nested(1, nested(1, "k")+"\x08\x01")), "a decoder broke down")
}
