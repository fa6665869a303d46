package exchange

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

const maxStepBytes = 4 << 20

// item is one message that a step deals with.
type item struct {
	model.Place
	batch    *batch
	attempts int
	// again is the mark of a "process again", or zero.
	again [16]byte
}

func (it item) message() *model.Message { return &it.batch.Messages[it.Index] }
func (it item) keyHash() model.KeyHash  { return it.batch.keyHash(it.Index) }

// selection is the messages of one step, all read by one consumer.
type selection struct {
	items []item
	// consumer is zero if there is nothing to do.
	consumer model.ConsumerID
	// next is where the cursors go. It is zero if the items are exceptions, which the cursors have passed.
	next model.Place
}

func (s selection) revisits() bool { return s.next == model.Place{} }

// selectQueued takes exceptions that are due. They come first, since each is older than any message at a cursor.
func (s *step) selectQueued(ctx context.Context, tx pgx.Tx) (selection, error) {
	var shares []int
	for share := range model.LanesByKey {
		if s.laneOf(share) != nil {
			shares = append(shares, share)
		}
	}
	due, err := store.DueExceptions(ctx, tx, s.partition.id, shares, s.limit)
	if len(due) == 0 {
		return selection{}, err
	}
	var numbers []int64
	for _, exception := range due {
		numbers = append(numbers, exception.Batch)
	}
	numbers = slices.Compact(numbers)
	heads, err := store.BatchHeads(ctx, tx, s.partition.id, numbers)
	if err != nil || len(heads) != len(numbers) {
		return selection{}, cmp.Or(err, s.missingBatches())
	}
	batches, consumer, err := s.loadBatches(ctx, tx, heads)
	chosen := selection{consumer: consumer}
	for _, exception := range due {
		for len(batches) > 0 && batches[0].Number < exception.Batch {
			batches = batches[1:]
		}
		if len(batches) > 0 {
			chosen.items = append(chosen.items, item{exception.Place, batches[0], exception.Attempts, exception.Again})
		}
	}
	return chosen, err
}

// selectFresh takes the messages at the cursors of the step's lanes.
func (s *step) selectFresh(ctx context.Context, tx pgx.Tx, outlook store.Outlook) (selection, error) {
	from := slices.MinFunc(s.lanes, func(a, b store.Lane) int { return a.Next.Compare(b.Next) }).Next
	// A batch stored after the outlook was taken is left to the next step, so that its cancelled messages are seen.
	heads := slices.DeleteFunc(outlook.Heads, func(h store.BatchHead) bool { return h.Number > outlook.LastBatch })
	if from.Batch > outlook.LastBatch {
		return selection{}, nil
	} else if len(heads) == 0 {
		return selection{}, s.missingBatches()
	}
	batches, consumer, err := s.loadBatches(ctx, tx, heads)
	var cancelled map[model.Place]bool
	if outlook.ExceptionsAhead && len(batches) > 0 {
		cancelled, err = store.CancelledIn(ctx, tx, s.partition.id, from.Batch, batches[len(batches)-1].Number)
	}
	if err != nil {
		return selection{}, err
	}
	chosen := selection{consumer: consumer, next: from}
	for _, b := range batches {
		chosen.items = slices.Grow(chosen.items, min(s.limit-len(chosen.items), len(b.Messages)))
		for ; chosen.next.Index < len(b.Messages); chosen.next.Index++ {
			if len(chosen.items) == s.limit {
				return chosen, nil
			}
			if it := (item{Place: chosen.next, batch: b}); s.awaits(it) && !cancelled[it.Place] {
				chosen.items = append(chosen.items, it)
			}
		}
		chosen.next = model.Place{Batch: b.Number + 1}
	}
	return chosen, err
}

// awaits reports whether the message is in one of the step's lanes, at or after its cursor.
func (s *step) awaits(it item) bool {
	lane := &s.lanes[0]
	if lane.Count > 1 {
		lane = s.laneOf(it.keyHash().Lane())
	}
	return lane != nil && !it.Before(lane.Next)
}

// laneOf returns the lane that a share belongs to, or nil if another slot has it.
func (s *step) laneOf(share int) *store.Lane {
	number := share % s.lanes[0].Count
	if number%s.slots != s.slot {
		return nil
	}
	return &s.lanes[number/s.slots]
}

func (s *step) missingBatches() error {
	return fmt.Errorf("unfinished batches of %v are missing from the inbox; restore them from a backup", s.partition.Title())
}

// loadBatches returns the leading batches that one consumer read, up to the limit in bytes, and that consumer.
// If it is not the step's consumer, no batch is loaded.
func (s *step) loadBatches(ctx context.Context, tx pgx.Tx, heads []store.BatchHead) ([]*batch, model.ConsumerID, error) {
	var (
		batches []*batch
		missing []int64
		bytes   int
	)
	for _, head := range heads {
		if head.Consumer != s.consumer.ID || bytes >= maxStepBytes {
			break
		}
		cached := s.handover.get(s.partition.id, head)
		if cached == nil {
			missing = append(missing, head.Number)
		}
		batches, bytes = append(batches, cached), bytes+head.Bytes
	}
	if len(missing) == 0 {
		return batches, heads[0].Consumer, nil
	}
	loaded, err := store.LoadBatches(ctx, tx, s.partition.id, missing)
	if err == nil && len(loaded) != len(missing) {
		err = fmt.Errorf("batches of %v left the inbox while they were being read", s.partition.Title())
	}
	if err != nil {
		return nil, 0, err
	}
	for _, stored := range loaded {
		b := &batch{Batch: stored}
		batches[slices.IndexFunc(heads, func(h store.BatchHead) bool { return h.Number == b.Number })] = b
		s.handover.keep(b)
	}
	return batches, heads[0].Consumer, nil
}
