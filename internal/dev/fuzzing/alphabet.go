// Package fuzzing has what fuzz targets share. It imports nothing of Tidemark's, so any package's tests may use it.
package fuzzing

import (
	"slices"
	"strings"
)

// Within replaces each character that is not in the alphabet by one that is. A parser that begins with a regular
// expression gives the fuzzer no sign of being close, so without this nearly every input is refused at once.
func Within(alphabet, text string) string {
	letters := []rune(alphabet)
	var kept strings.Builder
	for i, r := range text {
		if !slices.Contains(letters, r) {
			r = letters[int(text[i])%len(letters)]
		}
		kept.WriteRune(r)
	}
	return kept.String()
}
