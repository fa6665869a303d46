package web

import (
	"context"
	"errors"

	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	browse "tidemark/internal/service/topic"
	"tidemark/internal/service/trial"
	"tidemark/templates"
)

// readable returns a body as people read it: decoded by its schema if it has one, and the encoding that it is then in.
func (c *Console) readable(d *model.Directory, consumer *model.Consumer, topic string, body []byte) ([]byte, payload.Encoding) {
	decoder := payload.Decoder{Encoding: browse.EncodingOf(consumer, topic)}
	if consumer != nil && d.Cluster(consumer.Cluster) != nil {
		if schemas, err := c.Clients.RegistryOf(d, consumer); err == nil {
			decoder.Registry = schemas
		}
	}
	decoded, _ := decoder.Body(body) // A body that does not follow its schema is shown as it was sent.
	return decoded.Data, decoded.Encoding
}

// sourceOf is how the consumer processes a topic.
func (c *Console) sourceOf(d *model.Directory, consumer *model.Consumer, s model.Subscription) (source handler.RouteSpec, err error) {
	source = handler.RouteSpec{Subscription: s, Binary: consumer.Binary}
	source.Registry, err = c.Clients.RegistryOf(d, consumer)
	return source, err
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
	subscription := typed.Topics[index]
	t := trial.Trial{Directory: d, Origin: model.Origin{Consumer: typed.Name}, Confirmed: confirmed}
	var err error
	if t.Origin.TopicPartition, t.Message, err = c.newest(ctx, d, typed.Group, subscription.Topic); err == nil {
		t.RouteSpec, err = c.sourceOf(d, &typed, subscription)
	}
	if err == nil && d.RuleSet(subscription.Rules) == nil {
		err = model.Require("method", subscription.Handler.Method != "")
	}
	view, err := c.try(ctx, t, err)
	if t.Message.Body != nil {
		view.Source = model.Say("The newest message: %v, offset %v", t.Origin.Title(), t.Message.Offset)
		view.Body = new(templates.BytesOf(c.readable(d, &typed, subscription.Topic, t.Message.Body)))
	}
	return view, err
}
