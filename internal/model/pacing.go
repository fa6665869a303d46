package model

import (
	"strconv"
	"strings"
	"time"
)

const (
	lowestRate, highestRate = 0.0001, 10_000
	largestBatch            = 10_000
)

var (
	errRate  = RefuseField("rate", "give the requests a second as a number from 0.0001 to 10000, such as 20 or 0.5; for no limit, leave it out")
	errBatch = RefuseField("batch", "give a whole number from 1 to 10000; to send each message by itself, leave it out")
)

// ParseRate reads a module's rate, with a decimal point or comma. It is zero if the text is empty.
func ParseRate(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	if commaOfThousands.MatchString(text) {
		return 0, RefuseField("rate", "%v can be read in two ways; write it with a point, or with no separator", text)
	}
	rate, err := strconv.ParseFloat(compactNumber(text), 64)
	if err != nil || !isRate(rate) {
		return 0, errRate
	}
	return rate, nil
}

func isRate(rate float64) bool { return rate >= lowestRate && rate <= highestRate }

// FormatRate reverses ParseRate.
func FormatRate(rate float64) string {
	if rate == 0 {
		return ""
	}
	return strconv.FormatFloat(rate, 'f', -1, 64)
}

// ParseBatch reads a module's batch. It is zero if the text is empty.
func ParseBatch(text string) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	batch, err := strconv.Atoi(compactNumber(text))
	if err != nil || batch < 1 || batch > largestBatch {
		return 0, errBatch
	}
	return batch, nil
}

// FormatBatch reverses ParseBatch.
func FormatBatch(batch int) string {
	if batch == 0 {
		return ""
	}
	return strconv.Itoa(batch)
}

func (m Module) validatePacing() error {
	var errs []error
	if m.Rate != 0 && !isRate(m.Rate) {
		errs = append(errs, errRate)
	}
	if m.Batch < 0 || m.Batch > largestBatch {
		errs = append(errs, errBatch)
	}
	return All(errs...)
}

// Spacing is the least time between two requests to the module. It is zero if the module has no rate.
func (m Module) Spacing() time.Duration {
	if m.Rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / m.Rate)
}

// ModulePause is a service's request, by Retry-After, to be left alone.
type ModulePause struct {
	Until time.Time
	For   time.Duration
	// Status is that of the answer which asked.
	Status int
}

// Phrase says why the module is not called. A short pause leaves out its end, so that the journal can count repeats.
func (p ModulePause) Phrase(module string) Phrase {
	asked := Say("HTTP %v from module %v, with Retry-After: it is left alone for %v", p.Status, module, p.For.Round(time.Second))
	if p.For < time.Minute {
		return asked
	}
	return Say("%v, until %v", asked, p.Until.UTC().Format("15:04:05 UTC"))
}
