package model

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"
	"unicode/utf8"
)

// Message is a Kafka record as it is stored. A nil Key or Body is null, which differs from empty.
type Message struct {
	Offset     int64
	ProducedAt time.Time
	Key        []byte
	Body       []byte
	Headers    Headers
}

// Size estimates the memory that the message holds.
func (m *Message) Size() int {
	const messageOverhead, headerOverhead = 104, 40
	size := messageOverhead + len(m.Key) + len(m.Body)
	for _, header := range m.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}

// IsText reports whether PostgreSQL's text can hold the bytes.
func IsText(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }

// KeyHash stands for a key in holds. The zero value stands for no key.
type KeyHash [sha256.Size]byte

// HashKey hashes a Kafka key.
func HashKey(key []byte) KeyHash {
	if key == nil {
		return KeyHash{}
	}
	return sha256.Sum256(key)
}

// LanesByKey is the number of lanes that a partition has under OrderKey. It is part of the storage format.
const LanesByKey = 64

// Lane is the key's lane under OrderKey.
func (h KeyHash) Lane() int { return int(h[0]) % LanesByKey }

// PartitionID identifies one partition of one topic on one bus.
type PartitionID int64

// InboxPartition is a Kafka partition together with its id on one bus.
type InboxPartition struct {
	ID PartitionID
	TopicPartition
}

// Place locates a message among its partition's batches. Unlike an offset it never repeats.
type Place struct {
	Batch int64
	Index int
}

// Compare orders places as their messages were read.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Batch, other.Batch), cmp.Compare(p.Index, other.Index))
}

// Before reports whether p was read earlier than other.
func (p Place) Before(other Place) bool { return p.Compare(other) < 0 }

// MessageID identifies an inbox entry for good.
type MessageID struct {
	Partition PartitionID
	Place
}

func (id MessageID) String() string { return fmt.Sprintf("%d-%d-%d", id.Partition, id.Batch, id.Index) }

// ParseMessageID reads what String wrote.
func ParseMessageID(text string) (MessageID, error) {
	var id MessageID
	_, err := fmt.Sscanf(text, "%d-%d-%d", &id.Partition, &id.Batch, &id.Index)
	fitsDatabase := id.Partition > 0 && id.Index == int(int32(id.Index))
	if err != nil || id.String() != text || !fitsDatabase {
		return id, Refuse(Invalid, "%v is not a message id; an id looks like 3-17-0", text)
	}
	return id, nil
}

// Batch is consecutive messages of one partition, stored as one row.
type Batch struct {
	Partition PartitionID
	Number    int64
	Consumer  ConsumerID
	StoredAt  time.Time
	TopicID   TopicID
	Replay    Replay
	Messages  []Message
	// Bytes is the sum of the messages' sizes.
	Bytes int
}

// Replay marks the offsets before Until as read again on purpose. Each rewind makes a new Mark.
type Replay struct {
	Mark  [16]byte
	Until int64
}

// IdempotencyKey names one record's processing to a service. It comes from nothing that a restored backup would count
// differently. again is the mark of a "process again", or zero.
func (b *Batch) IdempotencyKey(groupID string, tp TopicPartition, offset int64, again [16]byte) string {
	var replay [16]byte
	if offset < b.Replay.Until {
		replay = b.Replay.Mark
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %x %d %d %x %x", groupID, tp.Topic, b.TopicID, tp.Partition, offset, replay, again)))
}

// Origin is where a group of messages came from.
type Origin struct {
	Consumer string
	TopicPartition
	// IdempotencyKey is that of a message which is added to an HTTP handler's work without a key of its own.
	IdempotencyKey string
	// MayTruncate is set once it is known that emptying a table cannot overtake or undo another message.
	MayTruncate bool
}

// Status is what has become of an inbox entry.
type Status string

// The statuses.
const (
	StatusNew       Status = "new"
	StatusProcessed Status = "processed"
	StatusCancelled Status = "cancelled"
	StatusRetrying  Status = "retrying"
	StatusFailed    Status = "failed"
	StatusHeld      Status = "held"
)

// Statuses lists every Status.
func Statuses() []Status {
	return []Status{StatusNew, StatusProcessed, StatusCancelled, StatusRetrying, StatusFailed, StatusHeld}
}

// IsFinished reports whether nothing more will happen to the message.
func (s Status) IsFinished() bool { return s == StatusProcessed || s == StatusCancelled }

// InboxEntry is a message in a list.
type InboxEntry struct {
	ID MessageID
	TopicPartition
	Offset int64
	Key    []byte
	Status Status
	Reason Reason

	Bus      BusID
	Consumer ConsumerID
	StoredAt time.Time
	Attempts int
	RetryAt  *time.Time
}

// FailureGroup is the failed messages of one topic that have one cause.
type FailureGroup struct {
	Bus   BusID
	Topic string
	// Cause chooses the group's messages in a filter of the inbox, and Example is the reason of one of them.
	Cause    string
	Example  Reason
	Messages int64
	LastAt   time.Time
}
