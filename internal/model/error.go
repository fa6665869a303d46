package model

import "slices"

// ErrorCode says what the caller can do about an Error.
type ErrorCode int

// The error codes.
const (
	Invalid ErrorCode = iota + 1
	NotFound
	Conflict
	Unavailable
	Forbidden
	Throttled
)

// Error is a failure that is fit to show to a user. Any other error is internal.
type Error struct {
	Code   ErrorCode
	Phrase Phrase
	// Fields lets a form put each cause beside its field. Subject names the entry that they belong to, if any does.
	Fields  []FieldError
	Subject string
}

// FieldError is what is wrong with one field, under the configuration file's name for it.
type FieldError struct {
	Field string
	Cause Phrase
}

// Refuse builds an Error; format and args are as for Say.
func Refuse(code ErrorCode, format string, args ...any) error {
	return &Error{Code: code, Phrase: Say(format, args...)}
}

// RefuseField is Refuse for a cause that does not name its field.
func RefuseField(field, format string, args ...any) error {
	cause := Say(format, args...)
	return &Error{Code: Invalid, Phrase: Say("%v: %v", field, cause), Fields: []FieldError{{field, cause}}}
}

func (e *Error) Error() string { return e.Phrase.String() }

// What an edit meets when someone else was quicker.
var (
	ErrEditedMeanwhile  = Refuse(Conflict, "someone else changed this after you opened it; open it again in another tab, and repeat your edit there")
	ErrDeletedMeanwhile = Refuse(NotFound, "this does not exist; someone may have deleted it")
)

// amend changes a copy of an Error. It returns nil and internal errors unchanged.
func amend(err error, change func(*Error)) error {
	known, ok := err.(*Error) //nolint:errorlint // A wrapped Error already has its context.
	if !ok {
		return err
	}
	amended := *known
	amended.Fields = slices.Clone(known.Fields)
	change(&amended)
	return &amended
}

// Within puts the name of the thing that err is about before its text, as in "bus erp: ...". Like InField, Blame and
// Under, it returns nil and internal errors unchanged.
func Within(subject Phrase, err error) error {
	return amend(err, func(e *Error) {
		e.Phrase = Say("%v: %v", subject, e.Phrase)
		e.Subject = subject.String()
	})
}

// InField attaches an error to a form's field, unless it is already attached to one.
func InField(field string, err error) error {
	return amend(err, func(e *Error) {
		if len(e.Fields) == 0 {
			e.Fields = []FieldError{{field, e.Phrase}}
		}
	})
}

// Blame attaches an error to a form's field, in place of any fields that it had.
func Blame(field string, err error) error {
	return amend(err, func(e *Error) { e.Fields = []FieldError{{field, e.Phrase}} })
}

// Under prefixes the names of an error's fields with their parent's, so that "start" becomes "topics.2.start".
func Under(parent string, err error) error {
	return amend(err, func(e *Error) {
		for i := range e.Fields {
			e.Fields[i].Field = parent + "." + e.Fields[i].Field
		}
	})
}

// All returns the first error, with the fields that the others blame added to it.
func All(errs ...error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return nil
	}
	return amend(errs[0], func(first *Error) {
		for _, err := range errs[1:] {
			_ = amend(err, func(other *Error) { first.Fields = append(first.Fields, other.Fields...) })
		}
	})
}
