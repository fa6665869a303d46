package exchange

import (
	"context"
	"slices"
	"sync"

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
		busy = append(busy, model.BusyThreads{Dispatcher: id, Transport: limits.transport.takePeak(), Processing: limits.processing.takePeak()})
	}
	return busy
}

// limiter is a semaphore that can be resized while in use. Consumers take turns, so that one with
// a thousand partitions does not crowd out one with a single partition.
type limiter struct {
	mu         sync.Mutex
	size, busy int
	// peak is the most that were busy since takePeak.
	peak int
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
		l.busy--
	}
	l.admit()
	return false
}

func (l *limiter) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy--
	l.admit()
}

func (l *limiter) takePeak() (peak int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	peak, l.peak = l.peak, l.busy
	return peak
}

func (l *limiter) admit() {
	for l.busy < l.size && len(l.turns) > 0 {
		next := l.turns[0]
		l.turns = l.turns[1:]
		if len(next.waiters) == 0 {
			continue
		}
		l.busy++
		l.peak = max(l.peak, l.busy)
		close(next.waiters[0])
		if next.waiters = next.waiters[1:]; len(next.waiters) > 0 {
			l.turns = append(l.turns, next)
		}
	}
}
