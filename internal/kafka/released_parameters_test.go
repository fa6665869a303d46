package kafka

import (
	"os"
	"strings"
	"testing"

	"tidemark/internal/model"
)

// The file has each key that a release accepted, with one value or with each of its choices. Add to it at each release.
func TestEveryReleasedParameterIsStillAccepted(t *testing.T) {
	recorded, err := os.ReadFile("testdata/released_parameters.txt")
	if err != nil || len(recorded) == 0 {
		t.Fatal("no parameters are recorded", err)
	}
	for line := range strings.FieldsSeq(string(recorded)) {
		key, value, _ := strings.Cut(line, "=")
		if err := CheckParameter(model.Parameter{Key: Canonical(key), Value: value}); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}
