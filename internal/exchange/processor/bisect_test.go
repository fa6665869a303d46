package processor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/model"
)

// scriptedSavepoints refuses any round that has one of the bad messages.
type scriptedSavepoints struct {
	bad []int
	// namesCulprit makes a refusal point at its first bad message, as a SQL handler's does.
	namesCulprit bool
	// outageAt is the try, counted from 1, at which the connection is lost.
	outageAt int

	tries           int
	applied, blamed []int
}

var (
	errConnectionLost = errors.New("the connection was lost")
	errRefused        = &model.FaultError{Fault: model.FaultMessage, Err: errors.New("refused")}
)

func (s *scriptedSavepoints) try(messages []int) error {
	s.tries++
	if s.tries == s.outageAt {
		return errConnectionLost
	}
	first := slices.IndexFunc(messages, func(m int) bool { return slices.Contains(s.bad, m) })
	switch {
	case first < 0:
		s.applied = append(s.applied, messages...)
		return nil
	case s.namesCulprit:
		return &workError{err: &model.CulpritError{Index: first, Err: errRefused}}
	}
	return &workError{err: errRefused}
}

func (s *scriptedSavepoints) blame(message int, _ *workError) error {
	s.blamed = append(s.blamed, message)
	return nil
}

func TestARoundIsSplitUntilEachBadMessageFailsAlone(t *testing.T) {
	for _, c := range []struct {
		name            string
		script          scriptedSavepoints
		applied, blamed []int
		tries           int
		err             error
	}{
		{name: "no bad message", applied: []int{0, 1, 2, 3, 4, 5, 6, 7}, tries: 1},
		{name: "the first", script: scriptedSavepoints{bad: []int{0}}, applied: []int{1, 2, 3, 4, 5, 6, 7}, blamed: []int{0}, tries: 7},
		{name: "the last", script: scriptedSavepoints{bad: []int{7}}, applied: []int{0, 1, 2, 3, 4, 5, 6}, blamed: []int{7}, tries: 7},
		{name: "one in each half", script: scriptedSavepoints{bad: []int{3, 4}}, applied: []int{0, 1, 2, 5, 6, 7}, blamed: []int{3, 4}, tries: 11},
		{name: "all", script: scriptedSavepoints{bad: []int{0, 1, 2, 3, 4, 5, 6, 7}}, blamed: []int{0, 1, 2, 3, 4, 5, 6, 7}, tries: 15},
		{name: "one that is named", script: scriptedSavepoints{bad: []int{5}, namesCulprit: true}, applied: []int{0, 1, 2, 3, 4, 6, 7}, blamed: []int{5}, tries: 4},
		{name: "an outage on the way", script: scriptedSavepoints{bad: []int{5}, outageAt: 3}, applied: []int{0, 1, 2, 3}, tries: 3, err: errConnectionLost},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := bisectRound(&c.script, []int{0, 1, 2, 3, 4, 5, 6, 7})
			if got := c.script; !errors.Is(err, c.err) || !slices.Equal(got.applied, c.applied) || !slices.Equal(got.blamed, c.blamed) || got.tries != c.tries {
				t.Errorf("applied %v and blamed %v in %d tries, with the error %v", got.applied, got.blamed, got.tries, err)
			}
		})
	}
}

// search is a partition with some bad messages, on which a bisector's transactions are played out.
type search struct {
	messages         int
	bad              []int
	allowsSavepoints bool
	// atCommit makes the bad messages pass until COMMIT, and namesCulprit makes a failure say whose it is.
	atCommit, namesCulprit bool
}

