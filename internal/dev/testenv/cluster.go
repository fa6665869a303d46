package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// clusterProperties make a cluster notice a dead broker within seconds.
const clusterProperties = `broker.session.timeout.ms=4000
broker.heartbeat.interval.ms=500
replica.lag.time.max.ms=5000
replica.fetch.backoff.ms=200
min.insync.replicas=2
transaction.state.log.min.isr=2
`

// relayedProperties add a listener for clients and one for the other brokers, each advertised at its relay's address.
// A broker gives up a silent connection to another within seconds.
const relayedProperties = `listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,CLIENTS://%[3]s,BROKERS://%[4]s
advertised.listeners=PLAINTEXT://%[1]s,CLIENTS://%[5]s,BROKERS://%[6]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,CLIENTS:PLAINTEXT,BROKERS:PLAINTEXT
inter.broker.listener.name=BROKERS
replica.socket.timeout.ms=5000
request.timeout.ms=5000
`

// Listeners are the addresses at which clients and the other brokers reach a broker.
type Listeners struct{ Clients, Brokers string }

// Relay is called for each broker in turn. It is given the broker's own addresses, and returns those to advertise.
type Relay func(own Listeners) (Listeners, error)

// ApacheCluster is three brokers, each of which is also a controller, so that any one may die.
type ApacheCluster [3]*ApacheKafka

// StartApacheCluster starts a cluster that keeps its files in dir.
func StartApacheCluster(ctx context.Context, dir string) (ApacheCluster, error) {
	return StartRelayedCluster(ctx, dir, func(own Listeners) (Listeners, error) { return own, nil })
}

// StartRelayedCluster is StartApacheCluster for a caller that carries the brokers' traffic itself, so as to break it.
// Each broker's Address, and the controllers' own traffic, stay direct.
func StartRelayedCluster(ctx context.Context, dir string, relay Relay) (cluster ApacheCluster, _ error) {
	classPath, err := kafkaClassPath(ctx)
	if err != nil {
		return cluster, err
	}
	addresses, err := freeAddresses(4 * len(cluster))
	if err != nil {
		return cluster, err
	}
	var voters, listeners []string
	for i := range cluster {
		own := Listeners{Clients: addresses[2*(len(cluster)+i)], Brokers: addresses[2*(len(cluster)+i)+1]}
		relayed, err := relay(own)
		if err != nil {
			return cluster, err
		}
		listeners = append(listeners, fmt.Sprintf(relayedProperties, addresses[2*i], addresses[2*i+1], own.Clients, own.Brokers, relayed.Clients, relayed.Brokers))
		voters = append(voters, fmt.Sprint(i+1, "@", addresses[2*i+1]))
	}
	var starts errgroup.Group
	for i := range cluster {
		broker := &ApacheKafka{Address: addresses[2*i], classPath: classPath, dir: filepath.Join(dir, fmt.Sprint("broker-", i+1)),
			flags: lightJVM("400m")}
		cluster[i] = broker
		starts.Go(func() error {
			if err := os.Mkdir(broker.dir, 0o700); err != nil {
				return err
			}
			properties := fmt.Appendf(nil, brokerProperties, addresses[2*i], addresses[2*i+1], i+1, strings.Join(voters, ","), len(cluster))
			if err := broker.format(ctx, append(properties, clusterProperties+listeners[i]...)); err != nil {
				return err
			}
			return broker.Launch(ctx)
		})
	}
	if err = starts.Wait(); err == nil {
		if err = cluster[0].awaitReady(ctx); err != nil {
			err = fmt.Errorf("start Kafka: %w\n%s", err, cluster[0].process.Output())
		}
	}
	if err != nil {
		cluster.Stop()
	}
	return cluster, err
}

// Addresses lists the brokers' addresses.
func (c ApacheCluster) Addresses() (addresses []string) {
	for _, broker := range c {
		addresses = append(addresses, broker.Address)
	}
	return addresses
}

// Stop kills every broker.
func (c ApacheCluster) Stop() {
	for _, broker := range c {
		broker.Stop()
	}
}
