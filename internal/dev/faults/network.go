//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// route picks the wires between two parts that a fault strikes, and returns how long it lasts.
type route func(w *world, random *rand.Rand) ([]*wire, time.Duration)

// briefly is between one second and a little more than a Kafka session.
func briefly(random *rand.Rand) time.Duration {
	return time.Second + time.Duration(random.Int64N(int64(sessionTimeout)))
}

func toDatabase(w *world, random *rand.Rand) ([]*wire, time.Duration) {
	return []*wire{w.nodes[random.IntN(len(w.nodes))].wire}, briefly(random)
}

// toKafka is the way to one broker or, one time in three, to them all.
func toKafka(w *world, random *rand.Rand) ([]*wire, time.Duration) {
	if random.IntN(3) == 0 {
		return w.toBrokers, briefly(random)
	}
	return []*wire{w.toBrokers[random.IntN(len(w.toBrokers))]}, briefly(random)
}

func toModule(w *world, random *rand.Rand) ([]*wire, time.Duration) {
	return []*wire{w.toService}, briefly(random)
}

// amongBrokers is the way to one broker from the others. One time in three it is broken until its followers are out of sync.
func amongBrokers(w *world, random *rand.Rand) ([]*wire, time.Duration) {
	wires := []*wire{w.amongBrokers[random.IntN(len(w.amongBrokers))]}
	if random.IntN(3) == 0 {
		return wires, 8 * time.Second
	}
	return wires, briefly(random)
}

// networkFaults are the three ways to break a route.
func networkFaults(name string, pick route) []fault {
	breaking := func(damage func(*wire, *rand.Rand)) func(*world, context.Context, *rand.Rand) error {
		return func(w *world, _ context.Context, random *rand.Rand) error {
			wires, lasts := pick(w, random)
			for _, broken := range wires {
				damage(broken, random)
				defer broken.mend()
			}
			time.Sleep(lasts)
			return nil
		}
	}
	return []fault{
		{name + "-cut", breaking(func(w *wire, _ *rand.Rand) { w.cut(everyConnection) })},
		{name + "-slow", breaking(func(w *wire, random *rand.Rand) { w.delay.Store(int64(100 * time.Millisecond << random.IntN(4))) })},
		{name + "-half-open", breaking(leaveHalfOpen)},
	}
}

// leaveHalfOpen silences every connection, as a dead router does, or only some of those that are open, as a firewall
// does that has forgotten them. The second is harder to notice, since a process's heartbeats may go on.
func leaveHalfOpen(w *wire, random *rand.Rand) {
	if random.IntN(2) == 0 {
		w.leaveHalfOpen(everyConnection)
		return
	}
	w.leaveHalfOpen(func([]byte) bool { return rand.IntN(2) == 0 })
	w.mend()
}

// cutCommits loses the answers to the next few COMMITs of one process.
func (w *world) cutCommits(ctx context.Context, random *rand.Rand) error {
	cut := w.nodes[random.IntN(len(w.nodes))].wire
	cut.cuts.Store(3 + random.Int64N(6))
	return await(ctx, "COMMITs to cut", func() error {
		if left := cut.cuts.Load(); left > 0 {
			return fmt.Errorf("%d are left", left)
		}
		return nil
	})
}

// stallWire leaves a process in its Kafka group, but out of reach of the database.
func (w *world) stallWire(_ context.Context, random *rand.Rand) error {
	stalled := w.nodes[random.IntN(len(w.nodes))].wire
	stalled.stall.Lock()
	defer stalled.stall.Unlock()
	time.Sleep(absence(random))
	return nil
}
