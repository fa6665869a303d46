package topic

import (
	"encoding/json"
	"time"

	"tidemark/internal/model"
)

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

// Line renders the record for programs.
func (r Record) Line() Line {
	line := Line{Partition: r.Partition, Offset: r.Offset, Timestamp: r.ProducedAt.UTC(), Headers: json.RawMessage("[]")}
	line.Key, line.KeyBase64 = model.TextOrBytes(r.Key)
	line.Value, line.ValueBase64 = model.TextOrBytes(r.Body)
	if packed := r.Headers.Pack(); packed != nil {
		line.Headers = packed
	}
	return line
}
