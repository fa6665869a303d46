package payload

import (
	"bytes"
	"encoding/binary"
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// TextSearch looks for a text in keys, bodies and headers. It finds the text as it is written, and as it reads once
// the bytes are decoded and the escapes of JSON and XML are resolved. It reuses its memory, so each thread needs its own.
type TextSearch struct {
	ignoresCase bool
	// wanted is the text in UTF-8, folded if case is ignored.
	wanted        []byte
	wantedIsASCII bool
	// spellings are the text's exact bytes in other encodings. They find it even within binary data.
	spellings [][]byte

	folded    []byte
	unescaped [escapeLevels][]byte
}

// escapeLevels is how many times escapes are resolved. The second is for a document that is a string within another.
const escapeLevels = 2

// NewTextSearch returns a search for a text that is not empty.
func NewTextSearch(text string, ignoreCase bool) *TextSearch {
	s := &TextSearch{ignoresCase: ignoreCase, wanted: []byte(text)}
	if ignoreCase {
		s.wanted = appendFolded(nil, s.wanted)
	}
	s.wantedIsASCII = isASCII(s.wanted)
	for _, other := range []Encoding{windows1251, utf16LE} {
		if encoded, err := other.codec.NewEncoder().Bytes([]byte(text)); err == nil {
			s.spellings = append(s.spellings, encoded)
		}
	}
	return s
}

var (
	windows1251 = Encoding{"windows-1251", charmap.Windows1251}
	utf16LE     = byteOrderMarks[1].Encoding
)

// In reports whether data has the text. The encoding is the topic's.
func (s *TextSearch) In(data []byte, encoding Encoding) bool {
	_, at := s.locate(data, encoding)
	return at >= 0
}

// Match is the first place where a text was found, with the characters around it.
type Match struct{ Before, Text, After string }

// IsZero reports whether nothing was found.
func (m Match) IsZero() bool { return m.Text == "" }

// Find is In for people: it returns the match as it reads, with its own case.
func (s *TextSearch) Find(data []byte, encoding Encoding) Match {
	const bytesBefore, bytesAfter = 60, 160
	text, start := s.locate(data, encoding)
	if start < 0 {
		return Match{}
	}
	// Folding keeps the number of characters, but not always their lengths.
	if s.ignoresCase {
		start = skipCharacters(text, 0, utf8.RuneCount(s.folded[:start]))
	}
	end := skipCharacters(text, start, utf8.RuneCount(s.wanted))
	match := Match{
		Before: readable(text[max(start-bytesBefore, 0):start]),
		Text:   string(text[start:end]),
		After:  readable(text[end:min(end+bytesAfter, len(text))]),
	}
	if start > bytesBefore {
		match.Before = "…" + match.Before
	}
	if end+bytesAfter < len(text) {
		match.After += "…"
	}
	return match
}

func skipCharacters(text []byte, from, characters int) int {
	for range characters {
		_, size := utf8.DecodeRune(text[from:])
		from += size
	}
	return from
}

// readable drops the halves of characters that a cut has left, and makes spaces of control characters.
func readable(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(string(text), ""))
}

// locate returns the reading of data that has the text, and where the text begins in it, or -1. If case is ignored,
// the place is one in s.folded.
func (s *TextSearch) locate(data []byte, encoding Encoding) (text []byte, at int) {
	isPlain := utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
	if text, at = s.locateInText(data); at >= 0 || isPlain && encoding.codec == UTF8().codec && !mayBeUTF16(data) {
		return text, at
	}
	if decoded, err := encoding.Text(data); err == nil {
		if text, at = s.locateInText(decoded); at >= 0 {
			return text, at
		}
	}
	// A topic that no consumer reads has no encoding set, so the usual ones are tried.
	guess := windows1251
	if mayBeUTF16(data) || bytes.IndexByte(data, 0) >= 0 {
		guess = utf16LE
	}
	if decoded, ok := guess.decode(data); ok {
		if text, at = s.locateInText(decoded); at >= 0 {
			return text, at
		}
	}
	for _, spelling := range s.spellings {
		if bytes.Contains(data, spelling) {
			return s.locateInText(s.wanted)
		}
	}
	return nil, -1
}

// mayBeUTF16 recognises Cyrillic in UTF-16, which is also valid as ASCII: every second byte is 4.
func mayBeUTF16(data []byte) bool { return len(data) > 1 && data[1] == 4 }

func (s *TextSearch) locateInText(text []byte) ([]byte, int) {
	for level := 0; ; level++ {
		if at := s.index(text); at >= 0 {
			return text, at
		}
		if level == escapeLevels {
			return nil, -1
		}
		ofJSON, ofXML := bytes.IndexByte(text, '\\') >= 0, bytes.IndexByte(text, '&') >= 0
		if !ofJSON && !ofXML {
			return nil, -1
		}
		// The other format's escapes may be plain text in this one, as the \t of C:\temp is in XML.
		if level == 0 && ofJSON && ofXML {
			isXML := IsXML(text)
			s.unescaped[0] = appendUnescaped(s.unescaped[0][:0], text, !isXML, isXML)
			if at := s.index(s.unescaped[0]); at >= 0 {
				return s.unescaped[0], at
			}
		}
		s.unescaped[level] = appendUnescaped(s.unescaped[level][:0], text, ofJSON, ofXML)
		if len(s.unescaped[level]) == len(text) {
			return nil, -1
		}
		text = s.unescaped[level]
	}
}

