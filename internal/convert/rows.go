package convert

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// Rows is the converted messages of one partition, ready to be written.
type Rows struct {
	plan    *Plan
	scanner envelope.Reader

	// These are scratch space for the message in hand. matches remembers, by a field's place, the column that it matched last time.
	in      input
	root    payload.Node
	found   []payload.Node
	matches []match
	// firstCell is where the message's cells begin.
	firstCell int

	// rows are in the order of one-by-one writing. Their cells lie one after another in cells.
	rows     []row
	cells    []cell
	messages int
	keys     keySet
	// buffer has what is being sent.
	buffer []byte
}

// row is one write, with a cell for each of its target's columns.
type row struct {
	target    *target
	message   int
	firstCell int
	delete    bool
	// leads is set for the first row of an object, and removes for every row of an object that is being deleted.
	leads, removes bool
}

type cell struct {
	// text is nil for null.
	text    []byte
	present bool
}

// spare has Rows whose memory can be used again; allocating it anew would keep the collector busy.
var spare sync.Pool

// Begin starts an empty set of rows, with room for so many messages.
func (p *Plan) Begin(origin model.Origin, messages int) *Rows {
	old, _ := spare.Get().(*Rows)
	old = cmp.Or(old, &Rows{})
	return &Rows{
		plan: p, scanner: envelope.Reader{Format: p.Format, Types: p.types}, in: input{Origin: origin}, keys: keySet{seen: old.keys.seen}, buffer: old.buffer,
		rows: slices.Grow(old.rows[:0], messages), cells: slices.Grow(old.cells[:0], messages*len(p.objects[0].columns)),
	}
}

// Release gives up the rows' memory. They must not be used again.
func (r *Rows) Release() {
	clear(r.cells)
	spare.Put(&Rows{rows: r.rows, cells: r.cells, keys: keySet{seen: r.keys.seen}, buffer: r.buffer})
}

// Add converts a message. An error is a model.Cancellation, a *model.FaultError or the message's own fault, and adds nothing.
func (r *Rows) Add(m *model.Message) error {
	rows := len(r.rows)
	r.firstCell = len(r.cells)
	var err error
	r.in.Message, err = r.plan.Decoder.Message(m)
	if err == nil {
		err = r.addObjects()
	}
	if err != nil {
		r.rows, r.cells = r.rows[:rows], r.cells[:r.firstCell]
		return err
	}
	r.messages++
	return nil
}

// addRow returns a row whose cells are all absent.
func (r *Rows) addRow(added row) (row, error) {
	if len(r.cells)-r.firstCell > payload.MaxValues {
		return added, payload.ErrTooManyValues
	}
	added.message, added.firstCell = r.messages, len(r.cells)
	r.rows, r.cells = append(r.rows, added), append(r.cells, make([]cell, len(added.target.columns))...)
	return added, nil
}

func (r *Rows) cellsOf(row row) []cell { return r.cells[row.firstCell:][:len(row.target.columns)] }

func (r *Rows) addObjects() (err error) {
	const mostNamed = 10
	var unmatched []string
	rows, objects := len(r.rows), 0
	err = r.scanner.Changes(r.in.Message, func(found envelope.Change) error {
		if found.Operation == envelope.Tombstone {
			return r.addTombstone(found.KeyFields)
		}
		objects++
		before := len(r.rows)
		name, err := r.addObject(found, objects)
		if len(r.rows) == before && len(unmatched) < mostNamed && !slices.Contains(unmatched, name) {
			unmatched = append(unmatched, name)
		}
		return err
	})
	switch {
	case err != nil || len(r.rows) > rows:
		return err
	case objects == 0:
		return model.Cancel(model.ReasonNoObjects)
	}
	return model.Cancel(model.ReasonNoRule, typeList(unmatched))
}

