package topic

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/outline"
)

// Message is a message in Kafka, made ready for people to read.
type Message struct {
	Partition int32
	// The key and the body are JSON if a schema has decoded them, and otherwise as they were sent.
	model.Message
	// Encoding is the one that the body is in.
	Encoding payload.Encoding
	// Size is the length of the body in Kafka, before any decoding or cutting.
	Size int
	// Decoded is set if a schema has decoded the key or the body.
	Decoded bool
	// Undecoded says why a body that has a schema is left as it was sent.
	Undecoded model.Phrase
	// Cut is set if only the beginning of the body is here; see Query.Whole.
	Cut bool
	// Digest is set if the query asks for it. It is made of the whole message.
	Digest outline.Digest
}

// asSent wraps a fetched record without decoding it. The bytes are shared with the fetch.
func asSent(record *kgo.Record, decoder payload.Decoder) Message {
	return Message{Partition: record.Partition, Message: kafka.MessageOf(record), Encoding: decoder.Encoding, Size: len(record.Value)}
}

// decode applies the schemas of the key and the body. It returns an error only if the registry is down; any other
// failure is the message's own, and goes in Undecoded.
func (m *Message) decode(decoder payload.Decoder) error {
	key, err := decoder.Key(&m.Message)
	if _, down := errors.AsType[*model.FaultError](err); down {
		if decoder.HasSchema(&m.Message) {
			m.Undecoded = problemOf(err)
		}
		return err
	}
	body, err := decoder.Body(&m.Message)
	m.Key = key.Data
	m.Body = body.Data
	m.Encoding = body.Encoding
	m.Decoded = key.BySchema || body.BySchema
	m.Undecoded = problemOf(err)
	if _, down := errors.AsType[*model.FaultError](err); down {
		return err
	}
	return nil
}

// Found is one message, read by its offset.
type Found struct {
	Message
	// Sent is the message byte for byte as Kafka has it.
	Sent model.Message
	// TopicID tells this topic from an earlier one with the same name.
	TopicID model.TopicID
}

// MessageAt reads the message at an offset. Any role may call it.
func (s *Service) MessageAt(ctx context.Context, actor model.Actor, cluster model.ClusterID, tp model.TopicPartition, offset int64) (Found, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return Found{}, err
	}
	notFound := model.Refuse(model.NotFound,
		"%v has no message at offset %v; it may have expired, been compacted, or belong to a transaction that was not committed", tp.Title(), offset)
	if tp.Partition < 0 {
		return Found{}, notFound
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return Found{}, err
	}
	offsets, err := c.offsetsOf(ctx, tp.Topic)
	if err != nil {
		return Found{}, err
	}
	log := offsets.Partition(tp)
	if log.Err != nil && int(tp.Partition) < len(offsets[tp.Topic].Partitions) {
		return Found{}, model.Refuse(model.Unavailable, "Partition %v cannot be read: %v", tp.Partition, log.Err)
	}
	if log.Err != nil || offset < log.Earliest || offset >= log.Stable {
		return Found{}, notFound
	}
	// Kafka returns one whole batch however few bytes are asked for.
	records, _, err := c.client.Fetch(ctx, tp, log, offset, 1)
	if err != nil {
		return Found{}, model.Refuse(model.Unavailable, "Partition %v cannot be read: %v", tp.Partition, err)
	}
	if len(records) == 0 || records[0].Offset != offset || records[0].Attrs.IsControl() {
		return Found{}, notFound
	}
	decoder := c.decoderOf(tp.Topic)
	message := asSent(records[0], decoder)
	found := Found{Message: message, Sent: message.Message, TopicID: log.TopicID}
	_ = found.decode(decoder) // With the registry down, the message is still shown as it was sent.
	return found, nil
}

// Line is a message in JSON Lines. Bytes that are not text go in the base64 fields.
type Line struct {
	Partition   int32           `json:"partition"`
	Offset      int64           `json:"offset"`
	Timestamp   time.Time       `json:"timestamp"`
	Key         *string         `json:"key"`
	KeyBase64   []byte          `json:"key_base64,omitempty"`
	Value       *string         `json:"value"`
	ValueBase64 []byte          `json:"value_base64,omitempty"`
	Headers     json.RawMessage `json:"headers"`
}

// Line renders the message for programs.
func (m Message) Line() Line {
	line := Line{Partition: m.Partition, Offset: m.Offset, Timestamp: m.ProducedAt.UTC(), Headers: json.RawMessage("[]")}
	line.Key, line.KeyBase64 = model.TextOrBytes(m.Key)
	line.Value, line.ValueBase64 = model.TextOrBytes(m.Body)
	if packed := m.Headers.Pack(); packed != nil {
		line.Headers = packed
	}
	return line
}
