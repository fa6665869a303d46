package model

import "time"

// RuleSet turns messages into rows.
type RuleSet struct {
	ID   RuleSetID
	Name string
	// Timezone applies to times written without a zone. Empty means UTC.
	Timezone string
	Objects  []ObjectRule
}

// ObjectRule writes each object of a message to one table.
type ObjectRule struct {
	Table string `json:"table"`
	// Key makes the write an upsert; without one it is an insert.
	Key []string `json:"key,omitempty"`
	// Columns may be empty: then fields match columns by name.
	Columns []ColumnRule `json:"columns,omitempty"`
}

// ColumnRule fills one column from a path in the message.
type ColumnRule struct {
	Column string `json:"column"`
	Path   string `json:"path"`
}

// Location resolves Timezone.
func (r RuleSet) Location() (*time.Location, error) { return LoadZone(r.Timezone) }
