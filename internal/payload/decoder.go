package payload

import (
	"bytes"
	"encoding/json"
	"errors"

	"tidemark/internal/model"
	"tidemark/internal/payload/registry"
)

// Decoder reads the keys and bodies of one topic: by the schema registry if its serializers wrote them,
// and otherwise by the topic's encoding. Threads may share it.
//
// An error from any method is the message's own fault, unless it is a *model.FaultError, which means that the registry is down.
type Decoder struct {
	// Encoding is the topic's. Body, Text and Message need it.
	Encoding Encoding
	// Registry is nil if the cluster has none. Then nothing has a schema.
	Registry *registry.Registry
}

// Decoded is a key or a body after its schema, if it has one, has been applied.
type Decoded struct {
	// Data is JSON if BySchema is set, and otherwise the bytes as they were sent.
	Data     []byte
	BySchema bool
	// Encoding is the one that Data is in.
	Encoding Encoding
}

// HasSchema reports whether the bytes begin as the registry's serializers make them. It does not ask the registry.
func (d Decoder) HasSchema(data []byte) bool { return d.Registry.Frames(data) }

// Body applies a body's schema. With an error it returns the body as it was sent, so that it can still be shown.
func (d Decoder) Body(body []byte) (Decoded, error) {
	asSent := Decoded{Data: body, Encoding: d.Encoding}
	if !d.HasSchema(body) {
		return asSent, nil
	}
	text, err := d.Registry.Decode(body)
	if err != nil {
		return asSent, err
	}
	return Decoded{Data: text, BySchema: true, Encoding: UTF8()}, nil
}

// Key is Body for a key, and fails only if the registry is down. A small number in binary looks as if it had
// a schema, so a key that does not follow its schema is returned as it was sent.
func (d Decoder) Key(key []byte) (Decoded, error) {
	decoded, err := d.Body(key)
	if _, down := errors.AsType[*model.FaultError](err); down {
		return decoded, err
	}
	return decoded, nil
}

// Text returns a body as text in UTF-8.
func (d Decoder) Text(body []byte) ([]byte, error) {
	decoded, err := d.Body(body)
	if err != nil {
		return nil, err
	}
	return decoded.Encoding.Text(decoded.Data)
}

// Message is a message with its key and body decoded.
type Message struct {
	// Sent is the message as it came from Kafka.
	Sent *model.Message
	// Key is what a key with a schema says: a record as JSON, and a string as itself. Any other key is as it was sent.
	Key []byte
	// Text is the body in UTF-8. A tombstone has none.
	Text []byte
}

// IsTombstone reports whether the message has no body, which is not the same as an empty one.
func (m Message) IsTombstone() bool { return m.Sent.Body == nil }

// Message decodes a message's key and body. The result shares their memory.
func (d Decoder) Message(sent *model.Message) (Message, error) {
	m := Message{Sent: sent, Key: sent.Key}
	var err error
	if d.HasSchema(sent.Key) {
		if m.Key, err = d.keyText(sent.Key); err != nil {
			return m, err
		}
	}
	if !m.IsTombstone() {
		m.Text, err = d.Text(sent.Body)
	}
	return m, err
}

func (d Decoder) keyText(key []byte) ([]byte, error) {
	decoded, err := d.Key(key)
	if !decoded.BySchema || !json.Valid(decoded.Data) {
		return key, err
	}
	return JSON(bytes.TrimSpace(decoded.Data)).Text()
}
