package model

import (
	"slices"
	"strings"
)

// Parameter is a Kafka client setting under librdkafka's name.
// A saved secret has Sealed and no Value.
type Parameter struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Sealed []byte `json:"sealed,omitempty"`
}

// IsSecret reports whether the value must never be shown.
func (p Parameter) IsSecret() bool {
	return strings.HasSuffix(p.Key, ".password") || strings.HasSuffix(p.Key, ".secret") || p.Key == "ssl.key.pem"
}

// Parameters is a list with unique keys, sorted by key.
type Parameters []Parameter

// Get returns the parameter with that key, or nil.
func (ps Parameters) Get(key string) *Parameter {
	return find(ps, func(p Parameter) bool { return p.Key == key })
}

// With returns a new list in which overrides replace parameters with the same key.
func (ps Parameters) With(overrides Parameters) Parameters {
	merged := append(Parameters{}, overrides...)
	for _, p := range ps {
		if overrides.Get(p.Key) == nil {
			merged = append(merged, p)
		}
	}
	slices.SortFunc(merged, func(a, b Parameter) int { return strings.Compare(a.Key, b.Key) })
	return merged
}
