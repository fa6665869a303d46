package model

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// Record is what idempotent processing keeps a hash for: a key or, for a keyless message, its partition and offset.
// Half of the key's SHA-256 is ample, and makes the index half as large.
type Record [16]byte

// RecordOf identifies a message's record within its bus and topic.
func RecordOf(key []byte, partition int32, offset int64) (record Record) {
	if key != nil {
		hash := HashKey(key)
		return Record(hash[:len(record)])
	}
	binary.BigEndian.PutUint32(record[4:], uint32(partition))
	binary.BigEndian.PutUint64(record[8:], uint64(offset))
	return record
}

// Offset is that of a keyless message's record.
func (r Record) Offset() int64 { return int64(binary.BigEndian.Uint64(r[8:])) }

// BodyHash stands for a body. The zero value is a tombstone's, which differs from an empty body's.
type BodyHash [sha256.Size]byte

// HashBody hashes a body as it is stored.
func HashBody(body []byte) BodyHash { return BodyHash(HashKey(body)) }

// KeptHash is what idempotent processing remembers of one record: the body that it last processed.
type KeptHash struct {
	Bus BusID
	TopicPartition
	Record Record
	// Key is nil for a keyless message, whose offset is then in Record.
	Key         []byte
	Body        BodyHash
	ProcessedAt time.Time
}
