package configfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	tree "go.yaml.in/yaml/v3"

	"tidemark/internal/model"
)

// A rule set's source is the YAML that a person has typed. This file changes it without losing its comments, its blank
// lines, its order or its spelling.
//
// It needs a second YAML library. goccy/go-yaml reads every file, and people know its errors, but it prints a node at
// the column that the node was parsed at, so one that is grafted from another text comes out wrongly indented. yaml/v3
// lays a tree out afresh and keeps its comments. It only edits here: ParseObjects checks whatever it has written.

// RewriteObjects returns YAML that gives these rules, and that differs from source only where the rules do. If they are
// the same, that is source itself. No comment is lost: one whose line is gone moves to the end.
func RewriteObjects(source string, rules []model.ObjectRule) string {
	wanted := FormatObjects(rules)
	present, err := ParseObjects(source)
	if err == nil && FormatObjects(present) == wanted {
		return source
	}
	edited := editSource(source, FormatObjects(present), wanted)
	// An edit to an anchor also reaches its aliases, and then the rules are written afresh.
	if result, err := ParseObjects(edited); err != nil || FormatObjects(result) != wanted {
		edited = wanted
	}
	var kept []string
	for _, c := range commentsIn(edited) {
		kept = append(kept, strings.TrimSpace(c.Value))
	}
	for _, c := range commentsIn(source) {
		if i := slices.Index(kept, strings.TrimSpace(c.Value)); i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		} else {
			edited += "#" + strings.TrimRight(c.Value, "\r\n") + "\n"
		}
	}
	return edited
}

// FormatComments lists a source's comments with their lines, as the journal shows them.
func FormatComments(source string) string {
	var comments []string
	for _, c := range commentsIn(source) {
		comments = append(comments, fmt.Sprintf("%d: # %s", c.Position.Line, strings.TrimSpace(c.Value)))
	}
	return strings.Join(comments, "; ")
}

func commentsIn(source string) []*token.Token {
	if !strings.Contains(source, "#") {
		return nil
	}
	return slices.DeleteFunc(lexer.Tokenize(source), func(t *token.Token) bool { return t.Type != token.CommentType })
}

// editSource makes in source the change that leads from one formatted text to another.
func editSource(source, before, after string) string {
	document := parseTree(source)
	was := parseTree(before)
	now := parseTree(after)
	if document == nil || was == nil || now == nil {
		return after
	}
	forgetLines(now)
	document.Content[0] = editNode(document.Content[0], was.Content[0], now.Content[0])
	var text bytes.Buffer
	encoder := tree.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(document), encoder.Close()); err != nil {
		return after
	}
	return restoreBlankLines(source, text.String(), document)
}

// forgetLines marks nodes as being on no line of the source.
func forgetLines(node *tree.Node) {
	node.Line = 0
	for _, child := range node.Content {
		forgetLines(child)
	}
}

// restoreBlankLines gives each field and item the blank lines that it had above it in source, since the library drops
// them. written is the text of document, whose nodes still have their lines in source.
func restoreBlankLines(source, written string, document *tree.Node) string {
	reread := parseTree(written)
	if reread == nil {
		return written
	}
	origins := map[int]int{}
	matchLines(reread, document, origins)
	sourceLines := strings.Split(source, "\n")
	var lines []string
	for i, line := range strings.Split(written, "\n") {
		if origin := origins[i+1]; origin > 0 && origin <= len(sourceLines) {
			gap := gapAtEnd(lines)
			lines = lines[:len(lines)-len(gap)]
			if len(lines) > 0 {
				gap = spaced(gap, gapAtEnd(sourceLines[:origin-1]))
			}
			lines = append(lines, gap...)
		}
		lines = append(lines, line)
	}
	restored := strings.Join(lines, "\n")
	// A blank line is a part of some texts that span lines.
	if result := parseTree(restored); result == nil || !isSame(result, reread) {
		return written
	}
	return restored
}

