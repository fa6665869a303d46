package kafka

import (
	"cmp"
	"encoding/json"
	"runtime"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
	"tidemark/internal/payload/registry"
	"tidemark/internal/secret"
)

// Clients shares admin clients among pages and commands, one for each distinct set of nodes and parameters. It is safe
// for concurrent use. Callers must not close a client that it returns, and may keep one for as long as they need it.
type Clients struct {
	Keyring secret.Keyring

	mu sync.Mutex
	// open is keyed by the JSON of the nodes and the parameters, with secrets still sealed.
	open map[string]*sharedClient
}

type sharedClient struct {
	*Client
	usedAt time.Time
}

// unusedLifetime is how long a client is handed out again after it was last asked for. Editing a cluster changes the key of its
// client, so without this limit the old connections would stay open for good.
const unusedLifetime = 5 * time.Minute

// ForBus connects as the bus's first consumer does, since a login may be set on the consumer alone.
func (c *Clients) ForBus(directory *model.Directory, bus *model.Bus) (*Client, error) {
	parameters := directory.BusParameters(bus)
	if consumers := directory.ConsumersOf(bus.Group); len(consumers) > 0 {
		parameters = directory.ParametersOf(&consumers[0])
	}
	return c.shared(directory.Cluster(bus.Cluster).Nodes, parameters)
}

// ForGroup is ForBus for a group that may have no bus yet.
func (c *Clients) ForGroup(directory *model.Directory, group model.Group) (*Client, error) {
	return c.ForBus(directory, cmp.Or(directory.BusOf(group), &model.Bus{Group: group}))
}

// RegistryOf returns the consumer's schema registry, or nil if it has none.
func (c *Clients) RegistryOf(directory *model.Directory, consumer *model.Consumer) (*registry.Registry, error) {
	var parameters model.Parameters
	for _, layer := range directory.Layers(*consumer) {
		if concernsRegistry(layer.Key) {
			parameters = append(parameters, layer.Parameter)
		}
	}
	if parameters.Get("schema.registry.url") == nil {
		return nil, nil
	}
	// The shared client keeps the schemas, and connects to no broker until it is asked to.
	client, err := c.shared(directory.Cluster(consumer.Cluster).Nodes, parameters)
	if err != nil {
		return nil, err
	}
	return client.Registry, nil
}

// shared returns the open client for these nodes and parameters, making it on first use. It also retires the clients
// that nobody has asked for in unusedLifetime.
func (c *Clients) shared(nodes []string, parameters model.Parameters) (*Client, error) {
	identity, err := json.Marshal(model.Cluster{Nodes: nodes, Parameters: parameters})
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for other, shared := range c.open {
		if time.Since(shared.usedAt) > unusedLifetime {
			shared.closeWhenUnreachable()
			delete(c.open, other)
		}
	}
	shared := c.open[string(identity)]
	if shared == nil {
		settings, err := Unseal(c.Keyring, nodes, parameters)
		if err != nil {
			return nil, err
		}
		client, err := settings.NewClient()
		if err != nil {
			return nil, err
		}
		if c.open == nil {
			c.open = map[string]*sharedClient{}
		}
		shared = &sharedClient{Client: client}
		c.open[string(identity)] = shared
	}
	shared.usedAt = time.Now()
	return shared.Client, nil
}

// closeWhenUnreachable leaves the closing to the garbage collector, which alone knows when the last caller, such as a
// long export, has let go of the client. An idle process collects garbage every two minutes.
func (c *Client) closeWhenUnreachable() {
	runtime.AddCleanup(c, func(connections *kgo.Client) { go connections.Close() }, c.Client)
}

// Close closes every client that has not been retired.
func (c *Clients) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, shared := range c.open {
		shared.Close()
	}
	c.open = nil
}

// Unseal decrypts the secrets among stored parameters and then parses them all. It fails if the keyring does not have
// the key that they were sealed with.
func Unseal(keyring secret.Keyring, nodes []string, parameters model.Parameters) (Settings, error) {
	revealed, err := keyring.Reveal(parameters)
	if err != nil {
		return Settings{}, err
	}
	return Parse(nodes, revealed)
}
