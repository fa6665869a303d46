package processor

import (
	"sync"
	"time"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
)

// A message whose fault may pass is tried this often, over about three minutes.
const (
	maxAttempts  = 11
	firstRetry   = 250 * time.Millisecond
	longestRetry = time.Minute
)

const (
	// outageThreshold is how many different messages must go unanswered in a row before the handler is blamed.
	outageThreshold = 3
	// outagePause is how long a thread waits between messages during such an outage.
	outagePause = time.Second
)

// retry is what becomes of a message after an attempt has failed.
type retry struct {
	status model.Status
	// attempts is how many count against the message so far.
	attempts int
	wait     time.Duration
}

// retryAfter decides whether a message that had so many earlier attempts is tried again, and when.
func retryAfter(fault model.Fault, earlierAttempts int, evidence outageEvidence) retry {
	next := retry{status: model.StatusRetrying, attempts: earlierAttempts + 1}
	next.wait = min(firstRetry<<(min(next.attempts, maxAttempts)-1), longestRetry)
	if evidence.isOutage() {
		next.attempts = max(next.attempts-evidence.excusedAttempts, 0)
		// The wait grows with the number of waiting messages, so that there is always time to try a new one.
		next.wait = min(time.Duration(evidence.messages)*2*outagePause, longestRetry)
	}
	if fault == model.FaultMessage || next.attempts >= maxAttempts {
		return retry{status: model.StatusFailed, attempts: next.attempts}
	}
	return next
}

// outageDetector tells a handler that is down from a few messages that it cannot cope with. Both look the same on
// one message: a time-out, or an HTTP 500.
//
// When several different messages go unanswered in a row, the handler is blamed: the consumer says that it waits, and
// no attempt counts against any message. Messages keep being tried meanwhile, since only an answer can end the outage.
// A message that still goes unanswered after others were answered has the fault itself, and uses up its attempts.
//
// All threads that work on one consumer's topic share a detector.
type outageDetector struct {
	problems *stage.Problems
	key      stage.ProblemKey
	consumer string

	mu sync.Mutex
	// counted has the messages unanswered since the last answer, each with the attempts that still count against it.
	counted map[model.MessageID]int
	lastAt  time.Time
	// outlived has the messages that went unanswered before the handler last answered another.
	outlived map[model.MessageID]bool
}

// outageEvidence is what a detector makes of one unanswered attempt. It is zero unless the handler is blamed.
type outageEvidence struct {
	// excusedAttempts is how many of the message's attempts, this one included, no longer count against it.
	excusedAttempts int
	// messages is how many have gone unanswered in a row.
	messages int
}

func (e outageEvidence) isOutage() bool { return e.excusedAttempts > 0 }

// unanswered notes an attempt that got no answer.
func (d *outageDetector) unanswered(id model.MessageID, reason model.Reason) outageEvidence {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.outlived[id] {
		return outageEvidence{}
	}
	d.counted[id]++
	d.lastAt = time.Now()
	if len(d.counted) < outageThreshold {
		return outageEvidence{}
	}
	cause := model.Say("its handler fails on message after message: %v", reason.Cause())
	d.problems.Set(d.key, model.Problem{Consumer: d.consumer, Cause: cause})
	evidence := outageEvidence{excusedAttempts: d.counted[id], messages: len(d.counted)}
	d.counted[id] = 0
	return evidence
}

// answered notes that the handler has taken a message, which ends any outage.
func (d *outageDetector) answered() {
	const mostRemembered = 10_000
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.counted) == 0 {
		return
	}
	if len(d.outlived) > mostRemembered {
		clear(d.outlived)
	}
	for id := range d.counted {
		d.outlived[id] = true
	}
	clear(d.counted)
	d.problems.Clear(d.key)
}

// expire ends an outage whose messages are no longer being tried, because someone has skipped them.
func (d *outageDetector) expire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.counted) > 0 && time.Since(d.lastAt) > 2*longestRetry {
		clear(d.counted)
		d.problems.Clear(d.key)
	}
}

// outageDetectors has a detector for each consumer's topic.
type outageDetectors struct {
	problems *stage.Problems

	mu      sync.Mutex
	byRoute map[routeKey]*outageDetector
}

func newOutageDetectors(problems *stage.Problems) *outageDetectors {
	return &outageDetectors{problems: problems, byRoute: map[routeKey]*outageDetector{}}
}

func (o *outageDetectors) of(consumer *model.Consumer, topic string) *outageDetector {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := routeKey{consumer: consumer.ID, topic: topic}
	if o.byRoute[key] == nil {
		o.byRoute[key] = &outageDetector{
			problems: o.problems, consumer: consumer.Name,
			key:     stage.ProblemKey{Consumer: consumer.ID, Concern: stage.ConcernHandler, TopicPartition: model.TopicPartition{Topic: topic}},
			counted: map[model.MessageID]int{}, outlived: map[model.MessageID]bool{},
		}
	}
	return o.byRoute[key]
}

func (o *outageDetectors) expire() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, detector := range o.byRoute {
		detector.expire()
	}
}
