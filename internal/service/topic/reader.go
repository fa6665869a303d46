package topic

import (
	"bytes"
	"context"
	"slices"
	"time"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// PreviewBytes is how much of a key or a body is kept unless the query asks for them whole.
const PreviewBytes = 4 << 10

// reader reads one partition a stretch at a time, in the query's direction.
type reader struct {
	*scan
	tp     model.TopicPartition
	log    kafka.Partition
	filter Filter
	// low and high bound the offsets that have not been handed out yet.
	low, high int64
	// found has the matches of the stretch in hand, next first. Once they are taken, reading goes on from
	// edge, and nothing that is left comes before edgeTime.
	found    []Record
	edge     int64
	edgeTime time.Time
	// stretch is how many offsets to read next when going backward.
	stretch int64
	err     error
}

func (r *reader) done() bool { return r.err != nil || r.low >= r.high }

func (r *reader) position() int64 {
	if r.Backward {
		return r.high
	}
	return r.low
}

func (r *reader) moveTo(position int64) {
	if r.Backward {
		r.high = position
	} else {
		r.low = position
	}
}

// nextTime is that of the next match, or else of how far the reader has looked.
func (r *reader) nextTime() time.Time {
	if len(r.found) > 0 {
		return r.found[0].ProducedAt
	}
	return r.edgeTime
}

func (r *reader) take() Record {
	next := r.found[0]
	switch r.found = r.found[1:]; {
	case len(r.found) == 0:
		r.moveTo(r.edge)
	case r.Backward:
		r.high = next.Offset
	default:
		r.low = next.Offset + 1
	}
	return next
}

// fill reads the next stretch.
func (r *reader) fill(ctx context.Context) {
	if r.Backward {
		r.fillBackward(ctx)
	} else {
		r.edge, _ = r.read(ctx, r.low, r.high, func(m Record) bool { r.found = append(r.found, m); return len(r.found) != r.Limit })
	}
	if r.err != nil {
		r.found = nil
	} else if len(r.found) == 0 {
		r.moveTo(r.edge)
	}
}

// fillBackward reads a stretch forward, since Kafka can do no other, and keeps its last matches.
func (r *reader) fillBackward(ctx context.Context) {
	const stretchBytes = 8 << 20
	r.edge = max(r.high-r.stretch, r.low)
	offsets, size, earliest := r.high-r.edge, 0, time.Time{}
	for from := r.edge; from < r.high && r.err == nil; {
		var read stats
		from, read = r.read(ctx, from, r.high, func(m Record) bool {
			if r.found = append(r.found, m); r.Limit > 0 && len(r.found) > r.Limit {
				r.edge, r.found = r.found[0].Offset+1, r.found[1:]
			}
			return true
		})
		if size += read.bytes; earliest.IsZero() {
			earliest = read.first
		}
	}
	if !earliest.IsZero() {
		r.edgeTime = earliest
	}
	slices.Reverse(r.found)
	r.stretch = max(min(8*offsets, offsets*stretchBytes/int64(size+1)), 1)
}

type stats struct {
	bytes int
	first time.Time
}

// read makes one fetch, visits its matches until visit reports false, and returns the offset to go on from.
func (r *reader) read(ctx context.Context, from, until int64, visit func(Record) bool) (next int64, read stats) {
	records, next, err := r.client.Fetch(ctx, r.tp, r.log, from, r.fetchBytes)
	if r.err = err; err != nil {
		return until, read
	}
	for _, raw := range records {
		if raw.Offset >= until {
			break
		} else if raw.Attrs.IsControl() {
			continue
		}
		m := Record{Partition: r.tp.Partition, Message: kafka.MessageOf(raw), Size: len(raw.Value)}
		if read.bytes += m.Message.Size(); read.first.IsZero() {
			read.first = m.ProducedAt
		}
		if !r.Backward {
			r.edgeTime = m.ProducedAt
		}
		if r.takes(&m) && !visit(r.kept(m)) {
			return raw.Offset + 1, read
		}
	}
	// With nothing more to be had, the rest is behind an open transaction or has been removed.
	if next <= from {
		return until, read
	}
	return min(next, until), read
}

func (r *reader) takes(m *Record) bool {
	if m.ProducedAt.Before(r.From) || !r.Until.IsZero() && m.ProducedAt.After(r.Until) {
		return false
	}
	// Once is enough to wait for a registry that is down.
	if down := r.registryDown.Load(); down != nil && r.schemas.Frames(m.Body) {
		m.Undecoded = *down
	} else if down == nil {
		if err := m.decode(r.schemas); err != nil {
			r.registryDown.Store(new(model.PhraseOf(err)))
		}
	}
	return r.filter.takes(&m.Message, r.encoding)
}

// kept copies a match out of its batch, which can then be freed.
func (r *reader) kept(m Record) Record {
	cut := func(data []byte) []byte {
		if !r.Whole {
			data = data[:min(len(data), PreviewBytes)]
		}
		return bytes.Clone(data)
	}
	m.Cut = !r.Whole && len(m.Body) > PreviewBytes
	m.Key, m.Body = cut(m.Key), cut(m.Body)
	for i := range m.Headers {
		m.Headers[i].Value = cut(m.Headers[i].Value)
	}
	return m
}
