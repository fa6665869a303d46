package sink

import (
	"cmp"
	"context"
	"fmt"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Explain renders the error of the message added at index. PostgreSQL does not say which column refused
// a value, so the message's values are tried one at a time, outside the failed transaction.
func Explain(ctx context.Context, q store.Querier, batch *convert.Batch, index int, err error) model.Reason {
	const mostProbes = 500
	if !store.IsBadValue(err) {
		return store.ReasonOf(err)
	}
	probes := 0
	for _, row := range batch.Rows() {
		for i, cell := range batch.Cells(row) {
			if row.Message != index || cell.Text == nil || probes == mostProbes {
				continue
			}
			probes++
			c := &row.Target.Columns[i]
			if _, refused := q.Exec(ctx, probeSQL(c), string(cell.Text)); store.IsBadValue(refused) {
				field := cmp.Or(c.Path(), c.Name)
				if row.Delete && c.Path() == "" {
					field = "$key"
				}
				return store.ReasonOf(c.Misfit(field, cell.Text, store.ReasonOf(refused).Phrase()))
			}
		}
	}
	return store.ReasonOf(err)
}

// probeSQL reads a value as the column would. A cast to the declared type would cut a long string, not refuse it.
func probeSQL(c *convert.TargetColumn) string {
	if c.TakesJSON() {
		return fmt.Sprintf(`select $1::text::%s`, c.Type)
	}
	return fmt.Sprintf(`select v is null from jsonb_to_record(jsonb_build_object('v', $1::text)) as probe (v %s)`, c.Type)
}
