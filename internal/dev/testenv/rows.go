package testenv

import (
	"strings"

	"github.com/jackc/pgx/v5"
)

// RenderRows writes the result of a query in the simple protocol as rows joined by "; " of values joined by spaces.
func RenderRows(rows pgx.Rows) (string, error) {
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		var values []string
		for _, value := range row.RawValues() {
			if value == nil {
				value = []byte("NULL")
			}
			values = append(values, string(value))
		}
		return strings.Join(values, " "), nil
	})
	return strings.Join(lines, "; "), err
}
