package store

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/model"
)

const (
	undefinedTable      = "42P01"
	readOnlyTransaction = "25006"
	uniqueViolation     = "23505"
	foreignKeyViolation = "23503"
	queryCanceled       = "57014"
	lockNotAvailable    = "55P03"
	deadlockDetected    = "40P01"
)

func sqlState(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code
	}
	return ""
}

// IsReadOnly reports whether the server refused a write because it is read-only.
func IsReadOnly(err error) bool { return sqlState(err) == readOnlyTransaction }

// IsDeadlock reports whether the transaction lost a deadlock, and may simply run again.
func IsDeadlock(err error) bool { return sqlState(err) == deadlockDetected }

// IsLockTimeout reports whether the transaction gave up waiting for a lock.
func IsLockTimeout(err error) bool { return sqlState(err) == lockNotAvailable }

// IsTimeout reports whether a statement was cancelled, usually by statement_timeout.
func IsTimeout(err error) bool { return sqlState(err) == queryCanceled }

// IsBadValue reports whether the server refused a value as not fitting its type.
func IsBadValue(err error) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(refused.Code, "22") || refused.DataTypeName != "")
}

// IsBadRow reports whether the server refused a row by itself, whatever else is stored.
func IsBadRow(err error) bool {
	const notNullViolation, checkViolation = "23502", "23514"
	return IsBadValue(err) || sqlState(err) == notNullViolation || sqlState(err) == checkViolation
}

// copyLine finds the line's number in any language.
var copyLine = regexp.MustCompile(`(?m)^COPY [^,]*, \D*(\d+)`)

// RefusedLine returns the line at which COPY met a bad row, or zero.
func RefusedLine(err error) (line int) {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && IsBadRow(err) {
		if match := copyLine.FindStringSubmatch(refused.Where); match != nil {
			line, _ = strconv.Atoi(match[1]) // One too large is no line.
		}
	}
	return line
}

// IsServerError reports whether an error is PostgreSQL's own.
func IsServerError(err error) bool { return sqlState(err) != "" }

// FaultOf says who is to blame for an error from applying messages.
func FaultOf(err error) model.Fault {
	if known, ok := errors.AsType[*model.FaultError](err); ok {
		return known.Fault
	}
	code := sqlState(err)
	switch code {
	case "":
		return model.FaultOutage
	case foreignKeyViolation:
		return model.FaultPassing
	case queryCanceled:
		return model.FaultUnanswered
	}
	switch code[:2] {
	case "08", "28", "3D", // the connection
		"25", "40", "55", // read-only, deadlock, lock wait
		"53", "57", "58", "F0", "HV", "XX", // the server's resources and health
		"0A", "26", "3F", "42": // something missing from the schema, or not granted
		return model.FaultOutage
	}
	return model.FaultMessage
}

// ReasonOf turns any error into the reason to store for a message.
func ReasonOf(err error) model.Reason {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return model.NewReason(model.ReasonDatabase, refused.Message, refused.Detail)
	}
	if reasoned, ok := errors.AsType[*model.ReasonedError](err); ok {
		return reasoned.Reason
	}
	// A Go handler may have wrapped one of Tidemark's errors in words of its own, which must not be lost.
	if known, ok := errors.AsType[*model.Error](err); ok && known.Error() == err.Error() {
		return model.NewReason(model.ReasonError, known.Phrase)
	}
	return model.NewReason(model.ReasonError, model.ErrorText(err))
}

// Describe words an error in English, with PostgreSQL's detail, as a user should read it.
func Describe(err error) string { return ReasonOf(err).String() }
