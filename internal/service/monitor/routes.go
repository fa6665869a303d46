package monitor

import (
	"slices"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// stallSpan is how long messages may wait, with none of their topic handled, before its consumer counts as stalled.
// It is well above a handler's default timeout and a group's rebalance.
const stallSpan = 2 * time.Minute

// Route is one way that messages take through a bus: from a topic to tables or a handler, or for a producer from
// tables to a topic.
type Route struct {
	// Topic may be a pattern. The figures then add up the topics that it has matched.
	Topic string
	// Consumer is the first that reads the topic. It is empty for a producer.
	Consumer string
	// Tables are those that RuleSet writes, or that a producer watches. A route with no tables has a Handler, or is
	// filled by tidemark.send.
	Tables  []string
	RuleSet *model.RuleSet
	Handler model.Handler
	// Lag is nil if it is unknown, and a lower bound if Partial is set.
	Lag     *int64
	Partial bool
	Totals  model.Totals
	// Kafka is the link between the topic and the bus, and Database is that between the bus and the tables or the handler.
	Kafka, Database Link
}

// Link is one half of a route.
type Link struct {
	// Rate is in messages a second. It is nil if it has not been measured. A producer's messages are not counted by
	// topic, so its links have none.
	Rate    *float64
	Trouble Trouble
	// Cause explains Trouble.
	Cause model.Phrase
}

// Trouble is what is wrong with a link. It is empty if nothing is.
type Trouble string

// The kinds of trouble.
const (
	TroubleError   Trouble = "error"
	TroubleBlocked Trouble = "blocked"
	TroubleStalled Trouble = "stalled"
	TroubleFailed  Trouble = "failed_messages"
)

// mark keeps the first trouble that a link is given, so causes are marked before their effects.
func (l *Link) mark(trouble Trouble, cause model.Phrase) {
	if l.Trouble == "" {
		l.Trouble = trouble
		l.Cause = cause
	}
}

// AddKnown adds up two figures, of which either may be unknown. The sum is unknown only if both are.
func AddKnown[N int64 | float64](a, b *N) *N {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(*a + *b)
}

// readingRoutes lists the routes of a bus's consumers. Consumers that share a topic share its route.
func readingRoutes(d *model.Directory, bus *model.Bus, state store.BusState, figures *store.BusFigures) []Route {
	var routes []Route
	problems := slices.Concat(state.Problems...)
	for _, consumer := range d.ConsumersOf(bus.Group) {
		topics := map[string][]string{}
		for _, read := range d.TopicsReadBy(&consumer) {
			subscribed := consumer.Subscription(read.Topic).Topic
			topics[subscribed] = append(topics[subscribed], read.Topic)
		}
		for _, subscription := range consumer.Topics {
			i := slices.IndexFunc(routes, func(r Route) bool { return r.Topic == subscription.Topic })
			if i < 0 {
				i = len(routes)
				routes = append(routes, Route{Topic: subscription.Topic, Consumer: consumer.Name, Handler: subscription.Handler})
				routes[i].setRules(d.RuleSet(subscription.Rules))
				routes[i].measure(topics[subscription.Topic], figures, state.Now)
			}
			routes[i].markProblems(&consumer, topics[subscription.Topic], problems)
			if state.Started {
				routes[i].markStrictHold(&consumer)
			}
			if len(state.Workers) > 0 {
				routes[i].markStalls(&consumer, topics[subscription.Topic], figures, state.Now)
			}
		}
	}
	for i := range routes {
		routes[i].markFailures()
	}
	return routes
}

func (r *Route) setRules(rules *model.RuleSet) {
	r.RuleSet = rules
	if rules == nil {
		return
	}
	var add func(table string, sections []model.SectionRule)
	add = func(table string, sections []model.SectionRule) {
		if table != "" && !slices.Contains(r.Tables, table) {
			r.Tables = append(r.Tables, table)
		}
		for _, section := range sections {
			add(section.Table, section.Rows)
		}
	}
	for _, rule := range rules.Objects {
		add(rule.Table, rule.Rows)
	}
}

func (r *Route) measure(topics []string, figures *store.BusFigures, now time.Time) {
	for _, topic := range topics {
		r.Totals = r.Totals.Plus(figures.Totals[topic])
		sample := figures.TopicSamples[topic]
		if now.Sub(sample.At) >= store.SampleLife {
			sample = model.TopicSample{}
		}
		r.Lag = AddKnown(r.Lag, sample.Lag)
		r.Partial = r.Partial || sample.Partial || sample.Lag == nil
		r.Kafka.Rate = AddKnown(r.Kafka.Rate, sample.ReadRate)
		r.Database.Rate = AddKnown(r.Database.Rate, sample.FinishRate)
	}
}

// markProblems marks a consumer's blocks, and the problems that its workers have reported.
func (r *Route) markProblems(consumer *model.Consumer, topics []string, problems []model.Problem) {
	for _, problem := range problems {
		isHere := problem.Topic == "" || problem.Topic == r.Topic || slices.Contains(topics, problem.Topic)
		switch {
		case problem.Consumer != consumer.Name || !isHere:
		case problem.InDatabase:
			r.Database.mark(TroubleError, problem.Phrase())
		default:
			r.Kafka.mark(TroubleError, problem.Phrase())
		}
	}
	if consumer.ReadingBlocked {
		r.Kafka.mark(TroubleBlocked, consumer.Blocks())
	}
	if consumer.ProcessingBlocked {
		r.Database.mark(TroubleBlocked, consumer.Blocks())
	}
}

// markStrictHold needs no wait: under strict order, a partition with a failed message goes no further by itself.
func (r *Route) markStrictHold(consumer *model.Consumer) {
	if consumer.Order == model.OrderStrict && r.Totals.Failed > 0 {
		r.Database.mark(TroubleStalled, model.Say("consumer %v keeps strict order, so a partition of %v waits until its failed message is retried or skipped", consumer.Name, r.Topic))
	}
}

// markStalls finds what no worker reports, such as a handler that does not return.
func (r *Route) markStalls(consumer *model.Consumer, topics []string, figures *store.BusFigures, now time.Time) {
	if r.Kafka.Trouble != "" || r.Database.Trouble != "" {
		return
	}
	for _, topic := range topics {
		sample := figures.TopicSamples[topic]
		hasMovedSince := figures.Totals[topic].Finished != sample.Finished
		if sample.StillSince == nil || now.Sub(sample.At) >= store.SampleLife || hasMovedSince || now.Sub(*sample.StillSince) < stallSpan {
			continue
		}
		minutes := int(now.Sub(*sample.StillSince).Minutes())
		if sample.Read > sample.Handled {
			r.Database.mark(TroubleStalled, model.Say("consumer %v has processed nothing of topic %v for %v min, though messages wait", consumer.Name, topic, minutes))
		} else {
			r.Kafka.mark(TroubleStalled, model.Say("consumer %v has read nothing of topic %v for %v min, though messages wait", consumer.Name, topic, minutes))
		}
	}
}

func (r *Route) markFailures() {
	if r.Totals.Failed > 0 {
		r.Database.mark(TroubleFailed, model.Say("Failed messages: %v", r.Totals.Failed))
	}
}

// sendingRoutes lists the routes of a producer. Its failed messages are not counted by topic, so they mark no link.
func sendingRoutes(producer *model.Producer, state store.BusState, queue model.Queue) []Route {
	routes := make([]Route, len(producer.Topics))
	for i, publication := range producer.Topics {
		route := &routes[i]
		route.Topic = publication.Topic
		if publication.Table != "" {
			route.Tables = []string{publication.Table}
		}
		for _, child := range publication.Also {
			route.Tables = append(route.Tables, child.Table)
		}
		if queue.Halt != nil {
			route.Kafka.mark(TroubleError, queue.Halt.Phrase())
		}
		for _, problem := range slices.Concat(state.Problems...) {
			switch {
			case problem.Topic != "" && problem.Topic != route.Topic:
			case !problem.InDatabase:
				route.Kafka.mark(TroubleError, problem.Phrase())
			case publication.Table != "":
				route.Database.mark(TroubleError, problem.Phrase())
			}
		}
		if producer.Blocked {
			route.Kafka.mark(TroubleBlocked, sendingBlocked(producer))
		}
	}
	return routes
}
