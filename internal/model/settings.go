package model

import (
	"fmt"
	"time"
)

// Settings apply to the whole installation.
type Settings struct {
	DirectoryRevision int64
	BacklogLimit      int64
	PositionHistory   int
	MessageRetention  time.Duration
	HashRetention     time.Duration
	JournalRetention  time.Duration
}

// Day is the unit in which people give retention.
const Day = 24 * time.Hour

// Validate checks each setting's range.
func (s Settings) Validate() error {
	return All(RequireBetween("backlog_limit", s.BacklogLimit, 1, 1e12), RequireBetween("position_history", int64(s.PositionHistory), 1, 1e6))
}

// Changes lists what differs from earlier settings.
func (s Settings) Changes(earlier Settings) (changes []FieldChange) {
	add := func(field, before, after string) {
		if before != after {
			changes = append(changes, FieldChange{field, before, after})
		}
	}
	days := func(d time.Duration) string { return fmt.Sprintf("%gd", float64(d)/float64(Day)) }
	add("backlog_limit", fmt.Sprint(earlier.BacklogLimit), fmt.Sprint(s.BacklogLimit))
	add("position_history", fmt.Sprint(earlier.PositionHistory), fmt.Sprint(s.PositionHistory))
	add("message_retention", days(earlier.MessageRetention), days(s.MessageRetention))
	add("hash_retention", days(earlier.HashRetention), days(s.HashRetention))
	add("journal_retention", days(earlier.JournalRetention), days(s.JournalRetention))
	return changes
}

// Title implements Entry.
func (Settings) Title() Phrase { return Say("settings") }
