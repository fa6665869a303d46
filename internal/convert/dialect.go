package convert

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tidemark/internal/model"
)

// People, and the programs that they set up, write 1 234,50 and 25.12.2026. This file rewrites such a value in its clean
// form if it can mean only one thing. If it can mean two, the message fails and names the setting that decides.

// dialect is what a rule set says of how its values are written.
type dialect struct {
	model.Conventions
	// zone is the rule set's time zone, or nil if it sets none.
	zone *time.Location
}

func dialectOf(rules model.RuleSet) (dialect, error) {
	zone, err := rules.Location()
	if rules.Timezone == "" {
		zone = nil // UTC is assumed where a zone is needed, but no day or clock is moved into it.
	}
	return dialect{Conventions: rules.Conventions, zone: zone}, err
}

// tidied returns the clean form of a value that came as text, or nil for one that is empty. It leaves alone what it does
// not know.
func (c *converter) tidied(text []byte) ([]byte, error) {
	switch c.kind {
	case kindInteger, kindFraction, kindMoney:
		if isDigits(text, c.Decimal != ",") && len(text) > 0 && bytes.Count(text, []byte(".")) <= 1 {
			return text, nil
		}
		if len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		return c.tidyNumber(text)
	case kindInstant, kindLocalTime, kindTimeOfDay, kindZonedTimeOfDay, kindInterval:
		if len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		if c.kind == kindInterval {
			return text, nil
		}
		return c.tidyTime(bytes.TrimSpace(text))
	case kindBoolean:
		if len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		return tidyBoolean(text), nil
	default:
		if c.Name == "uuid" && len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		return text, nil
	}
}

func tidyBoolean(text []byte) []byte {
	switch strings.ToLower(string(bytes.TrimSpace(text))) {
	case "да", "истина":
		return []byte("true")
	case "нет", "ложь":
		return []byte("false")
	}
	return text
}

// groupedNumber matches digits with something between them. Its groups are the sign, and the rest.
var groupedNumber = regexp.MustCompile(`^([+-]?)(\d*(?:[ ',.]\d+)+)$`)

func (c *converter) tidyNumber(text []byte) ([]byte, error) {
	plain := strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == '’':
			return '\''
		case r == '−':
			return '-'
		}
		return r
	}, string(text)))
	match := groupedNumber.FindStringSubmatch(plain)
	if match == nil {
		return []byte(plain), nil
	}
	sign, number := match[1], match[2]
	last := strings.LastIndexAny(number, " ',.")
	mark := number[last : last+1]
	mayBeWhole := isGrouped(number)
	mayHaveFraction := (mark == "," || mark == ".") && strings.Count(number, mark) == 1 && isGrouped(number[:last])

	hasFraction := mayHaveFraction
	if mayBeWhole && mayHaveFraction {
		// A point is the fraction's in every format that programs write, unless the rule set says otherwise.
		if mark == "," && c.Decimal == "" {
			return nil, model.Refuse(model.Invalid, `its comma may come before a fraction or between thousands; set the rule set's decimal to "," or "."`)
		}
		hasFraction = mark == cmp.Or(c.Decimal, ".")
	}
	switch {
	case hasFraction:
		return []byte(sign + onlyDigits(number[:last]) + "." + number[last+1:]), nil
	case mayBeWhole:
		return []byte(sign + onlyDigits(number)), nil
	}
	return text, nil
}

// isGrouped reports whether a whole number has no separator, or the same one between its thousands.
func isGrouped(whole string) bool {
	first := strings.IndexAny(whole, " ',.")
	if first < 0 {
		return true
	}
	groups := strings.Split(whole, whole[first:first+1])
	isThree := func(group string) bool { return len(group) == 3 && isDigits([]byte(group), false) }
	return first >= 1 && first <= 3 && whole[0] != '0' && !slices.ContainsFunc(groups[1:], func(group string) bool { return !isThree(group) })
}

func onlyDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

