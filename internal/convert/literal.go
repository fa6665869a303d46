package convert

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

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
	case value.XML == nil && isArrayLiteral(value.JSON):
		text, err := value.Text()
		if err != nil {
			return nil, err
		}
		return c.spellLiteral(text)
	case value.XML != nil && !value.XML.Nested && len(bytes.TrimSpace(value.XML.Text)) == 0:
		return []byte("{}"), nil
	case value.XML != nil && value.XML.Nested && c.parts[0].kind != kindComposite:
		return c.fromItems(valuesOf(value.XML.Children(), func(f payload.Field) payload.Value { return f.Value }))
	}
	if len(c.parts[0].values) > 0 {
		text, err := value.Text()
		if value.XML != nil && c.parts[0].kind != kindText {
			text = bytes.TrimSpace(text)
		}
		if err == nil && c.isNullList(text) {
			return nil, nil
		}
	}
	return c.fromItems(func(visit func(payload.Value) error) error { return visit(value) })
}

// isNullList reports whether a value that stands in place of a whole array is one that the rule's map makes null.
func (c *converter) isNullList(text []byte) bool {
	to, isMapped := c.parts[0].mapped(text)
	return isMapped && to == nil
}

// boundedArray matches a JSON string with an array that does not start at 1, as in "[0:1]={a,b}".
var boundedArray = regexp.MustCompile(`^"(\[-?\d+:-?\d+\])+=\{`)

func isArrayLiteral(written []byte) bool {
	return bytes.HasPrefix(written, []byte(`"{`)) || boundedArray.Match(written)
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
	firstDepth := -1
	err := each(func(item payload.Value) error {
		if len(literal) > 1 {
			literal = append(literal, element.Delimiter)
		}
		text, err := c.fromItem(item)
		if err != nil {
			return err
		}
		// Before version 17, PostgreSQL takes some uneven arrays and loses their items.
		depth := len(text) - len(bytes.TrimLeft(text, "{"))
		if firstDepth >= 0 && depth != firstDepth {
			return model.Refuse(model.Invalid, "an array's items must all be at one depth; use a jsonb column")
		}
		firstDepth = depth
		literal = append(literal, text...)
		return nil
	})
	return append(literal, '}'), err
}

// fromItem renders an element, or a further dimension, as it stands in the array's literal.
func (c *converter) fromItem(item payload.Value) ([]byte, error) {
	element := c.parts[0]
	if item.IsArray() && element.kind != kindJSON && element.kind != kindArray {
		return c.fromItems(item.Items)
	}
	text, err := element.fromValue(item)
	if text == nil {
		return []byte("NULL"), err
	}
	return appendQuoted(nil, text), err
}

// fromRecord matches a composite type's fields by name. One that is absent is null.
func (c *converter) fromRecord(fields []payload.Field) ([]byte, error) {
	texts := make([][]byte, len(c.parts))
	filled := make([]bool, len(c.parts))
	for _, field := range fields {
		i := columnNamed(c.Fields, string(field.Name))
		if i < 0 {
			continue
		}
		if filled[i] {
			return nil, model.Refuse(model.Invalid, "two fields match its %v; use a jsonb column", c.Fields[i].Name)
		}
		filled[i] = true
		var err error
		if texts[i], err = c.parts[i].fromValue(field.Value); err != nil {
			return nil, err
		}
	}
	if len(fields) > 0 && !slices.Contains(filled, true) {
		return nil, model.Refuse(model.Invalid, "none of its fields matches one of the type's")
	}
	literal := []byte{'('}
	for i, text := range texts {
		if i > 0 {
			literal = append(literal, ',')
		}
		if text != nil {
			literal = appendQuoted(literal, text)
		}
	}
	return append(literal, ')'), nil
}

