package model

import (
	"testing"
	"time"
)

func TestALengthOfTimeIsExactOrRefused(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"1h 30m": 90 * time.Minute, "0,5d": 12 * time.Hour, "1 000s": 1000 * time.Second, "0,125s": 125 * time.Millisecond,
		"1h2d": refused, "1,000s": refused, "1 5m": refused,
	} {
		if got, ok := ParseSpan(text); ok != (want != refused) || ok && got != want {
			t.Errorf("%s is the span %v, %v", text, got, ok)
		}
		if got := ParseRetryFor(text); got != want {
			t.Errorf("%s is the retry_for %v", text, got)
		}
	}
}

func TestASizeIsExactOrRefused(t *testing.T) {
	const refused = -1
	for text, want := range map[string]int64{
		"1,5 GiB": 3 << 29, "1 024MB": 1 << 30, "0.1B": 1, "9007199254740993B": 9007199254740993, "1,000MB": refused, "1 5GB": refused, "8388608TiB": refused,
	} {
		if got, ok := ParseSize(text); ok != (want != refused) || ok && got != want {
			t.Errorf("%s is %d, %v", text, got, ok)
		}
	}
}
