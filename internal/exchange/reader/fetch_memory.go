package reader

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
)

// copiesWhileStoring is about how many times a fetched byte is in memory until it is stored: as it came, as a message,
// and on its way to PostgreSQL.
const copiesWhileStoring = 3

// usualPacking is how many times larger ordinary JSON may be once it is decompressed.
const usualPacking = 4

// errPostponed makes the Kafka client drop the rest of a response, and fetch it again later. Nothing is skipped.
var errPostponed = errors.New("the rest of this fetch waits for memory")

// fetchMemory charges one session's fetches to the process's budget. The Kafka client calls it as each response
// arrives, and for each batch that must be decompressed.
//
// Kafka limits a fetch by its compressed size, which says little: a topic may pack a thousand to one. So a response is
// decompressed only as far as the session's share of the budget, or its usual packing if that is more, and always by
// at least one batch.
type fetchMemory struct {
	ctx    context.Context //nolint:containedctx // The client's hooks take none.
	memory *stage.Memory

	mu sync.Mutex
	// isBehind is set until a response shows that there is little to fetch.
	isBehind bool
	// unstored is what has been reserved since the last poll.
	unstored []stage.Reservation
	// reserved is the bytes that the latest response has reserved, and needed those that it has turned out to need.
	reserved, needed int
	// decompressed is how much of it has been unpacked, and allowed how much may be.
	decompressed, allowed int
	// postponed is set when the rest of a response is dropped. See withoutPauseForPostponing.
	postponed bool
}

// OnBrokerRead implements kgo.HookBrokerRead. It keeps a response from being parsed until there is room for it,
// which it expects to need as much of as the one before did.
func (f *fetchMemory) OnBrokerRead(_ kgo.BrokerMetadata, key int16, bytes int, _, _ time.Duration, err error) {
	if err != nil || key != kmsg.Fetch.Int16() {
		return
	}
	const emptyFetch = 256
	f.setBehind(bytes >= smallestFetch/2)
	f.mu.Lock()
	expected := bytes * copiesWhileStoring
	if bytes > emptyFetch {
		expected = max(expected, f.needed)
	}
	f.mu.Unlock()
	reservation, _ := f.memory.Reserve(f.ctx, expected) // Once the session has ended, the response is dropped anyway.

	f.mu.Lock()
	defer f.mu.Unlock()
	f.unstored = append(f.unstored, reservation)
	f.reserved = expected
	f.needed = bytes * copiesWhileStoring
	f.decompressed = 0
	f.allowed = max(f.memory.Share(), bytes*usualPacking)
}

// smallestFetch is what a consumer asks for however many others are catching up.
const smallestFetch = 64 << 10

func (f *fetchMemory) setBehind(isBehind bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case isBehind && !f.isBehind && f.ctx.Err() == nil:
		f.memory.AddBehind(1)
		f.isBehind = true
	case !isBehind && f.isBehind:
		f.memory.AddBehind(-1)
		f.isBehind = false
	}
}

// fetchSize is the most that the session's next fetch should ask for.
func (f *fetchMemory) fetchSize() int { return max(f.memory.FetchSize(), smallestFetch) }

// Decompress implements kgo.Decompressor.
func (f *fetchMemory) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	f.mu.Lock()
	full := f.decompressed > 0 && f.decompressed >= f.allowed
	f.postponed = f.postponed || full
	f.mu.Unlock()
	if full {
		return nil, errPostponed
	}
	batch, err := kafka.Decompress(compressed, codec)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.decompressed += len(batch)
	f.needed = max(f.needed, f.decompressed*copiesWhileStoring)
	if f.needed > f.reserved {
		f.unstored = append(f.unstored, f.memory.Take(f.needed-f.reserved))
		f.reserved = f.needed
	}
	return batch, err
}

// withoutPauseForPostponing wraps the client's backoff. The client takes errPostponed for a failure, and would wait
// ever longer before it fetched the rest.
//
// The client does not say which request a pause is for, and asks for the first pause even after an admin request that
// succeeded. So only a repeated failure uses a postponement up. At worst, a real failure is retried at once twice.
func (f *fetchMemory) withoutPauseForPostponing(backoff func(failures int) time.Duration) func(int) time.Duration {
	return func(failures int) time.Duration {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.postponed {
			f.postponed = failures <= 1
			return 0
		}
		return backoff(failures)
	}
}

// polled takes over the reservations of all that a poll may have returned. Call release once that is stored.
func (f *fetchMemory) polled() (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reservations := f.unstored
	f.unstored = nil
	return func() {
		for _, reservation := range reservations {
			reservation.Release()
		}
	}
}

// releaseWhileStuck releases the session's reservations once a poll has overrun its time, until stop is called.
//
// A rebalance holds up the poll until every fetch has ended. A fetch may be waiting for the memory that another
// broker's response has reserved, which only the poll would release. The rebalance drops those responses anyway.
func (f *fetchMemory) releaseWhileStuck(after time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	overrun := time.AfterFunc(after, func() {
		for stuck := ctx.Err() == nil; stuck; stuck = stage.Sleep(ctx, after/4) {
			f.polled()()
		}
	})
	return func() {
		overrun.Stop()
		cancel()
	}
}
