package position

import (
	"testing"

	"tidemark/internal/model"
)

func TestAPositionIsCorrectedOnlyWhenTheLogHasLeftIt(t *testing.T) {
	same, other := model.TopicID{1}, model.TopicID{2}
	log := model.Bounds{TopicID: same, Earliest: 10, Stable: 20, Latest: 20}
	for _, c := range []struct {
		name     string
		at       model.Position
		epochEnd int64
		pastEnd  model.PastEnd
		cause    model.CorrectionCause
		to       int64
	}{
		{"at the start", model.Position{Offset: 10, TopicID: same}, unknownEpochEnd, model.PastEndToEnd, "", 0},
		{"at the end, with no topic id", model.Position{Offset: 20}, 20, model.PastEndToEnd, "", 0},
		{"expired", model.Position{Offset: 4, TopicID: same}, unknownEpochEnd, model.PastEndToEnd, model.CauseExpired, 10},
		{"past the end", model.Position{Offset: 25}, unknownEpochEnd, model.PastEndToEnd, model.CausePastEnd, 20},
		{"past the end, to the beginning", model.Position{Offset: 25}, unknownEpochEnd, model.PastEndToBeginning, model.CausePastEnd, 10},
		{"recreated", model.Position{Offset: 15, TopicID: other}, unknownEpochEnd, model.PastEndToEnd, model.CauseRecreated, 10},
		{"diverged", model.Position{Offset: 18, TopicID: same}, 14, model.PastEndToEnd, model.CauseDiverged, 14},
	} {
		var got model.Correction
		if correction := correct(model.TopicPartition{Topic: "t"}, c.at, log, c.epochEnd, c.pastEnd); correction != nil {
			got = *correction
		}
		if got.Cause != c.cause || got.To != c.to {
			t.Errorf("%s: got %q to %d, want %q to %d", c.name, got.Cause, got.To, c.cause, c.to)
		}
	}
}
