package alert

import (
	"testing"
	"time"

	"tidemark/internal/model"
)

func TestABriefOrFlappingConditionMakesAtMostOneAlert(t *testing.T) {
	// A character is a second: x if the condition holds; S and E where a start and an end are announced.
	for seen, want := range map[string]string{
		"xx.xx.xx.":    ".........",
		"xxxxx...":     "..S....E",
		"xxx..x.x....": "..S.......E.",
		"xxx...xxx":    "..S..E..S",
	} {
		var (
			open *model.Alert
			got  []byte
		)
		for second, c := range seen {
			now, mark := time.Unix(int64(second), 0), byte('.')
			if open == nil {
				open = new(newAlert(subject{}, now))
			}
			announce, over := follow(open, c == 'x', now, 2*time.Second)
			if announce && open.GoneAt == nil {
				mark = 'S'
			} else if announce {
				mark = 'E'
			}
			if got = append(got, mark); over {
				open = nil
			}
		}
		if string(got) != want {
			t.Errorf("%s gives %s, want %s", seen, got, want)
		}
	}
}
