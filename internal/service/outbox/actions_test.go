package outbox

import (
	"testing"

	"tidemark/internal/model"
)

func TestAScriptsActionTakesNoMoreThanItHasAskedFor(t *testing.T) {
	for _, c := range []struct {
		action    Action
		filter    model.OutboxFilter
		want      model.OutboxStatus
		isRefused bool
	}{
		{action: Skip, want: model.OutboxFailed},
		{action: Retry, want: model.OutboxFailed},
		{action: Skip, filter: model.OutboxFilter{Status: model.OutboxQueued}, want: model.OutboxQueued},
		{action: Skip, filter: model.OutboxFilter{ID: model.OutgoingID{15: 1}}},
		{action: Again, filter: model.OutboxFilter{Key: []byte{}}, want: model.OutboxSent},
		{action: Again, filter: model.OutboxFilter{Bus: 1, UpTo: 9}, isRefused: true},
	} {
		narrowed, err := c.action.Narrow(c.filter)
		if (err != nil) != c.isRefused || narrowed.Status != c.want {
			t.Errorf("%s of %+v takes the status %q (%v), want %q", c.action, c.filter, narrowed.Status, err, c.want)
		}
	}
}
