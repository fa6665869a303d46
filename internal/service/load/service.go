// Package load takes a topic from "it exists" to "its rows are in tables". Sample reads some of its messages, Propose
// makes a Plan from them, Preview shows what the plan would do with them, and Start carries it out. A person may edit
// the plan between any two steps. All of it is editing the directory, so every method needs an administrator.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/convert"
	"tidemark/internal/convert/sink"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/registry"
	"tidemark/internal/secret"
	"tidemark/internal/service/bus"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
	"tidemark/internal/service/topic"
	"tidemark/internal/store"
)

// Service proposes tables and rules for a topic, and creates them.
type Service struct {
	db        *store.DB
	clients   *kafka.Clients
	keyring   secret.Keyring
	topics    *topic.Service
	directory *directory.Service
	buses     *bus.Service
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients, keyring secret.Keyring) *Service {
	return &Service{
		db: db, clients: clients, keyring: keyring,
		topics: topic.New(db, clients), directory: directory.New(db, clients, keyring), buses: bus.New(db, clients),
	}
}

// Source is the topic to load.
type Source struct{ Cluster, Topic string }

// Samples are a topic's newest messages as they were sent, oldest first.
type Samples struct {
	Source
	Messages []topic.Message
	// Notes say which partitions could not be read.
	Notes []model.Phrase

	directory *model.Directory
	registry  *registry.Registry
}

// The bounds of a sample.
const (
	mostSamples     = 300
	mostSampleBytes = 4 << 20
	sampleTime      = 5 * time.Second
)

var errEnough = errors.New("the sample is large enough")

// Sample reads a topic's newest messages, and refuses a topic that has none.
func (s *Service) Sample(ctx context.Context, actor model.Actor, source Source) (Samples, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return Samples{}, err
	}
	d, err := s.db.Directory(ctx)
	if err != nil {
		return Samples{}, err
	}
	cluster, err := d.RequireCluster(source.Cluster)
	if err != nil {
		return Samples{}, err
	}
	samples := Samples{Source: source, directory: d}
	if samples.registry, err = s.clients.RegistryOf(d, &model.Consumer{Group: model.Group{Cluster: cluster.Name}}); err != nil {
		return Samples{}, err
	}
	size := 0
	query := topic.Query{Topic: source.Topic, Backward: true, Limit: mostSamples, Budget: sampleTime, Whole: true, AsSent: true}
	progress, err := s.topics.Scan(ctx, actor, cluster.ID, query, func(m topic.Message) error {
		samples.Messages = append(samples.Messages, m)
		size += m.Size
		if size > mostSampleBytes {
			return errEnough
		}
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, errEnough):
		return Samples{}, err
	case len(samples.Messages) == 0 && progress.Incomplete != nil:
		return Samples{}, progress.Incomplete
	case len(samples.Messages) == 0:
		return Samples{}, model.Refuse(model.Invalid, "topic %v has no messages to draft from; produce one first", source.Topic)
	}
	slices.Reverse(samples.Messages)
	samples.Notes = progress.Notes
	return samples, nil
}

// Plan is what Start creates. The consumer is named like the rule set, and reads the topic from its beginning.
type Plan struct {
	Source
	// DDL is empty if the tables exist.
	DDL   string
	Rules model.RuleSet
	// GroupID chooses the bus, which is created if there is none.
	GroupID string
	// Encoding is UTF-8 if it is empty.
	Encoding string
}

// Proposal is a first version of a plan.
type Proposal struct {
	Plan
	// Format names what the samples were recognised as.
	Format model.Phrase
	// Guesses say what the plan assumes that the samples do not prove, and Omissions what it leaves out.
	Guesses, Omissions []model.Phrase
}

// Propose designs tables for the samples. If a table is named and exists, it drafts a rule for that one instead. If
// it does not exist, the new table gets its name.
func (s *Service) Propose(ctx context.Context, actor model.Actor, samples Samples, table string) (Proposal, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return Proposal{}, err
	}
	proposal := Proposal{Plan: samples.namedPlan()}
	read, err := samples.read(&proposal)
	if err != nil {
		return Proposal{}, err
	}
	proposal.Format = read.Format
	proposal.Rules.Conventions = read.Conventions
	placement, propose, err := sink.PlaceTables(ctx, s.db, samples.Topic, table)
	if err != nil {
		return Proposal{}, model.InField("table", err)
	}
	if propose {
		designed := read.Propose(placement)
		proposal.DDL = designed.DDL
		proposal.Rules.Objects = designed.Objects
		proposal.Guesses = append(proposal.Guesses, designed.Guesses...)
		proposal.Omissions = designed.Omissions
		return proposal, nil
	}

	draft, err := sink.DraftFor(ctx, s.db, table, read)
	if err != nil {
		return Proposal{}, model.InField("table", err)
	}
	proposal.Rules.Objects = []model.ObjectRule{draft.Rule}
	proposal.Guesses = append(proposal.Guesses, draft.Guesses...)
	if len(draft.Unfilled) > 0 {
		proposal.Omissions = append(proposal.Omissions, model.Say("Columns with no field: %v", strings.Join(draft.Unfilled, ", ")))
	}
	if len(draft.Unused) > 0 {
		proposal.Omissions = append(proposal.Omissions, model.Say("Fields with no column: %v", strings.Join(draft.Unused, ", ")))
	}
	return proposal, nil
}

