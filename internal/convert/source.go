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
	payload.Message
	// index counts the body's objects, or a section's rows, from 1.
	index int
}

func decimal(n int64) ([]byte, bool) { return strconv.AppendInt(nil, n, 10), true }

var properties = map[string]func(in *input) ([]byte, bool){
	"$key":       func(in *input) ([]byte, bool) { return in.Key, true },
	"$body":      func(in *input) ([]byte, bool) { return in.Text, true },
	"$topic":     func(in *input) ([]byte, bool) { return []byte(in.Topic), true },
	"$partition": func(in *input) ([]byte, bool) { return decimal(int64(in.Partition)) },
	"$offset":    func(in *input) ([]byte, bool) { return decimal(in.Sent.Offset) },
	"$index":     func(in *input) ([]byte, bool) { return decimal(int64(in.index)) },
	"$timestamp": func(in *input) ([]byte, bool) {
		return in.Sent.ProducedAt.UTC().AppendFormat(nil, time.RFC3339Nano), true
	},
}

func parseSource(path string) (source, error) {
	if name, ok := strings.CutPrefix(path, "$header/"); ok {
		return source{path: path, property: func(in *input) ([]byte, bool) {
			header, present := in.Sent.Headers.Last(name)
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

// foldName drops a name's case and underscores, and an attribute's mark.
func foldName(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "@"), "_", ""))
}
