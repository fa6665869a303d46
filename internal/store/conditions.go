package store

import (
	"fmt"
	"slices"
	"strings"
)

// conditions builds a WHERE clause from the parts of a filter that are set, so that each gets a plan that suits it.
type conditions struct {
	clauses []string
	args    []any
}

// bind turns each ? in a piece of SQL into a parameter.
func (c *conditions) bind(sql string, args ...any) string {
	for _, arg := range args {
		c.args = append(c.args, arg)
		sql = strings.Replace(sql, "?", fmt.Sprint("$", len(c.args)), 1)
	}
	return sql
}

func (c *conditions) addIf(set bool, clause string, args ...any) {
	if set {
		c.clauses = append(c.clauses, "("+c.bind(clause, args...)+")")
	}
}

// sql returns the clause for the conditions added since it was last called.
func (c *conditions) sql() string {
	clauses := slices.Insert(c.clauses, 0, "true")
	c.clauses = nil
	return " where " + strings.Join(clauses, " and ")
}

// page limits a query. A zero limit is none.
func page(offset, limit int) string {
	return fmt.Sprintf(" offset %d limit nullif(%d, 0)", offset, limit)
}
