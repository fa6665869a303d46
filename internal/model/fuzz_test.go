package model

import (
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"tidemark/internal/dev/fuzzing"
)

var (
	// amountWithUnit matches one part of a quantity. Its digits may be grouped by spaces.
	amountWithUnit = regexp.MustCompile(`^\+? *((?:\d{1,3}(?: +\d{3})+|\d*)(?:[.,]\d*)?) *([a-z]+) *`)
	// unclearComma matches a number that could be a fraction or thousands.
	unclearComma = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
)

// exactSum adds up the parts of a quantity with math/big. It is nil unless each can mean only one thing.
func exactSum(text string, units map[string]int64) *big.Rat {
	sum := new(big.Rat)
	for text = strings.TrimSpace(text); text != "" && text != "0"; {
		parts := amountWithUnit.FindStringSubmatch(text)
		if parts == nil || units[parts[2]] == 0 || unclearComma.MatchString(parts[1]) {
			return nil
		}
		amount, _ := new(big.Rat).SetString("0" + strings.NewReplacer(" ", "", ",", ".").Replace(parts[1]))
		sum.Add(sum, amount.Mul(amount, big.NewRat(units[parts[2]], 1)))
		text = text[len(parts[0]):]
	}
	return sum
}

func isWithin(got int64, want *big.Rat, most int64) bool {
	return want != nil && new(big.Rat).Abs(new(big.Rat).Sub(big.NewRat(got, 1), want)).Cmp(big.NewRat(most, 1)) < 0
}

// FuzzQuantities compares lengths of time and sizes with math/big, and checks that each is read the same once it is printed.
func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"1h 30m", "0,5d", "1h2d", "1,000s", "1 5m", "90.5 s", "1.5 gib", "1 024mb", "1,000mb", "9007199254740993b", "0"} {
		f.Add(seed)
	}
	times := map[string]int64{"ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9, "d": 86400e9}
	sizes := map[string]int64{"b": 1, "k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20, "g": 1 << 30, "gb": 1 << 30, "gib": 1 << 30}
	splitUnit := regexp.MustCompile(`[a-z] +[a-z]`)
	f.Fuzz(func(t *testing.T, text string) {
		text = fuzzing.Within("01234567890., dhmskgib", text[:min(len(text), 24)])
		if splitUnit.MatchString(text) {
			return
		}
		if span, ok := ParseSpan(text); ok {
			if again, _ := ParseSpan(FormatSpan(span)); !isWithin(int64(span), exactSum(text, times), 1000) || again != span {
				t.Fatalf("%q is the span %v, and then %v", text, span, again)
			}
		}
		if span := ParseRetryFor(text); span > 0 && span <= longestRetryFor {
			if again := ParseRetryFor(FormatRetryFor(span)); !isWithin(int64(span), exactSum(text, times), 1000) || again != span {
				t.Fatalf("%q is the retry_for %v, and then %v", text, span, again)
			}
		}
		if size, ok := ParseSize(text); ok {
			if again, _ := ParseSize(FormatSize(size)); !isWithin(size, exactSum(text, sizes), 1) || again != size {
				t.Fatalf("%q is the size %d, and then %d", text, size, again)
			}
		}
		if rate, err := ParseRate(text); err == nil && rate != 0 {
			if again, _ := ParseRate(FormatRate(rate)); !isWithin(int64(rate*1e9), exactSum(text+"s", times), 2) || again != rate {
				t.Fatalf("%q is the rate %v, and then %v", text, rate, again)
			}
		}
	})
}

// FuzzSchedules checks that a schedule's next run is later than now, and that giving it a zone can be undone.
func FuzzSchedules(f *testing.F) {
	for _, seed := range []string{"*/15 9-17 1,15 * mon-fri", "CRON_TZ=America/Sao_Paulo 0 0 * * *", "@daily", "@every 90s", "5m", "0 0 30 2 *", "TZ="} {
		f.Add(seed, uint16(307))
	}
	f.Fuzz(func(t *testing.T, spec string, day uint16) {
		now := time.Date(2018, 1, 1+int(day), 1, 30, 0, 0, time.UTC)
		schedule := NewSchedule(spec, "Europe/Berlin")
		next, err := schedule.Next(now)
		if err != nil {
			return
		}
		again, err := NewSchedule(schedule.Split()).Next(now)
		if !next.After(now) || err != nil || !again.Equal(next) {
			t.Fatalf("%q at %v gives %v, and once it is split and joined %v, %v", schedule, now, next, again, err)
		}
	})
}

// FuzzTopicPatterns compares patterns with package regexp.
func FuzzTopicPatterns(f *testing.F) {
	f.Add("a.*.b*", "a.b.b.ba")
	f.Add("a*a", "a")
	f.Fuzz(func(t *testing.T, pattern, topic string) {
		pattern = fuzzing.Within("ab.*", pattern)
		topic = fuzzing.Within("ab.", topic)
		if !IsPattern(pattern) {
			return
		}
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, "(.*?)") + "$").FindStringSubmatch(topic)
		if got, matches := MatchTopic(pattern, topic); matches != (want != nil) || matches && got != want[len(want)-1] {
			t.Fatalf("%q on %q gives %q, %v; want %q", pattern, topic, got, matches, want)
		}
	})
}

// FuzzRoundTrips checks that ids, base paths, starts and headers are read the same once they are written out.
func FuzzRoundTrips(f *testing.F) {
	for _, seed := range []string{"3-17-0", "/tools/tidemark/", "0123456789abcdef-0123456789abcdef", "2026-03-02 09:00+03", "9999-12-31T23:00-05", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		expectRoundTrip(t, text, ParseMessageID, MessageID.String)
		expectRoundTrip(t, text, ParseOutgoingID, OutgoingID.String)
		expectRoundTrip(t, text, ParseBasePath, func(path BasePath) string { return string(path) })
		expectRoundTrip(t, text, func(text string) (Start, error) { return ParseStart(text, time.UTC) }, func(s Start) string { return string(s) })
		headers := Headers{{Key: text, Value: []byte(text)}, {Key: text}}
		if got, err := UnpackHeaders(headers.Pack()); err != nil || !reflect.DeepEqual(got, headers) {
			t.Fatalf("the headers %q come back as %q, %v", headers, got, err)
		}
	})
}

func expectRoundTrip[T comparable](t *testing.T, text string, parse func(string) (T, error), format func(T) string) {
	t.Helper()
	if value, err := parse(text); err == nil {
		if again, err := parse(format(value)); err != nil || again != value {
			t.Fatalf("%q is %v, and then %v, %v", text, value, again, err)
		}
	}
}
