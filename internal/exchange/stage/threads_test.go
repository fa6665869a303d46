package stage

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"tidemark/internal/model"
)

func TestConsumersTakeTurnsAtADispatchersThreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			threads Limiter
			order   []model.ConsumerID
		)
		for _, consumer := range []model.ConsumerID{1, 1, 1, 1, 2, 2} {
			go func() {
				threads.Acquire(t.Context(), consumer)
				order = append(order, consumer)
				threads.Release()
			}()
			synctest.Wait()
		}
		threads.Resize(1)
		synctest.Wait()
		if want := []model.ConsumerID{1, 2, 1, 2, 1, 1}; !slices.Equal(order, want) {
			t.Errorf("got %v, want %v", order, want)
		}
	})
}

func TestAWaiterThatGivesUpLosesNoThread(t *testing.T) {
	threads := Limiter{size: 1}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if threads.Acquire(ended, 1) || !threads.Acquire(t.Context(), 1) || threads.Acquire(ended, 2) {
		t.Fatal("only the waiter that stayed should get the thread")
	}
	threads.Release()
	if threads.busy != 0 {
		t.Errorf("%d threads are still busy", threads.busy)
	}
}

func TestWaitingConsumersLeaveHalfOfTheThreadsAndHalfOfTheConnections(t *testing.T) {
	dispatchers := []model.Dispatcher{{ID: 1, ProcessingThreads: 16}, {ID: 2, ProcessingThreads: 16}}
	for connections, want := range map[int]int{100: 8, 12: 3, 2: 1} {
		var threads Threads
		threads.Resize(dispatchers)
		threads.ShareConnections(dispatchers, connections)
		if got := threads.Of(1).Waiting.size; got != want {
			t.Errorf("with %d connections, %d threads may wait, want %d", connections, got, want)
		}
	}
}
