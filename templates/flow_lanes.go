package templates

// The picture of the exchange has a lane for each bus, or for each group of buses. A lane has the bus in the middle,
// its topics on one side, and its tables and handlers on the other. This file decides what a lane says, and
// flow_layout.go where its parts go.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/service/monitor"
)

// mostSpokes is how many nodes one side of a lane has. The last of them then stands for all the rest.
const mostSpokes = 4

type lane struct {
	id, name, url string
	health        monitor.Health
	state         look
	// note is why the bus is in its state, or which buses a group has.
	note string
	// briefNote is the note with its long names cut short.
	briefNote      string
	sends, isGroup bool
	kafka, db      side
}

// side is the nodes on one side of a bus.
type side struct {
	spokes []spoke
	// sharedRate is the rate of all the links together. It is set where they are not measured one by one.
	sharedRate *float64
}

// spoke is a node, with its link to the bus.
type spoke struct {
	icon, name, detail, url string
	// members names all that the node stands for.
	members []string
	// others counts the tables that a route has besides the one in name.
	others int
	monitor.Link
	// lag is shown in place of the detail, unless it is nil.
	lag     *int64
	partial bool
	failed  int64
	// blocked says what a block on this link stops.
	blocked model.Phrase
}

func laneOf(ctx context.Context, d *model.Directory, group monitor.BusGroup) lane {
	if len(group) > 1 {
		return groupLane(ctx, d, group)
	}
	bus := group[0]
	l := lane{
		id: fmt.Sprint("lane-", bus.ID), name: bus.Name, url: BusURL(bus.ID),
		health: bus.Health(), state: glanceLook(bus), note: busNote(ctx, bus), sends: bus.Sends(),
	}
	l.briefNote = withShortNames(l.note, d, bus)
	topics, ends := spokesOf(ctx, d, bus)
	l.kafka.spokes = atMost(ctx, topics, l.url)
	l.db.spokes = atMost(ctx, ends, l.url)
	if bus.Sends() {
		l.kafka.sharedRate = bus.Rate()
		l.db.sharedRate = bus.IntakeRate()
	}
	return l
}

func groupLane(ctx context.Context, d *model.Directory, group monitor.BusGroup) lane {
	filter := group.Filter()
	query := ownURL(ctx).Query()
	query.Del("page")
	query.Set("health", string(filter.Health))
	query.Set("direction", string(filter.Direction))
	query.Set("cluster", filter.Cluster)
	l := lane{
		id:   fmt.Sprint("lane-", filter.Health, "-", filter.Direction, "-", d.Cluster(filter.Cluster).ID),
		name: t(ctx, "Buses: %v", len(group)), url: "/?" + query.Encode(),
		health: filter.Health, state: healthLook(filter.Health), sends: group[0].Sends(), isGroup: true,
	}
	if l.sends {
		l.name = t(ctx, "Producers: %v", len(group))
	}
	var topics, ends []spoke
	var names []string
	for _, bus := range group {
		ownTopics, ownEnds := spokesOf(ctx, d, bus)
		topics = append(topics, ownTopics...)
		ends = append(ends, ownEnds...)
		names = append(names, bus.Name)
		if bus.Sends() {
			l.kafka.sharedRate = monitor.AddKnown(l.kafka.sharedRate, bus.Rate())
			l.db.sharedRate = monitor.AddKnown(l.db.sharedRate, bus.IntakeRate())
		}
	}
	l.note = someOf(names)
	if len(topics) > 0 {
		topic := merge(topics)
		end := merge(ends)
		if len(topic.members) > 1 {
			topic.name = t(ctx, "Topics: %v", len(topic.members))
			topic.url = l.url
		}
		if len(end.members) > 1 {
			end.name = t(ctx, "Tables and handlers: %v", len(end.members))
			if l.sends {
				end.name = t(ctx, "Sources: %v", len(end.members))
			}
			end.icon = "table-2"
			end.detail = someOf(end.members)
			end.others = 0
		}
		end.url = l.url
		l.kafka.spokes = []spoke{topic}
		l.db.spokes = []spoke{end}
	}
	if len(d.Clusters) > 1 {
		l.note = filter.Cluster + ": " + l.note
	}
	l.briefNote = l.note
	return l
}