// namedPlan chooses names that nothing has, so that applying the plan replaces nothing and starts no other consumer.
func (s Samples) namedPlan() Plan {
	const groupPrefix, longest = "tidemark-", 200
	d := s.directory
	base := s.Topic[:min(len(s.Topic), longest)]
	name := base
	isTaken := func() bool {
		group := model.Group{Cluster: s.Cluster, GroupID: groupPrefix + name}
		return d.RuleSet(name) != nil || d.Consumer(name) != nil || d.BusOf(group) != nil
	}
	for n := 2; isTaken(); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return Plan{Source: s.Source, Rules: model.RuleSet{Name: name}, GroupID: groupPrefix + name}
}

// read decodes the samples and chooses the proposal's encoding: that of a consumer of the topic, or UTF-8, or else
// the one that 1C uses.
func (s Samples) read(proposal *Proposal) (*convert.Samples, error) {
	const fallback = "windows-1251"
	encoding := payload.EncodingOf(s.directory.ReaderOf(s.Cluster, s.Topic), s.Topic)
	proposal.Encoding = encoding.Name()
	read, err := s.readIn(encoding)
	if err == nil {
		return read, nil
	}
	if other, lookupErr := payload.LookupEncoding(fallback); lookupErr == nil {
		if read, otherErr := s.readIn(other); otherErr == nil {
			proposal.Encoding = fallback
			proposal.Guesses = append(proposal.Guesses, model.Say("the messages are not in %v, and are taken to be in %v", encoding.Name(), fallback))
			return read, nil
		}
	}
	return nil, model.Refuse(model.Invalid, "no table can be drafted from the messages of topic %v: %v", s.Topic, err)
}

func (s Samples) readIn(encoding payload.Encoding) (*convert.Samples, error) {
	decoder := payload.Decoder{Topic: s.Topic, Encoding: encoding, Registry: s.registry, WaitUntil: time.Now().Add(registry.Patience)}
	var (
		decoded  []payload.Message
		failures []error
	)
	for i := range s.Messages {
		m, err := decoder.Message(&s.Messages[i].Message)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		decoded = append(decoded, m)
	}
	if len(failures) > len(decoded) {
		return nil, failures[0]
	}
	return convert.ReadSamples(decoded)
}

func (p Plan) subscription() model.Subscription {
	encoding := strings.ToLower(cmp.Or(p.Encoding, model.DefaultEncoding))
	return model.Subscription{Topic: p.Topic, Start: model.StartEarliest, Encoding: encoding, Rules: p.Rules.Name}
}

// addition puts the consumer on the directory's first dispatcher, or on a new one if it has none.
func (p Plan) addition(d *model.Directory) directory.Addition {
	dispatcher := model.Dispatcher{Name: "default", TransportThreads: model.DefaultTransportThreads, ProcessingThreads: model.DefaultProcessingThreads}
	if len(d.Dispatchers) > 0 {
		dispatcher = d.Dispatchers[0]
	}
	return directory.Addition{
		DDL: p.DDL, Rules: p.Rules, Dispatcher: dispatcher,
		Consumer: model.Consumer{
			Name: p.Rules.Name, Dispatcher: dispatcher.Name, Group: model.Group{Cluster: p.Cluster, GroupID: p.GroupID},
			WaitTimeout: model.DefaultWaitTimeout, Order: model.OrderPartition, Topics: []model.Subscription{p.subscription()},
		},
	}
}

// File describes a plan's entries for `tidemark apply`. Its DDL must be run first.
func (s *Service) File(ctx context.Context, actor model.Actor, plan Plan) (*configfile.File, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return nil, err
	}
	d, err := s.db.Directory(ctx)
	if err != nil {
		return nil, err
	}
	added := plan.addition(d)
	return configfile.Export(&model.Directory{
		Dispatchers: []model.Dispatcher{added.Dispatcher}, Consumers: []model.Consumer{added.Consumer}, RuleSets: []model.RuleSet{added.Rules},
	}), nil
}

// Start creates a plan's tables and entries in one transaction, and then starts its bus.
func (s *Service) Start(ctx context.Context, actor model.Actor, plan Plan) (model.BusID, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return 0, err
	}
	d, err := s.db.Directory(ctx)
	if err != nil {
		return 0, err
	}
	added := plan.addition(d)
	if err := s.directory.Add(ctx, actor, added); err != nil {
		return 0, err
	}
	if d, err = s.db.Directory(ctx); err != nil {
		return 0, err
	}
	created := d.BusOf(added.Consumer.Group)
	if created == nil {
		return 0, model.ErrDeletedMeanwhile
	}
	_, err = s.buses.Start(ctx, actor, created.ID)
	return created.ID, err
}
