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
