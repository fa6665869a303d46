package model

import "slices"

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

// ClusterByID returns the cluster with that id, or nil.
func (d *Directory) ClusterByID(id ClusterID) *Cluster {
	return find(d.Clusters, func(c Cluster) bool { return c.ID == id })
}

// DispatcherByID returns the dispatcher with that id, or nil.
func (d *Directory) DispatcherByID(id DispatcherID) *Dispatcher {
	return find(d.Dispatchers, func(p Dispatcher) bool { return p.ID == id })
}

// RuleSetByID returns the rule set with that id, or nil.
func (d *Directory) RuleSetByID(id RuleSetID) *RuleSet {
	return find(d.RuleSets, func(r RuleSet) bool { return r.ID == id })
}

// Module returns the HTTP module with that name, or nil.
func (d *Directory) Module(name string) *Module {
	return find(d.Modules, func(m Module) bool { return m.Name == name })
}

// ModuleByID returns the HTTP module with that id, or nil.
func (d *Directory) ModuleByID(id ModuleID) *Module {
	return find(d.Modules, func(m Module) bool { return m.ID == id })
}

// TopicsOf lists the topics that a group reads, sorted.
func (d *Directory) TopicsOf(group Group) (topics []string) {
	for _, consumer := range d.ConsumersOf(group) {
		for _, subscription := range d.TopicsReadBy(&consumer) {
			topics = append(topics, subscription.Topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// ConsumersOf lists the members of a group.
func (d *Directory) ConsumersOf(group Group) []Consumer {
	var members []Consumer
	for i := range d.Consumers {
		if d.Consumers[i].Group == group {
			members = append(members, d.Consumers[i])
		}
	}
	return members
}

// RequireCluster is Cluster with an error that lists the names there are.
func (d *Directory) RequireCluster(name string) (*Cluster, error) {
	if cluster := d.Cluster(name); cluster != nil {
		return cluster, nil
	}
	return nil, Refuse(NotFound, "there is no cluster named %v; %v", name, choices(d.Clusters, func(c Cluster) string { return c.Name }))
}

// RequireBus is Bus with an error that lists the names there are.
func (d *Directory) RequireBus(name string) (*Bus, error) {
	if bus := d.Bus(name); bus != nil {
		return bus, nil
	}
	if d.Producer(name) != nil {
		return nil, Refuse(Invalid, "%v is a producer, which has no positions; its messages are in the outbox", name)
	}
	return nil, Refuse(NotFound, "there is no bus named %v; %v", name, choices(d.Buses, func(b Bus) string { return b.Name }))
}

// RequireConsumer is Consumer with an error that lists the names there are.
func (d *Directory) RequireConsumer(name string) (*Consumer, error) {
	if consumer := d.Consumer(name); consumer != nil {
		return consumer, nil
	}
	if d.Producer(name) != nil {
		return nil, Refuse(Invalid, "%v is a producer; block it with --sending, and find its messages in the outbox", name)
	}
	return nil, Refuse(NotFound, "there is no consumer named %v; %v", name, choices(d.Consumers, func(c Consumer) string { return c.Name }))
}

// Uses reports whether the consumer refers to an entry.
func (c Consumer) Uses(entry Entry) bool {
	switch entry := entry.(type) {
	case Cluster:
		return c.Cluster == entry.Name
	case Bus:
		return c.Group == entry.Group
	case Dispatcher:
		return c.Dispatcher == entry.Name
	case RuleSet:
		return slices.ContainsFunc(c.Topics, func(s Subscription) bool { return s.Rules == entry.Name })
	case Module:
		return slices.ContainsFunc(c.Topics, func(s Subscription) bool { return s.Handler.Module == entry.Name })
	}
	return false
}

// ReaderOf returns a consumer that reads a topic of a cluster, or nil.
func (d *Directory) ReaderOf(cluster, topic string) *Consumer {
	return find(d.Consumers, func(c Consumer) bool { return c.Cluster == cluster && c.Subscription(topic) != nil })
}

// BusesReading lists the buses that have a consumer for a topic of a cluster.
func (d *Directory) BusesReading(cluster, topic string) []Bus {
	var buses []Bus
	for _, bus := range d.Buses {
		if bus.Cluster == cluster && slices.Contains(d.TopicsOf(bus.Group), topic) {
			buses = append(buses, bus)
		}
	}
	return buses
}
