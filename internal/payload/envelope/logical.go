package envelope

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// Kafka Connect writes a decimal as bytes, and a time as a number whose unit only the schema knows. This file rewrites
// such values as the numbers and the ISO 8601 that rules read anywhere else. A value that is already in that form, as
// with decimal.format=NUMERIC or Avro's own logical types, is left alone.

// rewritten returns the value with its logical types spelt out.
func (s *Schema) rewritten(value payload.JSON) (payload.JSON, error) {
	if s == nil || !s.isRewritten {
		return value, nil
	}
	return s.appendValue(make([]byte, 0, len(value)+64), value)
}

func (s *Schema) appendValue(to []byte, value payload.JSON) (_ []byte, err error) {
	switch {
	case s == nil || !s.isRewritten || value.IsNull() || isPlaceholder(value):
		return append(to, value...), nil
	case s.logical != asItIs:
		return s.appendLogical(to, value)
	case value.IsArray():
		to = append(to, '[')
		err = payload.Value{JSON: value}.Items(func(item payload.Value) (err error) {
			to, err = s.Item.appendValue(to, item.JSON)
			to = append(to, ',')
			return err
		})
		return append(bytes.TrimSuffix(to, []byte(",")), ']'), err
	case value.IsObject():
		to = append(to, '{')
		for place, field := range (payload.Value{JSON: value}).Fields() {
			own := s.Item
			if own == nil {
				own = s.Field(field.Name, place)
			}
			to, err = own.appendValue(append(appendString(to, field.Name), ':'), field.JSON)
			if err != nil {
				return nil, model.Within(model.Say("field %v", string(field.Name)), err)
			}
			to = append(to, ',')
		}
		return append(bytes.TrimSuffix(to, []byte(",")), '}'), nil
	}
	return append(to, value...), nil
}

// completed returns a struct with its fields in the schema's order, and null for those that it lacks.
func (s *Schema) completed(value payload.JSON) payload.JSON {
	if s == nil || len(s.Fields) == 0 || !value.IsObject() {
		return value
	}
	fields := payload.Value{JSON: value}.Fields()
	to := []byte("{")
	for _, own := range s.Fields {
		field, found := payload.Last(fields, own.Name)
		if !found {
			field.JSON = payload.JSON("null")
		}
		to = append(appendString(to, []byte(own.Name)), ':')
		to = append(append(to, field.JSON...), ',')
	}
	return append(bytes.TrimSuffix(to, []byte(",")), '}')
}

func appendString(to, text []byte) []byte {
	writer := jx.Writer{Buf: to}
	writer.ByteStr(text)
	return writer.Buf
}

func (s *Schema) appendLogical(to []byte, value payload.JSON) ([]byte, error) {
	record := payload.Value{JSON: value}
	switch {
	case s.logical == decimalBytes && value.IsString():
		return appendDecimal(to, value, s.scale)
	case s.logical == variableDecimal && value.IsObject():
		unscaled, hasValue := payload.Last(record.Fields(), "value")
		written, _ := payload.Last(record.Fields(), "scale")
		scale, err := strconv.Atoi(string(written.JSON))
		if !hasValue || err != nil {
			return nil, model.Refuse(model.Invalid, "a decimal of variable scale must have a scale and a value")
		}
		return appendDecimal(to, unscaled.JSON, scale)
	case s.logical == bitString && value.IsString():
		return appendBits(to, value, s.length)
	case s.logical == jsonText && value.IsString():
		if content, err := value.Text(); err == nil && jx.Valid(content) {
			return append(to, bytes.TrimSpace(content)...), nil
		}
	case s.logical == jsonString:
		return append(to, record.Opened().JSON...), nil
	case s.logical == point && value.IsObject():
		return appendString(to, []byte(partsOf(value).point())), nil
	case s.logical == circle && value.IsObject():
		p := partsOf(value)
		center, _ := payload.Last(p, "center")
		return appendString(to, fmt.Appendf(nil, "<%s,%s>", parts(center.Fields()).point(), p.text("radius"))), nil
	case s.logical == line && value.IsObject():
		p := partsOf(value)
		return appendString(to, fmt.Appendf(nil, "{%s,%s,%s}", p.text("a"), p.text("b"), p.text("c"))), nil
	}
	text, err := s.timeText(value)
	if text != "" {
		return appendString(to, []byte(text)), err
	}
	return append(to, value...), err
}

