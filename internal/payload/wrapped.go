package payload

import (
	"bytes"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// Opened returns the object or the array that a JSON string holds, or any other value unchanged.
func (v Value) Opened() Value {
	if v.XML != nil || !v.JSON.IsString() || !bytes.ContainsAny(v.JSON[:min(len(v.JSON), 8)], "{[") {
		return v
	}
	content, err := v.JSON.Text()
	content = bytes.TrimSpace(content)
	if err != nil || len(content) == 0 || content[0] != '{' && content[0] != '[' || tooDeep(content) {
		return v
	}
	if !jx.Valid(content) {
		// MongoDB's driver writes a bare NaN, as Python does.
		if content = quoteBareNumbers(content); !jx.Valid(content) {
			return v
		}
	}
	return Value{JSON: content}
}

// Plain is Untyped, and also gives the value of one of MongoDB's wrappers, such as {"$oid": "..."}.
// A $date becomes a time in ISO 8601.
func (v Value) Plain() Value {
	if v.XML != nil || !v.JSON.IsObject() || !bytes.HasPrefix(trimmed(v.JSON[1:]), []byte(`"$`)) {
		return v.Untyped()
	}
	fields := v.Fields()
	inner := fields[0].Value
	switch name := string(fields[0].Name); {
	case name == "$binary" && len(fields) == 2: // The older form has $type beside it.
		return inner
	case len(fields) > 1:
	case name == "$oid", name == "$uuid", name == "$symbol", name == "$code":
		return inner
	case name == "$numberLong", name == "$numberInt", name == "$numberDouble", name == "$numberDecimal":
		if digits, err := inner.Text(); err == nil && jx.DecodeBytes(digits).Next() == jx.Number && jx.Valid(digits) {
			return Value{JSON: bytes.TrimSpace(digits)}
		}
		return inner
	case name == "$date":
		return instant(inner.Plain(), time.UnixMilli)
	case name == "$undefined":
		return Value{JSON: JSON("null")}
	case name == "$binary":
		return fieldOr(inner, "base64", v)
	case name == "$timestamp":
		return instant(fieldOr(inner, "t", v), func(seconds int64) time.Time { return time.Unix(seconds, 0) })
	}
	return v
}

func fieldOr(record Value, name string, otherwise Value) Value {
	if value, ok := Last(record.Fields(), name); ok {
		return value
	}
	return otherwise
}

// instant writes a whole number as a time, and leaves any other value as it is.
func instant(number Value, timeOf func(int64) time.Time) Value {
	n, err := strconv.ParseInt(string(number.JSON), 10, 64)
	if err != nil {
		return number
	}
	return Value{JSON: strconv.AppendQuote(nil, timeOf(n).UTC().Format(time.RFC3339Nano))}
}

// quoteBareNumbers puts quotes around the NaN and Infinity that Python writes into JSON. It returns a text that has
// none of them as it is.
func quoteBareNumbers(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	var (
		rewritten []byte
		copied    int
		inString  bool
	)
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			inString = !inString
		case !inString:
			for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
				if bytes.HasPrefix(text[i:], []byte(word)) {
					rewritten = strconv.AppendQuote(append(rewritten, text[copied:i]...), word)
					copied = i + len(word)
					i = copied - 1
					break
				}
			}
		}
	}
	if rewritten == nil {
		return text
	}
	return append(rewritten, text[copied:]...)
}
