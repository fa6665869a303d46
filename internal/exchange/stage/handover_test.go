package stage

import (
	"slices"
	"testing"
	"time"

	"tidemark/internal/model"
)

func TestTheHandoverKeepsTheBatchesThatAreNeededSoonest(t *testing.T) {
	var h Handover
	storedAt := time.Now()
	batch := func(number int64) *Batch {
		return &Batch{Batch: &model.Batch{Partition: 1, Number: number, StoredAt: storedAt, Bytes: handoverBytes / 2}}
	}
	expect := func(after string, want ...int64) {
		t.Helper()
		var got []int64
		for number := range int64(5) {
			if h.Get(1, number, storedAt) != nil {
				got = append(got, number)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %s it has %v, want %v", after, got, want)
		}
	}
	h.Offer(batch(2))
	h.Offer(batch(3))
	h.Offer(batch(4))
	expect("an offer too many", 2, 3)
	h.Keep(batch(1))
	expect("a batch was read back", 1, 2)
	h.DropBefore(1, 2)
	expect("the cursor moved", 2)
	if h.Get(1, 2, storedAt.Add(time.Hour)) != nil {
		t.Error("a batch from before a restore passes for one with its number")
	}
}
