package form

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

// Producer is the producer form.
type Producer struct {
	Head
	Name         string         `schema:"name"`
	Dispatcher   string         `schema:"dispatcher"`
	Cluster      string         `schema:"cluster"`
	Schedule     string         `schema:"schedule"`
	Timezone     string         `schema:"timezone"`
	Delivery     model.Delivery `schema:"delivery"`
	StateTopic   string         `schema:"state_topic"`
	TimeLagLimit string         `schema:"time_lag_limit"`
	Topics       []Publication  `schema:"topics"`
	Parameters   Parameters     `schema:"parameters"`
}

// Publication is a row of a producer's topics.
type Publication struct {
	Topic string `schema:"topic"`
	Table string `schema:"table"`
	Body  string `schema:"body"`
	// Also has a line for each child table, such as sales.lines: order_id.
	Also         string `schema:"also"`
	SkipReceived bool   `schema:"skip_received"`
}

// ProducerOf fills the form. The zone is offered for a schedule that is yet to be written.
func ProducerOf(p model.Producer, zone *time.Location) Producer {
	f := Producer{
		Head: Head{ID: int64(p.ID), Version: directory.VersionOf(p)}, Name: p.Name, Dispatcher: p.Dispatcher, Cluster: p.Cluster,
		Delivery: p.Delivery, StateTopic: p.StateTopic, TimeLagLimit: model.FormatBusTimeLagLimit(p.TimeLagLimit), Parameters: parametersOf(p.Parameters),
	}
	f.Schedule, f.Timezone = p.Schedule.Split()
	f.Timezone = cmp.Or(f.Timezone, zone.String())
	for _, own := range p.Topics {
		var lines []string
		for _, child := range own.Also {
			lines = append(lines, child.Table+": "+strings.Join(child.Columns, ", "))
		}
		f.Topics = append(f.Topics, Publication{Topic: own.Topic, Table: own.Table, Body: own.Body, Also: strings.Join(lines, "\n"), SkipReceived: own.SkipReceived})
	}
	return f
}

// Model returns the producer as it was typed, also when it returns an error.
func (f *Producer) Model() (model.Producer, error) {
	_, zoneErr := model.LoadZone(strings.TrimSpace(f.Timezone))
	parameters, parametersErr := f.Parameters.Model()
	limit, limitErr := model.ParseBusTimeLagLimit(f.TimeLagLimit)
	p := model.Producer{
		ID: model.BusID(f.ID), Name: strings.TrimSpace(f.Name), Dispatcher: f.Dispatcher, Cluster: f.Cluster,
		Schedule: model.NewSchedule(strings.TrimSpace(f.Schedule), strings.TrimSpace(f.Timezone)),
		Delivery: f.Delivery, StateTopic: cmp.Or(strings.TrimSpace(f.StateTopic), model.DefaultStateTopic), TimeLagLimit: limit, Parameters: parameters,
	}
	errs := []error{model.InField("timezone", zoneErr), limitErr, parametersErr}
	for i, row := range f.Topics {
		own := model.Publication{
			Topic: strings.TrimSpace(row.Topic), Table: strings.TrimSpace(row.Table), Body: strings.TrimSpace(row.Body),
			Also: childTablesOf(row.Also), SkipReceived: row.SkipReceived,
		}
		p.Topics = append(p.Topics, own)
		errs = append(errs, model.Under(fmt.Sprint("topics.", i), model.Require("topic", own.Topic != "")))
	}
	return p, model.All(errs...)
}

// childTablesOf also takes the brackets that a configuration file has around the columns.
func childTablesOf(text string) (children []model.ChildTable) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		table, columns, _ := strings.Cut(line, ":")
		child := model.ChildTable{Table: strings.TrimSpace(table)}
		for name := range strings.SplitSeq(columns, ",") {
			if name = strings.Trim(name, " \t\n[]"); name != "" {
				child.Columns = append(child.Columns, name)
			}
		}
		if child.Table != "" || child.Columns != nil {
			children = append(children, child)
		}
	}
	slices.SortStableFunc(children, func(a, b model.ChildTable) int { return strings.Compare(a.Table, b.Table) })
	return children
}

// Prepare implements Preparer.
func (f *Producer) Prepare(seal SealFunc) error {
	f.Topics = removeRow(f.Topics, f.Do, "remove-topic")
	if f.Do == "add-topic" {
		f.Topics = append(f.Topics, Publication{})
	}
	f.Parameters = f.Parameters.applyButton(f.Do)
	return f.Parameters.conceal(seal)
}

// OutboxFilter is the search of the outbox page.
type OutboxFilter struct {
	Paging
	Bus    model.BusID        `schema:"bus"`
	Topic  string             `schema:"topic"`
	Status model.OutboxStatus `schema:"status"`
	Key    string             `schema:"key"`
	Text   string             `schema:"text"`
	ID     string             `schema:"id"`
	// UpTo keeps an action from the messages that were queued after it was confirmed.
	UpTo int64 `schema:"up_to"`
	// Columns are shown, and choose nothing.
	Columns string `schema:"columns"`
}

// Model returns the filter for all pages.
func (f OutboxFilter) Model() (filter model.OutboxFilter, err error) {
	filter = model.OutboxFilter{Bus: f.Bus, Topic: strings.TrimSpace(f.Topic), Status: f.Status, Contains: f.Text, IgnoreCase: true, UpTo: f.UpTo}
	if f.Key != "" {
		filter.Key = []byte(f.Key)
	}
	if f.ID != "" {
		filter.ID, err = model.ParseOutgoingID(f.ID)
	}
	return filter, err
}

// Follows reports whether the list is cheap enough to be refreshed with the page.
func (f OutboxFilter) Follows() bool {
	return f.Page == 0 && f.Key == "" && f.Text == "" && f.Topic == "" && f.Columns == ""
}