// matchLines walks two trees of one shape, and notes for each written line that begins a field or an item its line in the source.
func matchLines(written, typed *tree.Node, origins map[int]int) {
	if len(written.Content) != len(typed.Content) || written.Style&tree.FlowStyle != 0 {
		return
	}
	for i, child := range written.Content {
		beginsEntry := written.Kind == tree.SequenceNode || written.Kind == tree.MappingNode && i%2 == 0
		if _, isKnown := origins[child.Line]; beginsEntry && !isKnown {
			origins[child.Line] = typed.Content[i].Line
		}
		matchLines(child, typed.Content[i], origins)
	}
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// gapAtEnd returns the blank lines and the comments that end a text.
func gapAtEnd(lines []string) []string {
	start := len(lines)
	for start > 0 && (isBlank(lines[start-1]) || strings.HasPrefix(strings.TrimSpace(lines[start-1]), "#")) {
		start--
	}
	return lines[start:]
}

// spaced returns the comments of a written gap, with blank lines where the typed gap has them.
func spaced(written, typed []string) (gap []string) {
	comments := slices.DeleteFunc(slices.Clone(written), isBlank)
	for _, line := range typed {
		switch {
		case isBlank(line):
			gap = append(gap, "")
		case len(comments) > 0:
			gap = append(gap, comments[0])
			comments = comments[1:]
		}
	}
	return append(gap, comments...)
}

// parseTree returns nil for a text that has no value, or that cannot be read.
func parseTree(source string) *tree.Node {
	var document tree.Node
	if nestsTooDeeply([]byte(source)) || tree.Unmarshal([]byte(source), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return &document
}

// editNode returns the node to put in place of typed, whose value was one thing and is now another.
func editNode(typed, was, now *tree.Node) *tree.Node {
	isAlike := was != nil && typed.Kind == was.Kind && typed.Kind == now.Kind
	switch {
	case was != nil && isSame(was, now):
		return typed
	case isAlike && typed.Kind == tree.MappingNode:
		editMapping(typed, was, now)
		return typed
	case isAlike && typed.Kind == tree.SequenceNode && len(typed.Content) == len(was.Content):
		editSequence(typed, was.Content, now.Content)
		return typed
	}
	now.Line = typed.Line
	now.HeadComment = typed.HeadComment
	now.LineComment = typed.LineComment
	now.FootComment = typed.FootComment
	return now
}

func editMapping(typed, was, now *tree.Node) {
	var pairs []*tree.Node
	for pair := range slices.Chunk(typed.Content, 2) {
		_, old := entryOf(was, pair[0].Value)
		_, current := entryOf(now, pair[0].Value)
		switch {
		case current != nil:
			pairs = append(pairs, pair[0], editNode(pair[1], old, current))
		case old == nil:
			// A field that only spells out its default is in neither formatted text.
			pairs = append(pairs, pair...)
		}
	}
	for pair := range slices.Chunk(now.Content, 2) {
		_, old := entryOf(was, pair[0].Value)
		if key, _ := entryOf(typed, pair[0].Value); key == nil && (old == nil || !isSame(old, pair[1])) {
			pairs = append(pairs, pair...)
		}
	}
	typed.Content = pairs
}

// editSequence pairs the items by their places, once those that end both lists alike are set aside. So removing an item
// leaves the later ones their own comments.
func editSequence(typed *tree.Node, was, now []*tree.Node) {
	for len(was) > 0 && len(now) > 0 && isSame(was[len(was)-1], now[len(now)-1]) {
		was = was[:len(was)-1]
		now = now[:len(now)-1]
	}
	var items []*tree.Node
	for i, item := range now {
		if i < len(was) {
			item = editNode(typed.Content[i], was[i], item)
		}
		items = append(items, item)
	}
	typed.Content = slices.Concat(items, typed.Content[len(was):])
}

func isSame(a, b *tree.Node) bool {
	return a.Kind == b.Kind && a.Tag == b.Tag && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, isSame)
}

// entryOf returns nils if the node is not a mapping with that key.
func entryOf(mapping *tree.Node, name string) (key, value *tree.Node) {
	if mapping.Kind != tree.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// Lines finds the parts of a rule set in its source.
type Lines struct{ document *tree.Node }

// LinesOf reads a source, which need not be valid.
func LinesOf(source string) Lines { return Lines{parseTree(source)} }

// Of returns the line of a column of a rule or a section, or else that of the nearest thing around it. Lines count from 1.
func (l Lines) Of(place model.RulePlace, column string) int {
	if l.document == nil {
		return 1
	}
	list := l.document.Content[0]
	entry := list
	for _, index := range place {
		if list == nil || list.Kind != tree.SequenceNode || index >= len(list.Content) {
			return entry.Line
		}
		entry = list.Content[index]
		_, list = entryOf(entry, "rows")
	}
	if _, columns := entryOf(entry, "columns"); columns != nil {
		if key, _ := entryOf(columns, column); key != nil {
			return key.Line
		}
	}
	return entry.Line
}

// LineIn returns the line that a refusal of ParseObjects names, or 0, and the cause without it.
func LineIn(refusal model.Phrase) (int, model.Phrase) {
	for refusal.Format == "%v" {
		refusal = refusal.Args[0]
	}
	if refusal.Format != "line %v: %v" {
		return 0, refusal
	}
	line, _ := strconv.Atoi(refusal.Args[0].Literal) // It was made from a number.
	return line, refusal.Args[1]
}
