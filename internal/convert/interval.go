package convert

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"tidemark/internal/model"
)

var (
	// isoInterval matches both forms of ISO 8601, which every server reads alike. Each number has its unit.
	isoInterval = regexp.MustCompile(`^P((-?[\d.]+[YMWD])*(T(-?[\d.]+[HMS])*)?|\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?)?|\d{8}(T\d{6})?)$`)
	// signedISOInterval matches a duration with a sign for all of its fields, which PostgreSQL does not read.
	signedISOInterval = regexp.MustCompile(`^[+-]P(-?[\d.]+[YMWD])*(T(-?[\d.]+[HMS])*)?$`)
	isoAmount         = regexp.MustCompile(`-?[\d.]+`)
	// intervalField matches the first field of PostgreSQL's own forms. Its groups are those below.
	intervalField = regexp.MustCompile(`^([+-]?)\s*(?:(\d+:\d+(?::\d+(?:\.\d*)?)?)|(\d+-\d+)|(\d+\.?\d*|\.\d+)\s*([a-z]*))[\s,]*`)
)

const (
	fieldSign = 1 + iota
	fieldClock
	fieldYearsAndMonths
	fieldAmount
	fieldUnit
)

// spellInterval takes ISO 8601, what PostgreSQL prints in any IntervalStyle, or a number in a declared unit.
func (c *converter) spellInterval(text []byte) ([]byte, error) {
	text = bytes.TrimLeft(bytes.TrimSpace(text), "@ ")
	if number, ok := parseDecimal(text); ok {
		return c.intervalOf(number)
	}
	if isoInterval.Match(text) {
		return text, nil
	}
	if signedISOInterval.Match(text) {
		if text[0] == '+' {
			return text[1:], nil
		}
		return isoAmount.ReplaceAllFunc(text[1:], negated), nil
	}
	return c.withEverySign(strings.ToLower(string(text)))
}

func negated(amount []byte) []byte {
	if positive, isNegative := bytes.CutPrefix(amount, []byte("-")); isNegative {
		return positive
	}
	return append([]byte("-"), amount...)
}

func (c *converter) intervalOf(number *big.Rat) ([]byte, error) {
	switch {
	case c.epoch == model.Day:
		return []byte(number.FloatString(12) + " days"), nil
	case c.epoch == 0 && number.Sign() != 0:
		return nil, errNoUnit()
	}
	seconds := number.Mul(number, big.NewRat(int64(c.epoch), int64(time.Second)))
	return []byte(seconds.FloatString(6) + " seconds"), nil
}

func errNoUnit() error {
	return model.Refuse(model.Invalid, "the number has no unit; declare it in the rule, as in epoch: ms")
}

// withEverySign gives each field a sign of its own. Otherwise a server whose IntervalStyle is sql_standard would
// apply a leading minus to them all. PostgreSQL judges the units' names.
func (c *converter) withEverySign(text string) ([]byte, error) {
	malformed := func() error {
		return model.Refuse(model.Invalid, "an interval must be in ISO 8601, such as P1DT2H, or have a unit for each number, such as 1 day 2 hours")
	}
	rest, isNegated := strings.CutSuffix(text, " ago")
	var fields [][]string
	for rest != "" || fields == nil {
		field := intervalField.FindStringSubmatch(rest)
		const mostFields = 20
		if field == nil || field[fieldUnit] == "ago" || len(fields) == mostFields {
			return nil, malformed()
		}
		fields = append(fields, field)
		rest = rest[len(field[0]):]
		// Only a unit, a space or a comma tells where one number ends and the next begins.
		if last := field[0][len(field[0])-1]; rest != "" && strings.IndexByte("0123456789.", last) >= 0 {
			return nil, malformed()
		}
	}

	var spelt []byte
	hasUnits := false
	signs := 0
	for i, field := range fields {
		value := field[fieldClock] + field[fieldYearsAndMonths] + field[fieldAmount]
		if value[0] == '.' {
			value = "0" + value // PostgreSQL takes only a digit after a sign.
		}
		switch {
		case field[fieldUnit] != "":
			hasUnits = true
			value += " " + field[fieldUnit]
		case field[fieldAmount] != "":
			// SQL writes days as a bare number before the clock.
			if i+1 == len(fields) || fields[i+1][fieldClock] == "" {
				return nil, malformed()
			}
			value += " days"
		case strings.Count(value, ":") == 1 && c.isMinuteToSecond():
			return nil, model.Refuse(model.Invalid, "it could be hours and minutes, or minutes and seconds; write all three, as in 00:01:30")
		}
		sign := "+"
		if field[fieldSign] != "" {
			sign = field[fieldSign]
			signs++
		}
		spelt = fmt.Appendf(spelt, "%s%s ", sign, value)
	}
	if !hasUnits && len(fields) > 1 && signs == 1 && fields[0][fieldSign] == "-" {
		return nil, model.Refuse(model.Invalid, "the minus could apply to the first field or to all; give each field its own sign")
	}
	if isNegated {
		spelt = append(spelt, "ago"...)
	}
	return bytes.TrimSpace(spelt), nil
}

// isMinuteToSecond reports whether the type is declared so. An interval's modifier has a bit for each of its fields in its upper half.
func (c *converter) isMinuteToSecond() bool {
	const minute, second = 1 << 11, 1 << 12
	return c.Modifier>>16 == minute|second
}
