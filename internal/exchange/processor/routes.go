package processor

import (
	"context"
	"sync"
	"time"

	"tidemark/internal/handler"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// routeLifetime bounds how long a change to a function, an index or a trigger goes unnoticed.
const routeLifetime = time.Second

// compiledRoute is how a consumer processes one topic, as of one moment.
type compiledRoute struct {
	handler.Route
	batchSize int
	// revision is that of the directory which the route was compiled from.
	revision   int64
	compiledAt time.Time
}

type routeKey struct {
	consumer model.ConsumerID
	topic    string
}

// routeCache lets all tasks of a consumer's topic share one compiled route.
type routeCache struct {
	catalog store.Querier
	clients *kafka.Clients

	mu     sync.Mutex
	cached map[routeKey]*compiledRoute
}

func newRouteCache(catalog store.Querier, clients *kafka.Clients) *routeCache {
	return &routeCache{catalog: catalog, clients: clients, cached: map[routeKey]*compiledRoute{}}
}

// get returns a route that was compiled from this directory, within routeLifetime and after notBefore.
func (c *routeCache) get(ctx context.Context, directory *model.Directory, consumer *model.Consumer, topic string, notBefore time.Time) (*compiledRoute, error) {
	key := routeKey{consumer: consumer.ID, topic: topic}
	c.mu.Lock()
	earlier := c.cached[key]
	c.mu.Unlock()
	sameDirectory := earlier != nil && earlier.revision == directory.Revision
	if sameDirectory && earlier.compiledAt.After(notBefore) && time.Since(earlier.compiledAt) < routeLifetime {
		return earlier, nil
	}

	compiled := &compiledRoute{batchSize: kafka.BatchSize(directory.ParametersOf(consumer)), revision: directory.Revision, compiledAt: time.Now()}
	schemas, err := c.clients.RegistryOf(directory, consumer)
	if err != nil {
		return nil, err
	}
	spec := handler.RouteSpec{Subscription: *consumer.Subscription(topic), Binary: consumer.Binary, Registry: schemas}
	compiled.Route, err = handler.Compile(ctx, c.catalog, c.clients.Keyring, directory, spec)
	if err != nil {
		return nil, err
	}
	if sameDirectory {
		compiled.Inherit(earlier.Route)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached[key] = compiled
	return compiled, nil
}
