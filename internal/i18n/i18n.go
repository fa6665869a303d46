// Package i18n translates phrases. A phrase's English format is its key, so English needs no catalogue.
package i18n

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"tidemark/internal/model"
)

// Language is a language of the console, as its BCP 47 tag.
type Language string

// The languages.
const (
	English Language = "en"
	Russian Language = "ru"
)

// Languages lists every Language, the default first.
func Languages() []Language { return []Language{English, Russian} }

//go:embed ru.json
var russianJSON []byte

var russian = lazyCatalogue(russianJSON)

// lazyCatalogue parses a map from English formats to their translations when it is first needed.
func lazyCatalogue(encoded []byte) func() map[string]string {
	return sync.OnceValue(func() (catalogue map[string]string) {
		if err := json.Unmarshal(encoded, &catalogue); err != nil {
			panic(err) // The files are embedded, and tests read them.
		}
		return catalogue
	})
}

var matcher = language.NewMatcher([]language.Tag{language.English, language.Russian})

// Choose picks a language from a user's choice, or else from the browser's Accept-Language.
func Choose(chosen, accepted string) Language {
	_, index := language.MatchStrings(matcher, chosen, accepted)
	return Languages()[index]
}

// Render writes a phrase. A format that the catalogue lacks, such as an old journal entry's, stays English.
func (l Language) Render(phrase model.Phrase) string {
	if l != Russian {
		return phrase.String()
	}
	return phrase.Render(func(format string) string { return cmp.Or(russian()[format], format) })
}

// Count writes a quantity with the language's digit grouping.
func (l Language) Count(n int64) string {
	return message.NewPrinter(language.Make(string(l))).Sprintf("%d", n)
}

// Rate writes a quantity that may be a small fraction.
func (l Language) Rate(rate float64) string {
	if rate == 0 || rate >= 10 {
		return l.Count(int64(rate + 0.5))
	}
	return message.NewPrinter(language.Make(string(l))).Sprintf("%.1f", rate)
}