// someOf lists the first few names, which is more than a node has room for.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}

// spokesOf returns a bus's topics, and its tables and handlers. Routes that end in the same place share that node.
func spokesOf(ctx context.Context, d *model.Directory, bus monitor.BusReport) (topics, ends []spoke) {
	cluster := d.Cluster(bus.Cluster).ID
	for _, route := range bus.Routes {
		topic := spoke{
			icon: "layers", name: route.Topic, detail: bus.Cluster, url: TopicURL(cluster, route.Topic),
			members: []string{route.Topic}, Link: route.Kafka, lag: route.Lag, partial: route.Partial,
		}
		topic.blocked = model.Say("Reading blocked")
		if bus.Sends() {
			topic.blocked = model.Say("Sending blocked")
		}
		if model.IsPattern(route.Topic) {
			topic.url = BusURL(bus.ID) // That page lists the topics that the pattern has matched.
		}
		topics = append(topics, topic)

		end := endOf(ctx, d, bus, route)
		if i := slices.IndexFunc(ends, func(known spoke) bool { return known.name == end.name && known.detail == end.detail }); i >= 0 {
			ends[i] = merge([]spoke{ends[i], end})
		} else {
			ends = append(ends, end)
		}
	}
	for i := range ends {
		if ends[i].Trouble == monitor.TroubleFailed {
			ends[i].url = failuresURL(bus.Bus)
		}
	}
	return topics, ends
}

func endOf(ctx context.Context, d *model.Directory, bus monitor.BusReport, route monitor.Route) spoke {
	end := spoke{icon: "table-2", members: route.Tables, Link: route.Database, failed: route.Totals.Failed, blocked: model.Say("Processing blocked")}
	switch {
	case bus.Sends() && len(route.Tables) == 0:
		end.icon = "send"
		end.members = []string{"tidemark.send"}
		end.detail = t(ctx, "Called from SQL")
		end.url = producerURL(bus.ID)
	case bus.Sends():
		end.detail = t(ctx, "Changed rows")
		end.url = producerURL(bus.ID)
	case route.RuleSet != nil:
		end.detail = t(ctx, "by rules %v", route.RuleSet.Name)
		end.url = fmt.Sprint("/rules/", route.RuleSet.ID)
		if len(route.Tables) == 0 {
			end.members = []string{route.RuleSet.Name}
		}
	default:
		end.icon = "braces"
		end.members = []string{route.Handler.Module + "." + route.Handler.Method}
		end.detail = t(ctx, "Handler")
		end.url = "/modules"
		if module := d.Module(route.Handler.Module); module != nil {
			end.url = fmt.Sprint("/modules/", module.ID)
		}
	}
	end.name = end.members[0]
	if len(end.members) > 1 {
		end.others = len(end.members) - 1
	}
	return end
}

// merge adds up spokes into one, which has the first one's name and the first trouble.
func merge(spokes []spoke) spoke {
	sum := spokes[0]
	sum.members = slices.Clone(sum.members)
	for _, s := range spokes[1:] {
		for _, member := range s.members {
			if !slices.Contains(sum.members, member) {
				sum.members = append(sum.members, member)
			}
		}
		sum.Rate = monitor.AddKnown(sum.Rate, s.Rate)
		sum.lag = monitor.AddKnown(sum.lag, s.lag)
		sum.partial = sum.partial || s.partial
		sum.failed += s.failed
		if sum.Trouble == "" {
			sum.Trouble = s.Trouble
			sum.Cause = s.Cause
		}
	}
	return sum
}

