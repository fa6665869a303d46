package form

import (
	"cmp"
	"math"
	"strings"
	"time"

	"tidemark/internal/model"
	browse "tidemark/internal/service/topic"
)

// View says where the message viewer begins. Empty is the newest.
type View string

// The other views.
const (
	ViewOldest View = "oldest"
	ViewOffset View = "offset"
	ViewTime   View = "time"
	ViewTail   View = "tail"
)

// Viewer is the message viewer's form, and how far its page has come.
type Viewer struct {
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
func (f *Viewer) PageSize() int { return min(int(cmp.Or(f.Size, PageSize)), 500) }

func optionalPartition(text string) (*int32, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	partition, err := Number("partition", text)
	return new(int32(partition)), model.All(err, model.RequireBetween("partition", partition, 0, math.MaxInt32))
}

// Query returns the query for the rest of the page.
func (f *Viewer) Query(topic string, zone *time.Location) (browse.Query, error) {
	q := browse.Query{Topic: topic, Filter: browse.NewFilter(f.Text, f.Field, f.Value), Limit: max(f.PageSize()-int(f.Found), 1)}
	var errs [4]error
	q.Partition, errs[0] = optionalPartition(f.Partition)
	q.Cursor, errs[1] = browse.ParseCursor(f.Cursor)
	switch f.View {
	case ViewOldest:
	case ViewOffset:
		q.Offset = new(int64)
		*q.Offset, errs[2] = Number("offset", f.Offset)
	case ViewTime:
		q.From, errs[2] = optionalTime("from", f.From, zone)
		q.Until, errs[3] = optionalTime("until", f.Until, zone)
	case ViewTail:
		q.Backward, q.Floor, q.Cursor = true, q.Cursor, nil
	default:
		q.Backward = true
	}
	return q, model.All(errs[:]...)
}
