//go:build unix

package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"tidemark/internal/model"
)

type counts = [violationKinds]int

func TestTheCheckerFindsEachKindOfViolationAndNoOther(t *testing.T) {
	tp := model.TopicPartition{Topic: orderedTopic}
	at := func(offset int64) record { return record{place{tp, offset}, fmt.Sprint("k", offset), "body"} }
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

// spoiling changes a sound history, and says what the checker must then find.
type spoiling struct {
	spoil func(*history)
	want  counts
}

func expectVerdicts(t *testing.T, sound func() history, cases map[string]spoiling) {
	t.Helper()
	cases["nothing"] = spoiling{func(*history) {}, counts{}}
	for name, c := range cases {
		h := sound()
		c.spoil(&h)
		if h.check().counts != c.want {
			t.Errorf("%s: %v", name, h.check())
		}
	}
}

// read adds a committed record that was stored once.
func (h *history) read(topic, key, body string) record {
	r := record{place{model.TopicPartition{Topic: topic}, int64(len(h.log))}, key, body}
	h.log = append(h.log, r)
	if h.inbox == nil {
		h.inbox = map[place]int{}
	}
	h.inbox[r.place] = 1
	return r
}

func TestTheCheckerFindsEveryRowThatDiffersFromItsModel(t *testing.T) {
	folded, sectioned, mirrored := rowKey{foldedTopic, "1"}, rowKey{sectionedTopic, "1"}, rowKey{mirroredTopic, "1"}
	sound := func() (h history) {
		const one, two = `{"id":"1"}`, `{"id":"2"}`
		h.read(foldedTopic, one, `{"op":"put","c":"replaced"}`)
		h.read(foldedTopic, one, `{"op":"put","a":"put","b":"put"}`)
		h.read(foldedTopic, one, `{"op":"patch","b":null}`)
		h.read(foldedTopic, two, `{"op":"put"}`)
		h.read(foldedTopic, two, ``)
		h.read(sectionedTopic, one, `{"a":"old","lines":[{"item":"x"},{"item":"y"}]}`)
		h.read(sectionedTopic, one, `{"a":"new","lines":[{"item":"z"}]}`)
		h.read(mirroredTopic, one, `{"op":"c","after":{"id":"1","c0":"first"}}`)
		h.read(mirroredTopic, one, `{"op":"u","after":{"id":"1","c1":"second"}}`)
		h.read(mirroredTopic, two, `{"op":"c","after":{"id":"2"}}`)
		h.read(mirroredTopic, two, `{"op":"d","after":null}`)
		h.rows = map[rowKey]row{folded: {"a": "put"}, sectioned: {"a": "new", "lines": "1=z;"}, mirrored: {"c0": "first", "c1": "second"}}
		return h
	}
	expectVerdicts(t, sound, map[string]spoiling{
		"a missing row":          {func(h *history) { delete(h.rows, folded) }, counts{wrongRow: 1}},
		"a lost patch":           {func(h *history) { h.rows[folded]["b"] = "put" }, counts{wrongRow: 1}},
		"a put taken as a patch": {func(h *history) { h.rows[folded]["c"] = "replaced" }, counts{wrongRow: 1}},
		"a lost tombstone":       {func(h *history) { h.rows[rowKey{foldedTopic, "2"}] = row{} }, counts{wrongRow: 1}},
		"a line left behind":     {func(h *history) { h.rows[sectioned]["lines"] = "1=z;2=y;" }, counts{wrongRow: 1}},
		"a column not added":     {func(h *history) { delete(h.rows[mirrored], "c1") }, counts{wrongRow: 1}},
		"a lost delete":          {func(h *history) { h.rows[rowKey{mirroredTopic, "2"}] = row{} }, counts{wrongRow: 1}},
	})
}

func TestTheCheckerLetsAServiceGetRepeatsAndNothingElse(t *testing.T) {
	sound := func() (h history) {
		for i, key := range []string{"a", "a", "b"} {
			h.requests = append(h.requests, request{h.read(postedTopic, key, "body"), fmt.Sprint("key-", i)})
		}
		return h
	}
	repeatWithNewKey := func(h *history) { h.requests = append(h.requests, request{h.log[0], "new"}) }
	expectVerdicts(t, sound, map[string]spoiling{
		"a repeat":                {func(h *history) { h.requests = append(h.requests, h.requests[0]) }, counts{}},
		"a swap of two keys":      {func(h *history) { h.requests[1], h.requests[2] = h.requests[2], h.requests[1] }, counts{}},
		"a swap within a key":     {func(h *history) { h.requests[0], h.requests[1] = h.requests[1], h.requests[0] }, counts{reordered: 1}},
		"a missing request":       {func(h *history) { h.requests = h.requests[1:] }, counts{lost: 1}},
		"another body":            {func(h *history) { h.requests[0].body = "other" }, counts{altered: 1}},
		"an aborted record":       {func(h *history) { h.log = h.log[1:] }, counts{aborted: 1}},
		"another message's key":   {func(h *history) { h.requests[2].idempotencyKey = "key-0" }, counts{wrongKey: 1}},
		"a repeat with a new key": {repeatWithNewKey, counts{wrongKey: 1}},
		"a new key after a rewind": {func(h *history) {
			repeatWithNewKey(h)
			h.rewinds = []rewind{{h.log[0].TopicPartition, 0, 1}}
			h.inbox[h.log[0].place] = 2
		}, counts{}},
	})
}

func TestTheCheckerAllowsSendingOnlyTheLossesOfADatabaseThatWentBack(t *testing.T) {
	during := func(from, until int64) period { return period{time.Unix(from, 0), time.Unix(until, 0)} }
	sound := func() history {
		events := []sentEvent{{"7", "first", "id-1"}, {"7", "second", "id-2"}}
		return history{
			events: events, sent: slices.Clone(events), mayRepeat: map[string]int{},
			commits: []commit{{during(10, 11), "first", "k", true}, {during(20, 21), "second", "k", true}},
			stock:   map[string]stockRow{"k": {2, "second"}}, stockChanges: []stockChange{{"k", "id-3", stockRow{1, "first"}}, {"k", "id-4", stockRow{2, "second"}}},
		}
	}
	takeBack := func(loss period) func(*history) {
		return func(h *history) {
			h.events = h.events[:1]
			h.stock["k"] = stockRow{1, "first"}
			h.losses = []period{loss}
		}
	}
	repeat := func(h *history) {
		h.sent = append(h.sent, h.sent[1])
		h.stockChanges = append(h.stockChanges, h.stockChanges[1])
	}
	expectVerdicts(t, sound, map[string]spoiling{
		"an unsent event":         {func(h *history) { h.sent = h.sent[:1] }, counts{lost: 1}},
		"a swap of events":        {func(h *history) { slices.Reverse(h.sent) }, counts{reordered: 1}},
		"a commit in a lost tail": {takeBack(during(15, 25)), counts{}},
		"a commit before one":     {takeBack(during(22, 25)), counts{lost: 1, wrongRow: 1}},
		"repeats":                 {repeat, counts{repeated: 2}},
		"repeats of what a standby had unsent": {func(h *history) {
			repeat(h)
			h.mayRepeat = map[string]int{"second": 1, "k": 1}
		}, counts{}},
		"an unsent change":     {func(h *history) { h.stockChanges = h.stockChanges[:1] }, counts{wrongRow: 1}},
		"an unsent delete":     {func(h *history) { delete(h.stock, "k") }, counts{wrongRow: 1}},
		"a swap of changes":    {func(h *history) { slices.Reverse(h.stockChanges) }, counts{reordered: 1, wrongRow: 1}},
		"a rolled-back change": {func(h *history) { h.stockChanges[0].row.Name = "rollback" }, counts{aborted: 1}},
	})
}

func TestTheCheckerAllowsAnUncleanElectionOneLoss(t *testing.T) {
	for name, c := range map[string]struct {
		spoil   func(*election)
		isSound bool
	}{
		"nothing":                     {func(*election) {}, true},
		"a repeated request":          {func(e *election) { e.requests = append(e.requests, e.requests[0]) }, true},
		"a later record passed over":  {func(e *election) { e.requests = e.requests[:2] }, false},
		"a truncated record's key":    {func(e *election) { e.requests[2].idempotencyKey = "truncated" }, false},
		"a batch not sent again":      {func(e *election) { e.marked = e.unmarked }, false},
		"a replicated message lost":   {func(e *election) { e.unmarked = e.unmarked[1:] }, false},
		"a log that was not even cut": {func(e *election) { e.unmarked = e.marked }, false},
	} {
		e := election{kept: []string{"kept"}, truncated: []string{"truncated"}, later: []string{"later"},
			marked: []string{"kept", "truncated", "later"}, unmarked: []string{"kept", "later"}}
		for _, name := range e.marked {
			e.requests = append(e.requests, request{record{body: name}, name})
		}
		c.spoil(&e)
		if err := e.check(); (err == nil) != c.isSound {
			t.Errorf("%s: %v", name, err)
		}
	}
}
