package exchange

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"tidemark/internal/model"
)

// threads bounds each dispatcher's transactions.
type threads struct {
	mu           sync.Mutex
	byDispatcher map[model.DispatcherID]*dispatcherThreads
}

type dispatcherThreads struct{ transport, processing limiter }

func (t *threads) resize(dispatchers []model.Dispatcher) {
	for _, dispatcher := range dispatchers {
		limits := t.of(dispatcher.ID)
		limits.transport.resize(dispatcher.TransportThreads)
		limits.processing.resize(dispatcher.ProcessingThreads)
	}
}

func (t *threads) of(id model.DispatcherID) *dispatcherThreads {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byDispatcher == nil {
		t.byDispatcher = map[model.DispatcherID]*dispatcherThreads{}
	}
	if t.byDispatcher[id] == nil {
		t.byDispatcher[id] = &dispatcherThreads{}
	}
	return t.byDispatcher[id]
}

// report lists how busy each dispatcher has been since the last report.
func (t *threads) report() (busy []model.BusyThreads) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, limits := range t.byDispatcher {
		busy = append(busy, model.BusyThreads{Dispatcher: id, Transport: limits.transport.takeAverage(), Processing: limits.processing.takeAverage()})
	}
	return busy
}

// limiter is a semaphore that can be resized while in use. Consumers take turns, so that one with
// a thousand partitions does not crowd out one with a single partition.
type limiter struct {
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

func (l *limiter) resize(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.size = size
	l.admit()
}

// acquire waits for a thread, and reports false if ctx ended first.
func (l *limiter) acquire(ctx context.Context, consumer model.ConsumerID) bool {
	admitted := make(chan struct{})
	l.mu.Lock()
	i := slices.IndexFunc(l.turns, func(t *turn) bool { return t.consumer == consumer })
	if i < 0 {
		i, l.turns = len(l.turns), append(l.turns, &turn{consumer: consumer})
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

func (l *limiter) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addBusy(-1)
	l.admit()
}

func (l *limiter) addBusy(threads int) {
	now := time.Now()
	l.worked += time.Duration(l.busy) * now.Sub(l.countedAt)
	l.busy, l.countedAt = l.busy+threads, now
}

// takeAverage rounds up, so that any work shows.
func (l *limiter) takeAverage() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addBusy(0)
	average := math.Ceil(float64(l.worked) / float64(max(l.countedAt.Sub(l.reportedAt), 1)))
	l.worked, l.reportedAt = 0, l.countedAt
	return int(average)
}

func (l *limiter) admit() {
	for l.busy < l.size && len(l.turns) > 0 {
		next := l.turns[0]
		l.turns = l.turns[1:]
		if len(next.waiters) == 0 {
			continue
		}
		l.addBusy(1)
		close(next.waiters[0])
		if next.waiters = next.waiters[1:]; len(next.waiters) > 0 {
			l.turns = append(l.turns, next)
		}
	}
}
