package reader

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/exchange/stage"
)

func TestAPollThatARebalanceHoldsUpLetsWaitingFetchesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const brokers, budget = 3, 1 << 20
		memory := &fetchMemory{ctx: t.Context(), memory: stage.NewMemory(budget)}
		ended := make(chan struct{}, brokers)
		for range brokers {
			go func() {
				memory.OnBrokerRead(kgo.BrokerMetadata{}, kmsg.Fetch.Int16(), budget/4, 0, 0, nil)
				ended <- struct{}{}
			}()
		}
		defer memory.releaseWhileStuck(2 * time.Second)()
		time.Sleep(time.Second)
		if len(ended) != 1 {
			t.Fatalf("%d fetches were let in while the poll was within its time, and there is room for one", len(ended))
		}
		time.Sleep(5 * time.Second)
		if len(ended) != brokers {
			t.Errorf("%d of %d fetches have ended", len(ended), brokers)
		}
	})
}

func TestAPostponedFetchDoesNotPauseWhenAnotherRequestAsksFirst(t *testing.T) {
	for _, timesPostponed := range []int{1, 2, 7} {
		memory := &fetchMemory{decompressed: 1, allowed: 1}
		pauseAfter := memory.withoutPauseForPostponing(func(int) time.Duration { return time.Minute })
		if pause := pauseAfter(1); pause != time.Minute {
			t.Errorf("a failure pauses for %v before anything is postponed, want a minute", pause)
		}
		if _, err := memory.Decompress(nil, kgo.CodecZstd); !errors.Is(err, errPostponed) {
			t.Fatalf("got %v, want the batch postponed", err)
		}
		pauseAfter(1) // The watch lists offsets.
		if pause := pauseAfter(timesPostponed); pause != 0 {
			t.Errorf("a fetch that was postponed %d times pauses for %v", timesPostponed, pause)
		}
		pauseAfter(2)
		if pause := pauseAfter(3); pause != time.Minute {
			t.Errorf("a request that keeps failing pauses for %v, want a minute", pause)
		}
	}
}
