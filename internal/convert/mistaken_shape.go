package convert

import (
	"bytes"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// A rule that looks for a field in a number or a string finds nothing. That is not an absent field: the message has
// another shape than the rule expects, and null would replace real values. This file fails such messages.

func isName(step string) bool { return step != "." && step != ".." }

func isAttribute(step string) bool { return strings.HasPrefix(step, "@") }

// checkSteps fails a path that has found nothing because it leads through a JSON value that cannot have fields.
func (b *Batch) checkSteps(s *selector, from *payload.Node) error {
	if from.XML != nil {
		return nil
	}
	first := slices.IndexFunc(s.path, isName)
	for i := len(s.path) - 1; first >= 0 && i > first; i-- {
		// JSON that is made from XML has a plain value for an element with no attributes.
		if !isName(s.path[i]) || isAttribute(s.path[i]) {
			continue
		}
		b.found = from.Find(s.path[:i], b.found[:0])
		if slices.ContainsFunc(b.found, holdsPlainValue) {
			return model.Refuse(model.Invalid,
				"the path %v matches nothing, since %v is not an object; correct the path or the message", s.text, strings.Join(s.path[:i], "/"))
		}
		if len(b.found) > 0 {
			break
		}
	}
	return nil
}

// holdsPlainValue reports whether a JSON value, or one of its items, is neither an object nor a way to write that there is none.
func holdsPlainValue(n payload.Node) bool {
	holds := false
	_ = n.EachItem(func(item payload.Value) error { // Nothing here fails.
		switch item = item.Opened(); string(item.JSON) {
		case `null`, `""`, `[]`, `"` + emptyReference + `"`:
		default:
			holds = holds || !item.IsRecord()
		}
		return nil
	})
	return holds
}

// isBareText reports whether the value is an XML element that has text and nothing else.
func isBareText(v payload.Value) bool {
	return v.XML != nil && len(v.XML.Fields) == 0 && len(bytes.TrimSpace(v.XML.Text)) > 0
}

// checkContainer fails a section such as Lines/Line if Lines has text in place of the rows.
func (b *Batch) checkContainer(s *section, from *payload.Node) error {
	container := s.list.path[:len(s.list.path)-1]
	if from.XML == nil || len(container) == 0 {
		return nil
	}
	b.found = from.Find(container, b.found[:0])
	if slices.ContainsFunc(b.found, func(n payload.Node) bool { return isBareText(n.Value) }) {
		return s.errShape()
	}
	return nil
}

// checkWrapper fails a section whose path stops one step short of the rows, as Lines does on {"Lines": {"row": [...]}}.
// The wrapper would otherwise pass for a single item, and one row of nulls would replace the real ones.
func (s *section) checkWrapper(item *payload.Node) error {
	fields := item.CachedFields()
	if !s.needsFields || len(fields) == 0 {
		return nil
	}
	name := string(fields[0].Name)
	isOther := func(f payload.Field) bool { return string(f.Name) != name }
	if slices.ContainsFunc(fields, isOther) || s.entered[name] || s.byName != nil && s.columnOf(name) >= 0 {
		return nil
	}
	inner := fields[0].Plain()
	isList := inner.IsArray() || len(fields) > 1 || isRecord(inner) && isItemOf(lastName(s.list.text), name)
	if !isList {
		return nil
	}
	return model.Refuse(model.Invalid, "the section %v only wraps its rows; change its path to %v", s.list.text, s.list.text+"/"+name)
}

// noteWhatIsRead finds what the section's columns need of an item. A rule that reads the item itself takes any.
func (s *section) noteWhatIsRead() {
	s.needsFields = s.byName != nil
	s.needsChildren = s.byName != nil
	for i := range s.Columns {
		c := &s.Columns[i]
		if c.inherited || c.selector.path == nil || c.selector.scope != inObject {
			continue
		}
		first := slices.IndexFunc(c.selector.path, func(step string) bool { return step != "." })
		if first < 0 {
			s.needsFields = false
			s.needsChildren = false
			return
		}
		if step := c.selector.path[first]; isName(step) {
			s.needsFields = true
			s.needsChildren = s.needsChildren || !isAttribute(step)
		}
	}
}

// canRead reports whether an item has the shape that the section's columns expect.
func (s *section) canRead(item payload.Value) bool {
	if item.XML != nil {
		return !s.needsChildren || !isBareText(item)
	}
	return !s.needsFields || item.IsRecord()
}

func (s *section) errShape() error {
	return model.Refuse(model.Invalid,
		"the section %v has something other than objects; correct the message, or read each item with the path \".\"", s.list.text)
}
