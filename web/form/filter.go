package form

import (
	"math"
	"strings"
	"time"

	"tidemark/internal/model"
)

// PageSize is how many rows a list shows at once.
const PageSize = 50

// Paging is a list's page, counted from zero.
type Paging struct {
	Page uint16 `schema:"page"`
}

// Window asks for one row more than is shown, which tells whether another page follows.
func (p Paging) Window() (offset, limit int) { return int(p.Page) * PageSize, PageSize + 1 }

// optionalTime reads a time that may be left empty.
func optionalTime(field, text string, zone *time.Location) (time.Time, error) {
	at, ok := model.ParseTime(strings.TrimSpace(text), zone)
	if !ok && text != "" {
		return at, model.RefuseField(field, "give a time, such as 2026-03-02 14:00 or 2026-03-02T14:00:00.000+03:00")
	}
	return at, nil
}

// optionalEnd reads the end of a range. A time in whole seconds includes all of its second, since pages show no more.
func optionalEnd(field, text string, zone *time.Location) (time.Time, error) {
	at, err := optionalTime(field, text, zone)
	if at.IsZero() || strings.ContainsAny(text, ".,") {
		return at, err
	}
	return at.Add(time.Second - time.Microsecond), nil
}

// JournalFilter is the journal page's filter.
type JournalFilter struct {
	Paging
	Bus   model.BusID     `schema:"bus"`
	Level model.Level     `schema:"level"`
	Kind  model.EventKind `schema:"kind"`
	Text  string          `schema:"text"`
}

// Model returns the filter for the current page.
func (f JournalFilter) Model() model.JournalFilter {
	filter := model.JournalFilter{Bus: f.Bus, Level: f.Level, Kind: f.Kind, Text: strings.TrimSpace(f.Text)}
	filter.Offset, filter.Limit = f.Window()
	return filter
}

// RegisterFilter is the register page's filter.
type RegisterFilter struct {
	Paging
	Cluster   string      `schema:"cluster"`
	Bus       model.BusID `schema:"bus"`
	Topic     string      `schema:"topic"`
	Partition string      `schema:"partition"`
	From      string      `schema:"from"`
	Until     string      `schema:"until"`
	Current   bool        `schema:"current"`
}

// Model returns the filter for all pages.
func (f RegisterFilter) Model(zone *time.Location) (model.RegisterFilter, error) {
	filter := model.RegisterFilter{Cluster: f.Cluster, Bus: f.Bus, Topic: strings.TrimSpace(f.Topic), OnlyCurrent: f.Current}
	var errs [3]error
	filter.From, errs[0] = optionalTime("from", f.From, zone)
	filter.Until, errs[1] = optionalEnd("until", f.Until, zone)
	if f.Partition != "" {
		partition, err := Number("partition", f.Partition)
		filter.Partition = new(int32(partition))
		errs[2] = model.All(err, model.RequireBetween("partition", partition, 0, math.MaxInt32))
	}
	return filter, model.All(errs[:]...)
}

// RegisterRow is the form of one row of the register.
type RegisterRow struct {
	Head
	Topic     string `schema:"topic"`
	Partition int32  `schema:"partition"`
	// Period is in Unix microseconds, and Seen the position when the form was opened.
	Period   int64  `schema:"period"`
	Seen     int64  `schema:"seen"`
	Position string `schema:"position"`
}

// Key identifies the row.
func (f *RegisterRow) Key(bus model.BusID) model.RegisterKey {
	return model.RegisterKey{Bus: bus, TopicPartition: model.TopicPartition{Topic: f.Topic, Partition: f.Partition}, Period: time.UnixMicro(f.Period)}
}

// NewPosition is nil if the row is to be deleted.
func (f *RegisterRow) NewPosition() (*int64, error) {
	if f.Do == "delete" {
		return nil, nil
	}
	position, err := Number("position", f.Position)
	return &position, err
}
