package identity

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// Presence keeps a serving process in its installation's presence group, on each cluster that a bus or a producer uses.
// One goroutine uses it at a time.
type Presence struct {
	Clients *kafka.Clients
	Log     *slog.Logger

	leave   map[presenceKey]context.CancelFunc
	members sync.WaitGroup
}

// presenceKey changes when a cluster is edited, or the installation is given a new id.
type presenceKey struct {
	client *kafka.Client
	badge  kafka.Badge
}

// Keep joins and leaves groups to match the directory. With none, it leaves them all.
func (p *Presence) Keep(ctx context.Context, directory *model.Directory, badge kafka.Badge) {
	kept := map[presenceKey]context.CancelFunc{}
	for cluster, client := range p.clientsOf(directory) {
		key := presenceKey{client, badge}
		if kept[key] != nil {
			continue
		}
		kept[key] = p.leave[key]
		if kept[key] == nil {
			staying, leave := context.WithCancel(ctx)
			kept[key] = leave
			p.members.Go(func() { p.stay(staying, cluster, key) })
		}
		delete(p.leave, key)
	}
	for _, leave := range p.leave {
		leave()
	}
	p.leave = kept
}

// clientsOf has the client of each cluster's first bus, since a login may be set on the bus alone.
func (p *Presence) clientsOf(directory *model.Directory) map[string]*kafka.Client {
	clients := map[string]*kafka.Client{}
	if directory == nil {
		return clients
	}
	for _, bus := range directory.AllBuses() {
		if clients[bus.Cluster] != nil {
			continue
		}
		if client, err := p.Clients.ForBus(directory, &bus); err == nil {
			clients[bus.Cluster] = client
		}
	}
	return clients
}

func (p *Presence) stay(ctx context.Context, cluster string, key presenceKey) {
	for warned := false; ; {
		pause := 2 * Interval
		if remedy := remedyFor(key.client.StayPresent(ctx, key.badge)); remedy != "" {
			// Each refusal is a line in the broker's log.
			pause = 10 * time.Minute
			if !warned {
				p.Log.Warn("a copy of the database will find this process only while a bus is reading; "+remedy, "cluster", cluster)
			}
			warned = true
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// remedyFor says what a person must do about a refusal. It is empty for a failure that may pass by itself.
func remedyFor(err error) string {
	switch {
	case errors.Is(err, kafka.ErrPresenceForbidden):
		return "allow the login to read groups that begin with tidemark-"
	case errors.Is(err, kafka.ErrPresenceSession):
		return "give the cluster a session.timeout.ms that its brokers allow"
	}
	return ""
}

// Wait returns once every member has left, which follows the end of the context that Keep was given.
func (p *Presence) Wait() { p.members.Wait() }
