package i18n

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tidemark/internal/model"
)

// pattern recognises the English that a format gave.
type pattern struct {
	format string
	*regexp.Regexp
}

// patterns lists the formats with enough words of their own to be recognised. Those that begin with an
// argument come first, since they wrap others.
var patterns = sync.OnceValue(func() (all []pattern) {
	const fewestWords = 4
	for format := range russian() {
		if len(strings.Fields(strings.ReplaceAll(format, "%v", ""))) >= fewestWords {
			all = append(all, pattern{format, regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(format), "%v", "(.*?)") + `$`)})
		}
	}
	slices.SortFunc(all, func(a, b pattern) int { return cmp.Compare(a.format, b.format) })
	return all
})

// Text translates a message's reason, which is stored in English for SQL and scripts. What Tidemark did not
// write, such as PostgreSQL's or a handler's own words, stays as it is.
func (l Language) Text(stored string) string {
	if l != Russian {
		return stored
	}
	return l.Render(recognise(stored))
}

func recognise(text string) model.Phrase {
	if !strings.Contains(text, " ") {
		return model.Verbatim(text)
	} else if _, known := russian()[text]; known && !strings.Contains(text, "%") {
		return model.Phrase{Format: text}
	}
	for _, p := range patterns() {
		if match := p.FindStringSubmatch(text); match != nil {
			phrase := model.Phrase{Format: p.format}
			for _, argument := range match[1:] {
				phrase.Args = append(phrase.Args, recognise(argument))
			}
			return phrase
		}
	}
	return model.Verbatim(text)
}
