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
	restrictViolation   = "23001" // From PostgreSQL 18 on, a foreign key with RESTRICT has this code.
	uniqueViolation     = "23505"
	foreignKeyViolation = "23503"
	queryCanceled       = "57014"
	lockNotAvailable    = "55P03"
	deadlockDetected    = "40P01"
)

// SQLState returns the code of an error from PostgreSQL, and is empty for any other.
func SQLState(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code
	}
	return ""
}

// IsReadOnly reports whether the server refused a write because it is read-only.
func IsReadOnly(err error) bool { return SQLState(err) == readOnlyTransaction }

// IsDeadlock reports whether the transaction lost a deadlock, and may simply run again.
func IsDeadlock(err error) bool { return SQLState(err) == deadlockDetected }

// IsLockTimeout reports whether the transaction gave up waiting for a lock.
func IsLockTimeout(err error) bool { return SQLState(err) == lockNotAvailable }

// IsTimeout reports whether a statement was cancelled, usually by statement_timeout.
func IsTimeout(err error) bool { return SQLState(err) == queryCanceled }

// IsBadValue reports whether the server refused a value as not fitting its type.
func IsBadValue(err error) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(refused.Code, "22") || refused.DataTypeName != "")
}

// IsBadRow reports whether the server refused a row by itself, whatever else is stored.
func IsBadRow(err error) bool {
	const notNullViolation, checkViolation = "23502", "23514"
	return IsBadValue(err) || SQLState(err) == notNullViolation || SQLState(err) == checkViolation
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
func IsServerError(err error) bool { return SQLState(err) != "" }

// IsPermissionDenied reports whether the user lacks a privilege. Row-level security has the same SQLSTATE, but depends on the row.
func IsPermissionDenied(err error) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(refused.Routine, "aclcheck_error")
}

// IsUntranslatable reports whether the database's encoding lacks a character that it was sent.
func IsUntranslatable(err error) bool { return SQLState(err) == "22P05" }

// IsNarrowingOverflow reports whether a bigint did not fit a smaller integer. Parsing a text never gives that error.
func IsNarrowingOverflow(err error) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refused.Routine == "int84" || refused.Routine == "int82")
}

// FaultOf says who is to blame for an error from applying messages, as far as the error alone can tell.
func FaultOf(err error) model.Fault {
	if known, ok := errors.AsType[*model.FaultError](err); ok {
		return known.Fault
	}
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(refused.Code) < 2 {
		return model.FaultOutage
	}
	const sequenceExhausted, diskFull, tooManyConnections, idleTransactionEnded = "2200H", "53100", "53300", "25P03"
	switch refused.Code {
	case foreignKeyViolation, restrictViolation:
		return model.FaultPassing
	case queryCanceled, sequenceExhausted:
		return model.FaultUnanswered
	case readOnlyTransaction, idleTransactionEnded, lockNotAvailable, diskFull, tooManyConnections:
		return model.FaultOutage
	}
	if refused.Routine == "ExecFindPartition" { // No partition takes the row. It has a check constraint's SQLSTATE.
		return model.FaultUnanswered
	}
	// A temporary table may still have the rows of an earlier message of the same transaction.
	const exclusionViolation = "23P01"
	if strings.HasPrefix(refused.SchemaName, "pg_temp") && (refused.Code == uniqueViolation || refused.Code == exclusionViolation) {
		return model.FaultUnclear
	}
	switch refused.Code[:2] {
	case "08", "28", "3D", // the connection
		"40",             // a deadlock or a serialization failure
		"57", "58", "F0": // the server is shutting down, or its system has failed
		return model.FaultOutage
	case "0A", "26", "3F", "42", // something is missing or not granted, or a value's syntax is wrong, as for tsvector
		"25", "55", // an object is in the wrong state
		"53",       // a resource has run out, perhaps because the transaction is large
		"HV", "XX": // a foreign server or an extension has failed, perhaps on one value
		return model.FaultUnclear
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
