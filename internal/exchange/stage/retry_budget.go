package stage

import (
	"sync"
	"time"
)

const (
	// retryShare is how many times longer than a transaction of retries the pause after it is.
	retryShare = 9
	// longestPause keeps one slow retry, such as a request that times out, from stopping all others.
	longestPause = 10 * time.Second
	// behindFor is how long a process counts as behind after a thread last left new messages waiting.
	behindFor = 3 * time.Second
)

// RetryBudget lets new messages go before retries. A retrying message often waits for another that has not been
// processed yet, such as its parent on another topic, and retries that crowd that one out only use up their attempts.
//
// While any new messages wait, retries get a tenth of one thread's time. Otherwise they are not limited.
// The zero value is ready to use.
type RetryBudget struct {
	mu          sync.Mutex
	behindAt    time.Time
	nextRetryAt time.Time
}

// NoteBehind says that a thread has left new messages waiting.
func (b *RetryBudget) NoteBehind() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.behindAt = time.Now()
}

// Take asks to run a transaction of retries. If that is allowed, call done when it has ended.
func (b *RetryBudget) Take() (done func(), allowed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	began := time.Now()
	if began.Sub(b.behindAt) < behindFor && began.Before(b.nextRetryAt) {
		return nil, false
	}
	b.nextRetryAt = began.Add(longestPause)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.nextRetryAt = time.Now().Add(min(retryShare*time.Since(began), longestPause))
	}, true
}
