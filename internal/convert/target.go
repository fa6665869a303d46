package convert

import (
	"slices"
	"strings"
	"time"

	"tidemark/internal/model"
)

// Target is a table as one rule, or one section of a rule, writes it.
type Target struct {
	// Index is the target's place in Plan.Targets.
	Index int
	Table Table
	// Columns are those that the rule fills. A row has a cell for each.
	Columns []TargetColumn
	// Key holds indexes into Columns. A section's key is the columns that hold its parent's, so many rows share it.
	Key []int
	// Upserts is set if a put replaces the row with the same key. A section, and a rule with no key, only insert.
	Upserts bool
	// Patches is set if a column that a message has no value for keeps the stored one. Otherwise it gets its default.
	Patches     bool
	HasSections bool
	IsSection   bool
	// Parent is set for a section. ParentKey has, for each entry of Key, the parent's column that gives its value.
	Parent    *Target
	ParentKey []int

	// byName gives the column for a folded field name. It is nil if the rule lists its columns.
	byName map[string]int
	// warnings become the plan's.
	warnings []model.Phrase
}

// TargetColumn is a column, with where its value comes from and how that is spelt.
type TargetColumn struct {
	Column
	// converter is nil for a column that only a link to the parent names.
	converter *converter
	// selector is unused when fields match columns by name.
	selector selector
	// fallback is the rule's default, which stands for a field that is absent.
	fallback *string
	// inherited is set if the value is copied from the parent's row.
	inherited bool
}

// Path is where the rule says that the column's value is. It is empty if the rule does not say.
func (c *TargetColumn) Path() string { return c.selector.text }

// Misfit is the failure for a value that the column cannot take. It names the field, the column and the value.
func (c *TargetColumn) Misfit(field string, value []byte, problem model.Phrase) error {
	return model.Fail(model.ReasonMisfit, field, c.Name, c.Type, problem, shortened(value))
}

// shortened is a value as a failure shows it.
func shortened(value []byte) string {
	const longest = 100
	shown := model.Storable(string(value[:min(len(value), longest)]))
	if len(value) > longest {
		shown = strings.TrimSuffix(shown, "\uFFFD") + "…" // The cut may have split a character.
	}
	return shown
}

// IndexOf returns a column's place in Columns, or -1 if the rule does not fill it.
func (t *Target) IndexOf(name string) int {
	return slices.IndexFunc(t.Columns, func(c TargetColumn) bool { return c.Name == name })
}

// within adds the table's name to an error, if there is one.
func (t *Target) within(err error) error {
	return model.Within(model.Say("table %v", t.Table.Name), err)
}

// warn adds a warning about the rule or one of its columns, under the table's name. Call it while the rule is compiled.
func (t *Target) warn(warning model.Phrase) {
	t.warnings = append(t.warnings, model.Say("%v: %v", model.Say("table %v", t.Table.Name), warning))
}

func compileTarget(catalog Catalog, name string, columns []model.ColumnRule, location *time.Location) (*Target, error) {
	table, err := catalog(name)
	if err != nil {
		return nil, err
	}
	t := &Target{Table: table}
	if len(columns) == 0 {
		return t, t.within(t.matchByName(location))
	}
	return t, t.within(t.mapColumns(columns, location))
}

func (t *Target) matchByName(location *time.Location) error {
	t.byName = map[string]int{}
	for i, c := range t.Table.Columns {
		folded := foldName(c.Name)
		if twin, taken := t.byName[folded]; taken {
			return model.Refuse(model.Invalid, "columns %v and %v would match the same field; list the rule's columns", t.Columns[twin].Name, c.Name)
		}
		t.byName[folded] = i
		t.Columns = append(t.Columns, TargetColumn{Column: c, converter: newConverter(c.Base, model.ColumnRule{}, location)})
	}
	return nil
}

func (t *Target) mapColumns(columns []model.ColumnRule, location *time.Location) error {
	for _, written := range columns {
		c, err := t.Table.column(written.Column)
		if err != nil {
			return err
		}
		if t.IndexOf(c.Name) >= 0 {
			return model.Refuse(model.Invalid, "%v appears twice; remove or rename one", c.Name)
		}
		mapped, err := compileColumn(c, written, location)
		if err != nil {
			return model.Within(model.Say("column %v", c.Name), err)
		}
		t.warnOf(&mapped.selector)
		t.Columns = append(t.Columns, mapped)
	}
	return nil
}

func compileColumn(c Column, written model.ColumnRule, location *time.Location) (TargetColumn, error) {
	mapped := TargetColumn{Column: c, converter: newConverter(c.Base, written, location), fallback: written.Default}
	isConstant := written.Path == "" && written.Default != nil
	if !isConstant {
		var err error
		if mapped.selector, err = parseSelector(written.Path); err != nil {
			return mapped, err
		}
	}
	return mapped, mapped.converter.check(written)
}

// filledColumn is IndexOf for a name as a rule spells it, which must be one that the rule gives a value.
func (t *Target) filledColumn(name string) (int, error) {
	c, err := t.Table.column(name)
	if err != nil {
		return 0, err
	}
	index := t.IndexOf(c.Name)
	if index < 0 {
		return 0, model.Refuse(model.Invalid, "key column %v has no path; add it to the rule's columns", name)
	}
	return index, nil
}

func (t *Target) setKey(key []string) error {
	if len(key) == 0 {
		return nil
	}
	var names []string
	for _, name := range key {
		index, err := t.filledColumn(name)
		if err != nil {
			return err
		}
		t.Key = append(t.Key, index)
		names = append(names, t.Columns[index].Name)
	}
	slices.Sort(names)
	isOnKey := func(unique []string) bool { return slices.Equal(slices.Sorted(slices.Values(unique)), names) }
	if !slices.ContainsFunc(t.Table.UniqueKeys, isOnKey) {
		return model.Refuse(model.Invalid, "an upsert needs a primary key or unique index on exactly (%v); create one, or change the rule's key", strings.Join(key, ", "))
	}
	t.Upserts = true
	return nil
}
