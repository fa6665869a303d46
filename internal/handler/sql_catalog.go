package handler

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// sqlFunction is a SQL handler, as the catalog describes it.
type sqlFunction struct {
	// Name is quoted for SQL.
	Name        string
	ReturnsText bool
}

// loadFunction finds the function that a handler names. As in SQL, a name that matches nothing is tried in lower case.
func loadFunction(ctx context.Context, q store.Querier, handler model.Handler) (sqlFunction, error) {
	var (
		function   sqlFunction
		returnsSet bool
	)
	err := q.QueryRow(ctx, `
		select format('%I.%I', n.nspname, p.proname), t.typcategory = 'S', p.proretset
		from pg_proc p join pg_namespace n on n.oid = p.pronamespace join pg_type t on t.oid = p.prorettype
		where n.nspname in ($1::text, lower($1)) and p.proname in ($2::text, lower($2)) and p.prokind = 'f'
		  and p.pronargs - p.pronargdefaults <= 1 and p.proargtypes[0] = 'tidemark.message'::regtype
		order by n.nspname = $1 desc, p.proname = $2 desc limit 1`,
		handler.Module, handler.Method).Scan(&function.Name, &function.ReturnsText, &returnsSet)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = model.Refuse(model.Invalid, "function %v.%v(tidemark.message) does not exist; create it first, or add an HTTP module named %v", handler.Module, handler.Method, handler.Module)
	case err == nil && returnsSet:
		err = model.Refuse(model.Invalid, "function %v returns a set; make it return void or text", function.Name)
	}
	return function, err
}

// ListFunctions lists the SQL functions that can be handlers.
func ListFunctions(ctx context.Context, q store.Querier) ([]model.Handler, error) {
	rows, err := q.Query(ctx, `
		select n.nspname::text, p.proname::text from pg_proc p join pg_namespace n on n.oid = p.pronamespace
		where p.prokind = 'f' and not p.proretset and p.pronargs - p.pronargdefaults <= 1 and p.proargtypes[0] = 'tidemark.message'::regtype
		order by 1, 2`)
	if err != nil {
		return nil, err
	}
	return pgx.AppendRows([]model.Handler(nil), rows, pgx.RowToStructByPos[model.Handler])
}
