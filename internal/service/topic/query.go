// Package topic looks into Kafka for people: messages, topics and groups. It joins no group and moves no position.
package topic

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
	"tidemark/internal/payload/registry"
)

// Query chooses messages of one topic.
type Query struct {
	Topic string
	// Partition is nil for all, merged by time.
	Partition *int32
	// Backward reads from the newest. Offset, if set, is the first to be read in each partition.
	Backward bool
	Offset   *int64
	// From and Until bound the messages' times, both included.
	From, Until time.Time
	Filter      Filter
	// Cursor is where an earlier page ended, and Floor where a live tail has already been.
	Cursor, Floor Cursor
	// Limit is the most messages to return, and Budget how long to look for them. Zero is no limit.
	Limit  int
	Budget time.Duration
	// Whole keeps bodies whole. Otherwise they are cut, so that a page of large messages takes little memory.
	Whole bool
}

// Cursor has an offset for each partition, by its number.
type Cursor []int64

func (c Cursor) String() string {
	var packed []byte
	for _, offset := range c {
		packed = binary.AppendUvarint(packed, uint64(offset))
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

// ParseCursor reverses String.
func ParseCursor(text string) (cursor Cursor, _ error) {
	packed, err := base64.RawURLEncoding.DecodeString(text)
	for reader := bytes.NewReader(packed); err == nil && reader.Len() > 0; {
		var offset uint64
		offset, err = binary.ReadUvarint(reader)
		cursor = append(cursor, max(int64(offset), 0))
	}
	if err != nil {
		return nil, model.Refuse(model.Invalid, "the value of %v cannot be read; correct the address, or open the page again", "cursor")
	}
	return cursor, nil
}

// Filter chooses messages by their content. The zero value takes all.
type Filter struct {
	spellings [][]byte
	// field keeps scratch space, so each reader has its own copy of the filter.
	field   payload.Search
	objects envelope.Reader
}

// NewFilter looks for a text in the key, the body or a header, and for a field with exactly a value. Either may be empty.
func NewFilter(text, path, value string) Filter {
	f := Filter{field: payload.Search{Value: []byte(value)}}
	if text != "" {
		f.spellings = payload.Spellings(text)
	}
	if path = strings.Trim(path, "/ "); path != "" {
		f.field.Path = strings.Split(path, "/")
	}
	return f
}

func (f *Filter) holds(data []byte) bool {
	for _, spelling := range f.spellings {
		if bytes.Contains(data, spelling) {
			return true
		}
	}
	return false
}

// takes is given a message whose key and body have been decoded.
func (f *Filter) takes(m *model.Message, encoding payload.Encoding) bool {
	found := f.spellings == nil || f.holds(m.Key) || f.holds(m.Body)
	for i := 0; !found && i < len(m.Headers); i++ {
		found = f.holds([]byte(m.Headers[i].Key)) || f.holds(m.Headers[i].Value)
	}
	if !found || f.field.Path == nil {
		return found
	}
	text, err := encoding.Text(m.Body)
	return err == nil && f.objects.Finds(&f.field, text)
}

// Record is a message as the viewer has it.
type Record struct {
	Partition int32
	// Message has the key and the body decoded by their schemas, if they have any. Size is the body's as it is stored.
	model.Message
	Size         int
	Decoded, Cut bool
	// Undecoded says why a message with a schema could not be decoded.
	Undecoded model.Phrase
}

// decode replaces framed bytes with JSON. It returns an error only if the registry is down.
func (r *Record) decode(schemas *registry.Registry) error {
	decoder := payload.Decoder{Registry: schemas}
	key, err := decoder.Key(r.Key)
	if err != nil {
		return err
	}
	body, err := decoder.Body(r.Body)
	r.Key = key.Data
	r.Body = body.Data
	r.Decoded = key.BySchema || body.BySchema
	if err != nil {
		r.Undecoded = model.PhraseOf(err)
	}
	if _, down := errors.AsType[*model.FaultError](err); down {
		return err
	}
	return nil
}
