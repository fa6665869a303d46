package model

// ErrorCode says what the caller can do about an Error.
type ErrorCode int

// The error codes.
const (
	Invalid ErrorCode = iota + 1
	NotFound
	Conflict
	Unavailable
)

// Error is a failure that is fit to show to a user. Any other error is internal.
type Error struct {
	Code   ErrorCode
	Phrase Phrase
}

// Refuse builds an Error; format and args are as for Say.
func Refuse(code ErrorCode, format string, args ...any) error {
	return &Error{Code: code, Phrase: Say(format, args...)}
}

func (e *Error) Error() string { return e.Phrase.String() }

// Within names the thing that err is about. It returns nil for nil, and internal errors unchanged.
func Within(subject Phrase, err error) error {
	known, ok := err.(*Error) //nolint:errorlint // A wrapped Error already has its context.
	if !ok {
		return err
	}
	return Refuse(known.Code, "%v: %v", subject, known.Phrase)
}
