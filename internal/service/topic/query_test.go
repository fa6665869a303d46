package topic

import (
	"slices"
	"testing"
)

// FuzzCursor checks that a cursor from an address has no negative offset, and is read the same once it is written out.
func FuzzCursor(f *testing.F) {
	f.Add(Cursor{0, 300, 1 << 62}.String())
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := ParseCursor(text)
		if err != nil || len(cursor) == 0 {
			return
		}
		if again, err := ParseCursor(cursor.String()); err != nil || !slices.Equal(again, cursor) || slices.Min(cursor) < 0 {
			t.Fatalf("%q is %v, and then %v, %v", text, cursor, again, err)
		}
	})
}
