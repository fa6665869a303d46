package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Phrase is a sentence that can be stored now and translated later.
// Its English format is also its key in the catalogues.
type Phrase struct {
	Format  string   `json:"format,omitempty"`
	Args    []Phrase `json:"args,omitempty"`
	Literal string   `json:"literal,omitempty"`
}

// Say builds a phrase. Every verb in format is %v; phrases and errors among args are translated with it.
func Say(format string, args ...any) Phrase {
	phrase := Phrase{Format: format}
	phrase.Args = slices.Grow(phrase.Args, len(args))
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			phrase.Args = append(phrase.Args, Verbatim(arg))
		case Phrase:
			phrase.Args = append(phrase.Args, arg)
		case error:
			phrase.Args = append(phrase.Args, PhraseOf(arg))
		default:
			phrase.Args = append(phrase.Args, Verbatim(fmt.Sprint(arg)))
		}
	}
	return phrase
}

// Verbatim wraps text that is the same in every language.
func Verbatim(text string) Phrase { return Phrase{Literal: Storable(text)} }

// PhraseOf returns an error's phrase, or its plain text if it has none.
func PhraseOf(err error) Phrase {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Phrase
	}
	if reasoned, ok := errors.AsType[*ReasonedError](err); ok {
		return reasoned.Reason.Phrase()
	}
	return Verbatim(ErrorText(err))
}

var localSocket = regexp.MustCompile(`\b((?:read|write|dial) (?:tcp|udp)[46]? )\S+->`)

// ErrorText leaves out a connection's local address. Its port differs each time, so no failure would count as a repeat.
func ErrorText(err error) string { return localSocket.ReplaceAllString(err.Error(), "$1") }

// IsZero reports whether the phrase says nothing.
func (p Phrase) IsZero() bool { return p.Format == "" && p.Literal == "" }

// String renders the phrase in English.
func (p Phrase) String() string { return p.Render(func(format string) string { return format }) }

// Render fills in the phrase after passing each format through translate.
func (p Phrase) Render(translate func(format string) string) string {
	if p.Format == "" {
		return p.Literal
	}
	args := make([]any, len(p.Args))
	for i, arg := range p.Args {
		args[i] = arg.Render(translate)
	}
	return fmt.Sprintf(translate(p.Format), args...)
}

// mapLiterals returns a copy of the phrase in which all verbatim text has passed through change.
func (p Phrase) mapLiterals(change func(string) string) Phrase {
	if p.Literal != "" {
		p.Literal = change(p.Literal)
	}
	p.Args = slices.Clone(p.Args)
	for i, arg := range p.Args {
		p.Args[i] = arg.mapLiterals(change)
	}
	return p
}

// Storable replaces what PostgreSQL's text cannot hold, so that reporting a fault never causes another.
func Storable(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
