package payload

import (
	"bytes"

	"github.com/go-faster/jx"
)

// Value is a part of a JSON or an XML document. Exactly one of its fields is set.
type Value struct {
	JSON JSON
	XML  *Element
}

// Field is a member of a JSON object, or an XML element's child or attribute. An attribute's name begins with @.
type Field struct {
	Name []byte
	Value
}

// IsNull reports whether the value is JSON's null, or an element marked xsi:nil.
func (v Value) IsNull() bool {
	if v.XML != nil {
		return v.XML.Null
	}
	return v.JSON.IsNull()
}

// IsArray reports whether the value is a JSON array. XML repeats an element instead.
func (v Value) IsArray() bool { return v.XML == nil && v.JSON.IsArray() }

// IsRecord reports whether the value is a JSON object, or an element with elements in it.
func (v Value) IsRecord() bool {
	if v.XML != nil {
		return v.XML.Nested
	}
	return v.JSON.IsObject()
}

// Written is the value as the message has it.
func (v Value) Written() []byte {
	switch {
	case v.XML == nil:
		return v.JSON
	case v.XML.Nested:
		return v.XML.Markup
	}
	return v.XML.Text
}

// Text is a string's or an element's content, or any other value as written.
func (v Value) Text() ([]byte, error) {
	if v.XML != nil {
		return v.Written(), nil
	}
	return v.JSON.Text()
}

// Fields lists what a record holds, in order. An element that holds only text may still have attributes.
func (v Value) Fields() []Field {
	if v.XML != nil {
		return v.XML.Fields
	}
	if !v.JSON.IsObject() {
		return nil
	}
	if fields, ok := quickFields(nil, v.JSON); ok {
		return fields
	}
	fields, _ := appendFields(nil, jx.DecodeBytes(v.JSON)) // The value is valid.
	return fields
}

// Items visits the items of a JSON array, until visit fails.
func (v Value) Items(visit func(Value) error) (failure error) {
	_ = jx.DecodeBytes(v.JSON).Arr(func(d *jx.Decoder) error { // The value is valid.
		raw, _ := d.Raw()
		failure = visit(Value{JSON: trimmed(raw)})
		return failure
	})
	return failure
}

// Last returns the last field with a name, and reports whether there is one.
func Last(fields []Field, name string) (Value, bool) {
	for i := len(fields) - 1; i >= 0; i-- {
		if string(fields[i].Name) == name {
			return fields[i].Value, true
		}
	}
	return Value{}, false
}

// Untyped returns what 1C's pair of #type and #value holds, or any other value unchanged.
func (v Value) Untyped() Value {
	if v.XML != nil || !v.JSON.IsObject() || !bytes.Contains(v.JSON, []byte(`"#`)) {
		return v
	}
	fields := v.Fields()
	if inner, paired := Last(fields, "#value"); paired {
		return inner
	}
	if len(fields) == 1 && string(fields[0].Name) == "#type" {
		return Value{JSON: JSON("null")} // This is how Undefined is written.
	}
	return v
}
