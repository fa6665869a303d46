package convert

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// target is a table, and where its columns' values come from.
type target struct {
	table   store.Table
	columns []column
	// key holds indexes into columns.
	key []int
	// byName is set if fields match columns by name; it is keyed by foldName.
	byName map[string]int
	// upserts is false for a section and for a rule with no key. patches leaves what a message does not give.
	upserts, patches bool
	hasSections      bool

	habit *habit
}

type column struct {
	store.Column
	converter *converter
	// encoder is nil if the type is always sent as text.
	encoder encoder
	// source is unused when fields match by name, and for a column that a section inherits.
	source    source
	fallback  *string
	inherited bool
}

func (t *target) within(err error) error {
	return model.Within(model.Say("table %v", t.table.Name), err)
}

func compileTarget(ctx context.Context, q store.Querier, name string, rules []model.ColumnRule, location *time.Location) (*target, error) {
	table, err := store.LoadTable(ctx, q, name)
	if err != nil {
		return nil, err
	}
	t := &target{table: table, habit: &habit{}}
	if len(rules) == 0 {
		return t, t.within(t.matchByName(location))
	}
	return t, t.within(t.mapColumns(rules, location))
}

func (t *target) matchByName(location *time.Location) error {
	t.byName = map[string]int{}
	for i, c := range t.table.Columns {
		folded := foldName(c.Name)
		if twin, taken := t.byName[folded]; taken {
			return model.Refuse(model.Invalid, "columns %v and %v would match the same field; list the rule's columns", t.columns[twin].Name, c.Name)
		}
		t.byName[folded] = i
		t.columns = append(t.columns, column{Column: c, encoder: encoders[c.Base.OID], converter: newConverter(c.Base, model.ColumnRule{}, location)})
	}
	return nil
}

func (t *target) mapColumns(rules []model.ColumnRule, location *time.Location) error {
	for _, rule := range rules {
		c, err := findColumn(t.table, rule.Column)
		if err != nil {
			return err
		}
		if t.indexOf(c.Name) >= 0 {
			return model.Refuse(model.Invalid, "%v appears twice; remove or rename one", c.Name)
		}
		mapped := column{Column: c, encoder: encoders[c.Base.OID], converter: newConverter(c.Base, rule, location), fallback: rule.Default}
		if rule.Path != "" || rule.Default == nil {
			mapped.source, err = parseSource(rule.Path)
		}
		if err := cmp.Or(err, mapped.converter.check(rule)); err != nil {
			return model.Within(model.Say("column %v", c.Name), err)
		}
		t.columns = append(t.columns, mapped)
	}
	return nil
}

// mapped finds a column that the rule gives a value.
func (t *target) mapped(name string) (int, error) {
	c, err := findColumn(t.table, name)
	if index := t.indexOf(c.Name); err != nil || index >= 0 {
		return index, err
	}
	return 0, model.Refuse(model.Invalid, "key column %v has no path; add it to the rule's columns", name)
}

func (t *target) setKey(key []string) error {
	var names []string
	for _, name := range key {
		index, err := t.mapped(name)
		if err != nil {
			return err
		}
		t.key, names = append(t.key, index), append(names, t.columns[index].Name)
	}
	slices.Sort(names)
	matches := func(unique []string) bool { return slices.Equal(slices.Sorted(slices.Values(unique)), names) }
	if t.upserts = len(key) > 0; t.upserts && !slices.ContainsFunc(t.table.UniqueKeys, matches) {
		return model.Refuse(model.Invalid, "an upsert needs a primary key or unique index on exactly (%v); create one, or change the rule's key", strings.Join(key, ", "))
	}
	return nil
}

// findsByIndex reports whether an index begins with the key's columns, on a table whose triggers cannot mind how it is searched.
func (t *target) findsByIndex() bool {
	return t.table.Plain && slices.ContainsFunc(t.table.Indexes, func(index []string) bool {
		return len(index) >= len(t.key) && !slices.ContainsFunc(t.key, func(i int) bool { return !slices.Contains(index[:len(t.key)], t.columns[i].Name) })
	})
}

func (t *target) indexOf(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
}

// findColumn takes a name exactly, quoted, or folded to lower case as SQL would.
func findColumn(table store.Table, name string) (store.Column, error) {
	for _, spelling := range []string{name, strings.ToLower(name)} {
		if i := slices.IndexFunc(table.Columns, func(c store.Column) bool { return c.Name == spelling || c.Quoted == spelling }); i >= 0 {
			return table.Columns[i], nil
		}
	}
	return store.Column{}, model.Refuse(model.Invalid, "there is no column %v that can be written", name)
}
