package model

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// mayBeMonths matches a number with a capital M. Other tools read that as months, and a retention of 6M must not
// silently become six minutes.
var mayBeMonths = regexp.MustCompile(`^[\d\s.,]+M\s*$`)

// ParseSpan reads a length of time with its unit: 90s, 10m, 1h30m or 0.5d. Only zero needs no unit.
func ParseSpan(text string) (span time.Duration, ok bool) {
	if mayBeMonths.MatchString(text) {
		return 0, false
	}
	text = compactNumber(text)
	days, isDays := strings.CutSuffix(text, "d")
	if isDays {
		text = days + "h"
	}
	span, err := time.ParseDuration(text)
	if err != nil || span < 0 {
		return 0, false
	}
	if isDays {
		if strings.ContainsAny(days, "hms") || span > math.MaxInt64/24 {
			return 0, false
		}
		span *= 24
	}
	// The database keeps microseconds, so a finer value would count as a change at every apply.
	return span.Round(time.Microsecond), true
}

// NotASpan says what is wrong with text that ParseSpan does not take.
func NotASpan(text string) Phrase {
	return Say("%v is not a length of time; give a number and its unit, such as 30s, 15m, 6h or 3d", text)
}

// FormatSpan reverses ParseSpan, in the largest unit that gives a whole number.
func FormatSpan(span time.Duration) string {
	switch {
	case span == 0:
		return "0"
	case span%Day == 0:
		return strconv.FormatInt(int64(span/Day), 10) + "d"
	case span%time.Hour == 0:
		return strconv.FormatInt(int64(span/time.Hour), 10) + "h"
	case span%time.Minute == 0:
		return strconv.FormatInt(int64(span/time.Minute), 10) + "m"
	}
	return span.String()
}

var (
	// figures matches one number of a quantity, with any spaces within it.
	figures = regexp.MustCompile(`[\d.,]+(?: [\d.,]+)*`)
	// wellSpaced matches a number that has spaces only between its thousands.
	wellSpaced = regexp.MustCompile(`^(\d{1,3}( \d{3})+|\d*)([.,]\d*)?$`)
	// commaOfThousands matches a number whose comma could either mark the fraction or group the digits.
	commaOfThousands = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
)

// compactNumber drops spaces and case, and takes a comma for the decimal point. It is empty, which no parser takes,
// if a number could be read in two ways, as 1,000 and 1 5 could.
func compactNumber(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	for _, number := range figures.FindAllString(text, -1) {
		if !wellSpaced.MatchString(number) || commaOfThousands.MatchString(number) {
			return ""
		}
	}
	return strings.ToLower(strings.NewReplacer(" ", "", ",", ".").Replace(text))
}

var sizeText = regexp.MustCompile(`^(\d+(?:\.\d+)?)(?:b|б|([kmgt])(?:i?b)?|([кмгт])и?б)$`)

// ParseSize reads a number of bytes with its unit, such as 500MB or 1.5 GiB. As in PostgreSQL, each unit is 1024 of
// the one before, however it is spelt. Only zero needs no unit.
func ParseSize(text string) (bytes int64, ok bool) {
	text = compactNumber(text)
	parts := sizeText.FindStringSubmatch(text)
	if parts == nil {
		return 0, text == "0"
	}
	shifts := map[string]int{"k": 10, "m": 20, "g": 30, "t": 40, "к": 10, "м": 20, "г": 30, "т": 40}
	number, ok := new(big.Rat).SetString(parts[1])
	if !ok {
		return 0, false
	}
	number.Mul(number, big.NewRat(1<<shifts[parts[2]+parts[3]], 1))
	size := new(big.Int).Div(number.Num(), number.Denom())
	if !number.IsInt() {
		size.Add(size, big.NewInt(1)) // A part of a byte must not become zero, which turns a limit off.
	}
	if !size.IsInt64() {
		return 0, false
	}
	return size.Int64(), true
}

// FormatSize reverses ParseSize, in the largest unit that gives a whole number.
func FormatSize(bytes int64) string {
	if bytes == 0 {
		return "0"
	}
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && bytes%1024 == 0 {
		bytes /= 1024
		units = units[1:]
	}
	return strconv.FormatInt(bytes, 10) + units[0]
}

// NotASize says what is wrong with text that ParseSize does not take.
func NotASize(text string) Phrase {
	return Say("%v is not a size; give a number and its unit, such as 500MiB or 20GiB", text)
}
