package exchange

import (
	"context"
	"sync"
	"time"

	"tidemark/internal/handler"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// compiledRoute is how a consumer processes one topic, as of one moment.
type compiledRoute struct {
	handler.Route
	batchSize  int
	revision   int64
	compiledAt time.Time
}

// routeLifetime bounds how long a change to a function, an index or a trigger goes unnoticed.
const routeLifetime = time.Second

type routeKey struct {
	consumer model.ConsumerID
	topic    string
}

// routes caches compiled routes.
type routes struct {
	mu     sync.Mutex
	cached map[routeKey]*compiledRoute
}

// get returns a route that was compiled after notBefore, from this revision of the directory.
func (r *routes) get(ctx context.Context, pool *Pool, directory *model.Directory, consumer *model.Consumer, topic string, notBefore time.Time) (*compiledRoute, error) {
	key := routeKey{consumer.ID, topic}
	r.mu.Lock()
	cached := r.cached[key]
	r.mu.Unlock()
	if cached != nil && cached.revision == directory.Revision && cached.compiledAt.After(notBefore) {
		return cached, nil
	}

	compiled := &compiledRoute{batchSize: kafka.BatchSize(directory.ParametersOf(consumer)), revision: directory.Revision, compiledAt: time.Now()}
	schemas, err := pool.clients.RegistryOf(directory, consumer)
	if err != nil {
		return nil, err
	}
	source := handler.RouteSpec{Subscription: *consumer.Subscription(topic), Binary: consumer.Binary, Registry: schemas}
	if compiled.Route, err = handler.Compile(ctx, pool.db.Work, pool.clients.Keyring, directory, source); err != nil {
		return nil, err
	}
	if cached != nil && cached.revision == directory.Revision {
		compiled.Inherit(cached.Route)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cached == nil {
		r.cached = map[routeKey]*compiledRoute{}
	}
	r.cached[key] = compiled
	return compiled, nil
}
