package model

import "time"

// PositionState sums up how a partition's position compares with its log.
type PositionState string

// The states of a position.
const (
	PositionOK PositionState = "ok"
	// PositionNotAsked means that the position was loaded from the database, and Kafka was not asked about it.
	PositionNotAsked  PositionState = "not_asked"
	PositionUnknown   PositionState = "unknown"
	PositionMissing   PositionState = "missing"
	PositionNeverRead PositionState = "never_read"
	PositionAhead     PositionState = "ahead"
	PositionExpired   PositionState = "expired"
	PositionRecreated PositionState = "recreated"
	// PositionOpenTransaction means that everything before a producer's open transaction has been read.
	PositionOpenTransaction PositionState = "open_transaction"
)

// WholeTopic is the partition number of the one row that stands for a topic whose partitions are unknown.
const WholeTopic = -1

// PositionRow is one partition that a bus or a Kafka group reads. Whatever is unknown is nil.
type PositionRow struct {
	TopicPartition
	Commit *Commit
	Bounds *Bounds
	Lag    *int64
	// TimeLag is the age of the first unread record.
	TimeLag *time.Duration
	State   PositionState
	// Note explains any state but PositionOK.
	Note Phrase
	// Reader is the consumer that has claimed the partition.
	Reader string
	// Outsider is the Kafka client that the group has given the partition to, if no consumer has claimed it.
	Outsider string
}

// NextOffset is where reading would go on, after any correction. It reports false if that is not known.
func (r PositionRow) NextOffset() (int64, bool) {
	if r.Lag == nil {
		return 0, false
	}
	return r.Bounds.Latest - *r.Lag, true
}

// PositionTable is the positions of every partition that a bus or a Kafka group reads, by topic and partition.
type PositionTable struct {
	Rows []PositionRow
	// Unreachable says why Kafka did not answer. The rows then have only what the database knows.
	Unreachable error
}

// Lag adds up the rows' lags. It is nil if no row's lag is known, and partial if some are not.
func (t PositionTable) Lag() (total *int64, partial bool) {
	var sum int64
	for _, row := range t.Rows {
		if row.Lag == nil {
			partial = true
			continue
		}
		sum += *row.Lag
		total = &sum
	}
	return total, partial
}

// TimeLag is the greatest of the rows' time lags. Where that would be zero but some row's is unknown, it is nil,
// so that a bus is never called caught up on a guess.
func (t PositionTable) TimeLag() *time.Duration {
	var greatest time.Duration
	someUnknown := len(t.Rows) == 0
	for _, row := range t.Rows {
		if row.TimeLag == nil {
			someUnknown = true
		} else {
			greatest = max(greatest, *row.TimeLag)
		}
	}
	if someUnknown && greatest == 0 {
		return nil
	}
	return &greatest
}
