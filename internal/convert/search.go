package convert

import (
	"bytes"

	"tidemark/internal/payload"
)

// Search looks for one value at one path, in body after body.
type Search struct {
	Steps []string
	Value []byte

	scanner payload.Scanner
	ends    []scope
}

// In reports whether the path leads to the value in any object of a body.
func (s *Search) In(text []byte) (found bool) {
	// Without escapes, a value is written as itself.
	if !payload.IsXML(text) && bytes.IndexByte(text, '\\') < 0 && !bytes.Contains(text, s.Value) {
		return false
	}
	_ = s.scanner.Objects(text, func(o payload.Object) error { // A body that does not parse has no fields.
		s.ends = (&scope{Value: o.Value, fields: o.Fields}).walk(s.Steps, s.ends[:0])
		for _, end := range s.ends {
			_ = eachItem(end.Value, func(item payload.Value) error {
				written, err := item.Text()
				found = found || err == nil && bytes.Equal(written, s.Value)
				return nil
			})
		}
		return nil
	})
	return found
}
