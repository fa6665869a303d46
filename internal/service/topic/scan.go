package topic

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/registry"
)

// Progress is where a scan ended.
type Progress struct {
	// Start and Next are the cursors before and after it.
	Start, Next Cursor
	// Scanned counts the offsets that it passed, and Left those that it did not reach.
	Scanned, Left int64
	// Notes say which partitions are left out, wholly or in part.
	Notes []model.Phrase
	// Incomplete is set if a partition could not be read.
	Incomplete error
}

type scan struct {
	Query
	client       *kafka.Client
	schemas      *registry.Registry
	encoding     payload.Encoding
	fetchBytes   int32
	registryDown atomic.Pointer[model.Phrase]
}

// Scan visits the query's messages, merged by time, until its limit or its budget is used up.
// It reads only up to the bounds that it sees at its start, so it never waits for a message.
func (c Cluster) Scan(ctx context.Context, query Query, visit func(Record) error) (progress Progress, _ error) {
	readers, err := c.readers(ctx, query, &progress)
	if err != nil {
		return progress, err
	}
	var first errgroup.Group
	first.SetLimit(8)
	for _, r := range readers {
		if progress.Scanned += r.high - r.low; !r.done() {
			first.Go(func() error { r.fill(ctx); return nil })
		}
	}
	_ = first.Wait() // Each reader keeps its own error.

	for began, visited := time.Now(), 0; query.Limit == 0 || visited < query.Limit; {
		r := nextReader(readers)
		if r == nil || len(r.found) == 0 && query.Budget > 0 && time.Since(began) > query.Budget {
			break
		} else if len(r.found) == 0 {
			r.fill(ctx)
		} else if visited++; err == nil {
			err = visit(r.take())
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return progress, err
		}
	}
	for _, r := range readers {
		progress.Next[r.tp.Partition], progress.Scanned = r.position(), progress.Scanned-(r.high-r.low)
		if r.err != nil {
			progress.Notes = append(progress.Notes, model.Say("Partition %v cannot be read: %v", r.tp.Partition, r.err))
			progress.Incomplete = model.Refuse(model.Unavailable, "some partitions could not be read")
		} else {
			progress.Left += r.high - r.low
		}
	}
	return progress, nil
}

// nextReader breaks ties by partition, so that pages are the same each time.
func nextReader(readers []*reader) (next *reader) {
	for _, r := range readers {
		if !r.done() && (next == nil || r.Backward && r.nextTime().After(next.nextTime()) || !r.Backward && r.nextTime().Before(next.nextTime())) {
			next = r
		}
	}
	return next
}

func (c Cluster) readers(ctx context.Context, query Query, progress *Progress) (readers []*reader, _ error) {
	topicOffsets, err := c.TopicOffsets(ctx, query.Topic)
	if err != nil {
		return nil, err
	}
	partitions := topicOffsets[query.Topic].Partitions
	if p := query.Partition; p != nil && (*p < 0 || int(*p) >= len(partitions)) {
		return nil, model.Refuse(model.Invalid, "topic %v has no partition %v", query.Topic, *p)
	}
	var after, before map[model.TopicPartition]int64
	if !query.From.IsZero() {
		after = c.Client.OffsetsAt(ctx, topicOffsets, query.From)
	}
	if !query.Until.IsZero() {
		before = c.Client.OffsetsAt(ctx, topicOffsets, query.Until.Add(time.Millisecond))
	}
	// Each partition holds at most one fetch's matches, so many partitions get small fetches.
	s := &scan{Query: query, client: c.Client, schemas: c.Client.Registry, encoding: c.Encoding(query.Topic), fetchBytes: int32(min(max(32<<20/len(partitions), 16<<10), 1<<20))}
	progress.Start, progress.Next = make(Cursor, len(partitions)), make(Cursor, len(partitions))
	copy(progress.Next, query.Cursor)
	copy(progress.Start, query.Floor)
	for i, log := range partitions {
		if query.Partition != nil && int(*query.Partition) != i {
			continue
		}
		r := &reader{scan: s, tp: model.TopicPartition{Topic: query.Topic, Partition: int32(i)}, log: log, filter: query.Filter, err: log.Err, stretch: int64(cmp.Or(query.Limit, 100))}
		if readers = append(readers, r); r.err != nil {
			r.low, r.high = progress.Next[i], progress.Next[i]
			continue
		}
		r.low, r.high = max(log.Earliest, after[r.tp]), log.Stable
		if end, known := before[r.tp]; known {
			r.high = min(r.high, end)
		}
		r.narrow()
		if progress.Start[i] = r.position(); log.Stable < log.Latest {
			progress.Notes = append(progress.Notes, model.Say("Partition %v: an open transaction holds the offsets from %v on.", i, log.Stable))
		}
		// A reader that has seen no record yet must be the first to look further.
		if r.Backward {
			r.edgeTime = time.Unix(1<<50, 0)
		}
	}
	return readers, nil
}

// narrow applies the query's offsets to the bounds.
func (r *reader) narrow() {
	partition := int(r.tp.Partition)
	if partition < len(r.Floor) {
		r.low = max(r.low, r.Floor[partition])
	}
	if r.Offset != nil {
		r.low = max(r.low, *r.Offset)
	}
	switch {
	case partition < len(r.Cursor) && r.Backward:
		r.high = min(r.high, r.Cursor[partition])
	case partition < len(r.Cursor):
		r.low = max(r.low, r.Cursor[partition])
	case r.Cursor != nil && r.Backward:
		r.high = 0 // It was added after the first page.
	}
	if r.Backward {
		r.low = min(r.low, r.high)
	} else {
		r.high = max(r.low, r.high)
	}
}
