package directory

import (
	"context"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/handler"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// check refuses a directory that could not run, and seals its new secrets. Only what the edit touches is
// checked against the catalog, so that one dropped table does not prevent every other edit.
func (e Editor) check(ctx context.Context, tx pgx.Tx, before, after *model.Directory) error {
	return firstError(
		after.Validate,
		func() error { return e.prepareParameters(after) },
		func() error { return e.checkClusters(before, after) },
		func() error { return checkRules(ctx, tx, before, after) },
		func() error { return e.checkConsumers(ctx, tx, before, after) },
		func() error { return protectMessages(ctx, tx, before, after) },
	)
}

func (e Editor) prepareParameters(d *model.Directory) error {
	for _, cluster := range d.Clusters {
		if err := e.checkAndSeal(cluster.Parameters); err != nil {
			return model.Within(cluster.Title(), err)
		}
	}
	for _, bus := range d.Buses {
		if err := e.checkAndSeal(bus.Parameters); err != nil {
			return model.Within(bus.Title(), err)
		}
	}
	for _, module := range d.Modules {
		if err := e.checkAndSeal(module.Headers); err != nil {
			return model.Within(module.Title(), err)
		}
	}
	for _, consumer := range d.Consumers {
		if err := e.checkAndSeal(consumer.Parameters); err != nil {
			return model.Within(consumer.Title(), err)
		}
	}
	return nil
}

func (e Editor) checkAndSeal(parameters model.Parameters) error {
	var errs []error
	for i, parameter := range parameters {
		var err error
		if parameter.Sealed != nil {
			// A form may have sealed it unchecked. Without the key it is left for whoever has that.
			if parameter.Value, err = e.Keyring.Open(parameter.Sealed); err != nil {
				continue
			}
		}
		if parameter.Header {
			err = handler.CheckHeader(parameter)
		} else {
			err = kafka.CheckParameter(parameter)
		}
		if err == nil && parameter.IsSecret() && parameter.Sealed == nil {
			parameters[i].Value = ""
			parameters[i].Sealed, err = e.Keyring.Seal(parameter.Value)
		}
		errs = append(errs, model.Under("parameters", err))
	}
	return model.All(errs...)
}

// checkClusters looks at a cluster's files. Its parameters need not be complete: a login may be set on a consumer.
func (e Editor) checkClusters(before, after *model.Directory) error {
	for _, cluster := range after.Clusters {
		if old := before.ClusterByID(cluster.ID); old != nil && reflect.DeepEqual(old.Parameters.With(nil), cluster.Parameters.With(nil)) {
			continue
		}
		if settings, err := kafka.Unseal(e.Keyring, cluster.Nodes, cluster.Parameters); err == nil {
			if err := settings.Check(); err != nil {
				return model.Within(cluster.Title(), model.InField("parameters", err))
			}
		}
	}
	return nil
}

func checkRules(ctx context.Context, tx pgx.Tx, before, after *model.Directory) error {
	for _, rules := range after.RuleSets {
		if old := before.RuleSet(rules.Name); old != nil && len(compare(ruleSetFields(*old), ruleSetFields(rules))) == 0 {
			continue
		}
		if _, err := convert.Compile(ctx, tx, rules); err != nil {
			return model.Within(rules.Title(), model.Blame("objects", err))
		}
	}
	return nil
}

func (e Editor) checkConsumers(ctx context.Context, tx pgx.Tx, before, after *model.Directory) error {
	for _, consumer := range after.Consumers {
		old := before.ConsumerByID(consumer.ID)
		if parameters := after.ParametersOf(&consumer); old == nil || !reflect.DeepEqual(parameters, before.ParametersOf(old)) {
			settings, err := kafka.Unseal(e.Keyring, after.Cluster(consumer.Cluster).Nodes, parameters)
			if err == nil {
				err = settings.Check()
			}
			if err != nil {
				return model.Within(consumer.Title(), model.InField("parameters", err))
			}
		}
		for i, subscription := range consumer.Topics {
			if module := subscription.Handler.Module; old != nil && slices.Contains(old.Topics, subscription) && (before.Module(module) == nil) == (after.Module(module) == nil) {
				continue
			}
			if _, err := handler.Compile(ctx, tx, e.Keyring, after, handler.RouteSpec{Subscription: subscription, Binary: consumer.Binary}); err != nil {
				return model.Within(consumer.Title(), consumer.InTopic(i, err))
			}
		}
	}
	return nil
}

// protectMessages refuses an edit that would leave stored messages with nobody to process them,
// and has held messages looked at again when the rule that holds them changes.
func protectMessages(ctx context.Context, tx pgx.Tx, before, after *model.Directory) error {
	for _, old := range before.Consumers {
		now := after.ConsumerByID(old.ID)
		for _, subscription := range old.Topics {
			var err error
			switch {
			case now == nil || after.BusOf(now.Group).ID != before.BusOf(old.Group).ID || now.Subscription(subscription.Topic) == nil:
				err = requireFinished(ctx, tx, old.ID, subscription.Topic)
			case now.Order != old.Order:
				err = store.ReleaseTopic(ctx, tx, before.BusOf(old.Group).ID, subscription.Topic)
			}
			if err != nil {
				return model.Within(old.Title(), err)
			}
		}
	}
	return nil
}

func requireFinished(ctx context.Context, tx pgx.Tx, consumer model.ConsumerID, topic string) error {
	if err := store.RevokeClaims(ctx, tx, consumer, topic); err != nil {
		return err
	}
	unfinished, err := store.HasUnfinished(ctx, tx, consumer, topic)
	if unfinished {
		return model.Refuse(model.Conflict,
			"it has unfinished messages from topic %v, so it must keep that topic on this bus; block its reading and let them finish first", topic)
	}
	return err
}
