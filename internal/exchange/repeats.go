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
	// own is each item's hash, and last the one that was last processed for each record.
	own  []store.Hash
	last map[model.Record]store.Hash
	// changed lists the records whose hash must be saved, and awaited maps those given to a handler to their item.
	changed map[model.Record]bool
	awaited map[model.Record]int
}

func (s *step) loadRepeats(ctx context.Context, tx pgx.Tx, era store.HashEra) (*repeats, error) {
	if !era.On {
		return nil, nil
	}
	items := s.chosen.items
	r := &repeats{
		era: era, items: items, own: make([]store.Hash, len(items)),
		last: make(map[model.Record]store.Hash, len(items)), changed: map[model.Record]bool{}, awaited: map[model.Record]int{},
	}
	records := make([]model.Record, len(items))
	for i, it := range items {
		m := it.message()
		records[i] = model.RecordOf(m.Key, s.partition.Partition, m.Offset)
		r.own[i] = store.Hash{Record: records[i], Body: model.HashBody(m.Body), TopicID: it.batch.TopicID, Key: m.Key}
	}
	stored, err := store.LoadHashes(ctx, tx, era, records)
	for _, hash := range stored {
		r.last[hash.Record] = hash
	}
	return r, err
}

// awaitsOutcome reports whether an earlier message of the same record may yet be refused.
func (r *repeats) awaitsOutcome(index int) (awaits bool) {
	if r != nil {
		_, awaits = r.awaited[r.own[index].Record]
	}
	return awaits
}

func (r *repeats) isRepeat(index int) bool {
	if r == nil || r.items[index].again != [16]byte{} {
		return false
	}
	last, known := r.last[r.own[index].Record]
	return known && last.Body == r.own[index].Body && last.TopicID == r.own[index].TopicID
}

// expect notes a message that was given to work. A certain one succeeds unless the whole step is rolled back.
func (r *repeats) expect(index int, certain bool) {
	if r != nil {
		if r.awaited[r.own[index].Record] = index; certain {
			r.settle(index, true)
		}
	}
}

func (r *repeats) settle(index int, processed bool) {
	if r == nil {
		return
	}
	own := r.own[index]
	if awaited, ok := r.awaited[own.Record]; ok && awaited == index {
		if delete(r.awaited, own.Record); processed {
			r.last[own.Record], r.changed[own.Record] = own, true
		}
	}
}

func (r *repeats) save(ctx context.Context, tx pgx.Tx, partition int32) error {
	if r == nil || len(r.changed) == 0 {
		return nil
	}
	hashes := make([]store.Hash, 0, len(r.changed))
	for record := range r.changed {
		hashes = append(hashes, r.last[record])
	}
	return store.SaveHashes(ctx, tx, r.era, partition, hashes)
}
