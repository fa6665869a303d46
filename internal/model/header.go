package model

import (
	"encoding/json"
	"fmt"
)

// Header is a Kafka record header. A nil Value is null.
type Header struct {
	Key   string
	Value []byte
}

// Headers keeps order and duplicates.
type Headers []Header

// packedHeader holds each part as text where it is text, and in base64 where it is not.
type packedHeader struct {
	Key         *string `json:"key"`
	KeyBase64   []byte  `json:"key_base64,omitempty"`
	Value       *string `json:"value"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

// TextOrBytes returns b as text if it is text, and as bytes if not. Both are nil for null.
func TextOrBytes(b []byte) (*string, []byte) {
	if b == nil || !IsText(b) {
		return nil, b
	}
	return new(string(b)), nil
}

func fromTextOrBytes(text *string, b []byte) []byte {
	if text != nil {
		return []byte(*text)
	}
	return b
}

// Pack renders the headers as the JSON list that is stored and given to handlers, or nil if there are none.
func (hs Headers) Pack() []byte {
	if len(hs) == 0 {
		return nil
	}
	packed := make([]packedHeader, len(hs))
	for i, header := range hs {
		packed[i].Key, packed[i].KeyBase64 = TextOrBytes([]byte(header.Key))
		packed[i].Value, packed[i].ValueBase64 = TextOrBytes(header.Value)
	}
	encoded, _ := json.Marshal(packed) // Strings and bytes always encode.
	return encoded
}

// UnpackHeaders reverses Pack.
func UnpackHeaders(encoded []byte) (Headers, error) {
	if encoded == nil {
		return nil, nil
	}
	var packed []packedHeader
	if err := json.Unmarshal(encoded, &packed); err != nil {
		return nil, fmt.Errorf("unpack headers: %w", err)
	}
	headers := make(Headers, len(packed))
	for i, header := range packed {
		headers[i] = Header{
			Key:   string(fromTextOrBytes(header.Key, header.KeyBase64)),
			Value: fromTextOrBytes(header.Value, header.ValueBase64),
		}
	}
	return headers, nil
}

// Last returns the last header with that key, as Kafka's own clients do.
func (hs Headers) Last(key string) (Header, bool) {
	for i := len(hs) - 1; i >= 0; i-- {
		if hs[i].Key == key {
			return hs[i], true
		}
	}
	return Header{}, false
}
