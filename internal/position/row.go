package position

import (
	"time"

	"tidemark/internal/model"
)

// State sums up a row of the table.
type State string

// The states of a row.
const (
	StateOK State = "ok"
	// StateNotAsked means that only the stored side has been loaded.
	StateNotAsked  State = "not_asked"
	StateUnknown   State = "unknown"
	StateMissing   State = "missing"
	StateNeverRead State = "never_read"
	StateAhead     State = "ahead"
	StateExpired   State = "expired"
	StateRecreated State = "recreated"
	// StateOpenTransaction means that everything before a producer's open transaction has been read.
	StateOpenTransaction State = "open_transaction"
)

// WholeTopic is the partition number of the one row that stands for a topic whose partitions are unknown.
const WholeTopic = -1

// Row is one partition of a bus. Whatever is unknown is nil.
type Row struct {
	model.TopicPartition
	Commit *model.Commit
	Bounds *model.Bounds
	Lag    *int64
	// TimeLag is the age of the first unread record.
	TimeLag *time.Duration
	State   State
	// Note explains any state but StateOK.
	Note model.Phrase
	// Reader is the consumer that has the partition now, and Outsider the client that has it instead.
	Reader   string
	Outsider string
}

// NextOffset is where reading would go on, after any correction. It reports false if that is not known.
func (r Row) NextOffset() (int64, bool) {
	if r.Lag == nil {
		return 0, false
	}
	return r.Bounds.Latest - *r.Lag, true
}

// measure fills in what follows from the bounds. start is where a partition with no position would begin.
func (r *Row) measure(log model.Bounds, start *int64) {
	r.Bounds, r.State = &log, StateOK
	if r.Commit == nil {
		r.State, r.Note = StateNeverRead, model.Say("Never read")
		if start != nil {
			r.Lag = new(log.Latest - *start)
		}
		return
	}
	from := r.Commit.Offset
	switch correction := correct(r.TopicPartition, r.Commit.Position, log, unknownEpochEnd, model.PastEndToEnd); {
	case correction == nil:
		if from >= log.Stable && from < log.Latest {
			r.State, r.Note = StateOpenTransaction, model.Say("An open transaction holds the rest")
		}
	case correction.Cause == model.CausePastEnd:
		r.State, r.Note = StateAhead, model.Say("The position is ahead of the log")
		return
	case correction.Cause == model.CauseRecreated:
		r.State, r.Note, from = StateRecreated, model.Say("The topic was recreated"), correction.To
	default:
		r.State, r.Note, from = StateExpired, model.Say("Offsets expired unread: %v", correction.To-from), correction.To
	}
	r.Lag = new(log.Latest - from)
}
