package convert

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"tidemark/internal/model"
)

var epochUnits = map[string]time.Duration{"days": model.Day, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

const localLayout = "2006-01-02T15:04:05.999999999"

// location is the zone of a time that is written without one.
func (c *converter) location() *time.Location { return cmp.Or(c.zone, time.UTC) }

// isEmptyDate reports whether a text is 1C's empty date, in any spelling and with any offset.
func isEmptyDate(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("0001-01-01")) {
		return false
	}
	written, ok := model.ParseTime(string(text), time.UTC)
	return ok && written.Format(time.TimeOnly) == "00:00:00"
}

// printedTimestamp matches what PostgreSQL prints that is beyond ISO 8601: an endless time, a year that is BC or
// has more than four digits, and an offset with seconds. Its group is the offset.
var printedTimestamp = regexp.MustCompile(`^(?:-?infinity|\d{4,7}-\d\d-\d\d(?:[ T](?:[01]\d|2[0-3]):\d\d:[0-5]\d(?:\.\d+)?([+-]\d\d(?::\d\d){0,2})?)?(?: BC)?)$`)

// spellTimestamp takes ISO 8601, or a number in a declared unit. PostgreSQL would also guess at 01/02/2026, and take "now" at its word.
func (c *converter) spellTimestamp(text []byte) ([]byte, error) {
	if _, plain := ParseUTC(text); plain && c.kind == kindInstant {
		return text, nil
	}
	text = bytes.TrimSpace(text)
	at, ok := c.parseTimestamp(string(text))
	if !ok {
		if c.isPrinted(text) {
			return text, nil
		}
		var err error
		if at, err = c.fromEpoch(text); err != nil {
			return nil, err
		}
		// A number of days names a day, in any zone.
		if c.epoch == model.Day {
			at = at.UTC()
		}
	}
	layout := localLayout
	if c.kind == kindInstant {
		at = at.UTC()
		layout = time.RFC3339Nano
	}
	// An offset can move a time before the year 1, which PostgreSQL reads only as BC. A year that is written as zero
	// often means that it is not known, so that is left for PostgreSQL to refuse.
	if year := at.Year(); year <= 0 && !bytes.HasPrefix(text, []byte("0000-")) {
		return fmt.Appendf(nil, "%04d%s BC", 1-year, at.Format(strings.TrimPrefix(layout, "2006"))), nil
	}
	return at.AppendFormat(nil, layout), nil
}

// parseTimestamp returns a time whose day and clock are those to store. They are moved only into a zone that the
// rule set names, and only from a time that has an offset: one with none is kept even if the clocks skipped it.
func (c *converter) parseTimestamp(text string) (time.Time, bool) {
	written, ok := model.ParseTime(text, time.UTC)
	if !ok || c.zone == nil {
		return written, ok
	}
	at, _ := model.ParseTime(text, c.zone)
	hasNoOffset := !at.Equal(written)
	if hasNoOffset && (c.kind == kindLocalTime || c.kind == kindTimeOfDay) {
		return written, true
	}
	return at.In(c.zone), true
}

// isPrinted reports whether a text is as PostgreSQL prints the type, so that no zone is needed to read it.
func (c *converter) isPrinted(text []byte) bool {
	match := printedTimestamp.FindSubmatch(text)
	if match == nil {
		return false
	}
	hasOffset := match[1] != nil
	return bytes.HasSuffix(text, []byte("infinity")) || hasOffset == (c.kind == kindInstant)
}

// timeOfDay matches a clock, and then an offset. A zone's name is left out: its offset would be today's, and an
// abbreviation means what the server's timezone_abbreviations says.
var timeOfDay = regexp.MustCompile(`(?i)^(?:T?(\d\d?:\d\d?(?::\d\d?(?:\.\d+)?)?(?: ?[AP]M)?)|T(\d{6}(?:\.\d+)?)) ?(Z|UTC|GMT|[+-]\d\d?(?::?\d\d(?::\d\d)?)?)?$`)

