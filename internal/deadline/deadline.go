// Package deadline is a time-out whose clock can be stopped.
//
// A page has a fixed time for its own work. A request to a broker has the time-out that the cluster's parameters give
// it, which may be longer. The page's clock therefore stands still while such a request is awaited.
package deadline

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errExpired = errors.New("the time is up")

type clockKey struct{}

type clock struct {
	mu    sync.Mutex
	timer *time.Timer
	// left is the time that remained at since, which is when the clock last started.
	left  time.Duration
	since time.Time
	// pauses counts the waits in progress. The clock runs while it is zero.
	pauses int
}

// After returns a context that is cancelled once its clock has run for the limit.
func After(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &clock{left: limit, since: time.Now(), timer: time.AfterFunc(limit, func() { cancel(errExpired) })}
	return context.WithValue(ctx, clockKey{}, c), func() {
		c.timer.Stop()
		cancel(nil)
	}
}

// Expired reports whether a context from After has ended because its time was up.
func Expired(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errExpired) }

// Pause stops the context's clock, if it has one, until resume is called. What is awaited meanwhile must have a
// time-out of its own.
func Pause(ctx context.Context) (resume func()) {
	c, found := ctx.Value(clockKey{}).(*clock)
	if !found {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses == 0 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	c.pauses++
	return c.resume
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}
