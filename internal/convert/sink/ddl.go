package sink

import (
	"context"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

var creation = regexp.MustCompile(`(?i)^(create\s+(schema|(unlogged\s+)?table|(unique\s+)?index|type|domain|sequence)|comment\s+on)\b`)

// CreateTables runs SQL that a person has edited, and returns its statements. It takes only those that create something,
// and sends each in a way that allows no second one, so that the text can neither drop a table nor end the transaction.
func CreateTables(ctx context.Context, tx pgx.Tx, ddl string) ([]string, error) {
	statements := splitStatements(ddl)
	for _, sql := range statements {
		start, _, _ := strings.Cut(sql, "\n")
		if !creation.MatchString(sql) {
			return nil, model.Refuse(model.Invalid, "only schemas, tables, indexes, types and sequences can be created here; remove this, or run it yourself: %v", start)
		}
		_, err := tx.Conn().PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Close()
		if store.IsServerError(err) {
			return nil, model.Refuse(model.Invalid, "%v: %v", strings.TrimSuffix(start, " ("), store.ReasonOf(err).Phrase())
		}
		if err != nil {
			return nil, err
		}
	}
	return statements, nil
}
