package exchange

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/handler"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// work is messages of one partition on their way to a handler or a table.
type work interface {
	// Add takes a message. An error is the message's own fault, and adds nothing.
	Add(m *model.Message) error
	// Apply applies the messages in order. It may return a *model.CulpritError.
	Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error)
	// Explain words an error of Apply or of the commit, for the message added at index.
	Explain(ctx context.Context, q store.Querier, index int, err error) string
}

// beginWork starts empty work with room for so many messages.
type beginWork func(origin model.Origin, messages int) work

// route is how a consumer processes one topic.
type route struct {
	begin      beginWork
	batchSize  int
	revision   int64
	compiledAt time.Time
}

// routeLifetime bounds how long a change to a table or function goes unnoticed.
const routeLifetime = time.Second

type routeKey struct {
	consumer model.ConsumerID
	topic    string
}

// routes caches compiled routes.
type routes struct {
	mu     sync.Mutex
	cached map[routeKey]*route
}

// get returns a route that was compiled after notBefore, from this revision of the directory.
func (r *routes) get(ctx context.Context, q store.Querier, directory *model.Directory, consumer *model.Consumer, topic string, notBefore time.Time) (*route, error) {
	key := routeKey{consumer.ID, topic}
	r.mu.Lock()
	cached := r.cached[key]
	r.mu.Unlock()
	if cached != nil && cached.revision == directory.Revision && cached.compiledAt.After(notBefore) {
		return cached, nil
	}
	compiled := &route{batchSize: kafka.BatchSize(directory.ParametersOf(consumer)), revision: directory.Revision, compiledAt: time.Now()}
	var err error
	if compiled.begin, err = compile(ctx, q, directory, consumer, consumer.Subscription(topic)); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cached == nil {
		r.cached = map[routeKey]*route{}
	}
	r.cached[key] = compiled
	return compiled, nil
}

func compile(ctx context.Context, q store.Querier, directory *model.Directory, consumer *model.Consumer, s *model.Subscription) (beginWork, error) {
	encoding, err := payload.LookupEncoding(s.Encoding)
	if err != nil {
		return nil, err
	}
	if s.Rules != "" {
		plan, err := convert.Compile(ctx, q, *directory.RuleSet(s.Rules), encoding)
		return func(origin model.Origin, messages int) work { return plan.Begin(origin, messages) }, err
	}
	function, err := handler.NewSQL(ctx, q, s.Handler, consumer.Binary, encoding)
	return func(origin model.Origin, _ int) work { return function.Begin(origin) }, err
}
