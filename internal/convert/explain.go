package convert

import (
	"cmp"
	"context"
	"fmt"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Explain renders the error of the message added at index. PostgreSQL does not say which column refused
// a value, so the message's values are tried one at a time, outside the failed transaction.
func (r *Rows) Explain(ctx context.Context, q store.Querier, index int, err error) model.Reason {
	const mostProbes = 500
	if !store.IsBadValue(err) {
		return store.ReasonOf(err)
	}
	probes := 0
	for _, row := range r.rows {
		for i, cell := range r.cellsOf(row) {
			if row.message != index || cell.text == nil || probes == mostProbes {
				continue
			}
			probes++
			c := &row.target.columns[i]
			if _, refused := q.Exec(ctx, c.probeSQL(), string(cell.text)); store.IsBadValue(refused) {
				field := cmp.Or(c.source.path, c.Name)
				if row.delete && c.source.path == "" {
					field = "$key"
				}
				return store.ReasonOf(c.misfit(field, cell.text, store.ReasonOf(refused).Phrase()))
			}
		}
	}
	return store.ReasonOf(err)
}

// probeSQL reads a value as the column would. A cast to the declared type would cut a long string, not refuse it.
func (c *column) probeSQL() string {
	if c.converter != nil && c.converter.kind == kindJSON {
		return fmt.Sprintf(`select $1::text::%s`, c.Type)
	}
	return fmt.Sprintf(`select v is null from jsonb_to_record(jsonb_build_object('v', $1::text)) as probe (v %s)`, c.Type)
}
