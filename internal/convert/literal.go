package convert

import (
	"bytes"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// appendQuoted writes a part of an array's, a composite's or an hstore's literal.
func appendQuoted(literal, text []byte) []byte {
	literal = append(literal, '"')
	for _, b := range text {
		if b == '"' || b == '\\' {
			literal = append(literal, '\\')
		}
		literal = append(literal, b)
	}
	return append(literal, '"')
}

// fromList takes a JSON array, an XML element that wraps the items, PostgreSQL's own literal, or a single item.
func (c *converter) fromList(value payload.Value) ([]byte, error) {
	switch {
	case value.IsArray():
		return c.fromItems(value.Items)
	case value.XML == nil && bytes.HasPrefix(value.JSON, []byte(`"{`)):
		return value.Text()
	case value.XML != nil && !value.XML.Nested && len(bytes.TrimSpace(value.XML.Text)) == 0:
		return []byte("{}"), nil
	case value.XML != nil && value.XML.Nested && c.parts[0].kind != kindComposite:
		return c.fromItems(valuesOf(value.XML.Children(), func(f payload.Field) payload.Value { return f.Value }))
	}
	return c.fromItems(func(visit func(payload.Value) error) error { return visit(value) })
}

// items visits values until visit fails.
type items func(visit func(payload.Value) error) error

func valuesOf[T any](holders []T, value func(T) payload.Value) items {
	return func(visit func(payload.Value) error) (err error) {
		for i := 0; err == nil && i < len(holders); i++ {
			err = visit(value(holders[i]))
		}
		return err
	}
}

func (c *converter) fromItems(each items) ([]byte, error) {
	element := c.parts[0]
	literal := []byte{'{'}
	err := each(func(item payload.Value) error {
		if len(literal) > 1 {
			literal = append(literal, element.delimiter)
		}
		if item.IsArray() && element.kind != kindJSON {
			dimension, err := c.fromItems(item.Items)
			literal = append(literal, dimension...)
			return err
		}
		text, err := element.fromValue(item)
		if text == nil {
			literal = append(literal, "NULL"...)
		} else {
			literal = appendQuoted(literal, text)
		}
		return err
	})
	return append(literal, '}'), err
}

// fromRecord matches a composite type's fields by name. One that is absent is null.
func (c *converter) fromRecord(fields []payload.Field) ([]byte, error) {
	byName := map[string]payload.Value{}
	for _, field := range fields {
		byName[foldName(string(field.Name))] = field.Value
	}
	literal := []byte{'('}
	matched := len(fields) == 0
	for i, part := range c.parts {
		if i > 0 {
			literal = append(literal, ',')
		}
		if value, present := byName[part.name]; present {
			text, err := part.fromValue(value)
			if err != nil {
				return nil, err
			}
			matched = true
			if text != nil {
				literal = appendQuoted(literal, text)
			}
		}
	}
	if !matched {
		return nil, model.Refuse(model.Invalid, "none of its fields matches one of the type's")
	}
	return append(literal, ')'), nil
}

func fromPairs(fields []payload.Field) ([]byte, error) {
	literal := []byte{}
	for _, field := range fields {
		if len(literal) > 0 {
			literal = append(literal, ',')
		}
		text, err := field.Text()
		if err != nil {
			return nil, err
		}
		literal = append(appendQuoted(literal, field.Name), "=>"...)
		if field.IsNull() {
			literal = append(literal, "NULL"...)
		} else {
			literal = appendQuoted(literal, text)
		}
	}
	return literal, nil
}
