// Package payload turns a message's bytes into text and documents.
package payload

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/model"
)

// MaxBodyBytes is the largest body that is processed. A larger one is stored, and fails.
const MaxBodyBytes = 64 << 20

// CheckSize refuses a body over the limit.
func CheckSize(body []byte) error {
	if len(body) > MaxBodyBytes {
		return fmt.Errorf("the body is %d bytes, over the limit of 64 MiB", len(body))
	}
	return nil
}

// Encoding decodes bodies to UTF-8.
type Encoding struct {
	name  string
	codec encoding.Encoding
}

// LookupEncoding finds an encoding by any of its usual names.
func LookupEncoding(name string) (Encoding, error) {
	codec, err := htmlindex.Get(name)
	if err != nil || codec == encoding.Replacement {
		return Encoding{}, model.Refuse(model.Invalid, "encoding %v is unknown; use a name such as utf-8, windows-1251 or utf-16le", name)
	}
	return Encoding{name, codec}, nil
}

var byteOrderMarks = []struct {
	mark string
	Encoding
}{
	{"\xef\xbb\xbf", Encoding{"utf-8", unicode.UTF8}},
	{"\xff\xfe", Encoding{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}},
	{"\xfe\xff", Encoding{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}},
}

// Text decodes a body; a byte order mark overrides the encoding. It never substitutes a character.
func (e Encoding) Text(body []byte) ([]byte, error) {
	for _, marked := range byteOrderMarks {
		if len(body) >= len(marked.mark) && string(body[:len(marked.mark)]) == marked.mark {
			e, body = marked.Encoding, body[len(marked.mark):]
			break
		}
	}
	text, ok := e.decode(body)
	if !ok {
		return nil, fmt.Errorf("the body is not valid %s; set the topic's encoding, or turn binary data on", e.name)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the body holds a zero character, which PostgreSQL's text cannot; set the topic's encoding, or turn binary data on")
	}
	return text, nil
}

func (e Encoding) decode(body []byte) ([]byte, bool) {
	if e.codec == unicode.UTF8 || len(body) == 0 {
		return body, utf8.Valid(body)
	}
	text, err := e.codec.NewDecoder().Bytes(body)
	if err != nil || !bytes.ContainsRune(text, utf8.RuneError) {
		return text, err == nil
	}
	// The decoder writes U+FFFD for bad bytes; a real one survives the way back.
	original, err := e.codec.NewEncoder().Bytes(text)
	return text, err == nil && bytes.Equal(original, body)
}
