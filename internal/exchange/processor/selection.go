package processor

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// maxTransactionBytes is the size of batches at which a transaction takes no further one.
const maxTransactionBytes = 4 << 20

// copiesWhileProcessing is about how many times a byte is in memory while it is read back, converted and written.
const copiesWhileProcessing = 4

// largeBatchError says that the next batch is one large message, which may be loaded only under a reservation.
// Ordinary batches need none, since the threads bound how many are in hand.
type largeBatchError struct{ needs int }

func (e *largeBatchError) Error() string {
	return fmt.Sprintf("the next message needs %d bytes of memory", e.needs)
}

// item is one message that a transaction deals with.
type item struct {
	model.Place
	batch *stage.Batch
	// earlier is what is known of earlier attempts. It is nil for a message at a cursor.
	earlier *store.DueException
}

func (it item) history() store.DueException {
	if it.earlier == nil {
		return store.DueException{}
	}
	return *it.earlier
}

func (it item) message() *model.Message { return &it.batch.Messages[it.Index] }
func (it item) keyHash() model.KeyHash  { return it.batch.KeyHash(it.Index) }

// selection is the messages of one transaction, all read by one consumer.
type selection struct {
	items []item
	// consumer read the next message. It is zero if there is none; if it is not the selector's, there are no items.
	consumer model.ConsumerID
	// requeued is set if the items are exceptions that were queued again. The cursors have already passed those.
	requeued bool
	// next is where the cursors go otherwise.
	next model.Place
}

// selector chooses the next messages of some locked lanes.
type selector struct {
	handover  *stage.Handover
	partition model.InboxPartition
	group     store.LaneGroup
	state     store.PartitionState
	consumer  model.ConsumerID
	limit     int
	// mayRetry is asked once retries are due, and says whether they may be taken.
	mayRetry func() bool
	// reserved is the memory that has been reserved for large messages.
	reserved int
}

// choose takes messages that were queued again first: they hold nothing back, yet are older than any message at a
// cursor. Retries do hold their keys, so they can wait while new messages go first.
func (s *selector) choose(ctx context.Context, tx pgx.Tx) (selection, error) {
	if !s.state.HasExceptions {
		return s.atCursors(ctx, tx)
	}
	keyLanes := s.keyLanes()
	for _, status := range []model.Status{model.StatusNew, model.StatusRetrying} {
		due, err := store.DueExceptions(ctx, tx, s.partition.ID, status, keyLanes, s.limit)
		if err != nil {
			return selection{}, err
		}
		if len(due) > 0 && (status == model.StatusNew || s.mayRetry()) {
			return s.requeued(ctx, tx, due)
		}
	}
	return s.atCursors(ctx, tx)
}

// keyLanes lists the lanes of order by key whose keys are in the locked lanes.
func (s *selector) keyLanes() (keyLanes []int) {
	for keyLane := range model.LanesByKey {
		if s.laneFor(keyLane) != nil {
			keyLanes = append(keyLanes, keyLane)
		}
	}
	return keyLanes
}

// forComparison takes unfinished messages to try beside a suspect: those that were queued again or are held, and
// those at the cursors.
func (s *selector) forComparison(ctx context.Context, tx pgx.Tx) ([]item, error) {
	var items []item
	for _, status := range []model.Status{model.StatusNew, model.StatusHeld} {
		due, err := store.DueExceptions(ctx, tx, s.partition.ID, status, s.keyLanes(), s.limit)
		if err != nil {
			return nil, err
		}
		if len(due) == 0 {
			continue
		}
		chosen, err := s.requeued(ctx, tx, due)
		if err != nil {
			return nil, err
		}
		items = append(items, chosen.items...)
	}
	chosen, err := s.atCursors(ctx, tx)
	return append(items, chosen.items...), err
}

// requeued loads the messages of exceptions.
func (s *selector) requeued(ctx context.Context, tx pgx.Tx, due []store.DueException) (selection, error) {
	var numbers []int64
	for _, exception := range due {
		numbers = append(numbers, exception.Batch)
	}
	numbers = slices.Compact(numbers)
	heads, err := store.BatchHeads(ctx, tx, s.partition.ID, numbers)
	if err != nil {
		return selection{}, err
	}
	if len(heads) != len(numbers) {
		return selection{}, s.missingBatches()
	}
	batches, err := s.loadBatches(ctx, tx, heads)
	if err != nil {
		return selection{}, err
	}

	chosen := selection{consumer: heads[0].Consumer, requeued: true}
	for i, exception := range due {
		for len(batches) > 0 && batches[0].Number < exception.Batch {
			batches = batches[1:]
		}
		if len(batches) == 0 {
			break
		}
		chosen.items = append(chosen.items, item{Place: exception.Place, batch: batches[0], earlier: &due[i]})
	}
	return chosen, nil
}

