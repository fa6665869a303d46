package sink

import (
	"fmt"
	"slices"
	"strings"
)

// names lists columns, each in a format such as "stored.%s".
func (t *target) names(columns []int, format string) string {
	names := make([]string, len(columns))
	for n, i := range columns {
		names[n] = fmt.Sprintf(format, t.Columns[i].Quoted)
	}
	return strings.Join(names, ", ")
}

// updated lists the columns that change in a row which is already there.
func (t *target) updated(sent []int) (updated []int) {
	for i, c := range t.Columns {
		// A row keeps the number that it was given.
		if kept := c.Fixed || (c.Serial || t.Patches) && !slices.Contains(sent, i); !kept && !slices.Contains(t.Key, i) {
			updated = append(updated, i)
		}
	}
	return updated
}

func (t *target) sameKey() string {
	return fmt.Sprintf(`(%s) = (%s)`, t.names(t.Key, "stored.%s"), t.names(t.Key, "given.%s"))
}

// updateSQL does what an upsert does to rows that are all there.
func (t *target) updateSQL(sent []int, given string) string {
	var assignments []string
	for _, i := range t.updated(sent) {
		format := "%s = default"
		if slices.Contains(sent, i) {
			format = "%[1]s = given.%[1]s"
		}
		assignments = append(assignments, t.names([]int{i}, format))
	}
	return fmt.Sprintf(`update only %s stored set %s from (%s) given where %s`, t.Table.Name, strings.Join(assignments, ", "), given, t.sameKey())
}

// statements write the columns that are sent.
func (t *target) statements(sent []int, given string, isDelete bool) []string {
	updated, sameKey := t.updated(sent), t.sameKey()
	insert := fmt.Sprintf(`insert into %s (%s) overriding system value `, t.Table.Name, t.names(sent, "%s"))
	switch {
	case isDelete:
		return []string{fmt.Sprintf(`delete from %s where (%s) in (%s)`, t.Table.Name, t.names(sent, "%s"), given)}
	case !t.Upserts:
		return []string{insert + given}
	}

	onConflict := fmt.Sprintf(` on conflict (%s) do nothing`, t.names(t.Key, "%s"))
	if len(updated) > 0 {
		onConflict = fmt.Sprintf(` on conflict (%s) do update set %s`, t.names(t.Key, "%s"), t.names(updated, "%[1]s = excluded.%[1]s"))
	}
	if !t.Patches {
		return []string{insert + given + onConflict}
	}

	// An upsert checks NOT NULL before it looks for the row, so a patch updates first. An update would also take two
	// spellings of one key, such as 1 and 01, in either order, so those are refused as an upsert refuses them.
	statements := []string{fmt.Sprintf(`select tidemark.require_distinct(count(*), count(distinct (%s))) from (%s) given`, t.names(t.Key, "%s"), given)}
	if len(updated) == 0 {
		return append(statements, fmt.Sprintf(`%s select * from (%s) given where not exists (select from %s stored where %s)%s`, insert, given, t.Table.Name, sameKey, onConflict))
	}
	return append(statements, fmt.Sprintf(`
		with given as (%s), patched as (update %s stored set %s from given where %s returning %s)
		%s select * from given where not exists (select from patched stored where %[4]s)%[7]s`,
		given, t.Table.Name, t.names(updated, "%[1]s = given.%[1]s"), sameKey, t.names(t.Key, "stored.%s"), insert, onConflict))
}
