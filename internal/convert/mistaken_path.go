package convert

import (
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// A path is only names joined by /. One that is written as an expression, or in another tool's notation, finds
// nothing, and would write null into every row. It cannot be refused, since a JSON field may have any name.
// So it is followed as written, and only when it finds nothing does this file decide whether that is an absent
// field or a mistake.

var (
	// expression matches what is hardly ever a field's name: spaces around a slash or an operator, or a wildcard.
	expression = regexp.MustCompile(`\s/|/\s|\s([*+]|\|\||[=!<>]=)\s|::|->|\[\*\]|(^|/)\*($|/)`)
	// doubtfulName matches a name that is more likely to be a number, an index, a call, a sum, a negation or a list.
	doubtfulName = regexp.MustCompile(`^[\s-]|\s$|^[\d.]*\d$|[*+=<>|,\\\[]|\S\(|\s-\s`)
	// word matches what could be a field's name within one of those.
	word = regexp.MustCompile(`[\pL_@][\pL\d_]*`)
)

// suspicion is what to look for when a path finds nothing. The zero value suspects nothing.
type suspicion struct {
	// isExpression is set if finding nothing is proof enough.
	isExpression bool
	// isDoubtful is set if the path deserves a warning before any message is seen.
	isDoubtful bool
	// meant lists the paths that its writer may have meant, or begun from. A value at any of them proves the mistake.
	meant []payload.Path
	// numbered is the part before a name that is a number. Anything but a JSON object there proves the mistake.
	numbered payload.Path
	// climb is the leading "..". If even that finds nothing, the path has left the document.
	climb payload.Path
}

func suspect(text string, path payload.Path) suspicion {
	s := suspicion{isExpression: expression.MatchString(text) || text == headerPrefix}
	s.isDoubtful = s.isExpression
	for i, name := range path {
		switch {
		case name == ".." && i == len(s.climb):
			s.climb = path[:i+1]
		case doubtfulName.MatchString(name):
			s.isDoubtful = true
			words := word.FindAllString(name, -1)
			if words == nil && i > 0 {
				s.numbered = path[:i]
			}
			for _, w := range words {
				s.meant = append(s.meant, slices.Concat(path[:i], payload.Path{w}))
			}
		}
	}
	// Dots join names in JavaScript, and a prefix belongs to a name in XPath. Both are common in real names too.
	var dotted, unprefixed payload.Path
	for _, name := range path {
		if strings.Trim(name, ".") == "" {
			dotted = append(dotted, name)
		} else {
			dotted = append(dotted, strings.FieldsFunc(name, func(r rune) bool { return r == '.' })...)
		}
		if name != "text()" {
			unprefixed = append(unprefixed, withoutNamespace(name))
		}
	}
	for _, other := range []payload.Path{dotted, unprefixed} {
		if !slices.Equal(other, path) {
			s.meant = append(s.meant, other)
		}
	}
	return s
}

// withoutNamespace turns ns:name into name, and @ns:name into @name.
func withoutNamespace(name string) string {
	prefix, local, found := strings.Cut(name, ":")
	switch {
	case !found:
		return name
	case strings.HasPrefix(prefix, "@"):
		return "@" + local
	}
	return local
}

// isProved reports whether a path that found nothing from a node is a mistake.
func (s *suspicion) isProved(from *payload.Node) bool {
	if s.isExpression || s.climb != nil && len(from.Find(s.climb, nil)) == 0 {
		return true
	}
	if s.numbered != nil {
		found := from.Find(s.numbered, nil)
		// PHP writes an object with no fields as an empty array.
		if len(found) > 0 && (found[0].XML != nil || !found[0].IsRecord() && string(found[0].JSON) != "[]") {
			return true
		}
	}
	return slices.ContainsFunc(s.meant, func(path payload.Path) bool { return len(from.Find(path, nil)) > 0 })
}

// checkAbsence is called when a selector has found nothing. It fails the message if the selector is to blame.
func (b *Batch) checkAbsence(s *selector, from *payload.Node) error {
	if !s.suspicion.isProved(from) {
		return b.checkSteps(s, from)
	}
	return model.Refuse(model.Invalid, "the path %v matches nothing: %v; correct the rule", s.text, whatAPathIs())
}

// warnOf adds a warning if a selector looks like a mistake.
func (t *Target) warnOf(s *selector) {
	if s.suspicion.isDoubtful {
		t.warn(model.Say("the path %v may match nothing, and then its messages fail: %v", s.text, whatAPathIs()))
	}
}

func whatAPathIs() model.Phrase {
	return model.Say("a path is only the names of fields joined by /, with no arithmetic, comparison, index or prefix")
}
