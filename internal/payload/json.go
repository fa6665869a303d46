package payload

import (
	"bytes"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf16"

	"github.com/go-faster/jx"
)

// JSON is one valid JSON value, as it was written. Numbers never pass through a float.
type JSON []byte

// IsNull reports whether the value is null.
func (j JSON) IsNull() bool { return j[0] == 'n' }

// IsString reports whether the value is a string.
func (j JSON) IsString() bool { return j[0] == '"' }

// IsObject reports whether the value is an object.
func (j JSON) IsObject() bool { return j[0] == '{' }

// IsArray reports whether the value is an array.
func (j JSON) IsArray() bool { return j[0] == '[' }

// Text returns a string's content, or any other value as written.
func (j JSON) Text() ([]byte, error) {
	if !j.IsString() {
		return j, nil
	}
	if bytes.IndexByte(j, '\\') < 0 {
		return j[1 : len(j)-1], nil
	}
	if err := checkEscapes(j); err != nil {
		return nil, err
	}
	return jx.DecodeBytes(j).StrAppend([]byte{})
}

// checkEscapes refuses the two escapes that have no place in text, which a decoder would pass or replace.
func checkEscapes(quoted []byte) error {
	const width = len(`\u0000`)
	for i := 0; i < len(quoted); i++ {
		if quoted[i] != '\\' {
			continue
		}
		switch code := escapedUnit(quoted[i:]); {
		case code == 0:
			return errors.New(`\u0000 cannot be stored in PostgreSQL's text`)
		case !utf16.IsSurrogate(code):
			i++
		case utf16.DecodeRune(code, escapedUnit(quoted[i+width:])) == unicode.ReplacementChar:
			return fmt.Errorf(`\u%04x is half of a character`, code)
		default:
			i += 2*width - 1
		}
	}
	return nil
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\t' || b == '\r') }

func trimmed(raw []byte) JSON {
	for len(raw) > 0 && isSpace(raw[0]) {
		raw = raw[1:]
	}
	return raw
}

// hasTooManyFields counts the next object's fields without keeping them, so that a refusal takes little memory.
func hasTooManyFields(text []byte) bool {
	const shortestField = len(`"":0,`)
	fields := 0
	if len(text) > shortestField*MaxValues {
		// The scanner will say what is wrong with text that does not parse.
		_ = jx.DecodeBytes(text).ObjBytes(func(d *jx.Decoder, _ []byte) error { fields++; return d.Skip() })
	}
	return fields > MaxValues
}

func appendFields(fields []Field, d *jx.Decoder) ([]Field, error) {
	members, err := d.ObjIter()
	if err != nil {
		return nil, err
	}
	for members.Next() {
		raw, err := d.Raw()
		if err != nil {
			return nil, err
		}
		if len(fields) == MaxValues {
			return fields, ErrTooManyValues
		}
		fields = append(fields, Field{members.Key(), Value{JSON: trimmed(raw)}})
	}
	return fields, members.Err()
}

// innermost drops the scanner's trail of its own function names.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func tooDeep(text []byte) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxDepth; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxDepth
}
