package directory

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// resolve turns the file's entries into the directory's, with the ids, secrets and blocks of those that exist.
func (e Editor) resolve(file *File, present *model.Directory) (*model.Directory, error) {
	wanted := &model.Directory{}
	for _, entry := range file.Clusters {
		old := valueOr(present.Cluster(string(entry.Name)), model.Cluster{})
		cluster := model.Cluster{ID: old.ID, Name: string(entry.Name), Nodes: convertAll[string](entry.Nodes)}
		var err error
		if cluster.Parameters, err = e.parameters(entry.Parameters, old.Parameters); err != nil {
			return nil, model.Within(cluster.Title(), err)
		}
		wanted.Clusters = append(wanted.Clusters, cluster)
	}
	for _, entry := range file.Buses {
		bus, err := e.resolveBus(entry, present)
		if err != nil {
			return nil, model.Within(bus.Title(), err)
		}
		wanted.Buses = append(wanted.Buses, bus)
	}
	for _, entry := range file.Dispatchers {
		wanted.Dispatchers = append(wanted.Dispatchers, model.Dispatcher{
			ID: valueOr(present.Dispatcher(string(entry.Name)), model.Dispatcher{}).ID, Name: string(entry.Name),
			TransportThreads:  int(valueOr(entry.TransportThreads, model.DefaultTransportThreads)),
			ProcessingThreads: int(valueOr(entry.ProcessingThreads, model.DefaultProcessingThreads)),
		})
		for _, member := range entry.Consumers {
			consumer, err := e.resolveConsumer(member, string(entry.Name), present)
			if err != nil {
				return nil, model.Within(consumer.Title(), err)
			}
			wanted.Consumers = append(wanted.Consumers, consumer)
		}
	}
	for _, entry := range file.Modules {
		module, err := e.resolveModule(entry, present)
		if err != nil {
			return nil, model.Within(module.Title(), err)
		}
		wanted.Modules = append(wanted.Modules, module)
	}
	for _, entry := range file.Rules {
		wanted.RuleSets = append(wanted.RuleSets, resolveRules(entry, present))
	}
	return wanted, nil
}

// resolveBus finds a bus by its cluster and group id, so that a file can rename it.
func (e Editor) resolveBus(entry busEntry, present *model.Directory) (bus model.Bus, err error) {
	group := model.Group{Cluster: string(entry.Cluster), GroupID: string(cmp.Or(entry.GroupID, entry.Name))}
	old := valueOr(present.BusOf(group), model.Bus{})
	bus = model.Bus{
		ID: old.ID, Name: string(cmp.Or(entry.Name, entry.GroupID)), Group: group, Schedule: model.Schedule(entry.Schedule),
		PastEnd: cmp.Or(model.PastEnd(entry.PastEnd), model.PastEndToEnd), PublishPositions: bool(entry.PublishPositions),
	}
	if namesake := present.Bus(bus.Name); namesake != nil && old.ID == 0 {
		return bus, model.Refuse(model.Conflict,
			"it is group %v on cluster %v, and its positions mean nothing elsewhere; give the new bus another name", namesake.GroupID, namesake.Cluster)
	}
	bus.Parameters, err = e.parameters(entry.Parameters, old.Parameters)
	return bus, err
}

func (e Editor) resolveConsumer(entry consumerEntry, dispatcher string, present *model.Directory) (consumer model.Consumer, err error) {
	old := valueOr(present.Consumer(string(entry.Name)), model.Consumer{})
	consumer = model.Consumer{
		ID: old.ID, Name: string(entry.Name), Dispatcher: dispatcher,
		Group:       model.Group{Cluster: string(entry.Cluster), GroupID: string(entry.GroupID)},
		WaitTimeout: time.Duration(valueOr(entry.WaitTimeoutMS, number(model.DefaultWaitTimeout.Milliseconds()))) * time.Millisecond,
		Binary:      bool(entry.Binary), Idempotent: bool(entry.Idempotent), Order: cmp.Or(model.Order(entry.Order), model.OrderPartition),
		ReadingBlocked:    bool(valueOr(entry.ReadingBlocked, flag(old.ReadingBlocked))),
		ProcessingBlocked: bool(valueOr(entry.ProcessingBlocked, flag(old.ProcessingBlocked))),
	}
	for _, topic := range entry.Topics {
		handler := valueOr(topic.Handler, handlerEntry{})
		subscription := model.Subscription{
			Topic: string(topic.Topic), Encoding: strings.ToLower(cmp.Or(string(topic.Encoding), model.DefaultEncoding)),
			Handler: model.Handler{Module: string(handler.Module), Method: string(handler.Method)},
			Rules:   string(valueOr(topic.Conversion, conversionEntry{}).Rules),
			Format:  string(valueOr(topic.Conversion, conversionEntry{}).Format),
		}
		if subscription.Start, err = model.ParseStart(cmp.Or(string(topic.Start), string(model.StartEarliest)), time.UTC); err != nil {
			return consumer, model.Within(subscription.Title(), err)
		}
		consumer.Topics = append(consumer.Topics, subscription)
	}
	consumer.Parameters, err = e.parameters(entry.Parameters, old.Parameters)
	return consumer, err
}

func resolveRules(entry rulesEntry, present *model.Directory) model.RuleSet {
	return model.RuleSet{
		ID: valueOr(present.RuleSet(string(entry.Name)), model.RuleSet{}).ID, Name: string(entry.Name),
		Timezone: string(entry.Timezone), Objects: resolveObjects(entry.Objects),
	}
}

func (e Editor) resolveModule(entry moduleEntry, present *model.Directory) (module model.Module, err error) {
	old := valueOr(present.Module(string(entry.Name)), model.Module{})
	module = model.Module{ID: old.ID, Name: string(entry.Name), URL: string(entry.URL), Timeout: model.ParseTimeout(string(entry.Timeout))}
	module.Headers, err = e.merged(entry.Headers, old.Headers, func(name string) model.Parameter {
		return model.Parameter{Key: http.CanonicalHeaderKey(name), Header: true}
	})
	return module, err
}

func (e Editor) parameters(written mapping, old model.Parameters) (model.Parameters, error) {
	return e.merged(written, old, func(key string) model.Parameter { return model.Parameter{Key: kafka.Canonical(key)} })
}

// merged keeps a stored secret that is left out or written again unchanged. An empty value removes a parameter.
func (e Editor) merged(written mapping, old model.Parameters, named func(string) model.Parameter) (model.Parameters, error) {
	var given model.Parameters
	for key, value := range written {
		parameter := named(key)
		parameter.Value = string(value)
		if given.Get(parameter.Key) != nil {
			return nil, model.Refuse(model.Invalid, "parameter %v is given under two of its names; remove one", parameter.Key)
		}
		if stored := old.Get(parameter.Key); stored != nil && stored.Sealed != nil {
			if revealed, err := e.Keyring.Open(stored.Sealed); err == nil && revealed == parameter.Value {
				parameter = *stored
			}
		}
		given = append(given, parameter)
	}
	secrets := slices.DeleteFunc(slices.Clone(old), func(p model.Parameter) bool { return !p.IsSecret() })
	return slices.DeleteFunc(secrets.With(given), func(p model.Parameter) bool { return p.Value == "" && p.Sealed == nil }), nil
}
