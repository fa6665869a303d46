package model

// MostShown bounds the rows of an Effect.
const MostShown = 20

// Effect is what a message did to one table in a trial.
type Effect struct {
	Table   string
	Action  Phrase
	Count   int64
	Columns []string
	Rows    [][]Shown
}

// Shown is one value of an Effect.
type Shown struct {
	Text string
	// Absent means that the message gives no value.
	Null, Absent bool
}
