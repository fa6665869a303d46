package stage

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"tidemark/internal/model"
)

// Threads bounds each dispatcher's transactions in this process. The zero value allows none until Resize.
type Threads struct {
	// Retries rations the time that all dispatchers together spend on retries.
	Retries RetryBudget

	mu           sync.Mutex
	byDispatcher map[model.DispatcherID]*DispatcherThreads
}

// DispatcherThreads is the limits of one dispatcher.
type DispatcherThreads struct {
	Transport, Processing Limiter
	// Waiting is half of Processing. A consumer that waits out an outage takes one of these before it takes a
	// processing thread, so that all such consumers together leave threads for the others.
	Waiting Limiter
}

// Resize applies the thread counts of the directory. Transactions that are running are not disturbed.
func (t *Threads) Resize(dispatchers []model.Dispatcher) {
	for _, dispatcher := range dispatchers {
		limits := t.Of(dispatcher.ID)
		limits.Transport.Resize(dispatcher.TransportThreads)
		limits.Processing.Resize(dispatcher.ProcessingThreads)
		limits.Waiting.Resize(max(dispatcher.ProcessingThreads/2, 1))
	}
}

// ShareConnections makes the consumers that wait leave half of the process's database connections too, where those
// are fewer than the threads. Call it after Resize.
func (t *Threads) ShareConnections(dispatchers []model.Dispatcher, connections int) {
	for _, dispatcher := range dispatchers {
		t.Of(dispatcher.ID).Waiting.Resize(max(min(dispatcher.ProcessingThreads, connections/len(dispatchers))/2, 1))
	}
}

// Of returns the limits of a dispatcher.
func (t *Threads) Of(id model.DispatcherID) *DispatcherThreads {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byDispatcher == nil {
		t.byDispatcher = map[model.DispatcherID]*DispatcherThreads{}
	}
	if t.byDispatcher[id] == nil {
		t.byDispatcher[id] = &DispatcherThreads{}
	}
	return t.byDispatcher[id]
}

// Report lists how busy each dispatcher has been since the last report.
func (t *Threads) Report() (busy []model.BusyThreads) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, limits := range t.byDispatcher {
		busy = append(busy, model.BusyThreads{Dispatcher: id, Transport: limits.Transport.takeAverage(), Processing: limits.Processing.takeAverage()})
	}
	return busy
}

// Limiter is a semaphore that can be resized while in use. Consumers take turns, so that one with
// a thousand partitions does not crowd out one with a single partition.
type Limiter struct {
	mu         sync.Mutex
	size, busy int
	// worked adds up the threads' busy time from reportedAt to countedAt.
	worked                time.Duration
	reportedAt, countedAt time.Time
	// turns lists the consumers that wait, next first.
	turns []*turn
}

type turn struct {
	consumer model.ConsumerID
	waiters  []chan struct{}
}

// Resize sets how many threads there are.
func (l *Limiter) Resize(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.size = size
	l.admit()
}

// Acquire waits for a thread, and reports false if ctx ended first.
func (l *Limiter) Acquire(ctx context.Context, consumer model.ConsumerID) bool {
	admitted := make(chan struct{})
	l.mu.Lock()
	i := slices.IndexFunc(l.turns, func(t *turn) bool { return t.consumer == consumer })
	if i < 0 {
		i = len(l.turns)
		l.turns = append(l.turns, &turn{consumer: consumer})
	}
	own := l.turns[i]
	own.waiters = append(own.waiters, admitted)
	l.admit()
	l.mu.Unlock()

	select {
	case <-admitted:
		if ctx.Err() == nil {
			return true
		}
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(own.waiters, admitted); i >= 0 {
		own.waiters = slices.Delete(own.waiters, i, i+1)
	} else {
		l.addBusy(-1)
	}
	l.admit()
	return false
}

// Release gives back a thread that Acquire gave.
func (l *Limiter) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addBusy(-1)
	l.admit()
}

func (l *Limiter) addBusy(threads int) {
	now := time.Now()
	l.worked += time.Duration(l.busy) * now.Sub(l.countedAt)
	l.busy += threads
	l.countedAt = now
}

// takeAverage returns how many threads were busy since it was last called. It rounds up, so that any work shows.
func (l *Limiter) takeAverage() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addBusy(0)
	average := math.Ceil(float64(l.worked) / float64(max(l.countedAt.Sub(l.reportedAt), 1)))
	l.worked = 0
	l.reportedAt = l.countedAt
	return int(average)
}

// admit gives free threads to the consumers in turn. A consumer with more waiters goes to the back of the queue.
func (l *Limiter) admit() {
	for l.busy < l.size && len(l.turns) > 0 {
		next := l.turns[0]
		l.turns = l.turns[1:]
		if len(next.waiters) == 0 {
			continue
		}
		l.addBusy(1)
		close(next.waiters[0])
		next.waiters = next.waiters[1:]
		if len(next.waiters) > 0 {
			l.turns = append(l.turns, next)
		}
	}
}
