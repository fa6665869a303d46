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
	// patientAttempts is how many unanswered attempts make fewer messages than that an outage too.
	patientAttempts = 3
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
// retryFor is the consumer's, or zero.
func retryAfter(fault model.Fault, earlierAttempts int, evidence outageEvidence, retryFor time.Duration) retry {
	next := retry{status: model.StatusRetrying, attempts: earlierAttempts + 1}
	next.wait = min(firstRetry<<(min(next.attempts, maxAttempts)-1), longestRetry)
	if evidence.isOutage() {
		next.attempts = 1 // It starts afresh when the outage is over.
		// The wait grows with the number of waiting messages, so that there is always time to try a new one.
		next.wait = min(time.Duration(evidence.messages)*2*outagePause, longestRetry)
	}
	most := maxAttempts
	if fault == model.FaultPassing && retryFor > 0 {
		most = attemptsOver(retryFor)
	}
	if fault == model.FaultMessage || next.attempts >= most {
		return retry{status: model.StatusFailed, attempts: next.attempts}
	}
	return next
}

// attemptsOver counts the attempts, the first included, of which the last comes at least so long after the first.
func attemptsOver(span time.Duration) int {
	attempts := 1
	for wait := firstRetry; span > 0 && wait < longestRetry; wait *= 2 {
		span -= wait
		attempts++
	}
	return attempts + int((max(span, 0)+longestRetry-1)/longestRetry)
}

// outageDetector tells a handler that is down from a few messages that it cannot cope with. Both look the same on
// one message: a time-out, an HTTP 500, a hang-up, a missing table partition.
//
// The evidence against a message is that others have been answered at their first attempt since it first went
// unanswered. An answer to a retry is no evidence, since it shows only that the handler comes and goes. A message
// with that evidence against it uses up its attempts, and fails.
//
// When messages go unanswered without such evidence, the handler is blamed: the consumer says that it waits, and no
// attempt counts. Messages keep being tried meanwhile, since only an answer can end the outage. The one exception is a
// single message with nothing behind it, which may fail for lack of anything to compare it with.
//
// All threads that work on one consumer's topic share a detector.
type outageDetector struct {
	problems  *stage.Problems
	key       stage.ProblemKey
	consumer  string
	createdAt time.Time

	mu sync.Mutex
	// answers counts the messages that were answered at their first attempt.
	answers int
	// answersBefore has, for each message that has gone unanswered, that count when it first did.
	answersBefore map[model.MessageID]int
	// inARow has the messages that have gone unanswered since the last answer. leastEvidence is the fewest answers that
	// any of them has been followed by.
	inARow        map[model.MessageID]bool
	leastEvidence int
	down          bool
	lastAt        time.Time
}

// unansweredAttempt is what a detector needs to know of an attempt that got no answer.
type unansweredAttempt struct {
	message         model.MessageID
	reason          model.Reason
	earlierAttempts int
	// holdsOthers is set if later messages wait for this one, and so cannot be tried for comparison.
	holdsOthers bool
}

// outageEvidence is what a detector makes of an unanswered attempt. It is zero unless the handler is blamed.
type outageEvidence struct {
	// messages is how many have gone unanswered in a row.
	messages int
}

func (e outageEvidence) isOutage() bool { return e.messages > 0 }

func (d *outageDetector) unanswered(attempt unansweredAttempt) outageEvidence {
	const mostRemembered = 100_000
	d.mu.Lock()
	defer d.mu.Unlock()
	// A message that an earlier run left is tried again soon, and first went unanswered before every answer of this one.
	// One that turns up later was retried for another cause, or by another worker, so only later answers count against it.
	_, known := d.answersBefore[attempt.message]
	if attempt.earlierAttempts == 0 || !known {
		baseline := d.answers
		if attempt.earlierAttempts > 0 && time.Since(d.createdAt) < longestRetry {
			baseline = 0
		}
		if len(d.answersBefore) >= mostRemembered {
			clear(d.answersBefore)
		}
		d.answersBefore[attempt.message] = baseline
	}
	evidence := d.answers - d.answersBefore[attempt.message]
	if len(d.inARow) == 0 || evidence < d.leastEvidence {
		d.leastEvidence = evidence
	}
	if len(d.inARow) < mostRemembered {
		d.inARow[attempt.message] = true
	}
	d.lastAt = time.Now()

	// One lucky answer is too little evidence against many messages.
	unexplained := d.leastEvidence < min(len(d.inARow), outageThreshold)
	lasting := attempt.earlierAttempts >= patientAttempts && (len(d.inARow) > 1 || attempt.holdsOthers)
	if unexplained && (len(d.inARow) >= outageThreshold || lasting) {
		d.down = true
	}
	if !d.down {
		return outageEvidence{}
	}
	cause := model.Say("its handler fails on message after message: %v", attempt.reason.Cause())
	if len(d.inARow) == 1 {
		cause = model.Say("its handler fails on message %v, and no other can be tried; if that message is the cause, skip it: %v", attempt.message, attempt.reason.Cause())
	}
	d.problems.Set(d.key, model.Problem{Consumer: d.consumer, Cause: cause})
	return outageEvidence{messages: len(d.inARow)}
}

// answered notes that the handler has taken messages, so many of them at their first attempt. That ends any outage.
func (d *outageDetector) answered(firstAttempts int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answers += firstAttempts
	if len(d.inARow) > 0 {
		clear(d.inARow)
		d.endOutage()
	}
}

// expire ends an outage whose messages are no longer being tried, because someone has skipped them.
func (d *outageDetector) expire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.down && time.Since(d.lastAt) > 2*longestRetry {
		d.endOutage()
	}
}

func (d *outageDetector) endOutage() {
	d.down = false
	d.problems.Clear(d.key)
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
			problems: o.problems, consumer: consumer.Name, createdAt: time.Now(),
			key:           stage.ProblemKey{Consumer: consumer.ID, Concern: stage.ConcernHandler, TopicPartition: model.TopicPartition{Topic: topic}},
			answersBefore: map[model.MessageID]int{}, inARow: map[model.MessageID]bool{},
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