// parts are the fields of a logical type that is a struct.
type parts []payload.Field

func partsOf(value payload.JSON) parts { return payload.Value{JSON: value}.Fields() }

func (p parts) text(name string) string {
	field, _ := payload.Last(p, name)
	return strings.Trim(string(field.JSON), `"`)
}

func (p parts) number(name string) int64 {
	number, _ := strconv.ParseInt(p.text(name), 10, 64) // A part that is null is zero, and checkWhole has refused any other.
	return number
}

// checkWhole refuses a part that number would misread: one that is present, and not a whole number within the bounds.
func (p parts) checkWhole(least, greatest int64, names ...string) error {
	for _, name := range names {
		field, found := payload.Last(p, name)
		if !found || field.IsNull() {
			continue
		}
		number, err := strconv.ParseInt(p.text(name), 10, 64)
		if err != nil || number < least || number > greatest {
			return model.Within(model.Say("field %v", name), model.Refuse(model.Invalid, "it must be a whole number from %v to %v", least, greatest))
		}
	}
	return nil
}

func (p parts) point() string { return "(" + p.text("x") + "," + p.text("y") + ")" }

func decodeBytes(value payload.JSON) ([]byte, error) {
	text, err := value.Text()
	if err == nil {
		text, err = base64.StdEncoding.AppendDecode(nil, text)
	}
	// The letters of null, or the digits of a number, could pass for base64.
	if err != nil || !value.IsString() {
		return nil, model.Refuse(model.Invalid, "bytes must be a string in base64")
	}
	return text, nil
}

// VariableDecimal reads a decimal that carries its own scale, as {"scale": 2, "value": "BNI="} does.
func VariableDecimal(value payload.Value) (number payload.Value, ok bool) {
	if len(value.Fields()) != 2 {
		return value, false
	}
	digits, err := (&Schema{logical: variableDecimal}).appendLogical(nil, value.JSON)
	return payload.Value{JSON: digits}, err == nil
}

// appendDecimal reads a number in two's complement, the high byte first.
func appendDecimal(to []byte, value payload.JSON, scale int) ([]byte, error) {
	// These are a little more than PostgreSQL's numeric can hold.
	const mostBytes, largestScale = 1 << 16, 1 << 17
	unscaled, err := decodeBytes(value)
	if err != nil {
		return nil, err
	}
	if len(unscaled) == 0 || len(unscaled) > mostBytes || scale > largestScale || scale < -largestScale {
		return nil, model.Refuse(model.Invalid, "the decimal is empty, or has more digits than PostgreSQL holds")
	}
	number := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		to = append(to, '-')
		number.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), number)
	}
	digits := number.String()
	if scale <= 0 {
		if number.Sign() != 0 {
			digits += strings.Repeat("0", -scale)
		}
		return append(to, digits...), nil
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return append(to, digits[:len(digits)-scale]+"."+digits[len(digits)-scale:]...), nil
}

// appendBits reads bits that are packed with the low byte first. A string of no fixed length loses its leading zeros.
func appendBits(to []byte, value payload.JSON, length int) ([]byte, error) {
	const longestFixed = 1 << 20
	packed, err := decodeBytes(value)
	if err != nil {
		return nil, err
	}
	var digits []byte
	for i := len(packed) - 1; i >= 0; i-- {
		digits = fmt.Appendf(digits, "%08b", packed[i])
	}
	digits = bytes.TrimLeft(digits, "0")
	if length > longestFixed {
		length = min(len(packed), 1)
	}
	return appendString(to, append(bytes.Repeat([]byte("0"), max(length-len(digits), 0)), digits...)), nil
}
