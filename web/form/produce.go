package form

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// Produce is the form of a new message. Key and Body are in base64 if Base64 is set.
type Produce struct {
	Head
	Key       string `schema:"key"`
	EmptyKey  bool   `schema:"empty_key"`
	Body      string `schema:"body"`
	Headers   string `schema:"headers"`
	Partition string `schema:"partition"`
	Tombstone bool   `schema:"tombstone"`
	Base64    bool   `schema:"base64"`
}

// ProduceOf fills the form to send a message again, in whichever way keeps every byte.
func ProduceOf(partition int32, m model.Message) Produce {
	f := Produce{Key: string(m.Key), EmptyKey: m.Key != nil && len(m.Key) == 0, Body: string(m.Body), Partition: fmt.Sprint(partition), Tombstone: m.Body == nil}
	// A browser changes line ends, and drops a text area's first one.
	if f.Base64 = !model.IsText(m.Key) || !model.IsText(m.Body) || strings.ContainsAny(f.Key, "\r\n") || strings.Contains(f.Body, "\r") || strings.HasPrefix(f.Body, "\n"); f.Base64 {
		f.Key, f.Body = base64.StdEncoding.EncodeToString(m.Key), base64.StdEncoding.EncodeToString(m.Body)
	}
	for _, header := range m.Headers {
		f.Headers += header.Key + ": " + string(header.Value) + "\n"
	}
	if typed, err := parseHeaders(f.Headers); err != nil || !model.IsText([]byte(f.Headers)) || strings.Contains(f.Headers, "\r") || !bytes.Equal(typed.Pack(), m.Headers.Pack()) {
		f.Headers = string(m.Headers.Pack())
	}
	return f
}

// parseHeaders takes lines of name: value, or the JSON list that can also hold null and bytes.
func parseHeaders(text string) (headers model.Headers, err error) {
	refusal := model.RefuseField("headers", "write each header on a line of its own, as name: value")
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		if headers, err = model.UnpackHeaders([]byte(text)); err != nil {
			return nil, refusal
		}
		return headers, nil
	}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			headers = append(headers, model.Header{Key: strings.TrimSpace(name), Value: []byte(strings.TrimSpace(value))})
		} else if strings.TrimSpace(line) != "" {
			return nil, refusal
		}
	}
	return headers, nil
}

func (f *Produce) bytes(field, text string) ([]byte, error) {
	if !f.Base64 {
		return []byte(text), nil
	}
	data, err := base64.StdEncoding.AppendDecode([]byte{}, []byte(strings.Join(strings.Fields(text), "")))
	if err != nil {
		return nil, model.RefuseField(field, "bytes must be a string in base64")
	}
	return data, nil
}

// Message returns the message and the partition that it is for.
func (f *Produce) Message() (partition int32, m model.Message, _ error) {
	var errs [4]error
	if f.Key != "" || f.EmptyKey {
		m.Key, errs[0] = f.bytes("key", f.Key)
	}
	if !f.Tombstone {
		m.Body, errs[1] = f.bytes("body", f.Body)
	}
	m.Headers, errs[2] = parseHeaders(f.Headers)
	chosen, err := optionalPartition(f.Partition)
	return *cmp.Or(chosen, new(int32(kafka.AnyPartition))), m, model.All(append(errs[:], err)...)
}