var (
	// writtenDate matches a date in three numbers, and what follows it.
	writtenDate = regexp.MustCompile(`^(\d{4}|\d\d?)([./-])(\d\d?)([./-])(\d{4}|\d\d?)(?:,? +|T|$)(.*)$`)
	// writtenClock matches the hour of a clock, the rest of it, and AM or PM.
	writtenClock = regexp.MustCompile(`(?i)^(\d\d?)(:\d\d.*?) ?([AP]M)?$`)
	// compactTime is 1C's form, and the basic one of ISO 8601.
	compactTime = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d\d:?\d\d)?)?$`)
	// zonedDate is XML's date with an offset.
	zonedDate = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)$`)
	// zoneInBrackets is what Java writes after the offset, which alone settles the instant.
	zoneInBrackets = regexp.MustCompile(`^(.*(?:Z|[+-]\d\d:\d\d))\[[\w/+:-]+\]$`)
)

func (c *converter) tidyTime(text []byte) ([]byte, error) {
	const isoDateTime = len("2026-03-02T09:")
	if len(text) > isoDateTime && text[4] == '-' && text[7] == '-' && text[isoDateTime-1] == ':' && (text[10] == 'T' || text[10] == ' ') {
		if text[len(text)-1] == ']' {
			return zoneInBrackets.ReplaceAll(text, []byte("$1")), nil
		}
		return text, nil
	}
	if parts := zonedDate.FindSubmatch(text); parts != nil {
		if c.Name == "date" {
			return parts[1], nil // A day is not moved into another zone.
		}
		return fmt.Appendf(nil, "%sT00:00:00%s", parts[1], parts[2]), nil
	}
	if parts := compactTime.FindSubmatch(text); parts != nil && (c.epoch == 0 || !isDigits(text, false)) {
		spelt := fmt.Appendf(nil, "%s-%s-%s", parts[1], parts[2], parts[3])
		if parts[4] != nil {
			spelt = fmt.Appendf(spelt, "T%s:%s:%s%s", parts[4], parts[5], parts[6], parts[7])
		}
		if _, isTime := model.ParseTime(string(spelt), time.UTC); isTime {
			return spelt, nil
		}
	}
	if parts := writtenDate.FindStringSubmatch(string(text)); parts != nil && parts[2] == parts[4] {
		return c.tidyDate(text, parts)
	}
	return text, nil
}

// tidyDate takes the groups of writtenDate.
func (c *converter) tidyDate(text []byte, parts []string) ([]byte, error) {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // The expression has matched only digits.
		return n
	}
	day, month, year := number(parts[1]), number(parts[3]), number(parts[5])
	switch isUnclear := day <= 12 && month <= 12 && day != month; {
	case len(parts[1]) == 4 && len(parts[5]) <= 2:
		day, year = year, day
	case len(parts[1]) == 4 || len(parts[5]) != 4:
		return text, nil // A year of two digits may be in any century.
	case c.DateOrder == model.MonthFirst, c.DateOrder == "" && month > 12 && parts[2] != ".":
		day, month = month, day
	case c.DateOrder == "" && isUnclear && parts[2] != ".": // Those who write points put the day first.
		return nil, model.Refuse(model.Invalid, "either the day or the month may come first; set the rule set's date_order to dmy or mdy")
	}
	spelt := fmt.Appendf(nil, "%04d-%02d-%02d", year, month, day)
	if parts[6] == "" {
		return spelt, nil
	}
	clock := writtenClock.FindStringSubmatch(parts[6])
	if clock == nil {
		return text, nil
	}
	hour := number(clock[1])
	half := strings.ToUpper(clock[3])
	if half == "AM" && hour > 12 {
		return text, nil
	}
	if half != "" && hour <= 12 {
		hour %= 12
		if half == "PM" {
			hour += 12
		}
	}
	return fmt.Appendf(spelt, " %02d%s", hour, clock[2]), nil
}
