package exchange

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
			threads limiter
			order   []model.ConsumerID
		)
		for _, consumer := range []model.ConsumerID{1, 1, 1, 1, 2, 2} {
			go func() {
				threads.acquire(t.Context(), consumer)
				order = append(order, consumer)
				threads.release()
			}()
			synctest.Wait()
		}
		threads.resize(1)
		synctest.Wait()
		if want := []model.ConsumerID{1, 2, 1, 2, 1, 1}; !slices.Equal(order, want) {
			t.Errorf("got %v, want %v", order, want)
		}
	})
}

func TestAWaiterThatGivesUpLosesNoThread(t *testing.T) {
	threads := limiter{size: 1}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if threads.acquire(ended, 1) || !threads.acquire(t.Context(), 1) || threads.acquire(ended, 2) {
		t.Fatal("only the waiter that stayed should get the thread")
	}
	if threads.release(); threads.busy != 0 {
		t.Errorf("%d threads are still busy", threads.busy)
	}
}
