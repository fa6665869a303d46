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
	"tidemark/internal/store"
)

// Explain renders the error of the message added at index. PostgreSQL does not say which column refused
// a value, so the message's values are probed, outside the failed transaction and without touching the table.
func Explain(ctx context.Context, q store.Querier, batch *convert.Batch, index int, err error) model.Reason {
	if failed, ok := errors.AsType[*computeError](err); ok {
		for _, row := range batch.Rows() {
			if row.Message == index && row.Target.Index == failed.target {
				c := &row.Target.Columns[failed.column]
				return store.ReasonOf(c.Misfit(cmp.Or(c.Path(), c.Name), batch.Cell(row, failed.column).Text, store.ReasonOf(err).Phrase()))
			}
		}
	}
	if misfit := findMisfit(ctx, q, batch, index, err); misfit != nil {
		return store.ReasonOf(misfit)
	}
	return store.ReasonOf(err)
}

// OwnFault reports whether one value of the message added at index is refused, by itself, with the SQLSTATE of err.
// The code alone cannot tell: a malformed tsvector raises a syntax error, and a malformed hstore an internal one.
// If q is a transaction, it must not be in a failed state, and it is left as it was.
func OwnFault(ctx context.Context, q store.Querier, batch *convert.Batch, index int, err error) bool {
	return findMisfit(ctx, q, batch, index, err) != nil
}

// findMisfit returns the failure that names the value which caused err, or nil if no value did.
func findMisfit(ctx context.Context, q store.Querier, batch *convert.Batch, index int, err error) error {
	if !mayComeFromValue(err) {
		return nil
	}
	for _, column := range valuesByColumn(batch, index) {
		value, refusal := column.firstRefused(ctx, q)
		if store.SQLState(refusal) == store.SQLState(err) && column.isToBlame(ctx, q, value, refusal) {
			return column.Misfit(column.field, []byte(value), store.ReasonOf(refusal).Phrase())
		}
	}
	return nil
}

// mayComeFromValue is false for the errors that reading a value never causes. A probe could meet one by chance.
func mayComeFromValue(err error) bool {
	unrelated := []string{
		"08", "28", "3D", // the connection
		"25", "26", "40", "55", // the transaction and its locks
		"53", "57", "58", "F0", // the server's resources and health
		"23", // a table's constraint; a domain's is a bad value
	}
	code := store.SQLState(err)
	return store.IsBadValue(err) || code != "" && !slices.Contains(unrelated, code[:2])
}

// columnValues is what one message gives to one column.
type columnValues struct {
	*convert.TargetColumn
	// field is what a failure calls the values' source.
	field  string
	values []string
}

func valuesByColumn(batch *convert.Batch, index int) []*columnValues {
	var columns []*columnValues
	known := map[*convert.TargetColumn]*columnValues{}
	for _, row := range batch.Rows() {
		if row.Message != index {
			continue
		}
		for i, cell := range batch.Cells(row) {
			if cell.Text == nil || row.Target.Columns[i].IsComputed() {
				continue
			}
			c := &row.Target.Columns[i]
			if known[c] == nil {
				field := cmp.Or(c.Path(), c.Name)
				if row.Delete && c.Path() == "" {
					field = "$key"
				}
				known[c] = &columnValues{TargetColumn: c, field: field}
				columns = append(columns, known[c])
			}
			known[c].values = append(known[c].values, string(cell.Text))
		}
	}
	return columns
}

// firstRefused bisects the values, so that a section of any length takes only a few probes. The error is nil if all pass.
func (c *columnValues) firstRefused(ctx context.Context, q store.Querier) (string, error) {
	suspects := c.values
	refusal := probe(ctx, q, c.Type, c.Base, suspects)
	if refusal == nil || len(suspects) == 1 {
		return suspects[0], refusal
	}
	for len(suspects) > 1 {
		half := len(suspects) / 2
		if probe(ctx, q, c.Type, c.Base, suspects[:half]) != nil {
			suspects = suspects[:half]
		} else {
			suspects = suspects[half:]
		}
	}
	return suspects[0], probe(ctx, q, c.Type, c.Base, suspects)
}

// isToBlame tells a bad value from a type that refuses every value: one that was dropped or may not be used,
// or a domain whose check is broken.
func (c *columnValues) isToBlame(ctx context.Context, q store.Querier, value string, refusal error) bool {
	const raisedOnPurpose = "P0"
	if store.IsBadValue(refusal) || strings.HasPrefix(store.SQLState(refusal), raisedOnPurpose) {
		return true
	}
	if probe(ctx, q, c.Base.SQL, c.Base, []string{}) != nil {
		return false
	}
	return store.SQLState(probe(ctx, q, c.Base.SQL, c.Base, []string{value})) == store.SQLState(refusal)
}

// probe reads values as a column of the declared type would, and returns the server's refusal.
func probe(ctx context.Context, q store.Querier, declared string, base convert.Type, values []string) error {
	if tx, ok := q.(pgx.Tx); ok {
		savepoint, err := tx.Begin(ctx)
		if err != nil {
			return err
		}
		// If this fails, the connection is lost, and the caller's next statement says so.
		defer func() { _ = savepoint.Rollback(ctx) }()
	}
	// The statement is not prepared, so that a type which is gone fails here as it does in a write.
	_, err := q.Exec(ctx, `select count(v) from `+readAs(declared, base), pgx.QueryExecModeExec, values)
	return err
}

// readAs is a FROM list whose column v has each text of the array $1, read as a column of the declared type would.
func readAs(declared string, base convert.Type) string {
	const given = `unnest((select $1::text[] from ` + pinSettings + `)) given`
	return given + ", " + readingOf("given", "probe", declared, base)
}

// readingOf is a FROM item whose column v has an expression's text, read as a column of the declared type would.
func readingOf(text, alias, declared string, base convert.Type) string {
	if base.IsJSON() {
		return fmt.Sprintf(`lateral (select %s::%s) %s (v)`, text, declared, alias)
	}
	// A cast to the declared type would cut a long string, not refuse it.
	return fmt.Sprintf(`jsonb_to_record(jsonb_build_object('v', %s)) as %s (v %s)`, text, alias, declared)
}
