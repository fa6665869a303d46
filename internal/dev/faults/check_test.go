//go:build unix

package main

import (
	"fmt"
	"slices"
	"testing"

	"tidemark/internal/model"
)

func TestTheCheckerFindsEachKindOfViolationAndNoOther(t *testing.T) {
	tp := model.TopicPartition{Topic: orderedTopic}
	at := func(offset int64) record { return record{place{tp, offset}, fmt.Sprint("k", offset), "body"} }
	type counts = [violationKinds]int
	for name, c := range map[string]struct {
		spoil func(*history)
		want  counts
	}{
		"nothing":             {func(*history) {}, counts{}},
		"a missing call":      {func(h *history) { h.calls = h.calls[:2] }, counts{lost: 1}},
		"a second call":       {func(h *history) { h.calls = append(h.calls, at(1)) }, counts{repeated: 1}},
		"a swap":              {func(h *history) { h.calls[0], h.calls[1] = h.calls[1], h.calls[0] }, counts{reordered: 1}},
		"an aborted record":   {func(h *history) { h.calls = append(h.calls, at(2)) }, counts{aborted: 1}},
		"another body":        {func(h *history) { h.calls[1].body = "other" }, counts{altered: 1}},
		"a hole in the inbox": {func(h *history) { delete(h.inbox, at(1).place) }, counts{aheadOfInbox: 1}},
		"a second entry":      {func(h *history) { h.inbox[at(1).place]++ }, counts{storedTwice: 1}},
		"a short total": {func(h *history) {
			h.inbox = nil
			h.stored[tp] = 1
		}, counts{aheadOfInbox: 2}},
		"an ignored rewind": {func(h *history) { h.rewinds = []rewind{{tp, 1, 3}} }, counts{aheadOfInbox: 1}},
		"a replay": {func(h *history) {
			h.rewinds = []rewind{{tp, 1, 3}}
			h.inbox[at(1).place] = 2
			h.calls = append(h.calls, at(1))
		}, counts{}},
		"a held key": {func(h *history) {
			h.log[0].key = heldKeyPrefix
			h.calls[0].key = heldKeyPrefix
			h.calls = append(h.calls[1:], h.calls[0])
		}, counts{}},
	} {
		h := history{log: []record{at(0), at(1), at(3)}, stored: map[model.TopicPartition]int{tp: 3}, inbox: map[place]int{at(0).place: 1, at(1).place: 1, at(3).place: 1}}
		h.calls = slices.Clone(h.log)
		c.spoil(&h)
		if h.check().counts != c.want {
			t.Errorf("%s: %v", name, h.check())
		}
	}
}
