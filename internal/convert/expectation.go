package convert

import (
	"bytes"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// Expectation is an HTTP module's success_when: conditions, written as a rule's are, that a service's answer must meet.
//
// It is stricter than a rule's in one way. A path through a list must match in every item, since an answer that reports
// one success and one error is not a success.
type Expectation struct{ conditions []condition }

// CompileExpectation checks the conditions' paths.
func CompileExpectation(written []model.Condition) (Expectation, error) {
	var e Expectation
	for _, c := range written {
		s, err := parseSelector(c.Path)
		isPath := s.property == nil && s.scope == inObject && !slices.Contains(s.path, "..")
		isHeader := strings.HasPrefix(c.Path, headerPrefix) && c.Path != headerPrefix
		if err != nil || !isPath && !isHeader && c.Path != "$body" {
			return Expectation{}, model.Refuse(model.Invalid, "%v is not a path in an answer; use names joined by /, $body or $header/NAME", c.Path)
		}
		e.conditions = append(e.conditions, condition{selector: s, values: c.Values})
	}
	return e, nil
}

// Unmet says why an answer, whose text is in UTF-8, falls short. It is zero if all conditions hold.
// It never quotes the answer, which may hold secrets.
func (e Expectation) Unmet(text []byte, headers func(name string) []string) model.Phrase {
	text = bytes.TrimSpace(text)
	document, isDocument := documentOf(text)
	for _, c := range e.conditions {
		var holds bool
		header, isHeader := strings.CutPrefix(c.selector.text, headerPrefix)
		switch {
		case isHeader:
			values := headers(header)
			holds = len(values) == 0 && c.accepts(nil) || len(values) > 0 && c.accepts([]byte(values[len(values)-1]))
		case len(text) == 0:
			holds = c.accepts(nil) || c.selector.property != nil && c.accepts([]byte{})
		case c.selector.property != nil:
			holds = c.accepts(text)
		case !isDocument:
			return model.Say("success_when needs an answer in JSON or XML")
		case c.isMistakenFor(document):
			return model.Say("the path %v matches nothing: %v; correct success_when", c.selector.text, whatAPathIs())
		default:
			holds = c.holdsThroughout(document, c.selector.path)
		}
		if !holds {
			return model.Say("success_when does not hold for %v", c.selector.text)
		}
	}
	return model.Phrase{}
}

// documentOf reports false for a text that has no fields to look for. A web page counts as that, even a well-formed
// one, or a proxy's sign-in page would pass for an answer with no error in it.
func documentOf(text []byte) (payload.Value, bool) {
	if payload.IsXML(text) {
		root, err := new(payload.Parser).XML(text)
		return payload.Value{XML: root}, err == nil && !strings.EqualFold(root.Name, "html")
	}
	json, _, err := payload.ReadJSON(text, nil)
	document := payload.Value{JSON: json}
	return document, err == nil && (document.IsRecord() || document.IsArray())
}

// isMistakenFor reports whether the path finds nothing only because it is written as in another language, such as error.code.
func (c *condition) isMistakenFor(document payload.Value) bool {
	node := payload.NewNode(document, nil)
	return len(node.Find(c.selector.path, nil)) == 0 && c.selector.suspicion.isProved(&node)
}

// holdsThroughout follows a path into every item of each list on its way. An item that lacks the field counts as null.
func (c *condition) holdsThroughout(value payload.Value, path payload.Path) bool {
	if len(path) == 0 {
		text, err := conditionText(payload.NewNode(value, nil))
		return err == nil && c.accepts(text)
	}
	items := 0
	holds := true
	_ = value.EachItem(func(item payload.Value) error { // Nothing here fails.
		items++
		node := payload.NewNode(item, nil)
		found := node.Find(path[:1], nil)
		holds = holds && (len(found) > 0 || c.accepts(nil))
		for _, child := range found {
			holds = holds && c.holdsThroughout(child.Value, path[1:])
		}
		return nil
	})
	return holds && (items > 0 || c.accepts(nil))
}
