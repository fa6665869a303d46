package directory

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/handler"
	"tidemark/internal/model"
)

// protectHandlers refuses an edit that would send a topic's messages elsewhere without touching its consumer.
// A handler's module is looked up among Go handlers, then HTTP modules, then schemas, so adding, renaming or deleting
// an HTTP module can change what a handler means.
func protectHandlers(ctx context.Context, tx pgx.Tx, before, after *model.Directory) error {
	var (
		module    string
		consumers []string
	)
	for _, consumer := range after.Consumers {
		for _, subscription := range consumer.Topics {
			diverted, err := isDiverted(ctx, tx, before, after, consumer, subscription)
			if err != nil {
				return err
			}
			// One module is reported at a time.
			if diverted && (module == "" || module == subscription.Handler.Module) {
				module = subscription.Handler.Module
				consumers = append(consumers, consumer.Name)
			}
		}
	}
	if len(consumers) == 0 {
		return nil
	}
	slices.Sort(consumers)
	names := strings.Join(slices.Compact(consumers), ", ")
	if after.Module(module) == nil {
		return model.Refuse(model.Conflict,
			"without the HTTP module %v, the messages of these consumers would go to the schema of that name: %v; keep the module, or rename it first", module, names)
	}
	return model.Within(after.Module(module).Title(), model.InField("name", model.Refuse(model.Conflict,
		"a schema or a Go handler has this name too, so the messages of these consumers would go elsewhere: %v; choose another name", names)))
}

// isDiverted reports whether a topic keeps its handler, and yet passes between an HTTP module and a function that exists.
func isDiverted(ctx context.Context, tx pgx.Tx, before, after *model.Directory, consumer model.Consumer, subscription model.Subscription) (bool, error) {
	now := subscription.Handler
	old := formerSubscription(before, consumer, subscription.Topic)
	if subscription.Rules != "" || old == nil || old.Rules != "" || old.Handler.Method != now.Method {
		return false, nil
	}
	oldModule := before.Module(old.Handler.Module)
	module := after.Module(now.Module)
	if old.Handler != now {
		followsRenaming := oldModule != nil && module != nil && oldModule.ID == module.ID
		return followsRenaming && isGoHandler(now), nil
	}
	if isGoHandler(now) || (oldModule == nil) == (module == nil) {
		return false, nil
	}
	_, err := handler.NewSQL(ctx, tx, now, handler.Body{})
	if _, missing := errors.AsType[*model.Error](err); missing {
		return false, nil
	}
	return err == nil, err
}

// formerSubscription returns how the consumer, or another of its bus, read a topic before the edit. It is nil if none did.
func formerSubscription(before *model.Directory, consumer model.Consumer, topic string) *model.Subscription {
	for _, old := range before.Consumers {
		if (old.ID == consumer.ID || old.Group == consumer.Group) && old.Subscription(topic) != nil {
			return old.Subscription(topic)
		}
	}
	return nil
}

func isGoHandler(name model.Handler) bool { return slices.Contains(handler.Registered(), name) }
