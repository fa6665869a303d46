package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Delivery is what a producer promises.
type Delivery string

// The deliveries. AtLeastOnce needs no transactional rights in Kafka.
const (
	ExactlyOnce Delivery = "exactly_once"
	AtLeastOnce Delivery = "at_least_once"
)

// DefaultStateTopic is where producers keep their markers, unless they name another topic.
const DefaultStateTopic = "_tidemark"

// Producer sends messages from the database to Kafka. It is a bus of its own, and shares the ids and names of buses.
type Producer struct {
	ID         BusID
	Name       string
	Dispatcher string
	Cluster    string
	Schedule   Schedule
	Delivery   Delivery
	StateTopic string
	// TimeLagLimit is as a bus's.
	TimeLagLimit *time.Duration
	// Blocked lets the queue fill.
	Blocked    bool
	Topics     []Publication
	Parameters Parameters
}

// Publication is a topic of a producer. With no Table, only tidemark.send fills it, and it may be a pattern.
type Publication struct {
	Topic string
	Table string
	// Body names a function of the table's row that makes the message. Without one, the message is the row as JSON.
	Body string
	// Also lists the tables whose changes send their parent's row.
	Also []ChildTable
	// SkipReceived leaves out the changes that Tidemark's own consumers make.
	SkipReceived bool
}

// ChildTable is a table with the columns that hold its parent's key, in that key's order.
type ChildTable struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

// Title implements Entry.
func (p Producer) Title() Phrase { return Say("producer %v", p.Name) }

// Title implements Entry.
func (p Publication) Title() Phrase { return Say("topic %v", p.Topic) }

// Equal reports whether two publications send the same.
func (p Publication) Equal(other Publication) bool {
	return p.Topic == other.Topic && p.Table == other.Table && p.Body == other.Body && p.SkipReceived == other.SkipReceived &&
		slices.EqualFunc(p.Also, other.Also, func(a, b ChildTable) bool { return a.Table == b.Table && slices.Equal(a.Columns, b.Columns) })
}

// Bus is the producer as something that is started, stopped and scheduled.
func (p *Producer) Bus() Bus {
	return Bus{ID: p.ID, Name: p.Name, Group: Group{Cluster: p.Cluster}, Schedule: p.Schedule, TimeLagLimit: p.TimeLagLimit, Parameters: p.Parameters}
}

// Sends reports whether the bus is a producer's.
func (b Bus) Sends() bool { return b.GroupID == "" }

// Publication returns the producer's row that names a topic exactly, or nil.
func (p *Producer) Publication(topic string) *Publication {
	return find(p.Topics, func(own Publication) bool { return own.Topic == topic })
}

// Tables lists the publications that have a table.
func (p *Producer) Tables() []Publication {
	return slices.DeleteFunc(slices.Clone(p.Topics), func(own Publication) bool { return own.Table == "" })
}

// RequireTable is Publication for a topic that must have a table.
func (p *Producer) RequireTable(topic string) (*Publication, error) {
	if found := p.Publication(topic); found != nil && found.Table != "" {
		return found, nil
	}
	return nil, Refuse(NotFound, "%v sends no table to topic %v; %v", p.Title(), topic, choices(p.Tables(), func(own Publication) string { return own.Topic }))
}

// Producer returns the producer with that name, or nil.
func (d *Directory) Producer(name string) *Producer {
	return find(d.Producers, func(p Producer) bool { return p.Name == name })
}

// ProducerByID returns the producer with that id, or nil.
func (d *Directory) ProducerByID(id BusID) *Producer {
	return find(d.Producers, func(p Producer) bool { return p.ID == id })
}

// RequireProducer is Producer with an error that lists the names there are.
func (d *Directory) RequireProducer(name string) (*Producer, error) {
	if producer := d.Producer(name); producer != nil {
		return producer, nil
	}
	return nil, Refuse(NotFound, "there is no producer named %v; %v", name, choices(d.Producers, func(p Producer) string { return p.Name }))
}

// AllBuses lists the buses that read and those that send, by name.
func (d *Directory) AllBuses() []Bus {
	all := slices.Clone(d.Buses)
	for i := range d.Producers {
		all = append(all, d.Producers[i].Bus())
	}
	slices.SortFunc(all, func(a, b Bus) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// AnyBus returns the bus with that id, whether it reads or sends, or nil.
func (d *Directory) AnyBus(id BusID) *Bus {
	if producer := d.ProducerByID(id); producer != nil {
		return new(producer.Bus())
	}
	return d.BusByID(id)
}

// RequireAnyBus is RequireBus for what a producer can do too.
func (d *Directory) RequireAnyBus(name string) (*Bus, error) {
	return (&Directory{Buses: d.AllBuses()}).RequireBus(name)
}

// BusFilter returns the id by which a filter chooses a bus or a producer. For no name it is zero, which chooses all.
func (d *Directory) BusFilter(name string) (BusID, error) {
	if name == "" {
		return 0, nil
	}
	bus, err := d.RequireAnyBus(name)
	if err != nil {
		return 0, err
	}
	return bus.ID, nil
}

// Uses reports whether the producer refers to an entry.
func (p Producer) Uses(entry Entry) bool {
	switch entry := entry.(type) {
	case Cluster:
		return p.Cluster == entry.Name
	case Dispatcher:
		return p.Dispatcher == entry.Name
	}
	return false
}

// InTopic says that err is about one of the producer's topics.
func (p Producer) InTopic(index int, err error) error {
	return Within(p.Topics[index].Title(), Under(fmt.Sprint("topics.", index), err))
}

var errTopicName = Refuse(Invalid, "a topic's name is 1 to 249 Latin letters, digits, dots, underscores and hyphens")

func (d *Directory) validateProducer(p Producer) error {
	errs := []error{
		validateName("name", p.Name), d.validateDispatcherName(p.Dispatcher), d.validateClusterName(p.Cluster),
		RequireOneOf("delivery", p.Delivery, ExactlyOnce, AtLeastOnce),
	}
	if d.Bus(p.Name) != nil {
		errs = append(errs, RefuseField("name", "a bus has this name, and a producer is a bus too; choose another"))
	}
	if p.Schedule != "" {
		_, err := p.Schedule.Next(time.Now())
		errs = append(errs, InField("schedule", err))
	}
	if !IsTopicName(p.StateTopic) {
		errs = append(errs, InField("state_topic", errTopicName))
	}
	for i := range p.Topics {
		errs = append(errs, p.InTopic(i, p.validateTopic(&p.Topics[i])))
	}
	return All(errs...)
}

func (p *Producer) validateTopic(own *Publication) error {
	switch {
	case !IsTopicName(strings.ReplaceAll(own.Topic, "*", "-")):
		return InField("topic", errTopicName)
	case p.Publication(own.Topic) != own:
		return InField("topic", Refuse(Invalid, "%v appears twice; remove or rename one", own.Title()))
	case own.Topic == p.StateTopic:
		return RefuseField("topic", "this is the producer's state topic; choose another")
	case own.Table != "" && IsPattern(own.Topic):
		return RefuseField("topic", "a table goes to one topic; give its name without a *")
	case own.Table == "" && (own.Body != "" || len(own.Also) > 0 || own.SkipReceived):
		return RefuseField("table", "body, also and skip_received need a table")
	}
	for _, child := range own.Also {
		if err := cmp.Or(Require("table", child.Table != ""), Require("columns", len(child.Columns) > 0)); err != nil {
			return RefuseField("also", "give each child table with the columns that hold its parent's key, as in sales.lines: [order_id]")
		}
	}
	return nil
}
