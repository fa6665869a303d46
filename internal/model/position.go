package model

import (
	"cmp"
	"time"
)

// TopicPartition names a Kafka partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// Compare orders by topic, then partition.
func (tp TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}

// Title implements Entry.
func (tp TopicPartition) Title() Phrase { return Say("topic %v, partition %v", tp.Topic, tp.Partition) }

// TopicID tells a topic from an earlier one of the same name. Zero means unknown.
type TopicID [16]byte

// Differs reports whether both ids are known and are not the same.
func (id TopicID) Differs(other TopicID) bool {
	return id != TopicID{} && other != TopicID{} && id != other
}

// NoEpoch marks a position whose leader epoch is unknown. Zero is a real epoch.
const NoEpoch int32 = -1

// Position is the next offset to read, with what is needed to tell whether the log is still the same.
type Position struct {
	Offset  int64
	TopicID TopicID
	// Epoch is the leader epoch of the record before Offset.
	Epoch int32
}

// Commit is a row of the register, the table that keeps each partition's position and its history.
type Commit struct {
	TopicPartition
	Position
	Period time.Time
	SetAt  time.Time
}

// Bounds are a partition's offsets in Kafka.
type Bounds struct {
	TopicID  TopicID
	Earliest int64
	// Stable is where the oldest open transaction begins, or Latest if there is none.
	Stable int64
	Latest int64
}

// At returns a position in the log that these bounds describe.
func (b Bounds) At(offset int64) Position {
	return Position{Offset: offset, TopicID: b.TopicID, Epoch: NoEpoch}
}

// Move is a change of one position by a person. A nil offset is no position.
type Move struct {
	TopicPartition
	From *int64 `json:"from"`
	To   *int64 `json:"to"`
}

// RegisterKey identifies a row of the register.
type RegisterKey struct {
	Bus BusID
	TopicPartition
	Period time.Time
}

// RegisterRow is a row of the register among those of all buses.
type RegisterRow struct {
	RegisterKey
	Offset int64
	SetAt  time.Time
	// Current is set for a partition's newest row, and Previous is the position in the row before this one.
	Current  bool
	Previous *int64
}

// KafkaGroup is the name of a consumer group in Kafka.
type KafkaGroup string

// Title implements Entry.
func (g KafkaGroup) Title() Phrase { return Say("group %v", string(g)) }

// RegisterFilter chooses rows of the register. A field left at zero chooses all.
type RegisterFilter struct {
	Bus       BusID
	Cluster   string
	Topic     string
	Partition *int32
	// From and Until bound the period, both included.
	From, Until   time.Time
	OnlyCurrent   bool
	Offset, Limit int
}
