package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/twmb/avro"
)

// zoneless keeps dates and local times from being taken for instants in UTC.
func zoneless(logicalType, layout string, toTime func(int64) time.Time) avro.SchemaOpt {
	return avro.CustomType{LogicalType: logicalType, Decode: func(value any, _ *avro.SchemaNode) (any, error) {
		if days, ok := value.(int32); ok {
			value = int64(days)
		}
		number, _ := value.(int64) // The schema says that it is one.
		return toTime(number).UTC().Format(layout), nil
	}}
}

const localLayout = "2006-01-02T15:04:05.999999999"

var avroOptions = []avro.SchemaOpt{
	zoneless("date", time.DateOnly, func(days int64) time.Time { return time.Unix(days*24*60*60, 0) }),
	zoneless("local-timestamp-millis", localLayout, time.UnixMilli),
	zoneless("local-timestamp-micros", localLayout, time.UnixMicro),
	zoneless("local-timestamp-nanos", localLayout, func(n int64) time.Time { return time.Unix(0, n) }),
}

func avroDecoder(schemas []namedSchema) (_ decoder, err error) {
	var (
		named  avro.SchemaCache
		schema *avro.Schema
	)
	for i := 0; err == nil && i < len(schemas); i++ {
		schema, err = named.Parse(schemas[i].Schema.Schema, avroOptions...)
	}
	return func(data []byte) ([]byte, error) {
		var value any
		if rest, err := schema.Decode(data, &value); err != nil {
			return nil, err
		} else if len(rest) > 0 {
			return nil, errors.New("bytes are left over")
		}
		return json.Marshal(plain(value))
	}, err
}

// plain gives logical types the forms that conversion rules read. Avro's own JSON would write decimals as raw bytes.
func plain(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = plain(field)
		}
	case []any:
		for i, item := range value {
			value[i] = plain(item)
		}
	case *big.Rat:
		digits, _ := value.FloatPrec()
		return json.Number(value.FloatString(digits))
	case time.Duration:
		return time.Time{}.Add(value).Format("15:04:05.999999")
	case avro.Duration:
		return fmt.Sprintf("P%dM%dDT%d.%03dS", value.Months, value.Days, value.Milliseconds/1000, value.Milliseconds%1000)
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	case float32:
		if isSpecial(float64(value)) {
			return fmt.Sprint(value)
		}
	case float64:
		if isSpecial(value) {
			return fmt.Sprint(value)
		}
	}
	return value
}

func isSpecial(n float64) bool { return math.IsNaN(n) || math.IsInf(n, 0) }
