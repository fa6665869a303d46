package exchange

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// repeats is idempotent processing within one step. Its methods take an index into the step's items,
// and do nothing on nil, which is what a consumer without it has.
type repeats struct {
	era   store.HashEra
	items []item
	// own is each item's hash, and states what is known of its record. Items with one record share a state.
	own    []store.Hash
	states []*recordState
}

type recordState struct {
	// last is the hash that was last processed, if one counts. stored is set if the record has a row, and changed if last must be saved.
	last            *store.Hash
	stored, changed bool
	// awaited is the item that a handler has been given, plus one, or zero.
	awaited int
}

func (s *step) loadRepeats(ctx context.Context, tx pgx.Tx, era store.HashEra) (*repeats, error) {
	if !era.On {
		return nil, nil
	}
	items := s.chosen.items
	r := &repeats{era: era, items: items, own: make([]store.Hash, len(items)), states: make([]*recordState, len(items))}
	records, states, byRecord := make([]model.Record, 0, len(items)), make([]recordState, len(items)), make(map[model.Record]*recordState, len(items))
	for i, it := range items {
		m := it.message()
		record := model.RecordOf(m.Key, s.partition.Partition, m.Offset)
		r.own[i] = store.Hash{Record: record, Body: model.HashBody(m.Body), TopicID: it.batch.TopicID, Key: m.Key}
		if r.states[i] = byRecord[record]; r.states[i] == nil {
			r.states[i], byRecord[record], records = &states[i], &states[i], append(records, record)
		}
	}
	stored, err := store.LoadHashes(ctx, tx, era, records)
	for i, hash := range stored {
		state := byRecord[hash.Record]
		if state.stored = true; hash.Era == era.Era {
			state.last = &stored[i]
		}
	}
	return r, err
}

// awaitsOutcome reports whether an earlier message of the same record may yet be refused.
func (r *repeats) awaitsOutcome(index int) bool { return r != nil && r.states[index].awaited != 0 }

func (r *repeats) isRepeat(index int) bool {
	if r == nil || r.items[index].again != [16]byte{} {
		return false
	}
	last := r.states[index].last
	return last != nil && last.Body == r.own[index].Body && last.TopicID == r.own[index].TopicID
}

// expect notes a message that was given to work. A certain one succeeds unless the whole step is rolled back.
func (r *repeats) expect(index int, certain bool) {
	if r != nil {
		if r.states[index].awaited = index + 1; certain {
			r.settle(index, true)
		}
	}
}

func (r *repeats) settle(index int, processed bool) {
	if r == nil || r.states[index].awaited != index+1 {
		return
	}
	state := r.states[index]
	if state.awaited = 0; processed {
		state.last, state.changed = &r.own[index], true
	}
}

func (r *repeats) save(ctx context.Context, tx pgx.Tx, partition int32) error {
	if r == nil {
		return nil
	}
	var known []store.Hash
	fresh := make([]store.Hash, 0, len(r.own))
	for _, state := range r.states {
		if state.changed && state.stored {
			known = append(known, *state.last)
		} else if state.changed {
			fresh = append(fresh, *state.last)
		}
		state.changed = false
	}
	return store.SaveHashes(ctx, tx, r.era, partition, fresh, known)
}
