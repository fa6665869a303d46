package stage

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// Lifetime has the two ways in which a stage's work ends.
type Lifetime struct {
	// Intake ends first. After that, nothing new may begin.
	Intake context.Context //nolint:containedctx // The pair travels together.
	// Work ends when the grace period is over, and rolls back whatever is still in hand.
	Work context.Context //nolint:containedctx // The pair travels together.
}

// WithIntake returns the lifetime with an intake that may end sooner.
func (l Lifetime) WithIntake(intake context.Context) Lifetime {
	return Lifetime{Intake: intake, Work: l.Work}
}

// Stopping reports whether intake has ended.
func (l Lifetime) Stopping() bool { return l.Intake.Err() != nil }

// Activity remembers when a position last moved or a message last reached a lasting status.
type Activity struct{ last atomic.Pointer[time.Time] }

// NewActivity counts the present moment as the first progress.
func NewActivity() *Activity {
	a := &Activity{}
	a.Note()
	return a
}

// Note records progress.
func (a *Activity) Note() { a.last.Store(new(time.Now())) }

// Idle is the time since the last progress.
func (a *Activity) Idle() time.Duration { return time.Since(*a.last.Load()) }

// Signal wakes one loop, and merges wake-ups that come while the loop is busy.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Backoff is the wait after so many failures in a row. It is partly random, so that threads do not return together.
func Backoff(failures int) time.Duration {
	const first, longest = 50 * time.Millisecond, 3 * time.Second
	wait := min(first<<min(failures, 10), longest)
	return wait/2 + rand.N(wait/2)
}

// UntilNext is the time to the next multiple of an interval on the clock. Loops that wait for it all wake at the
// same moment, which makes an idle process cheaper.
func UntilNext(interval time.Duration) time.Duration {
	return interval - time.Duration(time.Now().UnixNano())%interval
}
