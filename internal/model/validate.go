package model

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxThreads     = 256
	maxNameLength  = 249
	minWaitTimeout = 10 * time.Millisecond
	maxWaitTimeout = time.Minute
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Validate checks every rule that needs neither Kafka nor the database's catalog.
func (d *Directory) Validate() error {
	return cmp.Or(
		validateEach(d.Clusters, Cluster.validate),
		validateEach(d.Dispatchers, Dispatcher.validate),
		validateEach(d.RuleSets, RuleSet.validate),
		validateEach(d.Consumers, d.validateConsumer),
		validateEach(d.Buses, d.validateBus),
	)
}

// Entry is anything in the directory.
type Entry interface {
	// Title names the entry in errors and in the journal.
	Title() Phrase
}

// Title implements Entry.
func (c Cluster) Title() Phrase { return Say("cluster %v", c.Name) }

// Title implements Entry.
func (b Bus) Title() Phrase { return Say("bus %v", b.Name) }

// Title implements Entry.
func (d Dispatcher) Title() Phrase { return Say("dispatcher %v", d.Name) }

// Title implements Entry.
func (c Consumer) Title() Phrase { return Say("consumer %v", c.Name) }

// Title implements Entry.
func (r RuleSet) Title() Phrase { return Say("rule set %v", r.Name) }

// Title implements Entry.
func (s Subscription) Title() Phrase { return Say("topic %v", s.Topic) }

// RequireDistinct refuses two entries with one name.
func RequireDistinct[E Entry](entries []E) error {
	seen := make(map[string]bool, len(entries))
	for _, entry := range entries {
		title := entry.Title()
		if seen[title.String()] {
			return Refuse(Invalid, "%v appears twice; remove or rename one", title)
		}
		seen[title.String()] = true
	}
	return nil
}

func validateEach[E Entry](entries []E, validate func(E) error) error {
	for _, entry := range entries {
		if err := validate(entry); err != nil {
			return Within(entry.Title(), err)
		}
	}
	return RequireDistinct(entries)
}

func validateName(field, name string) error {
	switch {
	case name == "":
		return Refuse(Invalid, "%v is required", field)
	case utf8.RuneCountInString(name) > maxNameLength:
		return Refuse(Invalid, "%v is longer than %v characters", field, maxNameLength)
	case strings.TrimSpace(name) != name || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Refuse(Invalid, "%v has spaces at its ends or unprintable characters; remove them", field)
	}
	return nil
}

func (c Cluster) validate() error {
	if len(c.Nodes) == 0 {
		return Refuse(Invalid, "%v is required", "nodes")
	}
	for _, node := range c.Nodes {
		host, port, err := net.SplitHostPort(node)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if err != nil || portErr != nil || number == 0 || host == "" || strings.ContainsAny(host, " /,") {
			return Refuse(Invalid, "node %v is not host:port, such as kafka1:9092", node)
		}
	}
	return validateName("name", c.Name)
}

func (d Dispatcher) validate() error {
	return cmp.Or(
		validateName("name", d.Name),
		RequireBetween("transport_threads", int64(d.TransportThreads), 1, maxThreads),
		RequireBetween("processing_threads", int64(d.ProcessingThreads), 1, maxThreads),
	)
}

// RequireBetween refuses a number outside low to high, both included.
func RequireBetween(field string, value, low, high int64) error {
	if value < low || value > high {
		return Refuse(Invalid, "%v is %v; it must be from %v to %v", field, value, low, high)
	}
	return nil
}

// RequireOneOf refuses a value that is not among those allowed.
func RequireOneOf[S ~string](field string, value S, allowed ...S) error {
	if find(allowed, func(s S) bool { return s == value }) == nil {
		return Refuse(Invalid, "%v is %v; %v", field, value, choices(allowed, func(s S) string { return string(s) }))
	}
	return nil
}

func (r RuleSet) validate() error {
	if len(r.Objects) == 0 {
		return Refuse(Invalid, "%v is required", "objects")
	}
	for _, object := range r.Objects {
		if object.Table == "" {
			return Refuse(Invalid, "%v is required", "table")
		}
	}
	_, err := r.Location()
	return cmp.Or(validateName("name", r.Name), err)
}

func (d *Directory) validateGroup(group Group) error {
	if err := cmp.Or(validateName("cluster", group.Cluster), validateName("group_id", group.GroupID)); err != nil {
		return err
	}
	if d.Cluster(group.Cluster) == nil {
		return Refuse(Invalid, "there is no cluster named %v; %v", group.Cluster, choices(d.Clusters, func(c Cluster) string { return c.Name }))
	}
	return nil
}

func (d *Directory) validateBus(b Bus) error {
	if first := d.BusOf(b.Group); first.Name != b.Name {
		return Refuse(Invalid, "bus %v already has this cluster and group id; remove one of the two", first.Name)
	}
	if b.Schedule != "" {
		if _, err := b.Schedule.Next(time.Now()); err != nil {
			return err
		}
	}
	return cmp.Or(
		validateName("name", b.Name),
		d.validateGroup(b.Group),
		RequireOneOf("past_end", b.PastEnd, PastEndToEnd, PastEndToBeginning),
	)
}

func (d *Directory) validateConsumer(c Consumer) error {
	if d.Dispatcher(c.Dispatcher) == nil {
		return Refuse(Invalid, "there is no dispatcher named %v; %v", c.Dispatcher, choices(d.Dispatchers, func(p Dispatcher) string { return p.Name }))
	}
	return cmp.Or(
		validateName("name", c.Name),
		d.validateGroup(c.Group),
		RequireBetween("wait_timeout_ms", c.WaitTimeout.Milliseconds(), minWaitTimeout.Milliseconds(), maxWaitTimeout.Milliseconds()),
		RequireOneOf("order", c.Order, OrderPartition, OrderStrict, OrderKey),
		validateEach(c.Topics, func(s Subscription) error { return cmp.Or(d.validateSubscription(s), d.validateSharing(c, s)) }),
	)
}

func (d *Directory) validateSubscription(s Subscription) error {
	switch {
	case !topicName.MatchString(s.Topic):
		return Refuse(Invalid, "a topic's name is 1 to 249 Latin letters, digits, dots, underscores and hyphens")
	case (s.Handler == Handler{}) == (s.Rules == ""):
		return Refuse(Invalid, "give either a handler or a conversion")
	case s.Rules == "":
		return cmp.Or(validateName("module", s.Handler.Module), validateName("method", s.Handler.Method))
	case d.RuleSet(s.Rules) == nil:
		return Refuse(Invalid, "there is no rule set named %v; %v", s.Rules, choices(d.RuleSets, func(r RuleSet) string { return r.Name }))
	}
	return nil
}

// validateSharing holds because order and start belong to the bus and topic, whichever consumer has a partition.
func (d *Directory) validateSharing(c Consumer, s Subscription) error {
	for _, other := range d.ConsumersOf(c.Group) {
		if shared := other.Subscription(s.Topic); shared != nil && other.Name != c.Name && (other.Order != c.Order || shared.Start != s.Start) {
			return Refuse(Invalid, "consumer %v shares this topic on the same bus; give both the same order and start, or use another group id", other.Name)
		}
	}
	return nil
}

func choices[T any](items []T, name func(T) string) Phrase {
	const shown = 10
	if len(items) == 0 {
		return Say("none is defined yet")
	}
	var names []string
	for _, item := range items[:min(len(items), shown)] {
		names = append(names, name(item))
	}
	if len(items) > shown {
		names = append(names, "…")
	}
	return Say("choose from: %v", strings.Join(names, ", "))
}
