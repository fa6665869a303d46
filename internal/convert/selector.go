package convert

import (
	"strconv"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// selector says where a value is: at a path in the object, or in a property of the message such as $key.
// The zero value selects nothing.
type selector struct {
	// text is the selector as the rule has it.
	text      string
	path      payload.Path
	property  property
	suspicion suspicion
}

// property returns a value that is not in the object. Nil is null.
type property func(in *input) (value []byte, present bool)

// input is the message being converted.
type input struct {
	model.Origin
	payload.Message
	// index counts the body's objects, or a section's rows, from 1.
	index int
}

func decimal(n int64) ([]byte, bool) { return strconv.AppendInt(nil, n, 10), true }

var properties = map[string]property{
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

const headerPrefix = "$header/"

func headerProperty(name string) property {
	return func(in *input) ([]byte, bool) {
		header, present := in.Sent.Headers.Last(name)
		return header.Value, present
	}
}

func parseSelector(text string) (selector, error) {
	if name, ok := strings.CutPrefix(text, headerPrefix); ok {
		return selector{text: text, property: headerProperty(name), suspicion: suspect(text, nil)}, nil
	}
	if property, ok := properties[text]; ok {
		return selector{text: text, property: property}, nil
	}
	path, ok := payload.ParsePath(text)
	if !ok || strings.HasPrefix(text, "$") {
		return selector{}, model.Refuse(model.Invalid,
			"%v is not a path; use names joined by /, or one of $key, $header/NAME, $topic, $partition, $offset, $timestamp, $body, $index", text)
	}
	return selector{text: text, path: path, suspicion: suspect(text, path)}, nil
}
