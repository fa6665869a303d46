// Package handler applies messages. A consumer's topic goes either to conversion rules (rules.go), or to the
// application's own code: a SQL function, an HTTP service or a Go function. Compile makes the choice and returns a
// Route, and whoever processes messages sees only its Work.
package handler

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert/sink"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/registry"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Work is messages of one partition on their way to a handler or a table.
type Work interface {
	// Add takes a message. An error is a model.Cancellation, a *model.FaultError or the message's own fault, and adds nothing.
	Add(m *model.Message) error
	// Apply applies the messages in order, and returns those that were cancelled. It may return a *model.CulpritError.
	Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error)
	// Explain words an error of Apply or of the commit, for the message added at index.
	Explain(ctx context.Context, q store.Querier, index int, err error) model.Reason
	// Release says that the work will not be used again.
	Release()
}

// Request is the work of an external route.
type Request interface {
	Work
	// AddWithKey is Add for a message with its own idempotency key. It may also return ErrFull.
	AddWithKey(m *model.Message, idempotencyKey string) error
}

// Route is a topic's rules or handler, checked against the catalog.
type Route struct {
	// Begin starts empty work with room for so many messages.
	Begin func(origin model.Origin, messages int) Work
	// Single means that work takes one message, or as many as its module's batch allows.
	Single bool
	// External means that work acts outside the transaction: it cannot be rolled back, and its failure undoes nothing.
	// Its work is a Request, and Module is the service that it calls.
	External bool
	Module   *model.Module
	// MayRefuse means that only Apply tells whether a message was processed.
	MayRefuse bool
	// Screens means that work is a Screener.
	Screens bool

	// sink is nil for a handler.
	sink *sink.Sink
}

// Inherit takes over what an earlier compilation has learnt of the traffic.
func (r Route) Inherit(earlier Route) {
	if r.sink != nil && earlier.sink != nil {
		r.sink.Inherit(earlier.sink)
	}
}

// QueueUnaltered adds Unaltered's statements to a batch, to save a round trip. The answer is there once the batch has been read.
func (r Route) QueueUnaltered(batch *pgx.Batch, unaltered *bool) {
	*unaltered = true
	if r.sink != nil {
		r.sink.QueueUnaltered(batch, unaltered)
	}
}

// Unaltered reports whether the tables that the rules write still have the columns that the route was compiled for.
// If not, the route must be compiled again. Ask after choosing the messages, so that none that was sent after
// an ALTER TABLE is converted for the table as it was before. A handler's route is always unaltered.
func (r Route) Unaltered(ctx context.Context, q store.Querier) (bool, error) {
	var unaltered bool
	batch := &pgx.Batch{}
	r.QueueUnaltered(batch, &unaltered)
	err := q.SendBatch(ctx, batch).Close()
	return unaltered, err
}

// RouteSpec is what a route is compiled from: one topic of a consumer, and how its messages are encoded.
type RouteSpec struct {
	model.Subscription
	// Binary gives a handler the body as bytes, undecoded. Rules ignore it.
	Binary bool
	// Registry is nil if the cluster has none. Only rules use it, and a handler that asks to decode.
	Registry *registry.Registry
	// Matched is what the * of the subscription's pattern has matched in the topic's name, if it was a pattern.
	Matched string
	// NoteDrift, if it is set, is given what rules have counted in each batch that they write.
	NoteDrift func([]model.Drift)
}

// SpecFor is the spec of a subscription for one topic, which its pattern matches if it has one.
func SpecFor(subscription model.Subscription, topic string) RouteSpec {
	spec := RouteSpec{Subscription: subscription}
	if matched, matches := model.MatchTopic(subscription.Topic, topic); matches {
		spec.Topic = topic
		spec.Matched = matched
	}
	return spec
}

// Wildcard is what a * in a rule's table stands for. For a topic that is named exactly, it is the name's last part.
// It is empty for a pattern itself, whose rules are then checked without their tables.
func (s RouteSpec) Wildcard() string {
	if s.Matched != "" || model.IsPattern(s.Topic) {
		return s.Matched
	}
	return s.Topic[strings.LastIndexByte(s.Topic, '.')+1:]
}

// Compile takes the topic's rules if it has any. Otherwise it looks the handler's module up among Go handlers, then HTTP modules, then schemas.
func Compile(ctx context.Context, q store.Querier, keyring secret.Keyring, d *model.Directory, s RouteSpec) (Route, error) {
	encoding, err := payload.LookupEncoding(s.Encoding)
	if err != nil {
		return Route{}, model.InField("encoding", err)
	}
	if rules := d.RuleSet(s.Rules); rules != nil {
		return rulesRoute(ctx, q, *rules, encoding, s)
	}

	route, err := handlerRoute(ctx, q, keyring, d, s, Body{Binary: s.Binary, Encoding: encoding})
	if err == nil && s.Decode {
		begin := route.Begin
		route.Begin = func(origin model.Origin, messages int) Work {
			decoder := payload.Decoder{Topic: s.Topic, Encoding: encoding, Registry: s.Registry, WaitUntil: time.Now().Add(registry.Patience)}
			return decoding{Work: begin(origin, messages), decoder: decoder}
		}
	}
	return route, err
}

func handlerRoute(ctx context.Context, q store.Querier, keyring secret.Keyring, d *model.Directory, s RouteSpec, body Body) (_ Route, err error) {
	if function := NewGo(s.Handler, body); function != nil {
		begin := func(origin model.Origin, _ int) Work { return function.Begin(origin) }
		return Route{Begin: begin, Single: true, MayRefuse: true}, nil
	}
	if stored := d.Module(s.Handler.Module); stored != nil {
		module := *stored
		if module.Headers, err = keyring.Reveal(module.Headers); err != nil {
			return Route{}, err
		}
		service, err := NewHTTP(module, s.Handler.Method, body)
		if err != nil {
			return Route{}, model.InField("method", err)
		}
		begin := func(origin model.Origin, _ int) Work { return service.Begin(origin) }
		return Route{Begin: begin, Single: true, External: true, Module: stored, MayRefuse: true}, nil
	}
	function, err := NewSQL(ctx, q, s.Handler, body)
	if err != nil {
		return Route{}, model.InField("method", err)
	}
	begin := func(origin model.Origin, _ int) Work { return function.Begin(origin) }
	return Route{Begin: begin, MayRefuse: function.ReturnsText}, nil
}
