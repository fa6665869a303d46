package model

import (
	"testing"
	"time"
)

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	want := time.Date(2026, 3, 2, 6, 15, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-03-02T06:15:00.000", "2026-03-02 06:15", "2026-03-02T06:15Z", "2026-03-02T09:15:00.000+03", "2026-03-02T09:15:00+0300", "2026-03-02 09:15:00 +03:00",
	} {
		if got, ok := ParseTime(text, time.UTC); !ok || !got.Equal(want) {
			t.Errorf("%s: got %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "01/02/2026", "2026-02-30", "yesterday", "1700000000", "2026-03-02 09:15:00.5 0300", "2026-03-02 1 2:00"} {
		if got, ok := ParseTime(text, time.UTC); ok {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestSchedules(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 1, 0, 0, time.FixedZone("elsewhere", 5*3600))
	for schedule, want := range map[Schedule]string{
		"90s": "2026-03-02T04:02:30Z", "*/5 * * * *": "2026-03-02T04:05:00Z", "0 3 * * *": "2026-03-03T03:00:00Z",
		"CRON_TZ=Europe/Moscow 0 3 * * *": "2026-03-03T00:00:00Z",
		// It is Monday the 2nd. Either day counts, unless one of the two fields begins with *.
		"0 3 1 * MON": "2026-03-09T03:00:00Z", "0 3 4 * MON": "2026-03-04T03:00:00Z", "0 3 1-31 * MON": "2026-03-03T03:00:00Z",
		"0 3 */2 * MON": "2026-03-09T03:00:00Z", "0 3 4 * */2": "2026-04-04T03:00:00Z",
	} {
		if got, err := schedule.Next(now); err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v; want %s", schedule, got, err, want)
		}
	}
	for _, schedule := range []Schedule{"0s", "-5m", "0 0 30 2 *", "CRON_TZ=Nowhere 0 3 * * *", "CRON_TZ=UTC"} {
		if got, err := schedule.Next(now); err == nil {
			t.Errorf("%s: got %v", schedule, got)
		}
	}
}

func TestATimeThatTheClocksSkippedMovesForward(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04T01:00:00-02:00"},
		{"America/New_York", "2026-03-08 02:30", "2026-03-08T03:30:00-04:00"},
		{"Europe/Berlin", "2026-03-29 02:30", "2026-03-29T03:30:00+02:00"},
	} {
		location, err := LoadZone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := ParseTime(c.text, location); got.Format(time.RFC3339) != c.want {
			t.Errorf("%s in %s is %v, want %s", c.text, c.zone, got, c.want)
		}
	}
}

func TestAStartThatCouldNotBeReadBackIsRefused(t *testing.T) {
	if start, err := ParseStart("9999-12-31T23:00-05", time.UTC); err == nil {
		t.Errorf("got %s", start)
	}
}

func TestEveryLengthOfTimeIsReadAlikeAndNoneIsGuessed(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "1H30M": 90 * time.Minute, "0,5 d": 12 * time.Hour, "2D": 2 * Day,
		"12h1d": refused, "6M": refused, "6 M": refused, "-1h": refused, "5": refused,
	} {
		if span, ok := ParseSpan(text); ok != (want != refused) || ok && span != want {
			t.Errorf("%s is the span %v (%v), want %v", text, span, ok, want)
		}
		if span := ParseRetryFor(text); span != want {
			t.Errorf("%s is a retry_for of %v, want %v", text, span, want)
		}
	}
}
