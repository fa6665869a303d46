package registry

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/big"
	"strings"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	// Each of these adds its file to protoregistry.GlobalFiles.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/localized_text"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

// confluentFiles describes the wire form of Confluent's own types. Their Go module needs cgo and much else, so it is not used.
var confluentFiles = map[string]string{
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/type/variant.proto": `syntax = "proto3"; package confluent.type;
		message Variant { bytes metadata = 1; bytes value = 2; }`,
	// The Python and Go clients have shipped the decimal under this name.
	"confluent/types/decimal.proto": `syntax = "proto3"; import public "confluent/type/decimal.proto";`,
	// This file defines only options, which are removed before a schema is compiled.
	"confluent/meta.proto": `syntax = "proto3"; package confluent;`,
}

// builtInFile returns a file that serializers import without registering it. The compiler has google/protobuf itself.
func builtInFile(path string) (protocompile.SearchResult, error) {
	if text, ok := confluentFiles[path]; ok {
		return protocompile.SearchResult{Source: strings.NewReader(text)}, nil
	}
	if file, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil && strings.HasPrefix(path, "google/type/") {
		return protocompile.SearchResult{Desc: file}, nil
	}
	return protocompile.SearchResult{}, fmt.Errorf("import %s: %w", path, fs.ErrNotExist)
}

// confluentDecimal returns a confluent.type.Decimal as a number, or "" for a message that only has the name.
func confluentDecimal(m protoreflect.Message) (json.Number, error) {
	value := m.Descriptor().Fields().ByName("value")
	scale := m.Descriptor().Fields().ByName("scale")
	if value == nil || scale == nil || value.Kind() != protoreflect.BytesKind || scale.Kind() != protoreflect.Int32Kind {
		return "", nil
	}
	return decimalNumber(m.Get(value).Bytes(), m.Get(scale).Int())
}

// googleTypeText returns the text of a built-in google.type message that stands for one value. A date with a part left
// out is written with zeros there, which a date column refuses.
func googleTypeText(m protoreflect.Message) (string, bool) {
	switch m.Descriptor().FullName() {
	case "google.type.Date":
		return dateText(m), true
	case "google.type.TimeOfDay":
		return timeText(m), true
	case "google.type.DateTime":
		return dateText(m) + "T" + timeText(m) + zoneText(m), true
	case "google.type.Decimal":
		if digits := fieldOf(m, "value").String(); digits != "" {
			return digits, true
		}
		return "0", true
	}
	return "", false
}

func fieldOf(m protoreflect.Message, name protoreflect.Name) protoreflect.Value {
	return m.Get(m.Descriptor().Fields().ByName(name))
}

func dateText(m protoreflect.Message) string {
	return fmt.Sprintf("%04d-%02d-%02d", fieldOf(m, "year").Int(), fieldOf(m, "month").Int(), fieldOf(m, "day").Int())
}

func timeText(m protoreflect.Message) string {
	clock := fmt.Sprintf("%02d:%02d:", fieldOf(m, "hours").Int(), fieldOf(m, "minutes").Int())
	seconds := withNanos(fieldOf(m, "seconds").Int(), fieldOf(m, "nanos").Int())
	if whole, _, _ := strings.Cut(seconds, "."); len(whole) == 1 {
		clock += "0"
	}
	return clock + seconds
}

// zoneText returns what follows the time of a google.type.DateTime: an offset, a zone's name, or nothing for a local time.
func zoneText(m protoreflect.Message) string {
	zone := m.WhichOneof(m.Descriptor().Oneofs().Get(0))
	switch {
	case zone == nil:
		return ""
	case zone.Name() == "time_zone":
		return " " + fieldOf(m.Get(zone).Message(), "id").String()
	}
	offset := fieldOf(m.Get(zone).Message(), "seconds").Int()
	text := strings.TrimSuffix(clockText(offset, time.Second), ":00")
	if offset >= 0 {
		return "+" + text
	}
	return text
}

// moneyAmount adds up the two parts of a google.type.Money.
func moneyAmount(m protoreflect.Message) json.Number {
	return json.Number(withNanos(fieldOf(m, "units").Int(), fieldOf(m, "nanos").Int()))
}

// withNanos spells units plus billionths, with no more places than it takes.
func withNanos(units, nanos int64) string {
	sum := new(big.Rat).Add(big.NewRat(units, 1), big.NewRat(nanos, 1e9))
	places, _ := sum.FloatPrec()
	return sum.FloatString(places)
}
