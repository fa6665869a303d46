package model

import (
	"slices"
	"time"
)

// ClusterID and its kin identify directory entries. Zero means not saved yet.
type (
	ClusterID    int64
	BusID        int64
	DispatcherID int64
	ConsumerID   int64
	RuleSetID    int64
)

// Directory is everything that people configure. Entries refer to one another by name.
type Directory struct {
	Revision    int64
	Clusters    []Cluster
	Buses       []Bus
	Dispatchers []Dispatcher
	Consumers   []Consumer
	RuleSets    []RuleSet
}

// Cluster is a Kafka cluster and how to reach it.
type Cluster struct {
	ID         ClusterID
	Name       string
	Nodes      []string
	Parameters Parameters
}

// PastEnd says where reading goes on when a position is beyond the end of the log.
type PastEnd string

// The values of PastEnd.
const (
	PastEndToEnd       PastEnd = "end"
	PastEndToBeginning PastEnd = "beginning"
)

// Group is a consumer group on a cluster: the identity of a bus.
type Group struct {
	Cluster string
	GroupID string
}

// Bus owns the positions of one group, and is what people start and stop.
type Bus struct {
	ID   BusID
	Name string
	Group
	Schedule         Schedule
	PastEnd          PastEnd
	PublishPositions bool
	Parameters       Parameters
}

// Dispatcher bounds how many transactions its consumers run at once in one process.
type Dispatcher struct {
	ID                DispatcherID
	Name              string
	TransportThreads  int
	ProcessingThreads int
}

// Order says which messages are applied in sequence, and what a failed one holds back.
type Order string

// The values of Order.
const (
	OrderPartition Order = "partition"
	OrderStrict    Order = "strict"
	OrderKey       Order = "key"
)

// Consumer is one member of its bus's group in each process.
type Consumer struct {
	ID         ConsumerID
	Name       string
	Dispatcher string
	Group
	WaitTimeout       time.Duration
	Binary            bool
	Order             Order
	ReadingBlocked    bool
	ProcessingBlocked bool
	Topics            []Subscription
	Parameters        Parameters
}

// Subscription is a topic of a consumer. It has either a Handler or Rules.
type Subscription struct {
	Topic    string
	Start    Start
	Encoding string
	Handler  Handler
	Rules    string
}

// Handler names the code that a message is given to.
type Handler struct {
	Module string
	Method string
}

// Defaults for fields that are left out.
const (
	DefaultTransportThreads  = 2
	DefaultProcessingThreads = 4
	DefaultWaitTimeout       = 500 * time.Millisecond
	DefaultEncoding          = "utf-8"
)

// find returns a pointer into items, or nil.
func find[T any](items []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return &items[i]
	}
	return nil
}

// Cluster returns the cluster with that name, or nil.
func (d *Directory) Cluster(name string) *Cluster {
	return find(d.Clusters, func(c Cluster) bool { return c.Name == name })
}

// Bus returns the bus with that name, or nil.
func (d *Directory) Bus(name string) *Bus {
	return find(d.Buses, func(b Bus) bool { return b.Name == name })
}

// BusByID returns the bus with that id, or nil.
func (d *Directory) BusByID(id BusID) *Bus {
	return find(d.Buses, func(b Bus) bool { return b.ID == id })
}

// BusOf returns the group's bus, or nil.
func (d *Directory) BusOf(group Group) *Bus {
	return find(d.Buses, func(b Bus) bool { return b.Group == group })
}

// Dispatcher returns the dispatcher with that name, or nil.
func (d *Directory) Dispatcher(name string) *Dispatcher {
	return find(d.Dispatchers, func(p Dispatcher) bool { return p.Name == name })
}

// Consumer returns the consumer with that name, or nil.
func (d *Directory) Consumer(name string) *Consumer {
	return find(d.Consumers, func(c Consumer) bool { return c.Name == name })
}

// ConsumerByID returns the consumer with that id, or nil.
func (d *Directory) ConsumerByID(id ConsumerID) *Consumer {
	return find(d.Consumers, func(c Consumer) bool { return c.ID == id })
}

// RuleSet returns the rule set with that name, or nil.
func (d *Directory) RuleSet(name string) *RuleSet {
	return find(d.RuleSets, func(r RuleSet) bool { return r.Name == name })
}

// Subscription returns the consumer's row for the topic, or nil.
func (c *Consumer) Subscription(topic string) *Subscription {
	return find(c.Topics, func(s Subscription) bool { return s.Topic == topic })
}

// ConsumersOf lists the members of a group.
func (d *Directory) ConsumersOf(group Group) []Consumer {
	return slices.DeleteFunc(slices.Clone(d.Consumers), func(c Consumer) bool { return c.Group != group })
}

// RequireBus is Bus with an error that lists the names there are.
func (d *Directory) RequireBus(name string) (*Bus, error) {
	if bus := d.Bus(name); bus != nil {
		return bus, nil
	}
	return nil, Refuse(NotFound, "there is no bus named %v; %v", name, choices(d.Buses, func(b Bus) string { return b.Name }))
}

// RequireConsumer is Consumer with an error that lists the names there are.
func (d *Directory) RequireConsumer(name string) (*Consumer, error) {
	if consumer := d.Consumer(name); consumer != nil {
		return consumer, nil
	}
	return nil, Refuse(NotFound, "there is no consumer named %v; %v", name, choices(d.Consumers, func(c Consumer) string { return c.Name }))
}

// ParametersOf layers a consumer's parameters over its bus's and its cluster's.
func (d *Directory) ParametersOf(consumer *Consumer) Parameters {
	return d.BusParameters(d.BusOf(consumer.Group)).With(consumer.Parameters)
}

// BusParameters layers a bus's parameters over its cluster's.
func (d *Directory) BusParameters(bus *Bus) Parameters {
	return d.Cluster(bus.Cluster).Parameters.With(bus.Parameters)
}

// Blocks says which of the consumer's stages are blocked. It is zero if neither is.
func (c *Consumer) Blocks() Phrase {
	switch {
	case c.ReadingBlocked && c.ProcessingBlocked:
		return Say("consumer %v has reading and processing blocked", c.Name)
	case c.ReadingBlocked:
		return Say("consumer %v has reading blocked", c.Name)
	case c.ProcessingBlocked:
		return Say("consumer %v has processing blocked", c.Name)
	}
	return Phrase{}
}