// spellTimeOfDay takes a clock, a whole timestamp as 1C writes a time, or a number in a declared unit since midnight.
func (c *converter) spellTimeOfDay(text []byte) ([]byte, error) {
	const clockLayout = "15:04:05.999999999"
	text = bytes.TrimPrefix(bytes.TrimSpace(text), []byte("0001-01-01T"))
	if match := timeOfDay.FindSubmatch(text); match != nil {
		return c.withOffset(string(match[1])+string(match[2]), string(match[3]))
	}
	if at, ok := c.parseTimestamp(string(text)); ok && len(text) > len(time.DateOnly) {
		return c.withOffset(at.Format(clockLayout), at.Format("-07:00:00"))
	}
	number, ok := parseDecimal(text)
	switch {
	case !ok:
		return nil, model.Refuse(model.Invalid, "a time of day must be in ISO 8601, such as 09:15:00")
	case c.epoch == 0:
		return nil, errNoUnit()
	}
	nanoseconds := number.Mul(number, big.NewRat(int64(c.epoch), 1))
	switch pastDay := nanoseconds.Cmp(big.NewRat(int64(model.Day), 1)); {
	case nanoseconds.Sign() < 0 || pastDay > 0:
		return nil, model.Refuse(model.Invalid, "in the rule's epoch unit this is not within a day; check the unit")
	case pastDay == 0:
		return c.withOffset("24:00:00", "")
	}
	sinceMidnight := new(big.Int).Div(nanoseconds.Num(), nanoseconds.Denom()).Int64()
	return c.withOffset(time.Unix(0, sinceMidnight).UTC().Format(clockLayout), "")
}

// withOffset completes a clock for a timetz. With no offset of its own it takes that of the rule set's zone, which
// must not depend on the day.
func (c *converter) withOffset(clock, offset string) ([]byte, error) {
	if c.kind == kindTimeOfDay {
		return []byte(clock), nil
	}
	if offset == "" {
		// A fixed year, late enough to be under each zone's standing rules.
		const year = 2037
		at := time.Date(year, time.January, 1, 12, 0, 0, 0, c.location())
		if _, changes := at.ZoneBounds(); !changes.IsZero() && changes.Year() == year {
			return nil, model.Refuse(model.Invalid, "the time has no offset, and that of %v depends on the day; send the offset, or use a time column", c.location())
		}
		offset = at.Format("-07:00:00")
	}
	return []byte(clock + " " + offset), nil
}

func (c *converter) fromEpoch(value []byte) (time.Time, error) {
	const lastSecond = 253402300799 // Of the year 9999.
	number, ok := parseDecimal(value)
	switch {
	case !ok:
		return time.Time{}, model.Refuse(model.Invalid, "a time must be in ISO 8601, such as 2026-03-02T09:15:00+03:00")
	case c.epoch == 0 && c.Envelope != "":
		return time.Time{}, model.Refuse(model.Invalid, "only a schema gives this number's unit; set the converter's schemas.enable to true, or declare the unit in the rule, as in epoch: us")
	case c.epoch == 0:
		return time.Time{}, model.Refuse(model.Invalid, "a time must be in ISO 8601; for a number, declare its unit in the rule, as in epoch: ms")
	}
	number.Mul(number, big.NewRat(int64(c.epoch), 1))
	seconds, nanoseconds := new(big.Int).DivMod(new(big.Int).Div(number.Num(), number.Denom()), big.NewInt(int64(time.Second)), new(big.Int))
	if seconds.CmpAbs(big.NewInt(lastSecond)) > 0 {
		return time.Time{}, model.Refuse(model.Invalid, "in the rule's epoch unit this is beyond the year 9999; check the unit")
	}
	return time.Unix(seconds.Int64(), nanoseconds.Int64()).In(c.location()), nil
}

// ParseUTC takes only the commonest form, such as 2026-03-02T09:15:00.123Z, which PostgreSQL reads the same in any setting.
func ParseUTC(value []byte) (time.Time, bool) {
	const seconds = len(emptyDate)
	last := len(value) - 1
	if last < seconds || last > len(localLayout) || value[last] != 'Z' || last > seconds && value[seconds] != '.' {
		return time.Time{}, false
	}
	var parts [7]int // From the year to the nanosecond.
	for i, from := range [...]int{0, 5, 8, 11, 14, 17} {
		part, ok := ParseDigits(value[from : 4+3*i])
		separated := i == 0 || value[from-1] == emptyDate[from-1]
		if !ok || !separated {
			return time.Time{}, false
		}
		parts[i] = int(part)
	}
	if last > seconds {
		fraction, ok := ParseDigits(value[seconds+1 : last])
		for range len(localLayout) - last {
			fraction *= 10
		}
		if !ok {
			return time.Time{}, false
		}
		parts[6] = int(fraction)
	}
	at := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6], time.UTC)
	inRange := parts[0] > 0 && parts[1] >= 1 && parts[1] <= 12 && parts[2] >= 1 && parts[3] < 24 && parts[4] < 60 && parts[5] < 60
	return at, inRange && (parts[2] <= 28 || at.Day() == parts[2])
}

// ParseDigits reads up to 18 decimal digits and nothing else, without allocating.
func ParseDigits(text []byte) (n int64, ok bool) {
	const mostDigits = 18
	for _, b := range text {
		if b-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(b-'0')
	}
	return n, len(text) > 0 && len(text) <= mostDigits
}
