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
	// index counts the body's objects from 1.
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
		if step == "" || step == ".." || path[0] == '$' {
			return source{}, model.Refuse(model.Invalid,
				"%v is not a path; use names joined by /, or one of $key, $header/NAME, $topic, $partition, $offset, $timestamp, $body, $index", path)
		}
	}
	return source{path: path, steps: steps}, nil
}

// find follows the steps from an object's fields. It returns nil for an absent field.
func (s source) find(fields []payload.Field) payload.JSON {
	var value payload.JSON
	for _, field := range fields {
		if string(field.Name) == s.steps[0] {
			value = field.Value
		}
	}
	for _, step := range s.steps[1:] {
		if value == nil || value.IsNull() {
			break
		}
		value = value.Member(step)
	}
	return value
}

// foldName drops a name's case and underscores.
func foldName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
