package inbox

import (
	"cmp"
	"context"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Stored is one inbox entry with its message.
type Stored struct {
	model.InboxEntry
	Message model.Message
}

// Load reads one message.
func Load(ctx context.Context, db *store.DB, id model.MessageID) (Stored, error) {
	entries, err := store.NewestEntries(ctx, db, store.InboxFilter{ID: id, Limit: 1})
	var batches []*model.Batch
	if len(entries) > 0 {
		batches, err = store.LoadBatches(ctx, db, id.Partition, []int64{id.Batch})
	}
	if err != nil || len(batches) == 0 {
		return Stored{}, cmp.Or(err, model.Refuse(model.NotFound, "the inbox has no message %v; it may have been kept long enough", id))
	}
	return Stored{entries[0], batches[0].Messages[id.Index]}, nil
}
