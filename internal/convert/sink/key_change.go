package sink

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Debezium sends a change of key as a delete and an insert, which may go to different partitions. The insert lacks the
// large values that have not changed, and the only copy of those is in the row that is deleted. So the delete leaves
// its row in tidemark.rekeyed_rows, and an insert that lacks values waits until it finds that.

func rekeyedIn(rows []convert.Row, isDelete bool) (convert.Row, bool) {
	i := slices.IndexFunc(rows, func(row convert.Row) bool { return row.ChangesKey && row.Delete == isDelete })
	if i < 0 {
		return convert.Row{}, false
	}
	return rows[i], true
}

// leaveRekeyed saves the row that a stretch deletes for a change of key, if it has one.
func (w *writer) leaveRekeyed(ctx context.Context, statements *store.Pipeline, rows []convert.Row) error {
	row, found := rekeyedIn(rows, true)
	if !found {
		return nil
	}
	t := w.targetOf(row)
	all := make([]int, len(t.Columns))
	for i := range all {
		all[i] = i
	}
	params, given := w.arrays([]convert.Row{row}, t.Key, nil)
	values := map[string]*string{}
	sql := fmt.Sprintf(`select %s from (%s) given %s`, t.names(all, "stored.%s::text"), given, t.joinSQL("join"))
	err := query(ctx, statements, sql, params, func(texts [][]byte) {
		for i, text := range texts {
			values[t.Columns[i].Name] = nil
			if text != nil {
				values[t.Columns[i].Name] = new(string(text))
			}
		}
	})
	if err != nil {
		return err
	}
	return store.SaveRekeyedRow(ctx, statements.Tx, t.Table.Name, w.batch.NewKey(row), values)
}

// takeRekeyed finds the old row of one that a stretch inserts for a change of key, if it has one.
func (w *writer) takeRekeyed(ctx context.Context, statements *store.Pipeline, rows []convert.Row) error {
	row, found := rekeyedIn(rows, false)
	if !found {
		return nil
	}
	t := w.targetOf(row)
	if err := statements.Send(ctx); err != nil {
		return err
	}
	values, found, err := store.RekeyedRow(ctx, statements.Tx, t.Table.Name, w.batch.NewKey(row))
	switch {
	case err != nil:
		return err
	case !found:
		return faultOf(row, model.FaultPassing, store.AwaitRekeyedRow(t.Table.Name, w.batch.NewKey(row)))
	case len(values) == 0:
		return faultOf(row, model.FaultMessage, errNoStoredValues(t))
	}
	w.rekeyed = &rekeyedRow{row: row, values: values}
	return nil
}

// rekeyedRow is an insert with the values of its old row.
type rekeyedRow struct {
	row    convert.Row
	values map[string]*string
}

// fillRekeyed gives that insert the values that it lacks. It follows computing, since those values are final.
func (w *writer) fillRekeyed() {
	if w.rekeyed == nil {
		return
	}
	cells := w.batch.Cells(w.rekeyed.row)
	for i, c := range w.rekeyed.row.Target.Columns {
		if value, known := w.rekeyed.values[c.Name]; known && !cells[i].Present && !c.Serial {
			cells[i].Present = true
			if value != nil {
				cells[i].Text = []byte(*value)
			}
		}
	}
	w.rekeyed = nil
}
