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

// VersionOf leaves out a consumer's blocks, which are commands and not fields.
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
	case model.Consumer:
		entry.ReadingBlocked, entry.ProcessingBlocked = false, false
		fields = consumerFields(entry)
	}
	return Version(fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", fields))))
}

// put places an entry first among its kind, in place of the stored one if it has one, and returns what it replaced.
func put[E model.Entry](entries *[]E, stored *E, isNew bool, entry E, seen Version) (old E, err error) {
	switch {
	case isNew:
	case stored == nil:
		return old, model.ErrDeletedMeanwhile
	case VersionOf(*stored) != seen:
		return old, model.ErrEditedMeanwhile
	default:
		old = *stored
		remove(entries, old)
	}
	if slices.ContainsFunc(*entries, func(other E) bool { return other.Title().String() == entry.Title().String() }) {
		return old, model.InField("name", model.Refuse(model.Conflict, "this name is taken; choose another"))
	}
	*entries = slices.Insert(*entries, 0, entry)
	return old, nil
}

func remove[E model.Entry](entries *[]E, gone E) {
	*entries = slices.DeleteFunc(*entries, func(entry E) bool { return entry.Title().String() == gone.Title().String() })
}

// rename follows an entry's new name in a field that refers to it.
func rename(reference *string, from, to string) {
	if from != "" && *reference == from {
		*reference = to
	}
}

func (e Editor) change(ctx context.Context, change func(d *model.Directory) error) error {
	_, err := e.edit(ctx, func(_ pgx.Tx, d *model.Directory) error { return change(d) })
	return err
}

// SaveCluster creates a cluster, or replaces the version that was seen.
func (e Editor) SaveCluster(ctx context.Context, cluster model.Cluster, seen Version) error {
	return e.change(ctx, func(d *model.Directory) error {
		old, err := put(&d.Clusters, d.ClusterByID(cluster.ID), cluster.ID == 0, cluster, seen)
		for i := range d.Buses {
			rename(&d.Buses[i].Cluster, old.Name, cluster.Name)
		}
		for i := range d.Consumers {
			rename(&d.Consumers[i].Cluster, old.Name, cluster.Name)
		}
		return err
	})
}

// SaveBus replaces the version of a bus that was seen. Its cluster and group id stay.
func (e Editor) SaveBus(ctx context.Context, bus model.Bus, seen Version) error {
	return e.change(ctx, func(d *model.Directory) error {
		old, err := put(&d.Buses, d.BusByID(bus.ID), false, bus, seen)
		if err == nil {
			d.Buses[0].Group = old.Group
		}
		return err
	})
}

// SaveDispatcher creates a dispatcher, or replaces the version that was seen.
func (e Editor) SaveDispatcher(ctx context.Context, dispatcher model.Dispatcher, seen Version) error {
	return e.change(ctx, func(d *model.Directory) error {
		old, err := put(&d.Dispatchers, d.DispatcherByID(dispatcher.ID), dispatcher.ID == 0, dispatcher, seen)
		for i := range d.Consumers {
			rename(&d.Consumers[i].Dispatcher, old.Name, dispatcher.Name)
		}
		return err
	})
}

// SaveConsumer creates a consumer, or replaces the version that was seen. Its blocks stay.
func (e Editor) SaveConsumer(ctx context.Context, consumer model.Consumer, seen Version) error {
	return e.change(ctx, func(d *model.Directory) error {
		old, err := put(&d.Consumers, d.ConsumerByID(consumer.ID), consumer.ID == 0, consumer, seen)
		if err == nil {
			d.Consumers[0].ReadingBlocked, d.Consumers[0].ProcessingBlocked = old.ReadingBlocked, old.ProcessingBlocked
		}
		return err
	})
}

// SaveRuleSet creates a rule set, or replaces the version that was seen.
func (e Editor) SaveRuleSet(ctx context.Context, rules model.RuleSet, seen Version) error {
	return e.change(ctx, func(d *model.Directory) error {
		old, err := put(&d.RuleSets, d.RuleSetByID(rules.ID), rules.ID == 0, rules, seen)
		eachSubscription(d, func(s *model.Subscription) { rename(&s.Rules, old.Name, rules.Name) })
		return err
	})
}

// SaveModule creates a module, or replaces the version that was seen.
func (e Editor) SaveModule(ctx context.Context, module model.Module, seen Version) error {
	return e.change(ctx, func(d *model.Directory) error {
		old, err := put(&d.Modules, d.ModuleByID(module.ID), module.ID == 0, module, seen)
		eachSubscription(d, func(s *model.Subscription) { rename(&s.Handler.Module, old.Name, module.Name) })
		return err
	})
}

func eachSubscription(d *model.Directory, visit func(*model.Subscription)) {
	for _, consumer := range d.Consumers {
		for i := range consumer.Topics {
			visit(&consumer.Topics[i])
		}
	}
}
