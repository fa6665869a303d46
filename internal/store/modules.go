package store

import (
	"context"

	"tidemark/internal/model"
)

func listModules(ctx context.Context, q Querier) ([]model.Module, error) {
	return list(ctx, q, func(m *model.Module) []any { return []any{&m.ID, &m.Name, &m.URL, &m.Timeout, &m.Headers} },
		`select id, name, url, timeout, headers from tidemark.modules order by name`)
}

// SaveModule inserts or updates a module.
func SaveModule(ctx context.Context, q Querier, m model.Module) error {
	if m.ID == 0 {
		return exec(ctx, q, `insert into tidemark.modules (name, url, timeout, headers) values ($1, $2, $3, $4)`, m.Name, m.URL, m.Timeout, storable(m.Headers))
	}
	return exec(ctx, q, `update tidemark.modules set name = $2, url = $3, timeout = $4, headers = $5 where id = $1`,
		m.ID, m.Name, m.URL, m.Timeout, storable(m.Headers))
}

// DeleteModule removes a module.
func DeleteModule(ctx context.Context, q Querier, m model.Module) error {
	return exec(ctx, q, `delete from tidemark.modules where id = $1`, m.ID)
}
