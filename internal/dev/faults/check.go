//go:build unix

package main

import (
	"fmt"
	"strings"

	"tidemark/internal/model"
)

// place is where a record is in Kafka.
type place struct {
	model.TopicPartition
	offset int64
}

func (p place) String() string { return fmt.Sprintf("%s:%d #%d", p.Topic, p.Partition, p.offset) }

type record struct {
	place
	key, body string
}

// rewind is a reset that made a partition's offsets from one up to another be read again.
type rewind struct {
	model.TopicPartition
	from, until int64
}

// history is what Kafka and the database hold once everything has healed.
type history struct {
	// log has the committed records, and calls the handler's rows in the order in which they were written.
	log, calls []record
	rewinds    []rewind
	// stored counts each partition's inbox entries. inbox counts each offset's, and is nil if retention has removed some.
	stored map[model.TopicPartition]int
	inbox  map[place]int
	// events are the application's, in order, and sent is what Kafka has of them.
	events, sent []sentEvent
	mayRepeat    map[string]int
	commits      []commit
	losses       []period
	// stock is the table that triggers send, and stockChanges its topic.
	stock        map[string]stockRow
	stockChanges []stockChange
	// rows are what rules have written, and requests what the HTTP service was sent, in order.
	rows     map[rowKey]row
	requests []request
}

// violation is a kind of broken promise.
type violation int

const (
	lost violation = iota
	repeated
	reordered
	aborted
	altered
	aheadOfInbox
	storedTwice
	wrongRow
	wrongKey
	violationKinds
)

var violationNames = [violationKinds]string{"lost", "repeated", "out of order", "aborted", "altered", "passed but not stored", "stored twice", "wrong rows", "wrong idempotency keys"}

// verdict counts violations, and keeps the first of each kind.
type verdict struct {
	counts   [violationKinds]int
	examples []string
}

func (v *verdict) add(kind violation, count int, where fmt.Stringer) {
	if v.counts[kind] == 0 {
		v.examples = append(v.examples, violationNames[kind]+": "+where.String())
	}
	v.counts[kind] += count
}

func (v verdict) String() string {
	var parts []string
	for kind, count := range v.counts {
		parts = append(parts, fmt.Sprint(count, " ", violationNames[kind]))
	}
	return strings.Join(append([]string{strings.Join(parts, ", ")}, v.examples...), "\n  first ")
}

// readings is how often an offset must have been read.
func (h history) readings(p place) int {
	times := 1
	for _, r := range h.rewinds {
		if r.TopicPartition == p.TopicPartition && r.from <= p.offset && p.offset < r.until {
			times++
		}
	}
	return times
}

// sequence names the messages that must be applied in order.
type sequence struct {
	model.TopicPartition
	key string
}

// sequenceOf is a whole partition under partition order, except for the keys that a bad message holds back.
func sequenceOf(r record) sequence {
	if r.Topic == keyedTopic || r.Topic == postedTopic || strings.HasPrefix(r.key, heldKeyPrefix) {
		return sequence{r.TopicPartition, r.key}
	}
	return sequence{TopicPartition: r.TopicPartition}
}

func (h history) check() (v verdict) {
	committed := make(map[place]record, len(h.log))
	for _, r := range h.log {
		committed[r.place] = r
	}
	applied := make(map[place]int, len(h.log))
	last := map[sequence]int64{}
	for _, call := range h.calls {
		applied[call.place]++
		switch original, isCommitted := committed[call.place]; {
		case !isCommitted:
			v.add(aborted, 1, call)
		case original != call:
			v.add(altered, 1, call)
		case applied[call.place] > h.readings(call.place):
			v.add(repeated, 1, call)
		case applied[call.place] > 1: // A deliberate replay.
		case call.offset < last[sequenceOf(call)]:
			v.add(reordered, 1, call)
		default:
			last[sequenceOf(call)] = call.offset
		}
	}
	h.checkRequests(&v, committed, applied)
	h.checkLog(&v, applied)
	h.checkRows(&v)
	h.checkSent(&v)
	h.checkStock(&v)
	return v
}

func (h history) checkLog(v *verdict, applied map[place]int) {
	compare := func(entries, readings int, where fmt.Stringer) {
		if entries < readings {
			v.add(aheadOfInbox, readings-entries, where)
		} else if entries > readings {
			v.add(storedTwice, entries-readings, where)
		}
	}
	readings := map[model.TopicPartition]int{}
	for _, r := range h.log {
		if applied[r.place] == 0 && !isConverted(r.Topic) {
			v.add(lost, 1, r)
		}
		readings[r.TopicPartition] += h.readings(r.place)
		if h.inbox != nil {
			compare(h.inbox[r.place], h.readings(r.place), r)
		}
	}
	if h.inbox == nil {
		for tp, expected := range readings {
			compare(h.stored[tp], expected, tp.Title())
		}
	}
}
