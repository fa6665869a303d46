package convert

import (
	"strconv"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// source is where a column's value comes from: steps into the object, or a property of the message.
type source struct {
	path     string
	steps    []string
	property func(in *input) (value []byte, present bool)
}

// input is the message being converted.
type input struct {
	model.Origin
	*model.Message
	text []byte
	// index counts the body's objects, or a section's rows, from 1.
	index int
}

func decimal(n int64) ([]byte, bool) { return strconv.AppendInt(nil, n, 10), true }

var properties = map[string]func(in *input) ([]byte, bool){
	"$key":       func(in *input) ([]byte, bool) { return in.Key, true },
	"$body":      func(in *input) ([]byte, bool) { return in.text, true },
	"$topic":     func(in *input) ([]byte, bool) { return []byte(in.Topic), true },
	"$partition": func(in *input) ([]byte, bool) { return decimal(int64(in.Partition)) },
	"$offset":    func(in *input) ([]byte, bool) { return decimal(in.Offset) },
	"$index":     func(in *input) ([]byte, bool) { return decimal(int64(in.index)) },
	"$timestamp": func(in *input) ([]byte, bool) { return in.ProducedAt.UTC().AppendFormat(nil, time.RFC3339Nano), true },
}

func parseSource(path string) (source, error) {
	if name, ok := strings.CutPrefix(path, "$header/"); ok {
		return source{path: path, property: func(in *input) ([]byte, bool) {
			header, present := in.Headers.Last(name)
			return header.Value, present
		}}, nil
	}
	if property, ok := properties[path]; ok {
		return source{path: path, property: property}, nil
	}
	steps := strings.Split(path, "/")
	for _, step := range steps {
		if step == "" || path[0] == '$' {
			return source{}, model.Refuse(model.Invalid,
				"%v is not a path; use names joined by /, or one of $key, $header/NAME, $topic, $partition, $offset, $timestamp, $body, $index", path)
		}
	}
	return source{path: path, steps: steps}, nil
}

// scope is a value with the way back to what holds it.
type scope struct {
	payload.Value
	parent *scope
	fields []payload.Field
}

func (s *scope) up() *scope {
	if s.parent == nil && s.XML != nil && s.XML.Parent != nil {
		s.parent = &scope{Value: payload.Value{XML: s.XML.Parent}}
	}
	return s.parent
}

// walk adds what the steps lead to. A step through an array or a repeated element leads to several values,
// and one through null to null.
func (s *scope) walk(steps []string, found []scope) []scope {
	switch {
	case len(steps) == 0:
		return append(found, *s)
	case steps[0] == ".":
		return s.walk(steps[1:], found)
	case steps[0] == "..":
		if parent := s.up(); parent != nil {
			return parent.walk(steps[1:], found)
		}
		return found
	case s.IsNull():
		return append(found, *s)
	case s.fields == nil:
		s.fields = s.Untyped().Fields()
	}
	if s.XML == nil {
		if value, ok := payload.Last(s.fields, steps[0]); ok {
			return s.enter(value, steps[1:], found)
		}
		return found
	}
	for _, field := range s.fields {
		if string(field.Name) == steps[0] {
			found = s.enter(field.Value, steps[1:], found)
		}
	}
	return found
}

func (s *scope) enter(value payload.Value, steps []string, found []scope) []scope {
	if len(steps) == 0 {
		return append(found, scope{Value: value, parent: s})
	}
	_ = eachItem(value, func(item payload.Value) error {
		if found = (&scope{Value: item, parent: s}).walk(steps, found); len(found) > payload.MaxValues {
			return payload.ErrTooManyValues // The caller sees the same.
		}
		return nil
	})
	return found
}

// eachItem visits an array's items, or any other value by itself.
func eachItem(value payload.Value, visit func(payload.Value) error) error {
	if value = value.Untyped(); value.IsArray() {
		return value.Items(func(item payload.Value) error { return visit(item.Untyped()) })
	}
	return visit(value)
}

// foldName drops a name's case and underscores, and an attribute's mark.
func foldName(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "@"), "_", ""))
}
