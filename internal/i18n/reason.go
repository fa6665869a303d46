package i18n

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tidemark/internal/model"
)

// Reason words why a message was not processed. What Tidemark did not write, such as PostgreSQL's or a handler's
// own words, stays as it is.
func (l Language) Reason(reason model.Reason) string {
	if reason.Code == model.ReasonText {
		return l.format1Text(reason.String())
	}
	return l.Render(reason.Phrase())
}

// Cause words what a group of failures has in common, given the group's stored cause and one of its reasons.
func (l Language) Cause(stored string, example model.Reason) string {
	if example.Code == model.ReasonText {
		return l.format1Text(stored)
	}
	return l.Render(example.Cause())
}

// Storage format 1 kept reasons as English sentences, so those are translated by recognising their wording.
// This catalogue has that wording. Never edit it: it must outlast any change to today's phrases.
//
//go:embed ru_format1.json
var format1JSON []byte

var format1Russian = lazyCatalogue(format1JSON)

// pattern recognises the English that a format gave.
type pattern struct {
	format string
	*regexp.Regexp
}

// patterns lists the formats with enough words of their own to be recognised. Those that begin with an
// argument come first, since they wrap others.
var patterns = sync.OnceValue(func() (all []pattern) {
	const fewestWords = 4
	for format := range format1Russian() {
		if len(strings.Fields(strings.ReplaceAll(format, "%v", ""))) >= fewestWords {
			all = append(all, pattern{format, regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(format), "%v", "(.*?)") + `$`)})
		}
	}
	slices.SortFunc(all, func(a, b pattern) int { return cmp.Compare(a.format, b.format) })
	return all
})

func (l Language) format1Text(stored string) string {
	if l != Russian {
		return stored
	}
	return recognise(stored).Render(func(format string) string { return format1Russian()[format] })
}

func recognise(text string) model.Phrase {
	if !strings.Contains(text, " ") {
		return model.Verbatim(text)
	} else if _, known := format1Russian()[text]; known && !strings.Contains(text, "%") {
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