// atCursors takes the messages that the lanes have not reached yet.
func (s *selector) atCursors(ctx context.Context, tx pgx.Tx) (selection, error) {
	from := slices.MinFunc(s.state.Lanes, func(a, b store.Lane) int { return a.Next.Compare(b.Next) }).Next
	if from.Batch > s.state.LastBatch {
		return selection{}, nil
	}
	// A batch stored after the state was read is left to the next transaction, which will see its cancelled messages.
	heads := slices.DeleteFunc(s.state.Heads, func(h store.BatchHead) bool { return h.Number > s.state.LastBatch })
	if len(heads) == 0 {
		return selection{}, s.missingBatches()
	}
	batches, err := s.loadBatches(ctx, tx, heads)
	if err != nil {
		return selection{}, err
	}
	var cancelled map[model.Place]bool
	if s.state.ExceptionsAhead && len(batches) > 0 {
		cancelled, err = store.CancelledIn(ctx, tx, s.partition.ID, from.Batch, batches[len(batches)-1].Number)
		if err != nil {
			return selection{}, err
		}
	}

	chosen := selection{consumer: heads[0].Consumer, next: from}
	for _, b := range batches {
		chosen.items = slices.Grow(chosen.items, min(s.limit-len(chosen.items), len(b.Messages)))
		for ; chosen.next.Index < len(b.Messages); chosen.next.Index++ {
			if len(chosen.items) == s.limit {
				return chosen, nil
			}
			it := item{Place: chosen.next, batch: b}
			if s.isWaiting(it) && !cancelled[it.Place] {
				chosen.items = append(chosen.items, it)
			}
		}
		chosen.next = model.Place{Batch: b.Number + 1}
	}
	return chosen, nil
}

// isWaiting reports whether the message is in one of the locked lanes, at or after its cursor.
func (s *selector) isWaiting(it item) bool {
	lane := &s.state.Lanes[0]
	if lane.Count > 1 {
		lane = s.laneFor(it.keyHash().Lane())
	}
	return lane != nil && !it.Before(lane.Next)
}

// laneFor returns the locked lane of the keys that would be in keyLane under order by key. It is nil if another
// group has them.
func (s *selector) laneFor(keyLane int) *store.Lane {
	number := keyLane % s.state.Lanes[0].Count
	if number%s.group.Of != s.group.Number {
		return nil
	}
	return &s.state.Lanes[number/s.group.Of]
}

func (s *selector) missingBatches() error {
	return fmt.Errorf("unfinished batches of %v are missing from the inbox; restore them from a backup", s.partition.Title())
}

// loadBatches returns the leading batches that the selector's consumer read, up to the limit in bytes. It takes them
// from the handover where it can.
func (s *selector) loadBatches(ctx context.Context, tx pgx.Tx, heads []store.BatchHead) ([]*stage.Batch, error) {
	var (
		batches []*stage.Batch
		missing []int64
		bytes   int
	)
	for _, head := range heads {
		if head.Consumer != s.consumer || bytes >= maxTransactionBytes {
			break
		}
		if needs := head.Bytes * copiesWhileProcessing; head.Bytes > maxTransactionBytes && needs > s.reserved {
			if len(batches) > 0 {
				break
			}
			return nil, &largeBatchError{needs: needs}
		}
		cached := s.handover.Get(s.partition.ID, head.Number, head.StoredAt)
		if cached == nil {
			missing = append(missing, head.Number)
		}
		batches = append(batches, cached)
		bytes += head.Bytes
	}
	if len(missing) == 0 {
		return batches, nil
	}
	loaded, err := store.LoadBatches(ctx, tx, s.partition.ID, missing)
	if err != nil {
		return nil, err
	}
	if len(loaded) != len(missing) {
		return nil, fmt.Errorf("batches of %v left the inbox while they were being read", s.partition.Title())
	}
	for _, stored := range loaded {
		b := &stage.Batch{Batch: stored}
		batches[slices.IndexFunc(heads, func(h store.BatchHead) bool { return h.Number == b.Number })] = b
		s.handover.Keep(b)
	}
	return batches, nil
}
