package processor

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
)

func newDetector() (*outageDetector, *stage.Problems) {
	problems := stage.NewProblems(slog.New(slog.DiscardHandler))
	return newOutageDetectors(problems).of(&model.Consumer{ID: 1, Name: "sales"}, "orders"), problems
}

// attempt plays a script in which a letter is an unanswered attempt at that message, and + is an answer to any other.
// It returns how many attempts count against each message.
func attempt(detector *outageDetector, script string) map[rune]int {
	attempts := map[rune]int{}
	for _, letter := range script {
		if letter == '+' {
			detector.answered()
			continue
		}
		id := model.MessageID{Partition: 1, Place: model.Place{Index: int(letter)}}
		evidence := detector.unanswered(id, model.NewReason(model.ReasonHTTPStatus, 500, "http://erp"))
		attempts[letter] = retryAfter(model.FaultUnanswered, attempts[letter], evidence).attempts
	}
	return attempts
}

func TestAnOutageIsToldFromBadMessages(t *testing.T) {
	for _, c := range []struct {
		name, script string
		outage       bool
		// attempts is how many count against message a in the end.
		attempts int
	}{
		{"one message, again and again", "aaaaa", false, 5},
		{"two messages", "ababab", false, 3},
		{"bad messages among good ones", "a+b+c+a", false, 2},
		{"three messages in a row", "abc", true, 1},
		{"attempts before the outage was seen are excused too", "aaabca", true, 0},
		{"no number of attempts counts in an outage", "abcabcabcabcabcabcabcabcabcabcabcabca", true, 0},
		{"an answer ends the outage", "abca+", false, 0},
		{"a message that outlives the outage is at fault itself", "abca+aaa", false, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			detector, problems := newDetector()
			attempts := attempt(detector, c.script)
			if outage := !problems.Obstacle().IsZero(); outage != c.outage || attempts['a'] != c.attempts {
				t.Errorf("outage is %v with %d attempts, want %v with %d", outage, attempts['a'], c.outage, c.attempts)
			}
		})
	}
}

func TestAnOutageEndsWhenItsMessagesAreNoLongerTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		detector, problems := newDetector()
		attempt(detector, "abc")
		detector.expire()
		if got, want := problems.Obstacle().String(), "consumer sales: its handler fails on message after message: HTTP 500 from http://erp"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		time.Sleep(3 * longestRetry)
		detector.expire()
		if !problems.Obstacle().IsZero() {
			t.Error("the consumer still waits")
		}
	})
}

func TestOnlyAFaultThatMayPassIsRetried(t *testing.T) {
	for _, c := range []struct {
		fault   model.Fault
		earlier int
		want    retry
	}{
		{model.FaultMessage, 0, retry{status: model.StatusFailed, attempts: 1}},
		{model.FaultPassing, 0, retry{status: model.StatusRetrying, attempts: 1, wait: 250 * time.Millisecond}},
		{model.FaultPassing, 3, retry{status: model.StatusRetrying, attempts: 4, wait: 2 * time.Second}},
		{model.FaultUnanswered, 9, retry{status: model.StatusRetrying, attempts: 10, wait: time.Minute}},
		{model.FaultPassing, 10, retry{status: model.StatusFailed, attempts: 11}},
	} {
		if got := retryAfter(c.fault, c.earlier, outageEvidence{}); got != c.want {
			t.Errorf("fault %d after %d attempts: got %+v, want %+v", c.fault, c.earlier, got, c.want)
		}
	}
}