// play returns the transactions as "mode first-last outcome", and the messages that were recorded as failed.
func (s search) play() (transactions []string, failed []int) {
	names := map[bisectMode]string{wholeBatch: "whole", withinTransaction: "within", acrossTransactions: "across"}
	b := newBisector()
	for next := 0; next < s.messages && len(transactions) < 100; {
		p := b.plan(1000, techniques{savepoints: s.allowsSavepoints})
		var (
			items             []item
			unknown, recorded []int
		)
		for index := next; index < min(next+p.limit, s.messages); index++ {
			place := model.Place{Batch: 1, Index: index}
			items = append(items, item{Place: place})
			if _, known := p.failures[place]; known {
				recorded = append(recorded, index)
			} else if slices.Contains(s.bad, index) {
				unknown = append(unknown, index)
			}
		}
		name := fmt.Sprintf("%s %d-%d", names[p.mode], next, next+len(items)-1)
		if len(unknown) == 0 || p.mode == withinTransaction && !s.atCommit {
			b.committed(items, len(items), len(unknown) > 0, time.Millisecond)
			failed = slices.Concat(failed, recorded, unknown)
			transactions = append(transactions, name+" commits")
			next += len(items)
			continue
		}
		failure := rollback{fault: model.FaultMessage, atCommit: s.atCommit, taken: len(items), culprit: unknownCulprit, routeIsFresh: true}
		if s.namesCulprit || len(items) == 1 {
			failure.culprit = unknown[0] - next
		}
		if b.rolledBack(p, failure) == blameCulprit {
			b.blame(items[failure.culprit].Place, failure.culprit, messageFailure{fault: model.FaultMessage})
		}
		transactions = append(transactions, name+" fails")
	}
	return transactions, failed
}

func TestTheBisectorFindsTheBadMessageInTheCheapestModeThatCan(t *testing.T) {
	for _, c := range []struct {
		name string
		search
		want string
	}{
		{"clean traffic takes ever larger batches", search{messages: 200, allowsSavepoints: true},
			"whole 0-15 commits, whole 16-79 commits, whole 80-199 commits"},
		{"a refused statement is bisected within one transaction", search{messages: 20, bad: []int{3, 9}, allowsSavepoints: true},
			"whole 0-15 fails, within 0-15 commits, within 16-19 commits"},
		{"a failure at commit is bisected across transactions", search{messages: 8, bad: []int{5}, allowsSavepoints: true, atCommit: true},
			"whole 0-7 fails, across 0-3 commits, across 4-5 fails, across 4-4 commits, across 5-5 fails, across 5-5 commits, whole 6-7 commits"},
		{"so is any failure where savepoints cannot be used", search{messages: 4, bad: []int{0}},
			"whole 0-3 fails, across 0-1 fails, across 0-0 fails, across 0-0 commits, whole 1-3 commits"},
		{"a named culprit needs no search", search{messages: 8, bad: []int{5}, namesCulprit: true},
			"whole 0-7 fails, across 0-5 commits, whole 6-7 commits"},
		{"a second bad message does not undo the first search", search{messages: 8, bad: []int{2, 4}, namesCulprit: true},
			"whole 0-7 fails, across 0-2 commits, whole 3-7 fails, across 3-4 commits, whole 5-7 commits"},
	} {
		t.Run(c.name, func(t *testing.T) {
			transactions, failed := c.play()
			if got := strings.Join(transactions, ", "); got != c.want || !slices.Equal(failed, c.bad) {
				t.Errorf("failed %v after\n got: %s\nwant: %s", failed, got, c.want)
			}
		})
	}
}

func TestTheBisectorBlamesNoMessageWithoutProof(t *testing.T) {
	for _, c := range []struct {
		name    string
		mode    bisectMode
		failure rollback
		advice  advice
		limit   int
	}{
		{"an outage", wholeBatch, rollback{fault: model.FaultOutage, taken: 16, culprit: 3, routeIsFresh: true}, waitOutOutage, 16},
		{"a deadlock, after which fewer are taken", wholeBatch, rollback{fault: model.FaultOutage, collided: true, taken: 16}, waitOutOutage, 4},
		{"a route that may be stale", acrossTransactions, rollback{fault: model.FaultMessage, taken: 1}, recompileRoute, 16},
		{"a commit that fails after savepoints", withinTransaction, rollback{fault: model.FaultMessage, atCommit: true, taken: 6, routeIsFresh: true}, narrowDown, 3},
	} {
		b := newBisector()
		got := b.rolledBack(plan{mode: c.mode, allows: techniques{savepoints: true}}, c.failure)
		if limit := b.plan(1000, techniques{savepoints: true}).limit; got != c.advice || limit != c.limit {
			t.Errorf("%s: got the advice %d and the limit %d, want %d and %d", c.name, got, limit, c.advice, c.limit)
		}
	}
}

