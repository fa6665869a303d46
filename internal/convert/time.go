package convert

import (
	"bytes"
	"math/big"
	"time"

	"tidemark/internal/model"
)

var epochUnits = map[string]time.Duration{"days": model.Day, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

const localLayout = "2006-01-02T15:04:05.999999999"

// fromTime takes ISO 8601, or a number in a declared unit. PostgreSQL would also guess at 01/02/2026, and take "now" at its word.
func (c *converter) fromTime(value []byte) ([]byte, error) {
	isEmpty := bytes.HasPrefix(value, []byte("0001-01-01"))
	if _, plain := ParseUTC(value); plain && c.kind == kindInstant && !isEmpty {
		return value, nil
	}
	at, ok := model.ParseTime(string(value), c.location)
	written, _ := model.ParseTime(string(value), time.UTC)
	switch {
	case !ok:
		var err error
		if at, err = c.fromEpoch(value); err != nil {
			return nil, err
		}
		if c.epoch == model.Day && c.kind == kindLocalTime {
			return at.UTC().AppendFormat(nil, localLayout), nil
		}
	case isEmpty && written.Format(time.TimeOnly) == "00:00:00":
		return nil, nil
	// A time with no zone is kept as written, even if the clocks skipped it.
	case c.kind == kindLocalTime && !written.Equal(at):
		return written.AppendFormat(nil, localLayout), nil
	}
	if c.kind == kindInstant {
		return at.UTC().AppendFormat(nil, time.RFC3339Nano), nil
	}
	return at.In(c.location).AppendFormat(nil, localLayout), nil
}

func (c *converter) fromEpoch(value []byte) (time.Time, error) {
	const lastSecond = 253402300799 // Of the year 9999.
	number, ok := parseDecimal(value)
	switch {
	case !ok:
		return time.Time{}, model.Refuse(model.Invalid, "a time must be in ISO 8601, such as 2026-03-02T09:15:00+03:00")
	case c.epoch == 0:
		return time.Time{}, model.Refuse(model.Invalid, "a time must be in ISO 8601; for a number, declare its unit in the rule, as in epoch: ms")
	}
	number.Mul(number, big.NewRat(int64(c.epoch), 1))
	seconds, nanoseconds := new(big.Int).DivMod(new(big.Int).Div(number.Num(), number.Denom()), big.NewInt(int64(time.Second)), new(big.Int))
	if seconds.CmpAbs(big.NewInt(lastSecond)) > 0 {
		return time.Time{}, model.Refuse(model.Invalid, "in the rule's epoch unit this is beyond the year 9999; check the unit")
	}
	return time.Unix(seconds.Int64(), nanoseconds.Int64()), nil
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
