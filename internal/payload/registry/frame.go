package registry

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"tidemark/internal/model"
)

// The headers in which a serializer may name the schemas, in place of a prefix.
const (
	keyHeader   = "__key_schema_id"
	valueHeader = "__value_schema_id"
)

// A schema's name on the wire is a byte that says its form, and then a 4-byte id or a 16-byte GUID.
const (
	idForm     = 0
	idLength   = 1 + 4
	guidForm   = 1
	guidLength = 1 + 16
)

// schemaName is how a message names its schema: by GUID if that is set, and otherwise by id.
type schemaName struct {
	id   int
	guid string
}

func (n schemaName) String() string {
	if n.guid != "" {
		return n.guid
	}
	return strconv.Itoa(n.id)
}

// frame is a key or a body, taken apart.
type frame struct {
	name    schemaName
	payload []byte
	// Protobuf's message indexes follow the schema's name. If that is in a header they are in headerRest, and otherwise
	// they begin the payload.
	inHeader   bool
	headerRest []byte
}

// prefixFrame reads bytes that begin with a zero and a schema's id. The id's first byte must be zero too, as it is for
// a registry's first 16 million schemas. That tells a prefix from text in UTF-16.
func prefixFrame(data []byte) (frame, bool) {
	if len(data) < idLength || data[0] != idForm || data[1] != 0 {
		return frame{}, false
	}
	return frame{name: idOf(data), payload: data[idLength:]}, true
}

// headerFrame reads the last header with the given key. A value in neither form names no schema, and neither does
// the header of a null key or body.
func headerFrame(headers model.Headers, key string, data []byte) (frame, bool) {
	var value []byte
	for _, header := range headers {
		if header.Key == key {
			value = header.Value
		}
	}
	f := frame{payload: data, inHeader: true}
	switch {
	case data == nil:
		return frame{}, false
	case len(value) >= idLength && value[0] == idForm:
		f.name = idOf(value)
		f.headerRest = value[idLength:]
	case len(value) >= guidLength && value[0] == guidForm:
		f.name = schemaName{guid: uuidText(value[1:guidLength])}
		f.headerRest = value[guidLength:]
	default:
		return frame{}, false
	}
	return f, true
}

func idOf(data []byte) schemaName {
	return schemaName{id: int(binary.BigEndian.Uint32(data[1:idLength]))}
}

// uuidText spells 16 bytes as a UUID.
func uuidText(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// NamesBodySchema reports whether a message names a schema for its body, in a header or in a prefix.
func NamesBodySchema(m *model.Message) bool {
	_, hasPrefix := prefixFrame(m.Body)
	_, hasHeader := headerFrame(m.Headers, valueHeader, m.Body)
	return hasPrefix || hasHeader
}

// WithoutSchemaHeaders returns a copy of the headers for a message whose key and body have been replaced by text.
func WithoutSchemaHeaders(headers model.Headers) model.Headers {
	return slices.DeleteFunc(slices.Clone(headers), func(h model.Header) bool { return h.Key == keyHeader || h.Key == valueHeader })
}
