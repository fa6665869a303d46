package convert

import (
	"context"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// minShortcutRows is where a shortcut's saving outweighs its extra round trips.
const minShortcutRows = 100

// shortcut is a way to write that is faster than an upsert, and does the same if its guess is right.
type shortcut int

const (
	noShortcut shortcut = iota
	// byCopy guesses that every key is new, and byUpdate that none is.
	byCopy
	byUpdate
)

// habit remembers which guess fits a table's traffic. Wrong ones waste work and fill the server's log, so each makes the next wait longer.
type habit struct {
	mu           sync.Mutex
	updates      bool
	misses, rest int
}

func (h *habit) guess() shortcut {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch h.rest--; {
	case h.rest >= 0:
		return noShortcut
	case h.updates:
		return byUpdate
	}
	return byCopy
}

func (h *habit) learn(tried shortcut, right bool) {
	const longestRest = 10
	h.mu.Lock()
	defer h.mu.Unlock()
	if right {
		h.misses, h.rest = 0, 0
	} else if h.updates == (tried == byUpdate) { // Threads that guessed together count once.
		h.updates, h.misses, h.rest = !h.updates, h.misses+1, 1<<min(h.misses, longestRest)-1
	}
}

// Inherit gives the plan's tables the habits that they had in an earlier compilation of the same rules.
func (p *Plan) Inherit(earlier *Plan) {
	for i := 0; earlier != nil && i < min(len(p.targets), len(earlier.targets)); i++ {
		p.targets[i].habit = earlier.targets[i].habit
	}
}

// shortcutFor chooses one only for a table on which nothing but speed can tell the difference.
func (r *Rows) shortcutFor(run []row) shortcut {
	t := run[0].target
	if len(run) < minShortcutRows || run[0].delete || !t.table.Plain || len(r.sentColumns(run[0])) == 0 {
		return noShortcut
	}
	way := t.habit.guess()
	if way == byUpdate && !t.updatesAsUpsert(r.sentColumns(run[0])) {
		t.habit.learn(way, false)
		return noShortcut
	}
	return way
}

// updatesAsUpsert is false if an upsert could refuse what an update takes: it checks the row that it would insert first.
func (t *target) updatesAsUpsert(sent []int) bool {
	unmapped := func(c store.Column) bool { return t.indexOf(c.Name) < 0 }
	return t.upserts && !t.patches && t.findsByIndex() && len(t.updated(sent)) > 0 &&
		!slices.ContainsFunc(t.key, func(i int) bool { return !slices.Contains(sent, i) }) &&
		!slices.ContainsFunc(t.table.Columns, func(c store.Column) bool { return unmapped(c) && c.Constrained || c.Fixed })
}

// take reports whether the shortcut wrote the run. If not, and there is no error, nothing was written.
func (r *Rows) take(ctx context.Context, tx pgx.Tx, way shortcut, run []row) (written bool, _ error) {
	if _, err := tx.Exec(ctx, `savepoint shortcut`); err != nil {
		return false, err
	}
	var err error
	if way == byCopy {
		err = r.copyRun(ctx, tx, run)
		written = err == nil
	} else {
		written, err = r.updateRun(ctx, tx, run)
	}
	switch line := store.RefusedLine(err); {
	case line > 0 && line <= len(run):
		return false, &model.CulpritError{Index: run[line-1].message, Guess: true, Err: err}
	case err != nil && (store.FaultOf(err) == model.FaultOutage || store.IsBadRow(err)):
		return false, err
	}
	if run[0].target.habit.learn(way, written); written {
		return true, nil
	}
	_, err = tx.Exec(ctx, `rollback to savepoint shortcut`)
	return false, err
}

// updateRun reports whether each row found a stored row of its own.
func (r *Rows) updateRun(ctx context.Context, tx pgx.Tx, run []row) (bool, error) {
	sent := r.sentColumns(run[0])
	arrays, given := r.arrays(run, sent)
	updated, err := store.UpdateByIndex(ctx, tx, run[0].target.updateSQL(sent, given), arrays)
	return err == nil && updated == int64(len(run)), err
}
