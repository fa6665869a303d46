package model

import "testing"

func TestFailuresThatDifferOnlyInTheirValuesShareACause(t *testing.T) {
	for reason, want := range map[string]string{
		"field n does not fit column n (numeric(5,2)): invalid input syntax for type numeric: \"abc\"; the value is abc": "field n does not fit column n (numeric(5,2)): invalid input syntax for type numeric: …",
		"duplicate key value violates unique constraint \"t_2_key\"\nKey (id)=(7) already exists.":                       "duplicate key value violates unique constraint \"t_2_key\"",
		"no partner 6f1d2c30-1111-4a4a-9b9b-000000000003 in order 17 of 2026-03-02":                                      "no partner … in order … of …",
		"HTTP 422 from http://erp/hs/v2: документ №118 не проведён":                                                      "HTTP 422 from http://erp/hs/v2: документ №… не проведён",
	} {
		if got := CauseOf(reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
