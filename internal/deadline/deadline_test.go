package deadline

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockRunsOnlyWhileNothingIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := After(t.Context(), 10*time.Second)
		defer cancel()
		time.Sleep(6 * time.Second)
		resumeFirst := Pause(ctx)
		resumeSecond := Pause(ctx)
		resumeFirst()
		time.Sleep(time.Hour)
		resumeSecond()
		time.Sleep(3 * time.Second)
		if ctx.Err() != nil {
			t.Fatal("expired after 9 of its 10 seconds")
		}
		time.Sleep(2 * time.Second)
		if !Expired(ctx) {
			t.Fatal("not expired after 11 of its 10 seconds")
		}
	})
}
