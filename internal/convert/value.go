package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math/big"
	"regexp"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// kind marks the types for which PostgreSQL's own reading of text is not enough.
type kind int

const (
	kindPlain kind = iota
	kindText
	kindInteger
	kindJSON
	kindXML
	kindBytes
	kindInstant
	kindLocalTime
	kindTimeOfDay
	kindArray
	kindComposite
	kindPairs
)

var kinds = map[string]kind{
	"int2": kindInteger, "int4": kindInteger, "int8": kindInteger, "json": kindJSON, "jsonb": kindJSON, "xml": kindXML, "bytea": kindBytes,
	"timestamptz": kindInstant, "timestamp": kindLocalTime, "date": kindLocalTime, "time": kindTimeOfDay, "hstore": kindPairs,
}

// cutsAt lists the types that PostgreSQL shortens without a word, with how many bytes they hold.
var cutsAt = map[string]int{"name": 63, "char": 1}

// converter renders values as the text that PostgreSQL reads for one type. Nil is null.
type converter struct {
	kind     kind
	longest  int
	location *time.Location
	epoch    time.Duration
	values   map[string]string
	// parts has an array's element, or a composite's fields. name is a field's own, folded.
	parts     []*converter
	name      string
	delimiter byte
}

func newConverter(t Type, rule model.ColumnRule, location *time.Location) *converter {
	c := &converter{kind: kinds[t.Name], longest: cutsAt[t.Name], location: location, epoch: epochUnits[rule.Epoch], values: rule.Map, delimiter: t.Delimiter}
	switch {
	case t.Element != nil:
		// The rule's map and epoch apply to each element.
		c.kind = kindArray
		c.parts = []*converter{newConverter(*t.Element, rule, location)}
		c.values = nil
		c.epoch = 0
	case t.Fields != nil:
		c.kind = kindComposite
		for _, field := range t.Fields {
			part := newConverter(field.Base, model.ColumnRule{}, location)
			part.name = foldName(field.Name)
			c.parts = append(c.parts, part)
		}
	case t.IsText:
		c.kind = kindText
	}
	return c
}

// check refuses a column rule that makes no sense for the type.
func (c *converter) check(rule model.ColumnRule) error {
	switch {
	case c.kind == kindArray:
		return c.parts[0].check(rule)
	case rule.Epoch != "" && c.kind != kindInstant && c.kind != kindLocalTime:
		return model.Refuse(model.Invalid, "epoch applies only to a timestamp or a date")
	case rule.Epoch != "":
		return model.RequireOneOf("epoch", rule.Epoch, "days", "s", "ms", "us", "ns")
	}
	return nil
}

// fromValue renders a part of the body.
func (c *converter) fromValue(value payload.Value) ([]byte, error) {
	if c.kind != kindJSON {
		value = value.Untyped()
	}
	switch isXML := value.XML != nil; {
	case value.IsNull():
		return nil, nil
	case c.kind == kindJSON && isXML:
		return value.XML.JSON(), nil
	case c.kind == kindJSON:
		return value.JSON, nil
	case c.kind == kindArray:
		return c.fromList(value)
	case c.kind == kindComposite && value.IsRecord():
		return c.fromRecord(value.Fields())
	case c.kind == kindPairs && value.IsRecord():
		return fromPairs(value.Fields())
	case c.kind == kindXML && isXML && value.XML.Markup != nil:
		return value.XML.Markup, nil
	}
	text, err := value.Text()
	if err != nil {
		return nil, err
	}
	// XML has no other way to write an empty number or date, and does not count the spaces around one.
	if value.XML != nil && c.kind != kindText {
		if text = bytes.TrimSpace(text); len(text) == 0 {
			return nil, nil
		}
	}
	if c.kind == kindBytes {
		isString := value.XML != nil || value.JSON.IsString()
		withoutSpaces := bytes.Join(bytes.Fields(text), nil)
		text, err = base64.StdEncoding.AppendDecode([]byte{}, withoutSpaces)
		if err != nil || !isString {
			return nil, model.Refuse(model.Invalid, "bytes must be a string in base64")
		}
	}
	return c.fromText(text)
}

// fromProperty renders a key, a header and the like.
func (c *converter) fromProperty(value []byte) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	if c.kind != kindBytes && !model.IsText(value) {
		return nil, model.Refuse(model.Invalid, "it is not text; use a bytea column")
	}
	return c.fromText(value)
}

// 1C writes these for a date and a reference that are not filled in.
const (
	emptyDate      = "0001-01-01T00:00:00"
	emptyReference = "00000000-0000-0000-0000-000000000000"
)

func (c *converter) fromText(text []byte) ([]byte, error) {
	if mapped, ok := c.values[string(text)]; ok {
		if mapped == "" && c.kind != kindText {
			return nil, nil
		}
		text = []byte(mapped)
	}
	switch {
	case c.kind == kindBytes:
		return hex.AppendEncode([]byte(`\x`), text), nil
	case string(text) == emptyReference || string(text) == emptyDate:
		return nil, nil
	case c.kind == kindInteger:
		return wholeNumber(text), nil
	case c.kind == kindInstant || c.kind == kindLocalTime:
		return c.fromTime(text)
	case c.kind == kindTimeOfDay:
		return bytes.TrimPrefix(text, []byte("0001-01-01T")), nil
	case c.longest > 0 && len(text) > c.longest:
		return nil, model.Refuse(model.Invalid, "the type holds at most %v bytes", c.longest)
	}
	return text, nil
}

// decimalNumber bounds the exponent, since the number is worked out exactly.
var decimalNumber = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?([eE][+-]?\d{1,2})?$`)

func parseDecimal(text []byte) (*big.Rat, bool) {
	if !decimalNumber.Match(text) {
		return nil, false
	}
	return new(big.Rat).SetString(string(text))
}

// wholeNumber rewrites 18.0 and 1e3, as many serializers write integers. Anything else is left for PostgreSQL to judge.
func wholeNumber(text []byte) []byte {
	if bytes.ContainsAny(text, ".eE") {
		if number, ok := parseDecimal(text); ok && number.IsInt() {
			return number.Num().Append(nil, 10)
		}
	}
	return text
}
