package exchange

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// After a failure a task sifts: it applies short rounds under savepoints, and splits one that fails within the same
// transaction. No key comes twice in such a round, so none of its messages can hold back another.
const (
	siftedRound = 500
	// siftFor is how many messages must pass without a fault before sifting ends.
	siftFor = 20_000
	// mostSavepoints keeps a step's subtransactions near the 64 that PostgreSQL tracks in memory.
	mostSavepoints = 48
)

// sieve is a step's state while it sifts.
type sieve struct {
	seed maphash.Seed
	// keys are those of the current round. Two with one hash only end a round early.
	keys               map[uint64]struct{}
	savepoints, faults int
}

func newSieve() *sieve { return &sieve{seed: maphash.MakeSeed(), keys: map[uint64]struct{}{}} }

// admits reports whether a message may join a round that has so many. If not, it counts as the first of the next.
func (v *sieve) admits(key []byte, inRound int) bool {
	if v == nil {
		return true
	}
	hash := maphash.Bytes(v.seed, key)
	_, repeats := v.keys[hash]
	admitted := inRound < siftedRound && (key == nil || !repeats)
	if !admitted {
		clear(v.keys)
	}
	v.keys[hash] = struct{}{}
	return admitted
}

var errAltered = errors.New("a table was altered while it was being written")

// sift applies s.work, which has the round's messages, and fails those that are at fault.
func (s *step) sift(ctx context.Context, tx pgx.Tx, round []int) error {
	if _, err := tx.Exec(ctx, `savepoint sifting`); err != nil {
		return err
	}
	refusals, failure := s.work.Apply(ctx, tx)
	if failure == nil {
		s.sieve.savepoints++
		s.settle(round, refusals)
		return nil
	} else if store.FaultOf(failure) == model.FaultOutage {
		return failure
	}
	if len(round) == 1 {
		return s.convict(ctx, tx, round[0], failure)
	}
	if _, err := tx.Exec(ctx, undoSifting); err != nil {
		return err
	}
	parts := [][]int{round[:len(round)/2], round[len(round)/2:]}
	if culprit, named := errors.AsType[*model.CulpritError](failure); named {
		parts = [][]int{round[:culprit.Index], round[culprit.Index:][:1], round[culprit.Index+1:]}
	}
	for _, part := range parts {
		if len(part) == 0 {
			continue
		}
		s.begin(s.origin(), len(part))
		for _, index := range part {
			if err := s.work.Add(s.chosen.items[index].message()); err != nil {
				return err // It was taken a moment ago, so this is not its fault.
			}
		}
		if err := s.sift(ctx, tx, part); err != nil {
			return err
		}
	}
	return nil
}

const undoSifting = `rollback to savepoint sifting; release savepoint sifting`

// convict fails a message that was refused alone.
func (s *step) convict(ctx context.Context, tx pgx.Tx, index int, failure error) error {
	if _, err := tx.Exec(ctx, `rollback to savepoint sifting`); err != nil {
		return err
	}
	reason := s.work.Explain(ctx, tx, 0, failure)
	if _, err := tx.Exec(ctx, undoSifting); err != nil {
		return err
	}
	if unaltered, err := s.route.Unaltered(ctx, tx); err != nil {
		return err
	} else if !unaltered {
		return errAltered
	}
	s.sieve.faults++
	s.repeats.settle(index, false)
	s.fail(s.chosen.items[index], verdict{store.FaultOf(failure), reason})
	return nil
}
