package exchange

import (
	"container/list"
	"context"
	"sync"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

const (
	handoverBytes = 24 << 20
	// handoverLifetime frees batches that another process took, or that wait behind a block or an outage.
	handoverLifetime = 10 * time.Second
)

// batch is a stored batch in memory. Lanes share it, and none changes it.
type batch struct {
	*model.Batch
	hashOnce sync.Once
	hashes   []model.KeyHash
}

// keyHash hashes the batch's keys on first need; a healthy partition in partition order has none.
func (b *batch) keyHash(index int) model.KeyHash {
	b.hashOnce.Do(func() {
		b.hashes = make([]model.KeyHash, len(b.Messages))
		for i := range b.Messages {
			b.hashes[i] = model.HashKey(b.Messages[i].Key)
		}
	})
	return b.hashes[index]
}

// handover keeps stored batches in memory, so that processing need not read them back.
type handover struct {
	mu    sync.Mutex
	bytes int
	// order holds each *handed, oldest first.
	order       list.List
	byPartition map[model.PartitionID]map[int64]*list.Element
}

type handed struct {
	*batch
	at time.Time
}

func handedIn(element *list.Element) *handed { return element.Value.(*handed) } //nolint:forcetypeassert // The list holds nothing else.

// offer keeps a batch that was just stored, if there is room. The batches already here are needed sooner.
func (h *handover) offer(b *batch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bytes+b.Bytes <= handoverBytes {
		h.add(b)
	}
}

// awaitRoom gives processing a moment to catch up, since a batch that does not fit must be read back later.
// The wait is short and spares small writes, so that a slow handler neither stops reading nor delays other consumers.
func (h *handover) awaitRoom(ctx context.Context, bytes int) {
	const patience, pause = 200 * time.Millisecond, 5 * time.Millisecond
	for deadline := time.Now().Add(patience); bytes >= maxBatchBytes/4 && time.Now().Before(deadline); {
		h.mu.Lock()
		fits := h.bytes+bytes <= handoverBytes
		h.mu.Unlock()
		if fits || !sleep(ctx, pause) {
			return
		}
	}
}

// keep holds a batch that was read back and is needed now, in place of the newest.
func (h *handover) keep(b *batch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if b.Bytes > handoverBytes {
		return
	}
	for h.bytes+b.Bytes > handoverBytes {
		h.remove(h.order.Back())
	}
	h.add(b)
}

// get returns the batch, or nil. The time tells it from one that had its number before a restore or a failover.
func (h *handover) get(partition model.PartitionID, head store.BatchHead) *batch {
	h.mu.Lock()
	defer h.mu.Unlock()
	if element := h.byPartition[partition][head.Number]; element != nil && handedIn(element).StoredAt.Equal(head.StoredAt) {
		return handedIn(element).batch
	}
	return nil
}

// dropBefore frees the batches that every lane has passed.
func (h *handover) dropBefore(partition model.PartitionID, number int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for held, element := range h.byPartition[partition] {
		if held < number {
			h.remove(element)
		}
	}
}

func (h *handover) expire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for oldest := h.order.Front(); oldest != nil && time.Since(handedIn(oldest).at) > handoverLifetime; oldest = h.order.Front() {
		h.remove(oldest)
	}
}

func (h *handover) add(b *batch) {
	if h.byPartition == nil {
		h.byPartition = map[model.PartitionID]map[int64]*list.Element{}
	}
	if h.byPartition[b.Partition] == nil {
		h.byPartition[b.Partition] = map[int64]*list.Element{}
	}
	if replaced := h.byPartition[b.Partition][b.Number]; replaced != nil {
		h.remove(replaced)
	}
	h.byPartition[b.Partition][b.Number] = h.order.PushBack(&handed{b, time.Now()})
	h.bytes += b.Bytes
}

func (h *handover) remove(element *list.Element) {
	b := handedIn(element)
	h.order.Remove(element)
	delete(h.byPartition[b.Partition], b.Number)
	h.bytes -= b.Bytes
}
