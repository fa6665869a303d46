// Package convert turns messages into rows by conversion rules.
package convert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
	"tidemark/internal/store"
)

// Plan is a rule set checked against the catalog. Threads share it.
type Plan struct {
	Decoder payload.Decoder
	Format  string
	// Shapes are those of the tables that the plan writes.
	Shapes []store.Shape

	objects []*object
	targets []*target
	// types is empty if some rule takes objects of any type.
	types []string
	// regroups is set if rows of different tables may be written out of turn, because nothing can tell.
	regroups bool
}

// object is one object rule.
type object struct {
	*target
	objectType string
	// deletedAs lists the names under which 1C's deletion objects refer to the type.
	deletedAs  []string
	deleteWhen *source
	sections   []*section
}

// section is a tabular section. Its target's key is the columns that hold the parent's key.
type section struct {
	*target
	from source
	// inherited pairs a column of the section with one of its parent.
	inherited [][2]int
}

// Compile checks a rule set against the catalog.
func Compile(ctx context.Context, q store.Querier, rules model.RuleSet) (*Plan, error) {
	location, err := rules.Location()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Decoder: payload.Decoder{Encoding: payload.UTF8()}, regroups: true}
	writers := map[string]int{}
	for _, rule := range rules.Objects {
		o, err := compileObject(ctx, q, rule, location)
		if err != nil {
			return nil, err
		}
		plan.objects, plan.types = append(plan.objects, o), append(plan.types, o.objectType)
		plan.regroups = plan.regroups && o.table.Inert
		writers[o.table.Name]++
		plan.Shapes, plan.targets = append(plan.Shapes, o.table.Shape), append(plan.targets, o.target)
		for _, s := range o.sections {
			writers[s.table.Name]++
			plan.Shapes, plan.targets = append(plan.Shapes, s.table.Shape), append(plan.targets, s.target)
		}
	}
	for _, o := range plan.objects {
		for _, s := range o.sections {
			plan.regroups = plan.regroups && s.table.Inert && writers[s.table.Name] == 1 && writers[o.table.Name] == 1
		}
	}
	if slices.Contains(plan.types, "") {
		plan.types = nil
	}
	return plan, nil
}

func compileObject(ctx context.Context, q store.Querier, rule model.ObjectRule, location *time.Location) (*object, error) {
	t, err := compileTarget(ctx, q, rule.Table, rule.Columns, location)
	if err != nil {
		return nil, err
	}
	o := &object{target: t, objectType: envelope.WithoutPrefix(rule.Type), deletedAs: referenceNames(rule)}
	t.patches, t.hasSections = rule.Mode == model.ModePatch, len(rule.Rows) > 0
	if err = t.setKey(rule.Key); err == nil && rule.DeleteWhen != "" {
		o.deleteWhen = new(source)
		*o.deleteWhen, err = parseSource(rule.DeleteWhen)
	}
	if err == nil && !t.upserts && (t.patches || o.deleteWhen != nil) {
		err = model.Refuse(model.Invalid, "patches and deletes find their row by key; give the rule one")
	}
	if err != nil {
		return nil, t.within(err)
	}
	for _, rows := range rule.Rows {
		s := &section{}
		if s.target, err = compileTarget(ctx, q, rows.Table, rows.Columns, location); err != nil {
			return nil, err
		}
		if s.from, err = parseSource(rows.Path); err == nil && s.from.property != nil {
			err = model.Refuse(model.Invalid, "a section's path must lead into the body, and %v does not", rows.Path)
		}
		if err := cmp.Or(err, s.inherit(t, rows.Parent)); err != nil {
			return nil, s.within(err)
		}
		o.sections = append(o.sections, s)
	}
	return o, nil
}

// referenceNames derives КонтрагентыСсылка from Справочник.Контрагенты, and CatalogRef.X from CatalogObject.X.
func referenceNames(rule model.ObjectRule) []string {
	if rule.DeletionType != "" {
		return []string{envelope.WithoutPrefix(rule.DeletionType)}
	} else if rule.Type == "" {
		return nil
	}
	return envelope.DeletedTypes(rule.Type)
}

func (s *section) inherit(parent *target, links []model.ParentLink) error {
	for _, link := range links {
		c, err := findColumn(s.table, link.Column)
		from, parentErr := parent.mapped(link.Parent)
		if err := cmp.Or(err, parentErr); err != nil {
			return err
		}
		if s.indexOf(c.Name) < 0 {
			s.columns = append(s.columns, column{Column: c, encoder: encoders[c.Base.OID]})
		}
		own := s.indexOf(c.Name)
		delete(s.byName, foldName(c.Name))
		s.columns[own].inherited, s.inherited = true, append(s.inherited, [2]int{own, from})
		if slices.Contains(parent.key, from) {
			s.key = append(s.key, own)
		}
	}
	for _, part := range parent.key {
		if !slices.ContainsFunc(s.inherited, func(pair [2]int) bool { return pair[1] == part }) {
			return model.Refuse(model.Invalid, "a section is replaced by its parent's key; add %v to its parent field", parent.columns[part].Name)
		}
	}
	return nil
}