// atMost folds the spokes that do not fit into one. Those in trouble are the last to be folded.
func atMost(ctx context.Context, spokes []spoke, url string) []spoke {
	if len(spokes) <= mostSpokes {
		return spokes
	}
	var troubled, well []spoke
	for _, s := range spokes {
		if s.Trouble != "" {
			troubled = append(troubled, s)
		} else {
			well = append(well, s)
		}
	}
	spokes = slices.Concat(troubled, well)
	rest := merge(spokes[mostSpokes-1:])
	rest.name = t(ctx, "%v more", len(rest.members))
	rest.detail = someOf(rest.members)
	rest.url = url
	rest.others = 0
	return append(spokes[:mostSpokes-1], rest)
}

// troubleLook is how a spoke's trouble is shown. Its label is zero if there is none.
func (s spoke) troubleLook() look {
	switch s.Trouble {
	case monitor.TroubleError:
		return look{model.Say("Error"), toneBad, "triangle-alert"}
	case monitor.TroubleBlocked:
		return look{s.blocked, toneWarn, "ban"}
	case monitor.TroubleStalled:
		return look{model.Say("Stalled"), toneBad, "circle-pause"}
	case monitor.TroubleFailed:
		return look{model.Say("Failed messages: %v", s.failed), toneWarn, "triangle-alert"}
	}
	return look{}
}

// caption is the node's second line.
func (s spoke) caption(ctx context.Context) string {
	var parts []string
	if s.Trouble != "" {
		parts = append(parts, say(ctx, s.troubleLook().label))
	}
	if s.lag != nil {
		parts = append(parts, t(ctx, "Lag %v", lagText(ctx, s.lag, s.partial)))
	}
	return cmp.Or(strings.Join(parts, " · "), s.detail)
}

// tooltip has in full what the node may have cut short.
func (s spoke) tooltip(ctx context.Context) string {
	if s.Trouble == "" || s.Trouble == monitor.TroubleFailed {
		return someOf(s.members)
	}
	return someOf(s.members) + "\n" + say(ctx, s.Cause)
}

// busNote says why a bus is not simply flowing, or else what it works through.
func busNote(ctx context.Context, bus monitor.BusReport) string {
	switch why := bus.Why(); {
	case bus.FailedRun != nil && (bus.IsFailing || bus.State == monitor.StateStopped):
		return t(ctx, "Last run: %v", bus.FailedRun.Reason)
	case len(bus.Reasons) == 0 && len(bus.Warnings) > 0:
		return say(ctx, bus.Warnings[0].Phrase)
	case !why.IsZero():
		return say(ctx, why)
	case bus.Totals.Failed > 0:
		return t(ctx, "Failed messages: %v", count(ctx, bus.Totals.Failed))
	case bus.Sends():
		return t(ctx, "Queued: %v", count(ctx, bus.Queue.Queued))
	}
	return t(ctx, "Backlog: %v", count(ctx, bus.Totals.Backlog()))
}

// withShortNames cuts the middle out of each long name in a bus's note. A note often begins with a name, and has only a
// line or two, so the name would hide the reason.
func withShortNames(note string, d *model.Directory, bus monitor.BusReport) string {
	const longest, keptAtStart, keptAtEnd = 20, 9, 8
	names := []string{bus.Name, bus.Cluster}
	for _, consumer := range d.Consumers {
		if consumer.Group == bus.Group {
			names = append(names, consumer.Name)
		}
	}
	for _, route := range bus.Routes {
		names = append(names, route.Topic)
	}
	// One name may be a part of another.
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	for _, name := range names {
		if letters := []rune(name); len(letters) > longest {
			note = strings.ReplaceAll(note, name, string(letters[:keptAtStart])+"…"+string(letters[len(letters)-keptAtEnd:]))
		}
	}
	return note
}

func perSecond(ctx context.Context, rate *float64) string {
	if rate == nil {
		return unknown
	}
	return t(ctx, "%v/s", ViewerOf(ctx).Language.Rate(*rate))
}
