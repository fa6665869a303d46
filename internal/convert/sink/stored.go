package sink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Two things depend on the row that an object finds: whether its version is stale, and whether the values that Debezium
// has left out are there to be kept. One query compares a stretch's objects with the stored rows and with one another.
// The objects are then gone through in order, as if each were written before the next.

// comparison is what the server says of one object.
type comparison struct {
	// first is the place of the first object with the same key, and rank orders the versions of those objects.
	first, rank int
	// isStored and isOlder compare it with the row that was stored before the stretch.
	isStored, isOlder bool
}

// keyState is a key's row as the objects so far have left it.
type keyState struct {
	// isWritten is false while the row is the one that was stored. Otherwise rank is its version's, or zero for none.
	isWritten, exists bool
	rank              int
}

// compareWithStored returns the rows without those of stale objects.
func (w *writer) compareWithStored(ctx context.Context, statements *store.Pipeline, rows []convert.Row) ([]convert.Row, error) {
	var stale map[int]bool // By the place of the row that stands for the object.
	for _, t := range w.sink.targets {
		needsStored := func(row convert.Row) bool { return row.Target == t.Target && row.NeedsStored && !row.ChangesKey }
		if t.Version < 0 && !slices.ContainsFunc(rows, needsStored) {
			continue
		}
		if stale == nil {
			stale = map[int]bool{}
		}
		if err := w.findStale(ctx, statements, t, rows, stale); err != nil {
			return nil, err
		}
	}
	if len(stale) == 0 {
		w.staleness.noteApplied(rows)
		return rows, nil
	}
	var kept []convert.Row
	for start := 0; start < len(rows); {
		object := rows[start:][:objectLength(rows[start:])]
		// A delete comes after those of its sections, and a put before theirs.
		if own := start + slices.IndexFunc(object, func(row convert.Row) bool { return !row.Target.IsSection }); stale[own] {
			w.staleness.noteStale(rows[own])
		} else {
			kept = append(kept, object...)
		}
		start += len(object)
	}
	w.staleness.noteApplied(kept)
	return kept, nil
}

func (w *writer) findStale(ctx context.Context, statements *store.Pipeline, t *target, all []convert.Row, stale map[int]bool) error {
	var (
		rows   []convert.Row
		places []int
	)
	for place, row := range all {
		if row.Target == t.Target && !row.Truncate {
			rows = append(rows, row)
			places = append(places, place)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	compared, err := w.compare(ctx, statements, t, rows)
	if err != nil {
		return err
	}
	states := make([]keyState, len(rows))
	for n, row := range rows {
		own := compared[n]
		state := &states[own.first]
		isOlder, exists := own.isOlder, own.isStored
		if state.isWritten {
			isOlder = own.rank > 0 && own.rank < state.rank
			exists = state.exists
		}
		switch {
		case isOlder:
			stale[places[n]] = true
		case row.NeedsStored && !row.ChangesKey && !exists:
			return faultOf(row, model.FaultMessage, errNoStoredValues(t))
		case row.Delete:
			*state = keyState{isWritten: true}
		default:
			*state = keyState{isWritten: true, exists: true, rank: own.rank}
		}
	}
	return nil
}

func errNoStoredValues(t *target) error {
	return model.Refuse(model.Invalid,
		"Debezium has left out a large value that did not change, and %v has no row to keep it from; take a snapshot of the source table, or give that REPLICA IDENTITY FULL", t.Table.Name)
}

func (w *writer) compare(ctx context.Context, statements *store.Pipeline, t *target, rows []convert.Row) ([]comparison, error) {
	sent := t.Key
	rank := "0"
	isOlder := "false"
	if t.Version >= 0 {
		sent = append(slices.Clone(t.Key), t.Version)
		name := t.Columns[t.Version].Quoted
		version := t.storage[t.Version].stored("given." + name)
		rank = fmt.Sprintf(`case when %s is not null then dense_rank() over (same_key order by %[1]s) end`, version)
		isOlder = fmt.Sprintf(`%s < stored.%s`, version, name)
	}
	var keys []string
	for _, i := range t.Key {
		keys = append(keys, "given."+t.Columns[i].Quoted+t.storage[i].collate())
	}
	params, given := w.arrays(rows, sent, nil)
	sql := fmt.Sprintf(`
		select given."tidemark place", min(given."tidemark place") over same_key, %s, stored.%s is not null, %s
		from (%s) given %s window same_key as (partition by %s)`,
		rank, t.Columns[t.Key[0]].Quoted, isOlder, numbered(given), t.joinSQL("left join"), strings.Join(keys, ", "))
	compared := make([]comparison, len(rows))
	return compared, query(ctx, statements, sql, params, func(values [][]byte) {
		c := &compared[number(values[0])]
		// A key that no unique index holds may find several rows.
		*c = comparison{first: number(values[1]), rank: number(values[2]), isStored: string(values[3]) == "t", isOlder: c.isOlder || string(values[4]) == "t"}
	})
}

// staleness finds the messages of a batch in which every object was stale.
type staleness struct {
	// stale has the first stale row of each message that has any, in order.
	stale     []convert.Row
	isApplied []bool
}

func (s *staleness) noteStale(row convert.Row) {
	if len(s.stale) == 0 || s.stale[len(s.stale)-1].Message != row.Message {
		s.stale = append(s.stale, row)
	}
}

func (s *staleness) noteApplied(rows []convert.Row) {
	for _, row := range rows {
		if missing := row.Message + 1 - len(s.isApplied); missing > 0 {
			s.isApplied = append(s.isApplied, make([]bool, missing)...)
		}
		s.isApplied[row.Message] = true
	}
}

func (s *staleness) refusals() (refusals []model.Refusal) {
	for _, row := range s.stale {
		if t := row.Target; row.Message >= len(s.isApplied) || !s.isApplied[row.Message] {
			refusals = append(refusals, model.Refusal{Index: row.Message, Reason: model.NewReason(model.ReasonStale, t.Table.Name, t.Columns[t.Version].Name)})
		}
	}
	return refusals
}
