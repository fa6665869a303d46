package model

import "time"

// RuleSet turns messages into rows.
type RuleSet struct {
	ID   RuleSetID
	Name string
	// Timezone applies to times written without a zone, and gives the day and the clock of those written with one.
	// If it is empty, the former are in UTC and the latter keep the day and the clock that they were written with.
	Timezone string
	Objects  []ObjectRule
}

// Mode says what becomes of a column that a message has no field for.
type Mode string

// The modes. ModePut, which an empty Mode means too, gives such a column its default. ModePatch leaves it as it is.
const (
	ModePut   Mode = "put"
	ModePatch Mode = "patch"
)

// OnTombstone says whether a tombstone's Kafka key names a row of a rule's table.
type OnTombstone string

// The choices. A rule that makes neither deletes, unless another rule for the same objects takes its key from elsewhere.
const (
	TombstoneDeletes OnTombstone = "delete"
	TombstoneIgnored OnTombstone = "ignore"
)

// ObjectRule writes objects of a message to one table.
type ObjectRule struct {
	// Type is empty for a rule that takes every object.
	Type  string `json:"type,omitempty"`
	Table string `json:"table"`
	// Key makes the write an upsert; without one it is an insert.
	Key  []string `json:"key,omitempty"`
	Mode Mode     `json:"mode,omitempty"`
	// DeleteWhen is a path whose being true deletes the row.
	DeleteWhen string `json:"delete_when,omitempty"`
	// DeletionType is what 1C's deletion objects call the type, where that does not follow from Type.
	DeletionType string      `json:"deletion_type,omitempty"`
	OnTombstone  OnTombstone `json:"on_tombstone,omitempty"`
	// Columns may be empty: then fields match columns by name.
	Columns []ColumnRule  `json:"columns,omitempty"`
	Rows    []SectionRule `json:"rows,omitempty"`
}

// ColumnRule fills one column from a path in the message.
type ColumnRule struct {
	Column string `json:"column"`
	Path   string `json:"path"`
	// Epoch is the unit of a time that is written as a number.
	Epoch string `json:"epoch,omitempty"`
	// Default stands for a field that is absent, and Map replaces the values that it has. Nil in Map is null.
	Default *string            `json:"default,omitempty"`
	Map     map[string]*string `json:"map,omitempty"`
}

// SectionRule writes a tabular section, which is replaced whole with its parent.
type SectionRule struct {
	Path    string       `json:"path"`
	Table   string       `json:"table"`
	Parent  []ParentLink `json:"parent,omitempty"`
	Columns []ColumnRule `json:"columns,omitempty"`
}

// ParentLink gives a section's column the value of its parent's.
type ParentLink struct {
	Column string `json:"column"`
	Parent string `json:"parent"`
}

// Location resolves Timezone.
func (r RuleSet) Location() (*time.Location, error) { return LoadZone(r.Timezone) }
