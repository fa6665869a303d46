package form

import (
	"cmp"
	"math"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/service/topic"
)

// View says where a search of a topic's messages begins. Empty is the newest.
type View string

// The other views.
const (
	ViewOldest View = "oldest"
	ViewOffset View = "offset"
	ViewTime   View = "time"
	ViewTail   View = "tail"
)

// MessageSearch is the form above a topic's messages, and how far its page has come.
type MessageSearch struct {
	Head
	View      View   `schema:"view"`
	Offset    string `schema:"offset"`
	From      string `schema:"from"`
	Until     string `schema:"until"`
	Partition string `schema:"partition"`
	Text      string `schema:"text"`
	Field     string `schema:"field"`
	Value     string `schema:"value"`
	Size      uint16 `schema:"size"`

	Cursor string `schema:"cursor"`
	// Found and Scanned count what earlier parts of this page did. Paused asks for no further part.
	Found   uint16 `schema:"found"`
	Scanned int64  `schema:"scanned"`
	Paused  bool   `schema:"paused"`
}

// PageSize is how many messages a page has.
func (f *MessageSearch) PageSize() int { return min(int(cmp.Or(f.Size, PageSize)), 500) }

// partition is nil for all partitions.
func (f *MessageSearch) partition() (*int32, error) {
	number, err := optionalNumber("partition", f.Partition)
	if number == nil {
		return nil, err
	}
	return new(int32(*number)), model.RequireBetween("partition", *number, 0, math.MaxInt32)
}

// Query returns the query for the rest of the page.
func (f *MessageSearch) Query(topicName string, zone *time.Location) (topic.Query, error) {
	q := topic.Query{
		Topic:  topicName,
		Filter: topic.Filter{Contains: f.Text, Field: f.Field, Value: f.Value},
		Limit:  max(f.PageSize()-int(f.Found), 1),
	}
	var partitionErr, cursorErr, startErr, untilErr error
	q.Partition, partitionErr = f.partition()
	q.Cursor, cursorErr = topic.ParseCursor(f.Cursor)
	switch f.View {
	case ViewOldest:
	case ViewOffset:
		q.Offset = new(int64)
		*q.Offset, startErr = Number("offset", f.Offset)
	case ViewTime:
		q.From, startErr = optionalTime("from", f.From, zone)
		q.Until, untilErr = optionalTime("until", f.Until, zone)
	case ViewTail:
		// A tail reads back from the newest message each time, and its cursor says where to stop.
		q.Backward = true
		q.Floor = q.Cursor
		q.Cursor = nil
	default:
		q.Backward = true
	}
	return q, model.All(partitionErr, cursorErr, startErr, untilErr)
}

// ExportQuery returns the query for the messages of all pages, whole and oldest first.
func (f *MessageSearch) ExportQuery(topicName string, zone *time.Location) (topic.Query, error) {
	page, err := f.Query(topicName, zone)
	return topic.Query{
		Topic: page.Topic, Partition: page.Partition, Offset: page.Offset, From: page.From, Until: page.Until, Filter: page.Filter, Whole: true,
	}, err
}
