package exchange

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// holds knows which messages must wait behind an earlier one that has not been applied.
type holds struct {
	strict bool
	// blockers has the earliest blocker of each key. Under strict order all messages share the zero key.
	blockers map[model.KeyHash]model.Place
}

func loadHolds(ctx context.Context, tx pgx.Tx, partition model.PartitionID, order model.Order, items []item, troubled bool) (*holds, error) {
	h := &holds{strict: order == model.OrderStrict, blockers: map[model.KeyHash]model.Place{}}
	var (
		blockers []store.Blocker
		err      error
	)
	switch {
	case !troubled:
	case h.strict:
		blockers, err = store.FirstBlocker(ctx, tx, partition)
	default:
		// Reading a few blockers is cheaper than asking about every key.
		var all bool
		if blockers, all, err = store.AllBlockers(ctx, tx, partition, len(items)); err == nil && !all {
			blockers, err = store.Blockers(ctx, tx, partition, keysOf(items))
		}
	}
	for _, blocker := range blockers {
		h.blockers[blocker.Key] = blocker.Place
	}
	return h, err
}

func (h *holds) keyOf(it item) (key model.KeyHash, shared bool) {
	if h.strict {
		return model.KeyHash{}, true
	}
	return it.keyHash(), it.message().Key != nil
}

// blocker returns the message that holds this one back, if any does.
func (h *holds) blocker(it item) (model.Place, bool) {
	if len(h.blockers) == 0 {
		return model.Place{}, false
	}
	key, shared := h.keyOf(it)
	place, blocked := h.blockers[key]
	return place, shared && blocked && place.Before(it.Place)
}

// block makes a message that was not itself held hold back those after it.
func (h *holds) block(it item) {
	if key, shared := h.keyOf(it); shared {
		h.blockers[key] = it.Place
	}
}

// release queues the messages that were held behind the finished ones.
func (h *holds) release(ctx context.Context, tx pgx.Tx, partition model.PartitionID, finished []item) error {
	if h.strict {
		return store.ReleasePartition(ctx, tx, partition)
	}
	return store.ReleaseKeys(ctx, tx, partition, keysOf(finished))
}

func keysOf(items []item) []model.KeyHash {
	var keys []model.KeyHash
	for _, it := range items {
		if it.message().Key != nil {
			keys = append(keys, it.keyHash())
		}
	}
	return keys
}