func fromPairs(fields []payload.Field) ([]byte, error) {
	literal := []byte{}
	seen := map[string]bool{}
	for _, field := range fields {
		// PostgreSQL would keep either of the two.
		if seen[string(field.Name)] {
			return nil, model.Refuse(model.Invalid, "it has %v twice, and the type keeps one value for a name; use a json column", string(field.Name))
		}
		seen[string(field.Name)] = true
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

// spellLiteral takes PostgreSQL's own text for an array, a composite, a range or a multirange, and spells each
// value in it, so that "now" is no more welcome there than by itself. The punctuation is copied for PostgreSQL to judge.
func (c *converter) spellLiteral(text []byte) ([]byte, error) {
	if c.takesAnyText() {
		return text, nil
	}
	r := literalRewriter{rest: bytes.TrimSpace(text)}
	var err error
	switch c.kind {
	case kindArray:
		err = r.array(c.parts[0])
	case kindComposite:
		err = r.composite(c.parts)
	case kindRange:
		err = r.span(c.parts[0])
	default:
		err = r.spans(c.parts[0].parts[0])
	}
	if err == nil && len(r.rest) > 0 {
		err = errMalformedLiteral()
	}
	return r.done, err
}

func errMalformedLiteral() error {
	return model.Refuse(model.Invalid, "it is not written as PostgreSQL writes this type")
}

// spaces are the characters that PostgreSQL skips in a literal.
const spaces = " \t\n\r\v\f"

// literalRewriter moves a literal from rest to done.
type literalRewriter struct{ done, rest []byte }

// copyOne moves the next character if it is one of those given, and reports whether it was.
func (r *literalRewriter) copyOne(oneOf string) bool {
	if len(r.rest) == 0 || strings.IndexByte(oneOf, r.rest[0]) < 0 {
		return false
	}
	r.done = append(r.done, r.rest[0])
	r.rest = r.rest[1:]
	return true
}

func (r *literalRewriter) copyAll(anyOf string) {
	for r.copyOne(anyOf) {
		continue
	}
}

// read takes a field or a bound: the text before any of the ends, without its quotes and backslashes. It is nil if
// there is nothing at all.
func (r *literalRewriter) read(ends string) (text []byte) {
	inQuotes := false
	for len(r.rest) > 0 && (inQuotes || strings.IndexByte(ends, r.rest[0]) < 0) {
		if text == nil {
			text = []byte{}
		}
		b := r.rest[0]
		r.rest = r.rest[1:]
		isEscape := len(r.rest) > 0 && (b == '\\' || inQuotes && b == '"' && r.rest[0] == '"')
		switch {
		case isEscape:
			text = append(text, r.rest[0])
			r.rest = r.rest[1:]
		case b == '"':
			inQuotes = !inQuotes
		default:
			text = append(text, b)
		}
	}
	return text
}

// readElement takes an array's element. Unlike a field, it is either wholly in quotes or has none, and the spaces
// around it do not count. Whatever follows it is left for the next element, and PostgreSQL then misses the delimiter.
func (r *literalRewriter) readElement(ends string) (text []byte, isBare bool) {
	rest, isQuoted := bytes.CutPrefix(r.rest, []byte(`"`))
	if isQuoted {
		ends = ""
	}
	text = []byte{}
	isBare = !isQuoted
	length := 0 // This leaves out the spaces at the end.
	for len(rest) > 0 && rest[0] != '"' && strings.IndexByte(ends, rest[0]) < 0 {
		isEscaped := rest[0] == '\\' && len(rest) > 1
		if isEscaped {
			isBare = false
			rest = rest[1:]
		}
		text = append(text, rest[0])
		if isQuoted || isEscaped || strings.IndexByte(spaces, rest[0]) < 0 {
			length = len(text)
		}
		rest = rest[1:]
	}
	if isQuoted {
		rest = bytes.TrimPrefix(rest, []byte(`"`))
	}
	r.rest = rest
	return text[:length], isBare
}

// write adds a value in its spelling. Nil is a null field or an open bound, which are written as nothing.
func (r *literalRewriter) write(c *converter, text []byte) error {
	if text == nil {
		return nil
	}
	spelt, err := c.spell(text)
	r.done = appendQuoted(r.done, spelt)
	return err
}

func (r *literalRewriter) array(element *converter) error {
	const bounds = "[]:=+-0123456789" // As in [0:1]={a,b}.
	r.copyAll(bounds + spaces)
	if !r.copyOne("{") {
		return errMalformedLiteral()
	}
	punctuation := "{}" + string(element.Delimiter)
	for r.copyAll(punctuation + spaces); len(r.rest) > 0; r.copyAll(punctuation + spaces) {
		text, isBare := r.readElement(punctuation)
		if isBare && bytes.EqualFold(text, []byte("NULL")) {
			r.done = append(r.done, text...)
		} else if err := r.write(element, text); err != nil {
			return err
		}
	}
	return nil
}

func (r *literalRewriter) composite(fields []*converter) error {
	before := "("
	for _, field := range fields {
		if !r.copyOne(before) {
			return errMalformedLiteral()
		}
		text := r.read(",)")
		if err := r.write(field, text); err != nil {
			return err
		}
		before = ","
	}
	if !r.copyOne(")") {
		return errMalformedLiteral()
	}
	return nil
}

// span rewrites one range.
func (r *literalRewriter) span(bound *converter) error {
	const empty = "empty"
	if len(r.rest) >= len(empty) && bytes.EqualFold(r.rest[:len(empty)], []byte(empty)) {
		r.done = append(r.done, empty...)
		r.rest = r.rest[len(empty):]
		return nil
	}
	for _, before := range []string{"[(", ","} {
		if !r.copyOne(before) {
			return errMalformedLiteral()
		}
		text := r.read(",)]")
		if err := r.write(bound, text); err != nil {
			return err
		}
	}
	if !r.copyOne(")]") {
		return errMalformedLiteral()
	}
	return nil
}

// spans rewrites a multirange.
func (r *literalRewriter) spans(bound *converter) error {
	if !r.copyOne("{") {
		return errMalformedLiteral()
	}
	for r.copyAll(spaces); !r.copyOne("}"); r.copyAll("," + spaces) {
		if err := r.span(bound); err != nil {
			return err
		}
	}
	return nil
}
