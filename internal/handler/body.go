package handler

import "tidemark/internal/payload"

// Body says how a handler is given a message's body.
type Body struct {
	Binary   bool
	Encoding payload.Encoding
}

// decode returns the body as text in UTF-8, unless it is binary data or a tombstone's.
func (b Body) decode(body []byte) ([]byte, error) {
	if b.Binary || body == nil {
		return body, nil
	}
	return b.Encoding.Text(body)
}
