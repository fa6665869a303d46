package model

import "regexp"

// Fault says who is to blame when processing fails.
type Fault int

// The kinds of fault.
const (
	// FaultOutage is not the message's: nothing fails, and the consumer waits.
	FaultOutage Fault = iota
	// FaultPassing may clear by itself, so the message is tried again.
	FaultPassing
	// FaultUnanswered is FaultPassing for one message, and an outage when it meets several in a row.
	FaultUnanswered
	// FaultMessage is the message's own.
	FaultMessage
)

// FaultError is an error from outside PostgreSQL that says whose fault it is.
type FaultError struct {
	Fault Fault
	Err   error
}

func (e *FaultError) Error() string { return e.Err.Error() }
func (e *FaultError) Unwrap() error { return e.Err }

// Cancellation is why a message is not applied, on purpose.
type Cancellation string

func (c Cancellation) Error() string { return string(c) }

// CulpritError says which of several messages applied together caused Err.
type CulpritError struct {
	Index int
	// Guess is set if the message must still be tried alone.
	Guess bool
	Err   error
}

func (e *CulpritError) Error() string { return e.Err.Error() }
func (e *CulpritError) Unwrap() error { return e.Err }

// Refusal is a message that was not applied, on purpose.
type Refusal struct {
	Index  int
	Reason string
}

var (
	// particulars are what follows a failure's cause: the value, PostgreSQL's detail, or a service's answer.
	particulars = regexp.MustCompile(`(?s)(; the value is |: unexpected byte |\n).*`)
	// values are quoted where PostgreSQL quotes a value rather than a name, and otherwise stand alone.
	values = regexp.MustCompile(`(: |value )"[^"]*"|\b[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}\b|(^|[ #№:=])-?\d[\d.,:T/-]*\b`)
	status = regexp.MustCompile(`^HTTP \d+`)
)

// CauseOf reduces a failure's reason to what it has in common with others of its kind.
func CauseOf(reason string) string {
	const longest = 300
	reason = particulars.ReplaceAllString(reason, "")
	kept := status.FindString(reason)
	cause := []rune(kept + values.ReplaceAllString(reason[len(kept):], "$1$2…"))
	return string(cause[:min(len(cause), longest)])
}
