package registry

import (
	"maps"
	"sync"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload/guard"
)

const (
	// forever is the lifetime of an answer that cannot change.
	forever = 100 * 365 * 24 * time.Hour
	// unclaimedLifetime is how long an answer waits for a caller, after all who asked for it have stopped waiting.
	unclaimedLifetime = 5 * time.Minute
)

var errStillFetching = &model.FaultError{
	Fault: model.FaultOutage,
	Err:   model.Refuse(model.Unavailable, "the schema registry is slow to answer; the schema is still being fetched"),
}

// cache keeps the registry's answers, and fetches the missing ones in the background. Callers who want the same answer
// share one fetch, and may stop waiting for it without cancelling it. The zero value is ready to use.
//
// An answer's lifetime starts when a caller first receives it. Otherwise a caller who comes back rarely would always
// find that the answer had expired. An outage has no lifetime: it is reported, and the next caller asks again.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
	sweptAt time.Time
}

// fetcher asks the registry, and says how long its value or its error stays true.
type fetcher[V any] func() (V, time.Duration, error)

type entry[V any] struct {
	// done is closed once value, lifetime and err are set.
	done     chan struct{}
	value    V
	lifetime time.Duration
	err      error

	// The cache's mutex guards these. expires is zero during the fetch.
	expires time.Time
	claimed bool
}

func (e *entry[V]) expired(now time.Time) bool { return !e.expires.IsZero() && !now.Before(e.expires) }

// get returns the answer for a key, or errStillFetching if it has not come by waitUntil. A zero waitUntil waits for Patience.
func (c *cache[K, V]) get(key K, waitUntil time.Time, fetch fetcher[V]) (V, error) {
	e, claimed := c.findOrStart(key, fetch)
	if claimed {
		return e.value, e.err
	}
	if !closesBy(e.done, waitUntil) {
		var none V
		return none, errStillFetching
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !e.claimed {
		e.claimed = true
		e.expires = time.Now().Add(e.lifetime)
	}
	return e.value, e.err
}

// has reports whether get would go without a new fetch.
func (c *cache[K, V]) has(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	return e != nil && !e.expired(time.Now())
}

func (c *cache[K, V]) findOrStart(key K, fetch fetcher[V]) (_ *entry[V], claimed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if e := c.entries[key]; e != nil && !e.expired(now) {
		return e, e.claimed
	}
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if now.Sub(c.sweptAt) > time.Second {
		maps.DeleteFunc(c.entries, func(_ K, e *entry[V]) bool { return e.expired(now) })
		c.sweptAt = now
	}
	e := &entry[V]{done: make(chan struct{})}
	c.entries[key] = e
	go c.fill(e, fetch)
	return e, false
}

func (c *cache[K, V]) fill(e *entry[V], fetch fetcher[V]) {
	func() {
		defer guard.Recover(&e.err)
		e.lifetime = missingLifetime // This stays if fetch panics.
		e.value, e.lifetime, e.err = fetch()
	}()
	if isOutage(e.err) {
		e.lifetime = 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e.expires = time.Now().Add(unclaimedLifetime)
	close(e.done)
}

// closesBy waits for a channel to close. One that is already closed counts, even if the time has passed.
func closesBy(done <-chan struct{}, waitUntil time.Time) bool {
	wait := Patience
	if !waitUntil.IsZero() {
		wait = time.Until(waitUntil)
	}
	select {
	case <-done:
	case <-time.After(wait):
	}
	select {
	case <-done:
		return true
	default:
		return false
	}
}