func TestSavepointsAreGivenUpAfterEnoughGoodMessages(t *testing.T) {
	b := newBisector()
	b.committed(make([]item, 1), 1, true, time.Millisecond)
	b.committed(make([]item, waryFor-1), 1, false, time.Millisecond)
	if mode := b.plan(1000, techniques{savepoints: true}).mode; mode != withinTransaction {
		t.Fatalf("one message early, the mode is %d", mode)
	}
	b.committed(make([]item, 1), 1, false, time.Millisecond)
	if mode := b.plan(1000, techniques{savepoints: true}).mode; mode != wholeBatch {
		t.Errorf("the mode is still %d", mode)
	}
}

func TestASlowTransactionMakesTheNextOneSmaller(t *testing.T) {
	b := newBisector()
	b.committed(make([]item, 16), 1, false, 4*slowTransaction)
	if limit := b.plan(1000, techniques{savepoints: true}).limit; limit != 4 {
		t.Errorf("the limit is %d, want 4", limit)
	}
}

func TestNoKeyComesTwiceInARoundUnderASavepoint(t *testing.T) {
	keys := newRoundKeys()
	var admitted []bool
	for inRound, key := range [][]byte{[]byte("a"), nil, nil, []byte("b"), []byte("a"), []byte("b"), []byte("a")} {
		admitted = append(admitted, keys.admit(key, inRound))
	}
	if want := []bool{true, true, true, true, false, true, false}; !slices.Equal(admitted, want) {
		t.Errorf("got %v, want %v", admitted, want)
	}
}

func TestAnUnclearErrorIsJudgedByWhatHappensInSmallerTransactions(t *testing.T) {
	const passes = ""
	type attempt struct {
		taken    int
		sqlState string
	}
	for _, c := range []struct {
		name     string
		attempts []attempt
		// advice is that after the last failure, and limit what the next transaction may take.
		advice advice
		limit  int
	}{
		{"it goes away, and transactions stay small", []attempt{{16, "42P07"}, {8, "42P07"}, {4, passes}, {4, passes}, {4, passes}, {4, passes}}, narrowDown, 4},
		{"it follows one message while a neighbour passes", []attempt{{2, "42601"}, {1, passes}, {1, "42601"}}, blameCulprit, 1},
		{"no neighbour has passed", []attempt{{2, "42P01"}, {1, "42P01"}}, compareWithOthers, 1},
		{"those that passed met another error", []attempt{{4, "42P07"}, {1, passes}, {1, "42P01"}}, compareWithOthers, 1},
		{"other threads may have used up the memory", []attempt{{2, "53200"}, {1, passes}, {1, "53200"}}, compareWithOthers, 1},
		{"it was an outage, and is over", []attempt{{2, "42P01"}, {1, "42P01"}, {1, passes}}, compareWithOthers, 16},
	} {
		b := newBisector()
		var last advice
		for _, a := range c.attempts {
			if a.sqlState == passes {
				b.committed(make([]item, a.taken), a.taken, false, time.Millisecond)
				continue
			}
			last = b.rolledBack(b.plan(1000, techniques{savepoints: true}), rollback{fault: model.FaultUnclear, sqlState: a.sqlState, taken: a.taken, culprit: unknownCulprit, routeIsFresh: true})
		}
		if limit := b.plan(1000, techniques{savepoints: true}).limit; last != c.advice || limit != c.limit {
			t.Errorf("%s: got the advice %d and the limit %d, want %d and %d", c.name, last, limit, c.advice, c.limit)
		}
	}
}

func TestScreeningIsTriedBeforeSavepoints(t *testing.T) {
	b := newBisector()
	var plans []string
	for range 3 {
		p := b.plan(1000, techniques{screening: true, savepoints: true})
		plans = append(plans, fmt.Sprint(p.screens, " ", p.mode == withinTransaction))
		b.rolledBack(p, rollback{fault: model.FaultMessage, taken: 16, culprit: unknownCulprit})
	}
	if got, want := strings.Join(plans, ", "), "false false, true false, true true"; got != want {
		t.Errorf("screening and savepoints were %s, want %s", got, want)
	}
}
