package convert

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Types are named here as PostgreSQL's format_type names them.

var integerTypes = []string{"smallint", "integer", "bigint"}

const (
	mostDigits     = 1000
	longestVarchar = 10 << 20
	localTimestamp = "timestamp without time zone"
)

// Widened returns a type that holds all the values of both. It returns the stored type if that does so already, or if
// the two are of different families.
func Widened(stored, wanted string) string {
	storedItem, storedIsArray := strings.CutSuffix(stored, "[]")
	wantedItem, wantedIsArray := strings.CutSuffix(wanted, "[]")
	if storedIsArray && wantedIsArray {
		return Widened(storedItem, wantedItem) + "[]"
	}
	storedRank, wantedRank := slices.Index(integerTypes, stored), slices.Index(integerTypes, wanted)
	storedLength, wantedLength := varcharLength(stored), varcharLength(wanted)
	switch {
	case storedRank >= 0 && wantedRank >= 0:
		return integerTypes[max(storedRank, wantedRank)]
	case storedRank >= 0 && strings.HasPrefix(wanted, "numeric"):
		return "numeric"
	case stored == "real" && wanted == "double precision":
		return wanted
	case stored == "date" && (wanted == "timestamp" || wanted == localTimestamp):
		return localTimestamp
	case stored == "time without time zone" && wanted == "interval":
		return wanted
	case storedLength > 0 && (wantedLength > storedLength || wanted == "character varying"):
		return wanted
	}

	storedWhole, storedScale, isLimited := digitsOf(stored)
	wantedWhole, wantedScale, isNumber := digitsOf(wanted)
	switch {
	case !isLimited || storedRank >= 0:
		return stored
	case wanted == "numeric":
		return wanted
	case !isNumber:
		return stored
	}
	whole, scale := max(storedWhole, wantedWhole), max(storedScale, wantedScale)
	if whole+scale > mostDigits {
		return "numeric"
	}
	return fmt.Sprintf("numeric(%d,%d)", whole+scale, scale)
}

// varcharLength is zero for any other type.
func varcharLength(columnType string) (length int) {
	if rest, ok := strings.CutPrefix(columnType, "character varying("); ok {
		length, _ = strconv.Atoi(strings.TrimSuffix(rest, ")"))
	}
	return length
}

// digitsOf returns how many digits a numeric(p,s) has before and after its point.
func digitsOf(columnType string) (whole, scale int, ok bool) {
	rest, isNumeric := strings.CutPrefix(columnType, "numeric(")
	before, after, _ := strings.Cut(strings.TrimSuffix(rest, ")"), ",")
	precision, precisionErr := strconv.Atoi(before)
	scale, scaleErr := strconv.Atoi(after)
	return precision - scale, scale, isNumeric && precisionErr == nil && scaleErr == nil && scale >= 0
}

// typeOfNumber returns the narrowest type that holds a number. It is empty for a text that is none.
func typeOfNumber(text []byte) string {
	if n, err := strconv.ParseInt(string(wholeNumber(text)), 10, 64); err == nil {
		switch {
		case n == int64(int16(n)):
			return "smallint"
		case n == int64(int32(n)):
			return "integer"
		}
		return "bigint"
	}
	return limitedNumeric(text)
}

// limitedNumeric returns the narrowest numeric(p,s) that holds a number.
func limitedNumeric(text []byte) string {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "+-"), []byte("."))
	switch {
	case len(text) == 0:
		return ""
	case isDigits(whole, false) && isDigits(fraction, false):
		scale := len(bytes.TrimRight(fraction, "0"))
		return fmt.Sprintf("numeric(%d,%d)", len(bytes.TrimLeft(whole, "0"))+scale, scale)
	}
	if _, err := strconv.ParseFloat(string(text), 64); err == nil && isDigits(text[len(text)-1:], false) {
		return "numeric" // It has an exponent.
	}
	return ""
}

// typeOfString returns a varchar with room to spare, so that one is not altered for each longer value. It is empty if a
// varchar with that modifier holds so many characters.
func typeOfString(characters int, modifier int32) string {
	switch roomy := 1 << bits.Len(uint(characters)); {
	case characters <= int(modifier)-ModifierBias:
		return ""
	case roomy > longestVarchar:
		return "character varying"
	default:
		return fmt.Sprintf("character varying(%d)", roomy)
	}
}

// isBeyondDay reports whether a JSON value is a clock that is negative or past 24:00:00, as MySQL's time may be.
func isBeyondDay(value []byte) bool {
	const midnight = `"24:00:00"`
	if len(value) < len(midnight) || value[0] != '"' {
		return false
	}
	clock, isNegative := bytes.CutPrefix(value[1:], []byte("-"))
	written, _, isClock := bytes.Cut(clock, []byte(":"))
	hours, isNumber := ParseDigits(written)
	return isClock && isNumber && (isNegative || hours >= 24 && string(value) != midnight)
}
