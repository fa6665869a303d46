package exchange

import (
	"context"
	"math/rand/v2"
	"time"
)

// signal wakes one loop, and merges wake-ups that come while it is busy.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// backoff is the wait after so many failures in a row, spread so that threads do not return together.
func backoff(failures int) time.Duration {
	const first, longest = 50 * time.Millisecond, 3 * time.Second
	wait := min(first<<min(failures, 10), longest)
	return wait/2 + rand.N(wait/2)
}

// untilNext is the time to the next multiple of an interval. Loops that wait so wake together, which makes idling cheap.
func untilNext(interval time.Duration) time.Duration {
	return interval - time.Duration(time.Now().UnixNano())%interval
}
