package directory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// Version fingerprints an entry as a form shows it, so that saving can tell that someone else has edited it.
type Version string

// VersionOf returns an entry's version. It leaves out a consumer's blocks, so that an operator who blocks a consumer
// does not spoil a form that someone has open.
func VersionOf(entry model.Entry) Version {
	var fields []field
	switch entry := entry.(type) {
	case model.Cluster:
		fields = clusterFields(entry)
	case model.Bus:
		fields = busFields(entry)
	case model.Dispatcher:
		fields = dispatcherFields(entry)
	case model.RuleSet:
		fields = ruleSetFields(entry)
	case model.Module:
		fields = moduleFields(entry)
	case model.Producer:
		entry.Blocked = false
		fields = producerFields(entry)
	case model.Consumer:
		entry.ReadingBlocked = false
		entry.ProcessingBlocked = false
		fields = consumerFields(entry)
	}
	return Version(fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", fields))))
}

// SaveOptions go with an entry that is being saved.
type SaveOptions struct {
	// Seen is the version that the edit began from. The edit is refused if the stored entry has another.
	// A new entry, whose id is zero, needs none.
	Seen Version
	// DryRun makes the checks, and saves nothing.
	DryRun bool
	// CarryPositions is for a consumer whose group id changes: it takes its positions along. See [Regrouping].
	CarryPositions bool
	// IfUnchanged, unless it is nil, is called if the entry was already stored just so.
	IfUnchanged func()
}

func (o SaveOptions) report(changed bool) {
	if !changed && o.IfUnchanged != nil {
		o.IfUnchanged()
	}
}

func (s *Service) saveEntry(ctx context.Context, actor model.Actor, options SaveOptions, change changeFunc) error {
	changes, err := s.edit(ctx, actor, options.DryRun, change)
	if err == nil {
		options.report(len(changes) > 0)
	}
	return err
}

// SaveCluster creates or replaces a cluster. Its buses and consumers follow a new name.
// Only an administrator may call it.
func (s *Service) SaveCluster(ctx context.Context, actor model.Actor, cluster model.Cluster, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	return s.saveEntry(ctx, actor, options, func(_ pgx.Tx, d *model.Directory) error {
		old, err := put(&d.Clusters, d.ClusterByID(cluster.ID), cluster.ID == 0, cluster, options.Seen)
		if err != nil {
			return err
		}
		for i := range d.Buses {
			rename(&d.Buses[i].Cluster, old.Name, cluster.Name)
		}
		for i := range d.Consumers {
			rename(&d.Consumers[i].Cluster, old.Name, cluster.Name)
		}
		for i := range d.Producers {
			rename(&d.Producers[i].Cluster, old.Name, cluster.Name)
		}
		return nil
	})
}

// SaveBus replaces a bus, but keeps its cluster and group id, to which its positions belong.
// Only an administrator may call it.
func (s *Service) SaveBus(ctx context.Context, actor model.Actor, bus model.Bus, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	return s.saveEntry(ctx, actor, options, func(_ pgx.Tx, d *model.Directory) error {
		stored := d.BusByID(bus.ID)
		if stored == nil {
			return model.ErrDeletedMeanwhile
		}
		bus.Group = stored.Group
		_, err := put(&d.Buses, stored, false, bus, options.Seen)
		return err
	})
}

// SaveDispatcher creates or replaces a dispatcher. Its consumers follow a new name.
// Only an administrator may call it.
func (s *Service) SaveDispatcher(ctx context.Context, actor model.Actor, dispatcher model.Dispatcher, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	return s.saveEntry(ctx, actor, options, func(_ pgx.Tx, d *model.Directory) error {
		old, err := put(&d.Dispatchers, d.DispatcherByID(dispatcher.ID), dispatcher.ID == 0, dispatcher, options.Seen)
		if err != nil {
			return err
		}
		for i := range d.Consumers {
			rename(&d.Consumers[i].Dispatcher, old.Name, dispatcher.Name)
		}
		for i := range d.Producers {
			rename(&d.Producers[i].Dispatcher, old.Name, dispatcher.Name)
		}
		return nil
	})
}

// SaveConsumer creates or replaces a consumer. Its blocks stay as they are: only SetBlocked changes them.
// Only an administrator may call it.
func (s *Service) SaveConsumer(ctx context.Context, actor model.Actor, consumer model.Consumer, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	var before model.Directory
	change := func(_ pgx.Tx, d *model.Directory) error {
		before = model.Directory{Buses: slices.Clone(d.Buses), Consumers: slices.Clone(d.Consumers)}
		old, err := put(&d.Consumers, d.ConsumerByID(consumer.ID), consumer.ID == 0, consumer, options.Seen)
		if err != nil {
			return err
		}
		saved := &d.Consumers[0] // That is where put places it.
		saved.ReadingBlocked = old.ReadingBlocked
		saved.ProcessingBlocked = old.ProcessingBlocked
		return nil
	}
	carry := func(tx pgx.Tx) ([]Change, error) {
		if !options.CarryPositions {
			return nil, nil
		}
		return nil, carryPositions(ctx, tx, actor, &before, consumer)
	}
	changes, err := s.editAll(ctx, actor, options.DryRun, change, carry)
	if err == nil {
		options.report(len(changes) > 0)
	}
	return err
}

// SaveRuleSet creates or replaces a rule set. The topics that use it follow a new name.
// Only an administrator may call it.
func (s *Service) SaveRuleSet(ctx context.Context, actor model.Actor, rules model.RuleSet, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	return s.saveEntry(ctx, actor, options, func(_ pgx.Tx, d *model.Directory) error {
		old, err := put(&d.RuleSets, d.RuleSetByID(rules.ID), rules.ID == 0, rules, options.Seen)
		if err != nil {
			return err
		}
		eachSubscription(d, func(topic *model.Subscription) { rename(&topic.Rules, old.Name, rules.Name) })
		return nil
	})
}

// SaveModule creates or replaces an HTTP module. The topics that use it follow a new name.
// Only an administrator may call it.
func (s *Service) SaveModule(ctx context.Context, actor model.Actor, module model.Module, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	return s.saveEntry(ctx, actor, options, func(_ pgx.Tx, d *model.Directory) error {
		old, err := put(&d.Modules, d.ModuleByID(module.ID), module.ID == 0, module, options.Seen)
		if err != nil {
			return err
		}
		eachSubscription(d, func(topic *model.Subscription) {
			// A Go handler hides the module, so its topic has never used it.
			if !isGoHandler(topic.Handler) {
				rename(&topic.Handler.Module, old.Name, module.Name)
			}
		})
		return nil
	})
}

// Stages chooses among a consumer's two stages.
type Stages struct{ Reading, Processing bool }

// SetBlocked blocks or unblocks stages of the consumer with that name. An operator or an administrator may call it.
func (s *Service) SetBlocked(ctx context.Context, actor model.Actor, name string, stages Stages, blocked bool) ([]Change, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return nil, err
	}
	if stages == (Stages{}) {
		return nil, model.Refuse(model.Invalid, "choose the stages by setting reading, processing or both to true")
	}
	return s.edit(ctx, actor, false, func(_ pgx.Tx, d *model.Directory) error {
		consumer, err := d.RequireConsumer(name)
		if err != nil {
			return err
		}
		if stages.Reading {
			consumer.ReadingBlocked = blocked
		}
		if stages.Processing {
			consumer.ProcessingBlocked = blocked
		}
		return nil
	})
}

