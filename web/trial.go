package web

import (
	"context"
	"errors"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/trial"
	"tidemark/templates"
)

// encodingOf falls back on UTF-8, since a message is still worth showing when its topic has gone.
func encodingOf(consumer *model.Consumer, topic string) payload.Encoding {
	if consumer != nil && consumer.Subscription(topic) != nil {
		if encoding, err := payload.LookupEncoding(consumer.Subscription(topic).Encoding); err == nil {
			return encoding
		}
	}
	return payload.UTF8()
}

// newest reads a recent message, with the login that the group has.
func (c *Console) newest(ctx context.Context, d *model.Directory, group model.Group, topic string) (model.TopicPartition, model.Message, error) {
	if err := model.All(model.Require("cluster", d.Cluster(group.Cluster) != nil), model.Require("topic", topic != "")); err != nil {
		return model.TopicPartition{}, model.Message{}, err
	}
	client, err := c.Clients.ForGroup(d, group)
	if err != nil {
		return model.TopicPartition{}, model.Message{}, err
	}
	return client.Newest(ctx, topic)
}

// try makes a trial, unless err already prevents it. A refusal becomes part of the view.
func (c *Console) try(ctx context.Context, t trial.Trial, err error) (view templates.TrialView, _ error) {
	if err == nil {
		view.Result, err = t.Run(ctx, c.DB, c.Keyring)
	}
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		return templates.TrialView{Refusal: refusal.Phrase}, nil
	}
	return view, err
}

// tryTopic tries a row of the consumer form, as it is typed, on its topic's newest message.
func (c *Console) tryTopic(ctx context.Context, d *model.Directory, typed model.Consumer, index int, confirmed bool) (templates.TrialView, error) {
	t := trial.Trial{Directory: d, Subscription: typed.Topics[index], Binary: typed.Binary, Origin: model.Origin{Consumer: typed.Name}, Confirmed: confirmed}
	var err error
	if t.Origin.TopicPartition, t.Message, err = c.newest(ctx, d, typed.Group, t.Subscription.Topic); err == nil && d.RuleSet(t.Subscription.Rules) == nil {
		err = model.Require("method", t.Subscription.Handler.Method != "")
	}
	view, err := c.try(ctx, t, err)
	if t.Message.Body != nil {
		view.Source = model.Say("The newest message: %v, offset %v", t.Origin.Title(), t.Message.Offset)
		view.Body = new(templates.BytesOf(t.Message.Body, encodingOf(&typed, t.Subscription.Topic)))
	}
	return view, err
}
