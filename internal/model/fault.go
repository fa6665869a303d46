package model

// Fault says who is to blame when processing fails.
type Fault int

// The kinds of fault.
const (
	// FaultOutage is not the message's: nothing fails, and the consumer waits.
	FaultOutage Fault = iota
	// FaultPassing may clear by itself, so the message is tried again.
	FaultPassing
	// FaultMessage is the message's own.
	FaultMessage
)

// CulpritError says which of several messages applied together caused Err.
type CulpritError struct {
	Index int
	Err   error
}

func (e *CulpritError) Error() string { return e.Err.Error() }
func (e *CulpritError) Unwrap() error { return e.Err }

// Refusal is a message that was not applied, on purpose.
type Refusal struct {
	Index  int
	Reason string
}
