package model

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Zone names must resolve on Windows and in bare containers.

	"github.com/netresearch/go-cron"
)

// ParseTime reads ISO 8601 as people type it: seconds and the zone are optional, and a space may stand for T.
// A time without a zone is taken in location.
func ParseTime(text string, location *time.Location) (time.Time, bool) {
	const dateLength = len(time.DateOnly)
	if len(text) > dateLength && text[dateLength] == ' ' {
		clock := text[dateLength+1:]
		if strings.Contains(clock, " ") && splitClock.MatchString(clock) {
			return time.Time{}, false
		}
		text = text[:dateLength] + "T" + strings.ReplaceAll(clock, " ", "")
	}
	for _, layout := range timeLayouts {
		parsed, err := time.ParseInLocation(layout, text, location)
		if err != nil {
			continue
		}
		if location != time.UTC && !strings.Contains(layout, "Z") {
			written, _ := time.Parse(layout, text) // It has just been parsed.
			parsed = pastSkippedHour(parsed, written)
		}
		return parsed, true
	}
	return time.Time{}, false
}

// splitClock matches a space between two digits of a clock. Without it, an offset that has lost its plus would join the fraction.
var splitClock = regexp.MustCompile(`^[^+-]*\d +\d`)

// pastSkippedHour moves a time that the clocks skipped forward, as PostgreSQL does. West of Greenwich package time moves
// it back, which turns a midnight into the day before. Written is the same clock in UTC.
func pastSkippedHour(parsed, written time.Time) time.Time {
	_, offset := parsed.Zone()
	movedBack := written.Sub(parsed) - time.Duration(offset)*time.Second
	return parsed.Add(max(movedBack, 0))
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", time.DateOnly,
	"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04Z07",
}

// LoadZone finds a time zone by name. Empty means UTC.
func LoadZone(name string) (*time.Location, error) {
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, Refuse(Invalid, "%v is not a time zone; use a name such as Europe/Moscow", name)
	}
	return location, nil
}

// Start says where a bus begins the first time it reads a topic: a constant below, or a time in RFC 3339.
type Start string

// The starts that are not a time.
const (
	StartEarliest Start = "earliest"
	StartLatest   Start = "latest"
)

// ParseStart returns the one spelling of a start, so that equal starts compare equal.
func ParseStart(text string, location *time.Location) (Start, error) {
	if start := Start(text); start == StartEarliest || start == StartLatest {
		return start, nil
	}
	at, ok := ParseTime(text, location)
	// An offset can move a time into a year that could not be read back.
	if year := at.UTC().Year(); !ok || year < 0 || year > 9999 {
		return "", Refuse(Invalid, "start is %v; use earliest, latest or a time such as 2026-03-02T09:00:00+03:00", text)
	}
	return Start(at.UTC().Format(time.RFC3339Nano)), nil
}

// Time returns the start's time, if it is one.
func (s Start) Time() (time.Time, bool) { return ParseTime(string(s), time.UTC) }

// Schedule is a cron expression or an interval such as 5m. Empty means a continuous run.
// Cron is in UTC unless it begins with CRON_TZ=<zone>.
type Schedule string

// NewSchedule gives a zone to a cron expression that has none of its own.
func NewSchedule(spec, zone string) Schedule {
	_, ownZone := Schedule(spec).Split()
	isCronWithoutZone := ownZone == "UTC" && !strings.Contains(spec, "TZ=")
	if !isCronWithoutZone || zone == "" || zone == "UTC" {
		return Schedule(spec)
	}
	return Schedule("CRON_TZ=" + zone + " " + spec)
}

// Split reverses NewSchedule. Only cron has a zone.
func (s Schedule) Split() (spec, zone string) {
	if _, err := time.ParseDuration(string(s)); err == nil || s == "" {
		return string(s), ""
	}
	if named, zoned := strings.CutPrefix(strings.TrimPrefix(string(s), "CRON_"), "TZ="); zoned {
		zone, spec, _ = strings.Cut(named, " ")
		return spec, zone
	}
	return string(s), "UTC"
}

// cronParser reads the two day fields as Vixie cron does. If neither begins with *, a day that matches either one counts.
// Otherwise a day must match both.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.StepWildcard)

// Next returns the first run time after now.
func (s Schedule) Next(now time.Time) (time.Time, error) {
	spec := string(s)
	if interval, err := time.ParseDuration(spec); err == nil && interval >= time.Second {
		return now.Add(interval), nil
	}
	if !strings.HasPrefix(spec, "CRON_TZ=") && !strings.HasPrefix(spec, "TZ=") {
		spec = "CRON_TZ=UTC " + spec
	}
	if parsed, err := cronParser.Parse(spec); err == nil {
		if next := parsed.Next(now); !next.IsZero() {
			return next, nil
		}
	}
	return time.Time{}, Refuse(Invalid,
		"schedule %v gives no run time; use an interval such as 5m, or cron such as CRON_TZ=Europe/Moscow 0 3 * * *", s)
}

// ParseTimeout reads a module's time-out: 30s, or a number of seconds. What is neither becomes zero, which no module may have.
func ParseTimeout(text string) time.Duration {
	if text == "" {
		return DefaultModuleTimeout
	}
	timeout, err := time.ParseDuration(text)
	if err != nil {
		timeout, _ = time.ParseDuration(text + "s")
	}
	return timeout
}

// ParseRetryFor reads a consumer's retry_for: 90s, 10m, 6h or 2d. What is none of these becomes negative, which no consumer may have.
func ParseRetryFor(text string) time.Duration {
	if strings.TrimSpace(text) == "" {
		return 0
	}
	span, ok := ParseSpan(text)
	if !ok || span == 0 {
		return -1
	}
	return span
}

// FormatRetryFor reverses ParseRetryFor.
func FormatRetryFor(span time.Duration) string {
	switch {
	case span == 0:
		return ""
	case span%time.Hour == 0:
		return strings.TrimSuffix(span.String(), "0m0s")
	case span%time.Minute == 0:
		return strings.TrimSuffix(span.String(), "0s")
	}
	return span.String()
}
