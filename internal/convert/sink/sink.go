package sink

import (
	"context"
	"slices"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Sink is a rule set compiled for the tables as they were at one moment. Threads share it.
type Sink struct {
	// Plan makes the batches that the sink writes.
	Plan *convert.Plan

	// targets has an entry for each of the plan's.
	targets []*target
	// tables has the targets' tables and those of lookups, by name.
	tables map[string]table
	// readsFirst is set if a batch may need to be prepared; see prepare.go.
	readsFirst bool
	settings   settings
	// canReorderTables is true when no table has a trigger or a rule that could observe the order of writes, and each
	// table that is or has a section has one writer. Rows are then grouped by table, so a thousand invoices take three statements.
	canReorderTables bool
	// hasIndependentTables is true when, besides, each table has one writer and none refers to another. All of one table's
	// rows can then be written before the next one's, deletes included.
	hasIndependentTables bool
	// isAlwaysObserved and deferredConstraints are explained in observers.go.
	isAlwaysObserved    bool
	deferredConstraints string
}

// target adds to a convert.Target what only writing needs.
type target struct {
	*convert.Target
	table table
	// encoders has one for each column, or nil where the type is always sent as text.
	encoders  []encoder
	predictor *strategyPredictor
	// parent is set for a section.
	parent *target
	// storage and keepsStored have an entry for each column, and identifiers one for each part of the key.
	storage     []columnStorage
	identifiers []encoder
	// keepsStored is set for a column that an update leaves alone unless the message carries it.
	keepsStored []bool
	// contested lists the columns outside the key whose values could conflict with another row's.
	contested []int
	// readsAfter lists the targets whose writes could change what this one reads first. sharesTableWith lists the others
	// whose writes could change its own table.
	readsAfter, sharesTableWith []int

	// folds is set if the table allows folding at all. The rest is what supersede needs: for each column, whether a new
	// row may leave it out, whether it is indexed and whether it is unlimited text, and whether a new row may leave out all that the rule does not fill.
	folds                                 bool
	mayBeLeftOut, isIndexed, takesAnyText []bool
	othersMayBeLeftOut                    bool
	constraints                           []constraint
}

func newTarget(planned *convert.Target, table table) *target {
	t := &target{Target: planned, table: table, predictor: &strategyPredictor{}}
	for i, c := range planned.Columns {
		storage := table.storage[c.Name]
		storage.base = c.Base
		t.storage = append(t.storage, storage)
		t.encoders = append(t.encoders, encoders[c.Base.OID])

		// A row keeps the number or the identity that it was given. One that may not be null and has no default comes from a trigger.
		isUnique := slices.ContainsFunc(table.uniqueIndexes, func(index uniqueIndex) bool { return !index.IsExclusion && slices.Contains(index.Columns, c.Name) })
		isMadeUp := storage.MakesValue || storage.NotNull && table.observers.hasTrigger
		t.keepsStored = append(t.keepsStored, planned.Patches || c.Serial || isUnique && isMadeUp)

		if !slices.Contains(t.Key, i) && table.isContested(c.Name) {
			t.contested = append(t.contested, i)
		}
	}
	for _, i := range t.Key {
		t.identifiers = append(t.identifiers, t.storage[i].identifier())
	}
	t.prepareFolding()
	return t
}

// Compile checks a rule set against the database's catalog.
func Compile(ctx context.Context, q store.Querier, rules model.RuleSet) (*Sink, error) {
	s := &Sink{tables: map[string]table{}, readsFirst: rules.Envelope == model.EnvelopeDebezium}
	plan, err := convert.Compile(rules, func(name string) (convert.Table, error) {
		t, err := s.load(ctx, q, name)
		return t.Table, err
	})
	if err != nil {
		return nil, err
	}
	s.Plan = plan
	s.settings = settingsFor(plan.Targets)
	for _, planned := range plan.Targets {
		t := newTarget(planned, s.tableOf(planned))
		if err := t.checkExpressions(ctx, q); err != nil {
			return nil, err
		}
		readsBack := slices.ContainsFunc(t.Links, func(link convert.Link) bool { return link.Parent < 0 })
		s.readsFirst = s.readsFirst || t.Merges || t.Version >= 0 || t.hasComputed() || readsBack
		if planned.Parent != nil {
			t.parent = s.targets[planned.Parent.Index]
		}
		s.targets = append(s.targets, t)
	}
	s.canReorderTables = canReorder(s.targets)
	s.hasIndependentTables = s.canReorderTables && areIndependent(s.targets)
	s.isAlwaysObserved = isAlwaysObserved(s.targets)
	s.deferredConstraints = deferredConstraints(s.targets)
	for _, t := range s.targets {
		t.noteWhatIsRead(s)
	}
	return s, nil
}

// load describes a table. Of two looks at one, the sink keeps the first, so that an ALTER between them is noticed.
func (s *Sink) load(ctx context.Context, q store.Querier, name string) (table, error) {
	t, err := loadTable(ctx, q, name)
	if _, known := s.tables[t.Name]; !known && err == nil {
		err = t.loadForWriting(ctx, q)
		s.tables[t.Name] = t
	}
	return t, err
}

// tableOf returns a target's table. A virtual target gets one whose columns store values as its sections' do.
func (s *Sink) tableOf(planned *convert.Target) table {
	if !planned.IsVirtual() {
		return s.tables[planned.Table.Name]
	}
	virtual := table{Table: planned.Table, inert: true, storage: map[string]columnStorage{}}
	for i, from := range planned.Table.Borrowed {
		virtual.storage[planned.Table.Columns[i].Name] = s.tables[from.Table].storage[from.Column]
	}
	return virtual
}

// MayRefuse reports whether Write may find a message stale.
func (s *Sink) MayRefuse() bool {
	return slices.ContainsFunc(s.targets, func(t *target) bool { return t.Version >= 0 })
}

func (t *target) hasComputed() bool {
	return slices.ContainsFunc(t.Columns, func(c convert.TargetColumn) bool { return c.IsComputed() })
}

func (t *target) hasInsertOnly() bool {
	return slices.ContainsFunc(t.Columns, func(c convert.TargetColumn) bool { return c.InsertOnly })
}

func canReorder(targets []*target) bool {
	writers := map[string]int{}
	for _, t := range targets {
		if !t.IsVirtual() {
			writers[t.Table.Name]++
		}
	}
	for _, t := range targets {
		if !t.table.inert {
			return false
		}
		if (t.HasSections || t.IsSection) && writers[t.Table.Name] > 1 {
			return false
		}
	}
	return true
}

// UsesSequence reports whether a column of one of the tables takes its default from a sequence.
func (s *Sink) UsesSequence() bool {
	return slices.ContainsFunc(s.targets, func(t *target) bool {
		return slices.ContainsFunc(t.Table.Columns, func(c convert.Column) bool { return c.Serial })
	})
}

func areIndependent(targets []*target) bool {
	for _, t := range targets {
		affects := func(other *target) bool {
			o := &t.table.observers
			return other != t && (slices.Contains(o.family, other.table.oid) || slices.ContainsFunc(other.table.observers.family, func(table uint32) bool {
				return slices.Contains(o.referrers, table)
			}))
		}
		if t.IsSection || slices.ContainsFunc(targets, affects) {
			return false
		}
	}
	return true
}

// findsByIndex reports whether an index begins with the key's columns, on a table whose triggers cannot mind how it is searched.
func (t *target) findsByIndex() bool {
	return t.table.plain && slices.ContainsFunc(t.table.indexes, t.keyLeads)
}

// keyLeads reports whether an index's first columns are the key's, in any order.
func (t *target) keyLeads(index []string) bool {
	if len(index) < len(t.Key) {
		return false
	}
	for _, i := range t.Key {
		if !slices.Contains(index[:len(t.Key)], t.Columns[i].Name) {
			return false
		}
	}
	return true
}