// put adds an entry to its list in place of the stored one, and returns what it replaced, which is zero for a new entry.
// The entry goes first in the list, so that its own faults are reported before any that it causes in the others.
func put[E model.Entry](entries *[]E, stored *E, isNew bool, entry E, seen Version) (old E, err error) {
	if !isNew {
		if stored == nil {
			return old, model.ErrDeletedMeanwhile
		}
		if VersionOf(*stored) != seen {
			return old, model.ErrEditedMeanwhile
		}
		old = *stored
		remove(entries, old)
	}
	if slices.ContainsFunc(*entries, namedLike(entry)) {
		return old, model.InField("name", model.Refuse(model.Conflict, "this name is taken; choose another"))
	}
	*entries = slices.Insert(*entries, 0, entry)
	return old, nil
}

// namedLike returns a test for entries that have this one's name.
func namedLike[E model.Entry](entry E) func(E) bool {
	title := entry.Title().String()
	return func(other E) bool { return other.Title().String() == title }
}

func remove[E model.Entry](entries *[]E, gone E) {
	*entries = slices.DeleteFunc(*entries, namedLike(gone))
}

// rename follows an entry's new name in a field that refers to it. A new entry has no old name, and renames nothing.
func rename(reference *string, from, to string) {
	if from != "" && *reference == from {
		*reference = to
	}
}

func eachSubscription(d *model.Directory, visit func(*model.Subscription)) {
	for _, consumer := range d.Consumers {
		for i := range consumer.Topics {
			visit(&consumer.Topics[i])
		}
	}
}
