package convert

import (
	"fmt"
	"slices"
	"strings"
)

// names lists columns, each in a format such as "stored.%s".
func (t *target) names(columns []int, format string) string {
	names := make([]string, len(columns))
	for n, i := range columns {
		names[n] = fmt.Sprintf(format, t.columns[i].Quoted)
	}
	return strings.Join(names, ", ")
}

// statements write the columns that are sent, each as an array of text.
func (t *target) statements(sent []int, isDelete bool) []string {
	values := make([]string, len(sent))
	for n, i := range sent {
		// In the select list, unnest streams its elements; in FROM it would first copy them to a tuple store.
		values[n] = fmt.Sprintf("unnest($%d)::%s as %s", n+1, t.columns[i].Base.SQL, t.columns[i].Quoted)
	}
	given := "select " + strings.Join(values, ", ")
	insert := fmt.Sprintf(`insert into %s (%s) overriding system value `, t.table.Name, t.names(sent, "%s"))
	switch {
	case isDelete:
		return []string{fmt.Sprintf(`delete from %s where (%s) in (%s)`, t.table.Name, t.names(sent, "%s"), given)}
	case !t.upserts:
		return []string{insert + given}
	}

	var updated []int
	for i, c := range t.columns {
		// A row keeps the number that it was given.
		if kept := c.Fixed || (c.Serial || t.patches) && !slices.Contains(sent, i); !kept && !slices.Contains(t.key, i) {
			updated = append(updated, i)
		}
	}
	onConflict := fmt.Sprintf(` on conflict (%s) do nothing`, t.names(t.key, "%s"))
	if len(updated) > 0 {
		onConflict = fmt.Sprintf(` on conflict (%s) do update set %s`, t.names(t.key, "%s"), t.names(updated, "%[1]s = excluded.%[1]s"))
	}
	if !t.patches {
		return []string{insert + given + onConflict}
	}

	// An upsert checks NOT NULL before it looks for the row, so a patch updates first. An update would also take two
	// spellings of one key, such as 1 and 01, in either order, so those are refused as an upsert refuses them.
	sameKey := fmt.Sprintf(`(%s) = (%s)`, t.names(t.key, "stored.%s"), t.names(t.key, "given.%s"))
	statements := []string{fmt.Sprintf(`select tidemark.require_distinct(count(*), count(distinct (%s))) from (%s) given`, t.names(t.key, "%s"), given)}
	if len(updated) == 0 {
		return append(statements, fmt.Sprintf(`%s select * from (%s) given where not exists (select from %s stored where %s)%s`, insert, given, t.table.Name, sameKey, onConflict))
	}
	return append(statements, fmt.Sprintf(`
		with given as (%s), patched as (update %s stored set %s from given where %s returning %s)
		%s select * from given where not exists (select from patched stored where %[4]s)%[7]s`,
		given, t.table.Name, t.names(updated, "%[1]s = given.%[1]s"), sameKey, t.names(t.key, "stored.%s"), insert, onConflict))
}
