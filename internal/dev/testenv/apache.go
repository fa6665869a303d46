package testenv

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaVersion is the Apache Kafka that tests and benchmarks run.
const KafkaVersion = "4.4.0"

const brokerProperties = `process.roles=broker,controller
node.id=%[3]d
controller.quorum.voters=%[4]s
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
controller.listener.names=CONTROLLER
log.dirs=data
offsets.topic.replication.factor=%[5]d
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=%[5]d
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=8388608
auto.create.topics.enable=false
`

// ApacheKafka is one broker in KRaft mode, on loopback.
type ApacheKafka struct {
	Address string
	// Secured is nil unless it was asked for.
	Secured        *Secured
	classPath, dir string
	// flags are the JVM's.
	flags   []string
	process *Process
}

func kafkaClassPath(ctx context.Context) (string, error) {
	return ClassPath(ctx, "org.apache.kafka:kafka_2.13:"+KafkaVersion, "org.apache.kafka:kafka-tools:"+KafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
}

// lightJVM returns the flags of a JVM that tests use. Its optimising compiler and its collector's threads would take
// the cores from everything else, and would never repay them.
func lightJVM(heap string) []string {
	return []string{"-Xmx" + heap, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}
}

// StartApacheKafka starts a broker for benchmarks, which keeps its files in dir.
func StartApacheKafka(ctx context.Context, dir string) (*ApacheKafka, error) {
	return startApacheKafka(ctx, dir, false, []string{"-Xmx768m"})
}

// A secured broker has more listeners beside its plain one.
func startApacheKafka(ctx context.Context, dir string, secured bool, flags []string) (*ApacheKafka, error) {
	classPath, err := kafkaClassPath(ctx)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(6)
	if err != nil {
		return nil, err
	}
	broker := &ApacheKafka{Address: addresses[0], classPath: classPath, dir: dir, flags: flags}
	properties := fmt.Appendf(nil, brokerProperties, addresses[0], addresses[1], 1, "1@"+addresses[1], 1)
	var logins []string
	if secured {
		if broker.Secured, err = secure(dir, addresses); err != nil {
			return nil, err
		}
		properties = fmt.Appendf(properties, securedProperties, addresses[0], addresses[1], addresses[2], addresses[3], addresses[4], addresses[5], KafkaUser, KafkaPassword)
		logins = []string{"--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", KafkaUser, KafkaPassword)}
	}
	if err := broker.format(ctx, properties, logins...); err != nil {
		return nil, err
	}
	if err := broker.Launch(ctx); err != nil {
		return nil, err
	}
	if err := broker.awaitReady(ctx); err != nil {
		broker.Stop()
		return nil, fmt.Errorf("start Kafka: %w\n%s", err, broker.process.Output())
	}
	return broker, nil
}

func (k *ApacheKafka) java(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "java", slices.Concat(k.flags, []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", k.classPath}, args)...)
	command.Dir = k.dir
	return command
}

func (k *ApacheKafka) format(ctx context.Context, properties []byte, args ...string) error {
	if err := os.WriteFile(filepath.Join(k.dir, "server.properties"), properties, 0o600); err != nil {
		return err
	}
	args = append([]string{"kafka.tools.StorageTool", "format", "-t", "dGlkZW1hcmstdGVzdGluZw", "-c", "server.properties"}, args...)
	if output, err := k.java(ctx, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("format Kafka's storage: %w\n%s", err, output)
	}
	return nil
}

// Launch starts the broker's process, also after Stop, and does not wait for it.
func (k *ApacheKafka) Launch(ctx context.Context) error {
	process, err := StartProcess(k.java(ctx, "kafka.Kafka", "server.properties"))
	if err == nil {
		k.process = process
	}
	return err
}

// awaitReady also has the broker create its coordinators' topics, which would otherwise slow the first user.
func (k *ApacheKafka) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Address), kgo.TransactionalID("warm-up"), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		if err = client.Ping(ctx); err == nil {
			if _, err = kadm.NewClient(client).FetchOffsets(ctx, "warm-up"); err == nil || isNoSuchGroup(err) {
				if _, _, err = client.ProducerID(ctx); err == nil {
					return nil
				}
			}
		}
		select {
		case <-ctx.Done():
			return err
		case <-k.process.Exited():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func isNoSuchGroup(err error) bool { return errors.Is(err, kerr.GroupIDNotFound) }

// ConsumerGroups runs kafka-consumer-groups.sh against the broker, and returns its standard output.
func (k *ApacheKafka) ConsumerGroups(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "java", append([]string{
		"-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-cp", k.classPath,
		"org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", k.Address,
		"--timeout", "90000", // Its own five seconds can pass while a busy machine loads its classes.
	}, args...)...)
	var complaints Output
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("kafka-consumer-groups: %w\n%s%s", err, output, &complaints)
	}
	return string(output), nil
}

// Stop kills the broker.
func (k *ApacheKafka) Stop() {
	if k.process != nil {
		k.process.Kill()
	}
}

// portsToTry is what is left of a random order of the ports. None is tried twice, so servers that this process starts
// side by side never get the same one.
var portsToTry struct {
	sync.Mutex
	offsets []int
}

// freeAddresses returns addresses on loopback for a server that is slow to start. Their ports are below the range that
// the system hands out by itself, where any new connection could take one before the server listens.
func freeAddresses(n int) ([]string, error) {
	const firstPort, ports = 10000, 22000
	portsToTry.Lock()
	defer portsToTry.Unlock()
	if portsToTry.offsets == nil {
		portsToTry.offsets = rand.Perm(ports)
	}
	var addresses []string
	for len(portsToTry.offsets) > 0 {
		offset := portsToTry.offsets[0]
		portsToTry.offsets = portsToTry.offsets[1:]
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstPort+offset))
		if err != nil {
			continue
		}
		addresses = append(addresses, listener.Addr().String())
		if err := listener.Close(); err != nil || len(addresses) == n {
			return addresses, err
		}
	}
	return nil, errors.New("no port is free on loopback")
}
