package envelope

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// timeText spells a date, a time or a duration that is a number, a text or a struct. It is empty if the value is to be
// left as it is.
func (s *Schema) timeText(value payload.JSON) (string, error) {
	// This is far beyond any column's dates, and well short of a count whose seconds would overflow.
	const mostDays = 1 << 40
	switch {
	case value.IsString():
		return s.fromISO(string(value[1 : len(value)-1])), nil
	case value.IsObject() && s.logical == structuredTime:
		p := partsOf(value)
		return p.moment(s.SQLType), cmp.Or(
			p.checkWhole(math.MinInt32, math.MaxInt32, "year", "offsetSeconds"),
			p.checkWhole(0, math.MaxInt32, "month", "day", "hour", "minute", "second"),
			p.checkWhole(0, int64(time.Second)-1, "nanos"))
	case value.IsObject() && s.logical == structuredDuration:
		p := partsOf(value)
		return p.interval(), p.checkWhole(math.MinInt64, math.MaxInt64, "years", "months", "days", "hours", "minutes", "seconds", "nanos")
	}
	number, err := strconv.ParseInt(string(value), 10, 64)
	switch {
	case err != nil:
	case s.logical == daysSinceEpoch && (number > mostDays || number < -mostDays):
		return "", model.Refuse(model.Invalid, "as a count of days, %v is beyond any date; check the field's type in the schema", number)
	case s.logical == daysSinceEpoch:
		return dayOf(number), nil
	case s.unit == 0:
	case s.logical == timeSinceEpoch:
		return timestampOf(number, s.unit, ""), nil
	case s.logical == instant:
		return timestampOf(number, s.unit, "+00:00"), nil
	case s.logical == timeSinceMidnight, s.logical == duration:
		return clockOf(number, s.unit), nil
	}
	return "", nil
}

// farYear matches a date as Java or Go writes one before the year 1 or after 9999. Its groups are the year and the rest.
var farYear = regexp.MustCompile(`^([+-]\d{4,9}|\d{5,9}|0000)(-\d\d-\d\d[\dTZ:.+-]*)$`)

// fromISO takes the Z off a time that has no zone, so that no rule moves it into another, and respells far years.
func (s *Schema) fromISO(text string) string {
	local, hasZ := strings.CutSuffix(text, "Z")
	isLocal := s.logical == localText || s.logical == timeSinceEpoch
	if isLocal {
		text = local
	}
	if hasUsualYear := strings.IndexByte(text, '-') == len("2026") && !strings.HasPrefix(text, "0000"); !hasUsualYear {
		if match := farYear.FindStringSubmatch(text); match != nil {
			year, _ := strconv.ParseInt(match[1], 10, 64) // The pattern has checked it.
			return printed(year, strings.Replace(match[2], "Z", "+00:00", 1))
		}
	}
	if isLocal && hasZ {
		return text
	}
	return ""
}

// moment and interval spell what Debezium writes under time.precision.mode=structured.
func (p parts) moment(sqlType string) string {
	switch p.text("specialValue") {
	case "POSITIVE_INFINITY":
		return "infinity"
	case "NEGATIVE_INFINITY":
		return "-infinity"
	}
	day := fmt.Sprintf("-%02d-%02d", p.number("month"), p.number("day"))
	clock := fmt.Sprintf("%02d:%02d:%02d.%09d", p.number("hour"), p.number("minute"), p.number("second"), p.number("nanos"))
	clock = strings.TrimSuffix(strings.TrimRight(clock, "0"), ".")
	if strings.HasSuffix(sqlType, "tz") {
		offset := p.number("offsetSeconds")
		if offset >= 0 {
			clock += "+"
		}
		clock += strings.TrimSuffix(clockOf(offset, time.Second), ":00")
	}
	switch sqlType {
	case "date":
		return printed(p.number("year"), day)
	case "time", "timetz":
		return clock
	}
	return printed(p.number("year"), day+"T"+clock)
}

func (p parts) interval() string {
	seconds := new(big.Rat).Add(big.NewRat(p.number("seconds"), 1), big.NewRat(p.number("nanos"), int64(time.Second)))
	places, _ := seconds.FloatPrec()
	return fmt.Sprintf("P%dY%dM%dDT%dH%dM%sS",
		p.number("years"), p.number("months"), p.number("days"), p.number("hours"), p.number("minutes"), seconds.FloatString(places))
}

func dayOf(days int64) string {
	at := time.Unix(days*24*60*60, 0).UTC()
	return printed(int64(at.Year()), at.Format("-01-02"))
}

// timestampOf gives a time, followed by an offset. Debezium's endless ones are at the limits of a count of microseconds.
func timestampOf(number int64, unit time.Duration, offset string) string {
	const infinity, negativeInfinity = 9223372036825200000, -9223372036832400000
	switch {
	case number >= infinity, unit == time.Millisecond && number == infinity/1000:
		return "infinity"
	case number <= negativeInfinity, unit == time.Millisecond && number == negativeInfinity/1000:
		return "-infinity"
	}
	perSecond := int64(time.Second / unit)
	at := time.Unix(number/perSecond, number%perSecond*int64(unit)).UTC()
	return printed(int64(at.Year()), at.Format("-01-02T15:04:05.999999999")+offset)
}

// endless has the days that Debezium's connector for PostgreSQL writes for infinity. No column can hold them.
var endless = map[string]string{
	"5877611-06-21": "infinity", "-5877611-06-22": "-infinity",
	"-5877611-06-21":  "infinity", // Older versions write this one.
	"292278994-08-16": "infinity", "-292275055-05-16": "-infinity",
}

// printed writes a date as PostgreSQL does, which counts no year zero. Rest begins with the month, as in -03-02.
func printed(year int64, rest string) string {
	const farthestYear = 5_874_897
	if year > farthestYear || year < -farthestYear {
		if word := endless[fmt.Sprint(year)+rest[:len("-03-02")]]; word != "" {
			return word
		}
	}
	if year <= 0 {
		return fmt.Sprintf("%04d%s BC", 1-year, rest)
	}
	return fmt.Sprintf("%04d%s", year, rest)
}

// clockOf writes hours, minutes and seconds. For an interval, or MySQL's time, the hours may be negative or more than 24.
func clockOf(number int64, unit time.Duration) string {
	sign, size := "", uint64(number)
	if number < 0 {
		sign = "-"
		size = -size
	}
	perSecond := uint64(time.Second / unit)
	seconds := size / perSecond
	clock := fmt.Sprintf("%s%02d:%02d:%02d.%09d", sign, seconds/3600, seconds/60%60, seconds%60, size%perSecond*uint64(unit))
	return strings.TrimSuffix(strings.TrimRight(clock, "0"), ".")
}
