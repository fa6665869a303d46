//go:build unix

package main

import (
	"path/filepath"
	"testing"
)

func TestEachFlawStillFindsItsSafeguard(t *testing.T) {
	for _, f := range append([]flaw{noMarker}, noFence...) {
		if _, err := f.write(t.Context(), filepath.Join(t.TempDir(), f.file)); err != nil {
			t.Error(err)
		}
	}
}
