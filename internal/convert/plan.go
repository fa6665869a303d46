// Package convert turns messages into rows by conversion rules.
package convert

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// Plan is a rule set checked against the catalog. Threads share it.
type Plan struct {
	encoding payload.Encoding
	location *time.Location
	targets  []*target
}

// target is one object rule.
type target struct {
	table   string
	columns []column
	// key holds indexes into columns.
	key []int
	// byName is set if fields match columns by name; it is keyed by foldName.
	byName map[string]int

	plainTable  bool
	copyRefused atomic.Bool
}

type column struct {
	store.Column
	kind kind
	// source is unused when fields match by name.
	source source
}

// Compile checks a rule set against the catalog.
func Compile(ctx context.Context, q store.Querier, rules model.RuleSet, encoding payload.Encoding) (*Plan, error) {
	location, err := rules.Location()
	if err != nil {
		return nil, err
	}
	plan := &Plan{encoding: encoding, location: location}
	for _, rule := range rules.Objects {
		table, err := store.LoadTable(ctx, q, rule.Table)
		if err != nil {
			return nil, err
		}
		t, err := compileTarget(rule, table)
		if err != nil {
			return nil, model.Within(model.Say("table %v", table.Name), err)
		}
		plan.targets = append(plan.targets, t)
	}
	return plan, nil
}

func compileTarget(rule model.ObjectRule, table store.Table) (*target, error) {
	t := &target{table: table.Name, plainTable: table.Plain}
	var err error
	if len(rule.Columns) == 0 {
		err = t.matchByName(table)
	} else {
		err = t.mapColumns(rule.Columns, table)
	}
	if err != nil {
		return nil, err
	}
	return t, t.setKey(rule.Key, table)
}

func (t *target) matchByName(table store.Table) error {
	t.byName = map[string]int{}
	for i, c := range table.Columns {
		folded := foldName(c.Name)
		if twin, taken := t.byName[folded]; taken {
			return model.Refuse(model.Invalid, "columns %v and %v would match the same field; list the rule's columns", table.Columns[twin].Name, c.Name)
		}
		t.byName[folded] = i
		t.columns = append(t.columns, column{Column: c, kind: kindOf(c)})
	}
	return nil
}

func (t *target) mapColumns(rules []model.ColumnRule, table store.Table) error {
	for _, rule := range rules {
		c, err := findColumn(table, rule.Column)
		if err != nil {
			return err
		}
		if t.indexOf(c.Name) >= 0 {
			return model.Refuse(model.Invalid, "%v appears twice; remove or rename one", c.Name)
		}
		from, err := parseSource(rule.Path)
		if err != nil {
			return err
		}
		t.columns = append(t.columns, column{Column: c, kind: kindOf(c), source: from})
	}
	return nil
}

func (t *target) setKey(key []string, table store.Table) error {
	var names []string
	for _, name := range key {
		c, err := findColumn(table, name)
		if err != nil {
			return err
		}
		index := t.indexOf(c.Name)
		if index < 0 {
			return model.Refuse(model.Invalid, "key column %v has no path; add it to the rule's columns", name)
		}
		t.key, names = append(t.key, index), append(names, c.Name)
	}
	slices.Sort(names)
	matches := func(unique []string) bool { return slices.Equal(slices.Sorted(slices.Values(unique)), names) }
	if len(key) > 0 && !slices.ContainsFunc(table.UniqueKeys, matches) {
		return model.Refuse(model.Invalid, "an upsert needs a primary key or unique index on exactly (%v); create one, or change the rule's key", strings.Join(key, ", "))
	}
	return nil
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
