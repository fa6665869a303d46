package convert

import (
	"cmp"
	"slices"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload/envelope"
)

// Plan is a rule set checked against its tables. It never changes, so threads share it.
type Plan struct {
	// Targets has one entry for each rule, followed by one for each of its sections. Two may write one table.
	Targets []*Target
	// Types lists the types of object that the rules name. It is empty if some rule takes objects of any type.
	Types []string
	// Warnings say what is allowed but will make some messages fail. They are shown when the rule set is saved.
	Warnings []model.Phrase

	rules []*rule
	// tombstoned lists the rules in which a tombstone deletes. If that cannot be told, tombstoneErr says why.
	tombstoned   []*rule
	tombstoneErr error
}

// rule is a compiled model.ObjectRule.
type rule struct {
	*Target
	// objectType is empty if the rule takes objects of any type.
	objectType string
	// deletedTypes lists the names by which a Delete refers to that type. It is nil if the rule takes any.
	deletedTypes []string
	// namesDeletedType is set if the rule gives that name itself.
	namesDeletedType bool
	onTombstone      model.OnTombstone
	// keyPaths lists, in order, where in an object the key is.
	keyPaths []string
	// refusal, if set, fails every message that the rule would write.
	refusal error
	// deleteWhen, if set, turns a put into a delete when its value is true.
	deleteWhen *selector
	sections   []*section
}

// section is a compiled model.SectionRule: a list within an object, whose rows are replaced together with it.
type section struct {
	*Target
	list  selector
	links []parentLink
	// needsFields is set if an item in JSON must be an object, and needsChildren if one in XML must not be bare text.
	needsFields, needsChildren bool
}

// parentLink gives a section's column the value of its parent's. Both are indexes into their target's columns.
type parentLink struct{ own, parent int }

// Compile checks a rule set against the tables that it names.
func Compile(rules model.RuleSet, catalog Catalog) (*Plan, error) {
	location, err := rules.Location()
	if err != nil {
		return nil, err
	}
	if rules.Timezone == "" {
		location = nil // UTC is assumed where a zone is needed, but no day or clock is moved into it.
	}
	plan := &Plan{}
	for _, written := range rules.Objects {
		r, err := compileGuardedRule(written, catalog, location)
		if err != nil {
			return nil, err
		}
		plan.rules = append(plan.rules, r)
		plan.Types = append(plan.Types, r.objectType)
		plan.addTarget(r.Target)
		for _, s := range r.sections {
			plan.addTarget(s.Target)
		}
	}
	if slices.Contains(plan.Types, "") {
		plan.Types = nil
	}
	plan.planDeletes()
	return plan, nil
}

func (p *Plan) addTarget(t *Target) {
	t.Index = len(p.Targets)
	p.Targets = append(p.Targets, t)
	p.Warnings = append(p.Warnings, t.warnings...)
}

// compileGuardedRule is compileRule for a rule that may name a table which rules must not write. Such a rule is
// saved with a warning and fails its messages, so that the rest of the configuration still applies.
func compileGuardedRule(written model.ObjectRule, catalog Catalog, location *time.Location) (*rule, error) {
	var refusal error
	r, err := compileRule(written, func(name string) (Table, error) {
		table, err := catalog(name)
		refusal = cmp.Or(refusal, table.Refusal)
		return table, err
	}, location)
	if err != nil {
		// A column that Tidemark's own table lacks is not what the user needs to hear of.
		return nil, cmp.Or(refusal, err)
	}
	if refusal != nil {
		r.refusal = refusal
		r.warnings = append(r.warnings, model.PhraseOf(refusal))
	}
	return r, nil
}

func compileRule(written model.ObjectRule, catalog Catalog, location *time.Location) (*rule, error) {
	t, err := compileTarget(catalog, written.Table, written.Columns, location)
	if err != nil {
		return nil, err
	}
	t.Patches = written.Mode == model.ModePatch
	t.HasSections = len(written.Rows) > 0
	if err := t.setKey(written.Key); err != nil {
		return nil, t.within(err)
	}

	r := &rule{Target: t, objectType: envelope.WithoutPrefix(written.Type), onTombstone: written.OnTombstone, keyPaths: t.keyPaths()}
	switch {
	case written.DeletionType != "":
		r.deletedTypes = []string{envelope.WithoutPrefix(written.DeletionType)}
		r.namesDeletedType = true
	case written.Type != "":
		r.deletedTypes = envelope.DeletedTypes(written.Type)
	}
	if written.DeleteWhen != "" {
		deleteWhen, err := parseSelector(written.DeleteWhen)
		if err != nil {
			return nil, t.within(err)
		}
		t.warnOf(&deleteWhen)
		r.deleteWhen = &deleteWhen
	}
	if !t.Upserts && (t.Patches || r.deleteWhen != nil || r.onTombstone == model.TombstoneDeletes) {
		return nil, t.within(model.Refuse(model.Invalid, "patches and deletes find their row by key; give the rule one"))
	}

	for _, rows := range written.Rows {
		s, err := compileSection(rows, t, catalog, location)
		if err != nil {
			return nil, err
		}
		r.sections = append(r.sections, s)
	}
	return r, nil
}

func compileSection(written model.SectionRule, parent *Target, catalog Catalog, location *time.Location) (*section, error) {
	t, err := compileTarget(catalog, written.Table, written.Columns, location)
	if err != nil {
		return nil, err
	}
	t.IsSection = true
	t.Parent = parent
	list, err := parseSelector(written.Path)
	if err != nil {
		return nil, t.within(err)
	}
	if list.property != nil {
		return nil, t.within(model.Refuse(model.Invalid, "a section's path must lead into the body, and %v does not", written.Path))
	}
	t.warnOf(&list)
	s := &section{Target: t, list: list}
	if err := s.linkTo(parent, written.Parent); err != nil {
		return nil, t.within(err)
	}
	s.noteWhatIsRead()
	return s, nil
}

// linkTo marks the columns that take their values from the parent's row. Those that hold the parent's key become the section's key.
func (s *section) linkTo(parent *Target, links []model.ParentLink) error {
	for _, link := range links {
		c, err := s.Table.column(link.Column)
		if err != nil {
			return err
		}
		from, err := parent.filledColumn(link.Parent)
		if err != nil {
			return err
		}
		if s.IndexOf(c.Name) < 0 {
			s.Columns = append(s.Columns, TargetColumn{Column: c})
		}
		own := s.IndexOf(c.Name)
		delete(s.byName, foldName(c.Name))
		s.Columns[own].inherited = true
		s.links = append(s.links, parentLink{own: own, parent: from})
		if slices.Contains(parent.Key, from) {
			s.Key = append(s.Key, own)
			s.ParentKey = append(s.ParentKey, from)
		}
	}
	for _, part := range parent.Key {
		if !slices.ContainsFunc(s.links, func(link parentLink) bool { return link.parent == part }) {
			return model.Refuse(model.Invalid, "a section is replaced by its parent's key; add %v to its parent field", parent.Columns[part].Name)
		}
	}
	return nil
}