// addObject applies every rule that matches, and returns what to call the object if none does.
func (r *Rows) addObject(change envelope.Change, index int) (string, error) {
	found, reference, key, isDeletion := change.Object, change.DeletedType, change.DeletedKey, change.Operation == envelope.Delete
	isNamed := func(o *object) bool { return o.objectType == found.Type }
	if isDeletion && !slices.ContainsFunc(r.plan.objects, isNamed) {
		return found.Type + " (" + reference + ")", r.addDeletions(string(key.Written()),
			func(o *object) bool { return o.deletedAs == nil || slices.Contains(o.deletedAs, reference) },
			func(c *column) ([]byte, error) { return c.converter.fromValue(key) })
	}
	for _, o := range r.plan.objects {
		if o.objectType == "" || isNamed(o) {
			r.root, r.in.index = found.Node(), index
			if err := r.addPut(o); err != nil {
				return "", err
			}
		}
	}
	return found.Type, nil
}

// typeList names the types of object that no rule took. An empty name stands for an object with no type.
func typeList(names []string) model.Phrase {
	var list model.Phrase
	for _, name := range names {
		item := model.Verbatim(name)
		if name == "" {
			item = model.Say("an object with no type")
		}
		if !list.IsZero() {
			item = model.Say("%v, %v", list, item)
		}
		list = item
	}
	return list
}

func (r *Rows) addPut(o *object) error {
	deletes := o.deleteWhen != nil && r.isTrue(*o.deleteWhen)
	parent, err := r.addRow(row{target: o.target, delete: deletes, leads: true, removes: deletes})
	if err == nil {
		err = r.fill(parent, &r.root)
	}
	if err == nil {
		err = o.requireKey(r.cellsOf(parent), deletes || len(o.sections) > 0)
	}
	if deletes && err == nil {
		return r.clearSections(o)
	}
	for i := 0; err == nil && i < len(o.sections); i++ {
		err = r.addSection(o.sections[i], parent)
	}
	return err
}

func (r *Rows) isTrue(from source) bool {
	var text []byte
	if from.property != nil {
		text, _ = from.property(&r.in)
	} else if found := r.root.Find(from.steps, nil); len(found) > 0 {
		text, _ = found[0].Untyped().Text() // What is not text is not true.
	}
	text = bytes.TrimSpace(text)
	return bytes.EqualFold(text, []byte("true")) || string(text) == "1"
}

// addChild adds a row of a section with the values that it has from its parent.
func (r *Rows) addChild(s *section, parent row, isDelete bool) (row, error) {
	child, err := r.addRow(row{target: s.target, delete: isDelete, removes: parent.removes})
	for i := 0; err == nil && i < len(s.inherited); i++ {
		r.cellsOf(child)[s.inherited[i][0]] = r.cellsOf(parent)[s.inherited[i][1]]
	}
	return child, err
}

// addSection replaces a section's rows. A patch that does not mention the section leaves them.
func (r *Rows) addSection(s *section, parent row) (err error) {
	steps := s.from.steps
	lists := r.root.Find(steps, nil)
	if parent.target.patches && len(lists) == 0 && (len(steps) == 1 || len(r.root.Find(steps[:len(steps)-1], nil)) == 0) {
		return nil
	}
	if parent.target.upserts {
		_, err = r.addChild(s, parent, true)
	}
	r.in.index = 0
	for i := 0; err == nil && i < len(lists); i++ {
		err = lists[i].Value.EachItem(func(item payload.Value) error {
			if item.IsNull() {
				return nil
			}
			child, err := r.addChild(s, parent, false)
			if r.in.index++; err != nil {
				return err
			}
			return r.fill(child, new(lists[i].Item(item)))
		})
	}
	return err
}

// requireKey refuses a row that no later message could update or delete. Unless exact, a default may give the key.
func (t *target) requireKey(cells []cell, exact bool) error {
	for _, i := range t.key {
		if cells[i].text == nil && (exact || t.patches || cells[i].present || !t.columns[i].HasDefault || t.columns[i].Serial) {
			return model.Refuse(model.Invalid, "the message has no value for %v, the key of %v", t.columns[i].Name, t.table.Name)
		}
	}
	return nil
}
