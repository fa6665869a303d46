package model

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
)

// MessageIDHeader is the header in which every sent message carries its id.
const MessageIDHeader = "tidemark-id"

// OutgoingID identifies a message in every database that has it, through retries and restores. It is the time when the
// message was queued, followed by its number in the queue, as the SQL function tidemark.message_id makes it.
type OutgoingID [16]byte

// Number is the message's place in the queue.
func (id OutgoingID) Number() int64 { return int64(binary.BigEndian.Uint64(id[8:])) }

// Append writes the id as a UUID.
func (id OutgoingID) Append(text []byte) []byte {
	for i, part := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10], id[10:]} {
		if i > 0 {
			text = append(text, '-')
		}
		text = hex.AppendEncode(text, part)
	}
	return text
}

func (id OutgoingID) String() string { return string(id.Append(nil)) }

// ParseOutgoingID reverses String.
func ParseOutgoingID(text string) (OutgoingID, error) {
	bytes, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), "-", ""))
	if err != nil || len(bytes) != len(OutgoingID{}) || OutgoingID(bytes).Number() == 0 {
		return OutgoingID{}, RefuseField("id", "%v is not the id of an outgoing message; copy it from the header tidemark-id, or from the outbox", text)
	}
	return OutgoingID(bytes), nil
}

// Outgoing is a message on its way to Kafka.
type Outgoing struct {
	Number   int64
	QueuedAt time.Time
	Topic    string
	// A nil Key or Body is null. PackedHeaders are as Headers.Pack gives them.
	Key, Body, PackedHeaders []byte
	// RowKey is set for a change of a table. It is a JSON object of the row's primary key.
	RowKey []byte
}

// ID returns the message's id.
func (o *Outgoing) ID() (id OutgoingID) {
	const postgresEpoch = 946_684_800_000_000 // In Unix microseconds.
	binary.BigEndian.PutUint64(id[:8], uint64(o.QueuedAt.UnixMicro()-postgresEpoch))
	binary.BigEndian.PutUint64(id[8:], uint64(o.Number))
	return id
}

// Bytes is the message's size, without Kafka's framing.
func (o *Outgoing) Bytes() int { return len(o.Key) + len(o.Body) + len(o.PackedHeaders) }

// TopicKey names the messages that must keep their order: those of one topic with one key.
type TopicKey [sha256.Size]byte

// TopicKey reports false for a message with no key, which waits for no other.
func (o *Outgoing) TopicKey() (_ TopicKey, hasKey bool) {
	if o.Key == nil {
		return TopicKey{}, false
	}
	return sha256.Sum256(append([]byte(o.Topic+"\x00"), o.Key...)), true
}

// Marker says which batch a producer sent last. It is written in the batch's own Kafka transaction.
type Marker struct {
	// Producer is only for people who look at the state topic.
	Producer string `json:"producer"`
	Batch    int64  `json:"batch"`
	// Nonce tells apart the batches that two copies of a database have sealed under one number.
	Nonce string `json:"nonce"`
	// Messages counts those that were sent, and not set aside.
	Messages int `json:"messages"`
	// Offset is the marker's own, in the state topic.
	Offset int64 `json:"-"`
}

// Halt is a disagreement between Kafka and the database, which a person must settle.
type Halt struct {
	// IsBehind is set if Kafka lacks batches that it had confirmed. Otherwise it has some that the database does not know of.
	IsBehind bool `json:"is_behind"`
	// KafkaBatch is zero if Kafka has no marker.
	KafkaBatch    int64 `json:"kafka_batch"`
	DatabaseBatch int64 `json:"database_batch"`
}

// Phrase says what has happened, and the ways on.
func (h Halt) Phrase() Phrase {
	if h.IsBehind {
		return Say("Kafka has lost what it was sent: its last batch is %v, and the database's is %v. Check the cluster's address and the state topic, and then resume the producer, with or without sending the kept batches again",
			h.KafkaBatch, h.DatabaseBatch)
	}
	return Say("Kafka has batch %v, which this database did not send; its own last is %v. It may have been restored from a backup, or a copy of it may be sending. If this is the right database, resume the producer; what was queued at the backup may be sent a second time",
		h.KafkaBatch, h.DatabaseBatch)
}

// OutboxStatus is what has become of an outgoing message.
type OutboxStatus string

// The statuses.
const (
	OutboxQueued    OutboxStatus = "queued"
	OutboxSent      OutboxStatus = "sent"
	OutboxFailed    OutboxStatus = "failed"
	OutboxHeld      OutboxStatus = "held"
	OutboxCancelled OutboxStatus = "cancelled"
)

// OutboxStatuses lists the statuses, worst first.
func OutboxStatuses() []OutboxStatus {
	return []OutboxStatus{OutboxFailed, OutboxHeld, OutboxQueued, OutboxSent, OutboxCancelled}
}

// OutboxEntry is an outgoing message with what has become of it.
type OutboxEntry struct {
	Outgoing
	Bus    BusID
	Status OutboxStatus
	Reason Phrase
	SentAt *time.Time
	// Partition and Offset are nil until the message is sent, and stay so if Kafka's answer was lost.
	Partition *int32
	Offset    *int64
}

// ShownKey is the Kafka key or, for a row that has not been read yet, its primary key.
func (e *OutboxEntry) ShownKey() []byte {
	if e.Key == nil {
		return e.RowKey
	}
	return e.Key
}

// OutboxFilter chooses outgoing messages. A field left at zero chooses all.
type OutboxFilter struct {
	Bus    BusID
	Topic  string
	Status OutboxStatus
	Key    []byte
	// Contains is looked for in the key and the body, as they read once escapes are resolved.
	Contains   string
	IgnoreCase bool
	// Numbers leaves out all other messages, unless it is nil. A search for Contains finds them.
	Numbers []int64
	ID      OutgoingID
	// UpTo leaves out the messages with higher numbers.
	UpTo int64
	// WithBodies makes a list read the bodies too.
	WithBodies    bool
	Offset, Limit int
}

// Queue sums up a producer's messages.
type Queue struct {
	// Queued messages will be sent with nobody's help. Finished ones have been sent or skipped.
	Queued, Failed, Held, Finished int64
	// OldestAt is when the oldest of the queued was queued. It is nil if there is none.
	OldestAt *time.Time
	// Halt is nil unless the producer waits for a person.
	Halt *Halt
}

// Age is how long the oldest queued message has waited, or zero.
func (q Queue) Age(now time.Time) time.Duration {
	if q.OldestAt == nil {
		return 0
	}
	return max(now.Sub(*q.OldestAt), 0)
}

// Totals counts a producer's messages as those of a bus that reads are counted.
func (q Queue) Totals() Totals {
	return Totals{Read: q.Finished + q.Queued + q.Failed + q.Held, Finished: q.Finished, Failed: q.Failed}
}

// Backfill is the sending of all of a table's rows.
type Backfill struct {
	Topic       string
	RequestedAt time.Time
	// AfterKey is the RowKey of the last row that was queued, or nil.
	AfterKey []byte
	// Expected is the planner's estimate of the table's rows.
	Queued, Expected int64
	FinishedAt       *time.Time
}