func (s *TextSearch) index(text []byte) int {
	if !s.ignoresCase {
		return bytes.Index(text, s.wanted)
	}
	// This spares the folding of a document in which every Russian letter is still an escape.
	if !s.wantedIsASCII && isASCII(text) {
		return -1
	}
	s.folded = appendFolded(s.folded[:0], text)
	return bytes.Index(s.folded, s.wanted)
}

// These masks work on eight bytes at once: ones has the lowest bit of each, and highBits the highest.
const ones, highBits = 0x0101010101010101, 0x8080808080808080

func isASCII(text []byte) bool {
	for ; len(text) >= 8; text = text[8:] {
		if binary.LittleEndian.Uint64(text)&highBits != 0 {
			return false
		}
	}
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

// twoByteFolds has fold's answer for every character of one or two bytes, which covers Latin, Greek and Cyrillic.
var twoByteFolds = func() (folds [0x800]rune) {
	for r := range folds {
		folds[r] = fold(rune(r))
	}
	return folds
}()

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// appendFolded appends a text in lower case. It takes ASCII eight bytes at a time, since most of any document is that.
func appendFolded(out, text []byte) []byte {
	for len(text) > 0 {
		if len(text) >= 8 {
			if word := binary.LittleEndian.Uint64(text); word&highBits == 0 {
				// A byte's high bit is set by the first sum if it is A or later, and by the second if it is past Z.
				capitals := (word + (0x80-'A')*ones) &^ (word + (0x7f-'Z')*ones) & highBits
				out = binary.LittleEndian.AppendUint64(out, word|capitals>>2)
				text = text[8:]
				continue
			}
		}
		r, size := rune(text[0]), 1
		switch {
		case r < utf8.RuneSelf:
			r = twoByteFolds[r]
		case 0xc2 <= r && r < 0xe0 && len(text) > 1 && !utf8.RuneStart(text[1]):
			r = twoByteFolds[r&0x1f<<6|rune(text[1]&0x3f)]
			size = 2
		default:
			r, size = utf8.DecodeRune(text)
			r = fold(r)
		}
		out = utf8.AppendRune(out, r)
		text = text[size:]
	}
	return out
}

// appendUnescaped resolves JSON's escapes, XML's references, or both. What only looks like one is copied.
func appendUnescaped(out, text []byte, ofJSON, ofXML bool) []byte {
	for i := 0; i < len(text); {
		var r rune
		size := 0
		switch {
		case text[i] == '\\' && ofJSON:
			r, size = JSONEscape(text[i:])
		case text[i] == '&' && ofXML:
			r, size = xmlReference(text[i:])
		}
		if size == 0 {
			out = append(out, text[i])
			i++
			continue
		}
		out = utf8.AppendRune(out, r)
		i += size
	}
	return out
}

// JSONEscape reads the escape that a text begins with. The size is zero if there is none.
func JSONEscape(text []byte) (r rune, size int) {
	const unitSize = len(`\u0000`)
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if text[1] != 'u' {
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
		return 0, 0
	}
	r = escapedUnit(text)
	switch {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, unitSize
	}
	if r = utf16.DecodeRune(r, escapedUnit(text[unitSize:])); r == unicode.ReplacementChar {
		return 0, 0
	}
	return r, 2 * unitSize
}

// escapedUnit reads \u and four hexadecimal digits. It returns a negative number if they are not there.
func escapedUnit(text []byte) rune {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return hexDigits[text[2]]<<12 | hexDigits[text[3]]<<8 | hexDigits[text[4]]<<4 | hexDigits[text[5]]
}

// hexDigits has each byte's value as a hexadecimal digit, or -1.
var hexDigits = func() (digits [256]rune) {
	for b := range digits {
		digits[b] = rune(strings.IndexRune("0123456789abcdef", unicode.ToLower(rune(b))))
	}
	return digits
}()

// xmlReference reads the character reference or the entity that a text begins with. The size is zero if there is none.
func xmlReference(text []byte) (r rune, size int) {
	const longest = 16 // A number may be padded with zeros.
	end := bytes.IndexByte(text[:min(len(text), longest)], ';')
	if end < len("&lt") {
		return 0, 0
	}
	if text[1] != '#' {
		resolved := html.UnescapeString(string(text[:end+1]))
		if r, width := utf8.DecodeRuneInString(resolved); width == len(resolved) {
			return r, end + 1
		}
		return 0, 0
	}
	digits, base := text[2:end], 10
	if digits[0] == 'x' {
		digits, base = digits[1:], 16
	}
	code, err := strconv.ParseUint(string(digits), base, 21)
	if err != nil {
		return 0, 0
	}
	return rune(code), end + 1
}
