package stage

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRetriesGetATenthOfTheTimeOnlyWhileNewMessagesWait(t *testing.T) {
	for behind, want := range map[bool]int{true: 10, false: 100} {
		synctest.Test(t, func(t *testing.T) {
			var budget RetryBudget
			got := 0
			for range 100 {
				if behind {
					budget.NoteBehind()
				}
				done, allowed := budget.Take()
				time.Sleep(time.Second)
				if allowed {
					done()
					got++
				}
			}
			if got != want {
				t.Errorf("behind is %v: retries took %d seconds of 100, want %d", behind, got, want)
			}
		})
	}
}

func TestASlowRetryDoesNotStopTheOthersForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var budget RetryBudget
		allowedAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			budget.NoteBehind()
			_, allowed := budget.Take()
			return allowed
		}
		done, _ := budget.Take()
		if allowedAfter(time.Second) || !allowedAfter(longestPause) {
			t.Error("a retry that is still running must keep others waiting, but only for the longest pause")
		}
		time.Sleep(time.Minute)
		done()
		if !allowedAfter(longestPause) {
			t.Error("others still wait after the longest pause")
		}
	})
}
