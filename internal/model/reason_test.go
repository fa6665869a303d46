package model

import (
	"strings"
	"testing"
)

func TestFailuresThatDifferOnlyInTheirValuesShareACause(t *testing.T) {
	for _, c := range []struct {
		reason      Reason
		text, cause string
	}{
		{
			NewReason(ReasonMisfit, "n", "n", "numeric(5,2)", `invalid input syntax for type numeric: "abc"`, "abc"),
			`field n does not fit column n (numeric(5,2)): invalid input syntax for type numeric: "abc"; the value is abc`,
			"field n does not fit column n (numeric(5,2)): invalid input syntax for type numeric: …",
		},
		{
			NewReason(ReasonDatabase, `duplicate key value violates unique constraint "t_2_key"`, "Key (id)=(7) already exists."),
			"duplicate key value violates unique constraint \"t_2_key\"\nKey (id)=(7) already exists.",
			`duplicate key value violates unique constraint "t_2_key"`,
		},
		{
			NewReason(ReasonDatabase, "no partner 6f1d2c30-1111-4a4a-9b9b-000000000003 in order 17 of 2026-03-02"),
			"no partner 6f1d2c30-1111-4a4a-9b9b-000000000003 in order 17 of 2026-03-02",
			"no partner … in order … of …",
		},
		{
			NewReason(ReasonHTTPStatus, 422, "http://erp/hs/v2", "документ №118 не проведён"),
			"HTTP 422 from http://erp/hs/v2: документ №118 не проведён",
			"HTTP 422 from http://erp/hs/v2: документ №… не проведён",
		},
		{
			NewReason(ReasonError, Say("the body is not JSON: %v", "unexpected byte 120 'x' at 7")),
			"the body is not JSON: unexpected byte 120 'x' at 7",
			"the body is not JSON",
		},
		{
			NewReason(ReasonPanic, "index 3", "goroutine 7"),
			"the handler panicked: index 3\ngoroutine 7",
			"the handler panicked: index …",
		},
	} {
		if got := c.reason.String(); got != c.text {
			t.Errorf("got the text %q, want %q", got, c.text)
		}
		if got := c.reason.Cause().String(); got != c.cause {
			t.Errorf("got the cause %q, want %q", got, c.cause)
		}
	}
}

func TestOutsideTextInAReasonIsBoundedAndStorable(t *testing.T) {
	reason := NewReason(ReasonDatabase, "\x00"+strings.Repeat("я", 5000))
	if text := reason.String(); len(text) > longestArgument+10 || !IsText([]byte(text)) || !strings.HasSuffix(text, "…") {
		t.Errorf("got %d bytes: %.40q", len(text), text)
	}
}

func TestWhatAHandlerCancelsWithIsKeptWhole(t *testing.T) {
	words := strings.Repeat("я", 5000)
	if got := Cancel(ReasonCancelledByHandler, words).Error(); got != words {
		t.Errorf("got %d bytes of %d", len(got), len(words))
	}
}
