package convert

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/internal/dev/fuzzing"
	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// spelt is the text that a column of a type is sent for a JSON string.
func spelt(typeName string, rule model.ColumnRule, d dialect, text string) (string, error) {
	got, err := newConverter(Type{Name: typeName}, rule, d).fromValue(payload.Value{JSON: payload.JSON(`"` + text + `"`)})
	return string(got), err
}

// numberReadings tries each way of writing numbers on a text, and returns what it means under each decimal mark.
func numberReadings(text string) map[string]*big.Rat {
	readings := map[string]*big.Rat{}
	for _, way := range waysToWriteNumbers {
		if parts := way.pattern.FindStringSubmatch(text); parts != nil && onlyDigits(text) != "" {
			readings[way.mark], _ = new(big.Rat).SetString(parts[1] + "0" + onlyDigits(parts[2]) + "." + parts[3] + "0")
		}
	}
	return readings
}

type wayToWriteNumbers struct {
	mark    string
	pattern *regexp.Regexp
}

var waysToWriteNumbers = func() (ways []wayToWriteNumbers) {
	for _, marks := range []string{" .", " ,", "'.", "',", ",.", ".,"} {
		pattern := fmt.Sprintf(`^([+-]?)(\d*|[1-9]\d{0,2}(?:[%c]\d{3})+)(?:[%c](\d+))?$`, marks[0], marks[1])
		ways = append(ways, wayToWriteNumbers{marks[1:], regexp.MustCompile(pattern)})
	}
	return ways
}()

// FuzzWrittenNumbers checks that a number is read as the only thing that it can mean, or as the rule set says, and
// that nothing else is made into a number.
func FuzzWrittenNumbers(f *testing.F) {
	for _, seed := range []string{"1 234,50", "-1.234.567", "1,234", "1'234.50", "0,234", "12.345,678", ",5", "1,23,456"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.TrimSpace(fuzzing.Within("0123456789000 ',.,.-", text[:min(len(text), 20)]))
		readings := numberReadings(text)
		for _, mark := range []string{"", ",", "."} {
			want := cmp.Or(readings[cmp.Or(mark, ".")], readings[","], readings["."])
			isUnclear := mark == "" && strings.Contains(text, ",") && len(readings) == 2 && readings[","].Cmp(readings["."]) != 0
			got, err := spelt("numeric", model.ColumnRule{}, dialect{Conventions: model.Conventions{Decimal: mark}}, text)
			number, isNumber := parseDecimal([]byte(got))
			switch {
			case isUnclear && err != nil, want == nil && got == text:
			case isUnclear, want == nil, err != nil, !isNumber, number.Cmp(want) != 0:
				t.Fatalf("%q with the decimal mark %q gives %q, %v; it can mean %v", text, mark, got, err, readings)
			}
		}
	})
}

// dateReadings tries package time's layouts on a text, with the day first, the month first and the year first.
func dateReadings(text string) (readings []string) {
	for _, order := range []string{"2/1/2006", "1/2/2006", "2006/1/2"} {
		for _, separator := range []string{"/", ".", "-"} {
			for _, clock := range []string{"", " 15:04", " 15:04:05", " 3:04PM", " 3:04:05PM", " 15:04PM", " 15:04:05PM"} {
				at, err := time.Parse(strings.ReplaceAll(order, "/", separator)+clock, text)
				if err == nil && (at.Hour() < 12 || !strings.HasSuffix(text, "AM")) {
					readings = append(readings, at.Format(localLayout))
				}
			}
		}
	}
	return readings
}

// FuzzWrittenDates checks that a date is read as one of package time's layouts reads it, and is refused if two differ.
func FuzzWrittenDates(f *testing.F) {
	for _, seed := range []string{"25.12.2026 9:00:00", "12/25/2026, 12:05 AM", "01/02/2026", "2026/3/2 9:05:07.5 PM", "29-02-2024", "25.12.2026 13:00 AM", "25.12.2026 9:0 0"} {
		f.Add(seed)
	}
	spacing := strings.NewReplacer(", ", " ", " AM", "AM", " PM", "PM")
	// No layout has an offset, or a space beside the marks of a clock.
	hasNoLayout := regexp.MustCompile(`:.*-| [:.,]|:.*[:.,] |: `)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.Join(strings.Fields(fuzzing.Within("0123456789001122./-:: ,APM", text[:min(len(text), 30)])), " ")
		got, err := spelt("timestamp", model.ColumnRule{}, dialect{Conventions: model.Conventions{EmptyValues: model.EmptyValuesKeep}}, text)
		_, isTime := model.ParseTime(got, time.UTC)
		if err != nil || !isTime || !writtenDate.MatchString(text) || hasNoLayout.MatchString(text) {
			return
		}
		readings := slices.Compact(dateReadings(spacing.Replace(text)))
		isDayFirst := writtenDate.FindStringSubmatch(text)[2] == "."
		if len(readings) == 0 || got != readings[0] || len(readings) > 1 && !isDayFirst {
			t.Fatalf("%q gives %s, and can mean %q", text, got, readings)
		}
	})
}

// FuzzPlainTimestamps compares the quick reading of the commonest form with package time's.
func FuzzPlainTimestamps(f *testing.F) {
	for _, seed := range []string{"2024-02-29T23:59:59.123456789Z", "0001-01-31T00:00:00Z", "2100-02-28T10:20:30.5Z"} {
		f.Add(seed)
	}
	commonest := regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z$`)
	f.Fuzz(func(t *testing.T, text string) {
		want, err := time.Parse(time.RFC3339Nano, text)
		got, ok := ParseUTC([]byte(text))
		if ok != (err == nil && want.Year() > 0 && commonest.MatchString(text)) || ok && !got.Equal(want) {
			t.Fatalf("%q reads as %v, %v; want %v, %v", text, got, ok, want, err)
		}
	})
}

// FuzzConditions compares the numbers of a condition and the words of a deletion mark with math/big and strconv.
func FuzzConditions(f *testing.F) {
	for _, seed := range []string{"1.0", "0.00", "10e-1", "-0.0", "1e3", "TRUE", "f", "1.", "1.01"} {
		f.Add(seed, int8(1))
	}
	f.Fuzz(func(t *testing.T, text string, wanted int8) {
		text = fuzzing.Within("0011123456789..-+eEtrufalsTRU", text[:min(len(text), 8)])
		number, isNumber := new(big.Rat).SetString(text)
		equals := func(n int64) bool { return isNumber && number.Cmp(big.NewRat(n, 1)) == 0 }
		c := condition{values: []*string{new(fmt.Sprint(wanted))}}
		isPlain := text == *c.values[0] || text == *c.values[0]+".0"
		if accepted := c.accepts([]byte(text)); accepted && !equals(int64(wanted)) || isPlain && !accepted {
			t.Fatalf("a condition on %d gives %v for %q", wanted, accepted, text)
		}
		isSet, ok := parseMark([]byte(text))
		want, err := strconv.ParseBool(strings.ToLower(text))
		if err == nil && (!ok || isSet != want) || err != nil && ok && text != "" && (isSet && !equals(1) || !isSet && !equals(0)) {
			t.Fatalf("the mark %q gives %v, %v", text, isSet, ok)
		}
	})
}
