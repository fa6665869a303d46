package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
	"tidemark/internal/store"
)

// mostMappedValues is how many of a column's values a mapping shows. All that convert has made are checked.
const mostMappedValues = 3

// Map finishes convert.Map: it works out lookups and SQL, and has the server read each value as its column would. It
// writes no table, but a rule's SQL may, so the caller must roll the transaction back.
func Map(ctx context.Context, tx pgx.Tx, rules model.RuleSet, origin model.Origin, message *payload.Message, reader *envelope.Reader) (model.Mapping, error) {
	s := &Sink{tables: map[string]table{}}
	var lost error
	mapping, mapped, err := convert.Map(rules, func(name string) (convert.Table, error) {
		var t table
		err := inSavepoint(ctx, tx, func(tx pgx.Tx) (err error) {
			t, err = s.load(ctx, tx, name)
			return err
		})
		if _, isRefusal := errors.AsType[*model.Error](err); !isRefusal {
			lost = cmp.Or(lost, err)
		}
		return t.Table, err
	}, origin, message, reader)
	if err = cmp.Or(lost, err); err != nil {
		return mapping, err
	}
	for _, rows := range mapped {
		for i := range rows.Table.Columns {
			if err := s.finishColumn(ctx, tx, rows, &rows.Table.Columns[i]); err != nil {
				return mapping, err
			}
		}
	}
	for i := range rules.Objects {
		if err := checkWhole(ctx, tx, rules, i, mapping.Tables); err != nil {
			return mapping, err
		}
	}
	return mapping, nil
}

// inSavepoint undoes what fn has done, so that the transaction outlives a statement that fails.
func inSavepoint(ctx context.Context, tx pgx.Tx, fn func(pgx.Tx) error) error {
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	err = fn(savepoint)
	return cmp.Or(savepoint.Rollback(ctx), err)
}

// checkWhole compiles a rule as saving would, unless a mistake in it is known already. One that it finds goes to the
// table that it names.
func checkWhole(ctx context.Context, tx pgx.Tx, rules model.RuleSet, index int, tables []*model.MappedTable) error {
	own := slices.DeleteFunc(slices.Clone(tables), func(t *model.MappedTable) bool { return t.Place[0] != index })
	for _, t := range own {
		if !t.Problem.IsZero() || slices.ContainsFunc(t.Columns, func(c model.MappedColumn) bool { return c.IsMiswritten }) {
			return nil
		}
	}
	rules.Objects = rules.Objects[index : index+1]
	err := cmp.Or(rules.Objects[0].Validate(), inSavepoint(ctx, tx, func(tx pgx.Tx) error {
		_, err := Compile(ctx, tx, rules)
		return err
	}))
	refusal, isRefusal := errors.AsType[*model.Error](err)
	if !isRefusal {
		return err
	}
	named := slices.IndexFunc(own, func(t *model.MappedTable) bool {
		return strings.HasSuffix(refusal.Subject, " "+t.Name) || strings.HasSuffix(refusal.Subject, "."+t.Name)
	})
	own[max(named, 0)].Problem = refusal.Phrase
	return nil
}

// finishColumn gives a column its values or its problem. An error is not the column's.
func (s *Sink) finishColumn(ctx context.Context, tx pgx.Tx, rows convert.MappedRows, shown *model.MappedColumn) error {
	if !shown.Problem.IsZero() || shown.Parent != "" {
		return nil
	}
	err := s.fillValues(ctx, tx, rows, shown)
	if culprit, ok := errors.AsType[*model.FaultError](err); ok {
		shown.Problem = store.ReasonOf(culprit.Err).Phrase()
		return nil
	}
	if store.IsServerError(err) {
		shown.Problem = store.ReasonOf(err).Phrase()
		return nil
	}
	return err
}

func (s *Sink) fillValues(ctx context.Context, tx pgx.Tx, rows convert.MappedRows, shown *model.MappedColumn) error {
	column := rows.Target.IndexOf(shown.Name)
	if column >= 0 && rows.Target.Columns[column].IsComputed() {
		err := inSavepoint(ctx, tx, func(tx pgx.Tx) error { return s.computeAlone(ctx, tx, rows, column, shown) })
		if err != nil || shown.CreatesRow {
			return err
		}
	}
	table := s.tables[rows.Target.Table.Name]
	refusesNull := table.storage[shown.Name].NotNull && !table.observers.hasTrigger && !rows.Target.IsVirtual()
	var (
		cells []convert.Cell
		texts []*string
	)
	for _, row := range rows.Batch.Rows() {
		var cell convert.Cell
		if column >= 0 {
			cell = rows.Batch.Cell(row, column)
		}
		if refusesNull && cell.Text == nil && (cell.Present || !shown.HasDefault && !rows.Target.Patches) {
			shown.Problem = model.Say("the column needs a value; give it a field or a default")
			return nil
		}
		cells = append(cells, cell)
		if cell.Text != nil {
			texts = append(texts, new(string(cell.Text)))
		}
	}
	if len(texts) > 0 && shown.Type != "" {
		err := inSavepoint(ctx, tx, func(tx pgx.Tx) error {
			sql := fmt.Sprintf(`select array(select v::text from %s)`, readAs(shown.Type, rows.Target.Columns[column].Base))
			return tx.QueryRow(ctx, sql, pgx.QueryExecModeExec, texts).Scan(&texts)
		})
		if err != nil {
			return err
		}
	}
	for _, cell := range cells[:min(len(cells), mostMappedValues)] {
		value := model.Shown{Null: cell.Text == nil, Absent: !cell.Present}
		if cell.Text != nil {
			value.Text = *cmp.Or(texts[0], new(""))
			texts = texts[1:]
		}
		shown.Values = append(shown.Values, value)
	}
	return nil
}

// computeAlone works out one column's SQL or lookup. A lookup adds no row, since that would use up a number of its
// table's sequence at every edit.
func (s *Sink) computeAlone(ctx context.Context, tx pgx.Tx, rows convert.MappedRows, column int, shown *model.MappedColumn) error {
	c := &rows.Target.Columns[column]
	creates := c.Lookup != nil && c.Lookup.Missing == model.MissingCreate
	if creates {
		c.Lookup.Missing = model.MissingWait
	}
	w := &writer{sink: s, batch: rows.Batch}
	err := w.computeColumn(ctx, &store.Pipeline{Tx: tx}, rows.Batch.Rows(), &target{Target: rows.Target}, column)
	if missing, ok := errors.AsType[*model.FaultError](err); ok && creates && missing.Fault == model.FaultPassing {
		shown.CreatesRow = true
		return nil
	}
	return err
}
