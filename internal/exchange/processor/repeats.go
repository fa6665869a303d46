package processor

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// repeats is idempotent processing within one transaction: a message is a repeat if its body is the one that was last
// processed for its key. The methods take an index into the transaction's items. A consumer that is not idempotent
// has a nil repeats, on which they do nothing.
type repeats struct {
	era   store.HashEra
	items []item
	// hashes has each item's own hash, and states what is known of its key. Items with one key share a state.
	hashes []store.Hash
	states []*keyState
}

type keyState struct {
	// last is the hash that was last processed, or nil if there is none that counts.
	last *store.Hash
	// stored is set if the key has a row in tidemark.hashes, and changed if last must be saved.
	stored, changed bool
	// pending is the hash of a message that was given to the route, and whose outcome is not known yet.
	pending *store.Hash
}

func loadRepeats(ctx context.Context, tx pgx.Tx, era store.HashEra, partition int32, items []item) (*repeats, error) {
	if !era.On {
		return nil, nil
	}
	r := &repeats{era: era, items: items, hashes: make([]store.Hash, len(items)), states: make([]*keyState, len(items))}
	var (
		records  = make([]model.Record, 0, len(items))
		states   = make([]keyState, len(items))
		byRecord = make(map[model.Record]*keyState, len(items))
	)
	for i, it := range items {
		m := it.message()
		record := model.RecordOf(m.Key, partition, m.Offset)
		r.hashes[i] = store.Hash{Record: record, Body: model.HashBody(m.Body), TopicID: it.batch.TopicID, Key: m.Key}
		state := byRecord[record]
		if state == nil {
			state = &states[i]
			byRecord[record] = state
			records = append(records, record)
		}
		r.states[i] = state
	}
	stored, err := store.LoadHashes(ctx, tx, era, records)
	for i, hash := range stored {
		state := byRecord[hash.Record]
		state.stored = true
		if hash.Era == era.Era {
			state.last = &stored[i]
		}
	}
	return r, err
}

// awaitsOutcome reports whether an earlier message with the same key may yet be refused. Whether this one
// is a repeat depends on that.
func (r *repeats) awaitsOutcome(index int) bool { return r != nil && r.states[index].pending != nil }

// isRepeat is never true of a message that someone asked to process again.
func (r *repeats) isRepeat(index int) bool {
	if r == nil || r.items[index].history().Again != [16]byte{} {
		return false
	}
	last := r.states[index].last
	return last != nil && last.Body == r.hashes[index].Body && last.TopicID == r.hashes[index].TopicID
}

// expect notes a message that was given to the route. A certain one succeeds unless the whole transaction is rolled back.
func (r *repeats) expect(index int, certain bool) {
	if r == nil {
		return
	}
	r.states[index].pending = &r.hashes[index]
	if certain {
		r.settle(index, true)
	}
}

// settle notes the outcome of a message. It does nothing for one that was not expected.
func (r *repeats) settle(index int, processed bool) {
	if r == nil || r.states[index].pending != &r.hashes[index] {
		return
	}
	state := r.states[index]
	state.pending = nil
	if processed {
		state.last = &r.hashes[index]
		state.changed = true
	}
}

func (r *repeats) save(ctx context.Context, tx pgx.Tx, partition int32) error {
	if r == nil {
		return nil
	}
	var known []store.Hash
	fresh := make([]store.Hash, 0, len(r.hashes))
	for _, state := range r.states {
		switch {
		case !state.changed:
		case state.stored:
			known = append(known, *state.last)
		default:
			fresh = append(fresh, *state.last)
		}
		state.changed = false // Other items may share the state.
	}
	return store.SaveHashes(ctx, tx, r.era, partition, fresh, known)
}
