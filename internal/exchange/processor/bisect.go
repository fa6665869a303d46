package processor

import (
	"errors"
	"hash/maphash"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// bisectMode is how a transaction goes about finding a bad message. The package's documentation has the diagram.
type bisectMode int

const (
	// wholeBatch expects no bad message. Any failure rolls the transaction back.
	wholeBatch bisectMode = iota
	// withinTransaction applies short rounds under savepoints, and splits one that fails.
	withinTransaction
	// acrossTransactions takes half of the suspects in each transaction, then records the failure that was found.
	acrossTransactions
)

const (
	// firstWindow is how many messages a task's first transaction takes.
	firstWindow = 16
	// slowTransaction is about the longest that a transaction should take, so that stops and edits are felt soon.
	slowTransaction = time.Second
	// waryFor is how many messages must pass without a failure before savepoints are given up again.
	waryFor = 20_000
	// savepointRound bounds the messages under one savepoint, and so the work that a failure wastes.
	savepointRound = 500
	// mostSavepoints keeps a transaction's subtransactions near the 64 that PostgreSQL tracks in memory.
	mostSavepoints = 48
	// ceilingLifetime is how many transactions keep to a size that was found by an unclear error, before a larger one is tried.
	ceilingLifetime = 200
)

// messageFailure is what is wrong with one message.
type messageFailure struct {
	fault  model.Fault
	reason model.Reason
}

// bisector decides how many messages each of a task's transactions takes, and in which mode. It learns from how
// each one ended, and touches no database.
type bisector struct {
	// window is how many messages to take when there are no suspects. It grows while transactions are quick.
	window int
	// wary is how many more messages are applied under savepoints.
	wary int
	// screening is how many more messages are screened before they are applied.
	screening int
	// suspects is how many of the next messages failed together, with none of them blamed yet.
	suspects int
	// failures were found by transactions that were rolled back, and wait to be recorded.
	failures map[model.Place]messageFailure
	// doubt is nil unless an unclear error has been met lately.
	doubt *doubt
}

// doubt is an error that could be an outage's, one message's, or nobody's. Transactions get smaller until it goes
// away, or a message meets it alone. Savepoints cannot tell, since the cause may be what earlier messages left in
// the transaction, such as a temporary table or a lock.
type doubt struct {
	sqlState string
	// ceiling is the most messages that a transaction takes, for so many more transactions.
	ceiling, transactionsLeft int
	// undecided is how many of the messages that met the error together have not passed since.
	undecided int
	// neighboursPassed is set once one of them has.
	neighboursPassed bool
	// waited is set if the error was taken for an outage.
	waited bool
}

func newBisector() *bisector {
	return &bisector{window: firstWindow, failures: map[model.Place]messageFailure{}}
}

// techniques are the ways of finding a bad message that a route and a consumer allow.
type techniques struct{ screening, savepoints bool }

// plan is what the bisector asks of one transaction.
type plan struct {
	mode bisectMode
	// limit is the most messages to take.
	limit  int
	allows techniques
	// screens asks the route which messages are sure to fail, before any is applied.
	screens bool
	// failures are to be recorded without applying their messages.
	failures map[model.Place]messageFailure
}

func (b *bisector) plan(batchSize int, allows techniques) plan {
	p := plan{mode: wholeBatch, limit: min(b.window, batchSize), allows: allows, screens: allows.screening && b.screening > 0, failures: b.failures}
	switch {
	case b.suspects > 0:
		p.mode = acrossTransactions
		p.limit = max(b.suspects/2, 1)
	case len(b.failures) > 0 || b.doubt != nil && b.doubt.undecided > 0:
		p.mode = acrossTransactions
	case b.wary > 0 && allows.savepoints:
		p.mode = withinTransaction
	}
	if b.doubt != nil {
		p.limit = min(p.limit, b.doubt.ceiling)
	}
	return p
}

// committed notes a transaction that dealt with the items, and gave so many of them to the route.
func (b *bisector) committed(items []item, applied int, foundBadMessage bool, took time.Duration) {
	b.screening = max(b.screening-len(items), 0)
	b.wary = max(b.wary-len(items), 0)
	if foundBadMessage {
		b.wary = waryFor
	}
	if len(b.failures) > 0 {
		for _, it := range items {
			delete(b.failures, it.Place)
		}
	}
	if d := b.doubt; d != nil {
		d.undecided = max(d.undecided-len(items), 0)
		d.neighboursPassed = d.neighboursPassed || applied > 0
		d.transactionsLeft--
		if d.waited || d.transactionsLeft == 0 {
			b.doubt = nil
		}
	}
	switch {
	case b.suspects > 0:
		b.suspects = max(b.suspects-len(items), 0)
	case took > slowTransaction:
		b.window = max(int(time.Duration(len(items))*slowTransaction/took), 1)
	case took < slowTransaction/4:
		b.window = max(b.window, 4*len(items))
	}
}

// outOfSharedMemory may be the doing of other threads, so passing neighbours prove nothing about it.
const outOfSharedMemory = "53200"

// screenedOut notes that screening has found a bad message, and so should go on.
func (b *bisector) screenedOut() { b.screening = waryFor }

const unknownCulprit = -1

// rollback describes a transaction that failed.
type rollback struct {
	fault    model.Fault
	sqlState string
	atCommit bool
	// collided is set after a deadlock, or too long a wait for a lock.
	collided bool
	// taken counts its messages, and culprit is the index of the one that caused the failure, if that is known.
	taken, culprit int
	// routeIsFresh is set if the route was compiled just before, so that it cannot be the cause.
	routeIsFresh bool
}

// advice is what a task should do after a rollback.
type advice int

const (
	// waitOutOutage means that no message is to blame.
	waitOutOutage advice = iota
	// narrowDown means trying again at once, with the next plan.
	narrowDown
	// recompileRoute means trying again with a fresh route, before anyone is blamed.
	recompileRoute
	// blameCulprit means wording the failure, and passing it to blame.
	blameCulprit
	// compareWithOthers means that one message met an unclear error alone, and only trying others can tell whose it is.
	compareWithOthers
)

// rolledBack notes a transaction that followed a plan and failed.
func (b *bisector) rolledBack(followed plan, failure rollback) advice {
	switch {
	case failure.fault == model.FaultOutage:
		if failure.collided {
			b.window = max(failure.taken/4, 1) // Shorter transactions hold fewer locks.
		}
		b.forgetFailures()
		return waitOutOutage
	case failure.fault == model.FaultUnclear:
		return b.rolledBackInDoubt(failure)
	case followed.mode == wholeBatch && followed.allows.screening && !followed.screens && !failure.atCommit:
		b.screening = waryFor
		return narrowDown
	case followed.mode != acrossTransactions && followed.allows.savepoints && !failure.atCommit:
		b.wary = waryFor
		return narrowDown
	case followed.mode == withinTransaction || failure.culprit == unknownCulprit:
		b.suspects = failure.taken
		return narrowDown
	case !failure.routeIsFresh:
		return recompileRoute
	}
	return blameCulprit
}

func (b *bisector) rolledBackInDoubt(failure rollback) advice {
	if b.doubt == nil || b.doubt.sqlState != failure.sqlState || b.doubt.undecided == 0 {
		b.doubt = &doubt{sqlState: failure.sqlState, undecided: failure.taken}
	}
	d := b.doubt
	d.transactionsLeft = ceilingLifetime
	d.ceiling = max(failure.taken/2, 1)
	if failure.culprit != unknownCulprit {
		d.ceiling = max(failure.culprit, 1) // Those before it have shown that they pass together.
	}
	switch {
	case failure.taken > 1:
		return narrowDown
	case !failure.routeIsFresh:
		return recompileRoute
	case d.neighboursPassed && !d.waited && d.sqlState != outOfSharedMemory:
		return blameCulprit
	}
	d.waited = true
	return compareWithOthers
}

// slowDown makes the next transaction take one message, since the route is not expected to take any.
func (b *bisector) slowDown() { b.window = 1 }

// blame remembers the failure of the message at an index of the last transaction. The next transaction ends at that
// message, so that another bad one after it cannot undo the search.
func (b *bisector) blame(place model.Place, index int, failure messageFailure) {
	b.failures[place] = failure
	b.window = index + 1
	b.doubt = nil
	b.suspects = 0
}

// forgetFailures drops what was found but not recorded, since the cause may be gone by the next attempt.
func (b *bisector) forgetFailures() { clear(b.failures) }

// savepoints applies messages within a transaction. They are named by their indexes.
type savepoints interface {
	// try applies messages together. If they are refused, it undoes them and returns a *workError.
	// Any other error ends the transaction.
	try(messages []int) error
	// blame records the failure of a message that was refused alone.
	blame(message int, refusal *workError) error
}

// canBisectWithin is false for a refusal that must end the transaction.
func canBisectWithin(refusal error) bool {
	fault := store.FaultOf(refusal)
	return fault != model.FaultOutage && fault != model.FaultUnclear
}

// bisectRound applies a round, and blames each message of it that is refused alone. The others are applied once, in order.
func bisectRound(s savepoints, round []int) error {
	if len(round) == 0 {
		return nil
	}
	err := s.try(round)
	refusal, refused := errors.AsType[*workError](err)
	if !refused || !canBisectWithin(refusal) {
		return err
	}
	if len(round) == 1 {
		return s.blame(round[0], refusal)
	}
	parts := [][]int{round[:len(round)/2], round[len(round)/2:]}
	if hint, named := errors.AsType[*model.CulpritError](err); named {
		parts = [][]int{round[:hint.Index], round[hint.Index : hint.Index+1], round[hint.Index+1:]}
	}
	for _, part := range parts {
		if err := bisectRound(s, part); err != nil {
			return err
		}
	}
	return nil
}

// roundKeys keeps a key from coming twice in a round under a savepoint. No message of such a round can then hold
// back another, so the round can be split anywhere. Two keys with one hash only end a round early.
type roundKeys struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
}

func newRoundKeys() *roundKeys {
	return &roundKeys{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}}
}

// admit reports whether a message may join a round that has so many. If not, it counts as the first of the next round.
func (k *roundKeys) admit(key []byte, inRound int) bool {
	hash := maphash.Bytes(k.seed, key)
	_, repeats := k.hashes[hash]
	admitted := inRound < savepointRound && (key == nil || !repeats)
	if !admitted {
		clear(k.hashes)
	}
	k.hashes[hash] = struct{}{}
	return admitted
}
