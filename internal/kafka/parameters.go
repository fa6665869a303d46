package kafka

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

// effect applies one parameter's value.
type effect func(s *Settings, p model.Parameter) error

var effects = map[string]effect{
	"client.id":   func(s *Settings, p model.Parameter) error { return s.connect(kgo.ClientID(p.Value)) },
	"client.rack": func(s *Settings, p model.Parameter) error { return s.consume(kgo.Rack(p.Value)) },

	"socket.timeout.ms":                  millis(func(s *Settings, d time.Duration) error { return s.connect(kgo.RequestTimeoutOverhead(d)) }),
	"socket.connection.setup.timeout.ms": millis(func(s *Settings, d time.Duration) error { s.dialTimeout = d; return nil }),
	"connections.max.idle.ms":            millis(setIdleTimeout),
	"metadata.max.age.ms":                millis(func(s *Settings, d time.Duration) error { return s.connect(kgo.MetadataMaxAge(d)) }),
	"receive.message.max.bytes":          number(1, math.MaxInt32, func(s *Settings, n int32) error { return s.connect(kgo.BrokerMaxReadBytes(n)) }),

	"session.timeout.ms":        millis(func(s *Settings, d time.Duration) error { return s.consume(kgo.SessionTimeout(d)) }),
	"heartbeat.interval.ms":     millis(func(s *Settings, d time.Duration) error { return s.consume(kgo.HeartbeatInterval(d)) }),
	"max.poll.interval.ms":      millis(func(s *Settings, d time.Duration) error { return s.consume(kgo.RebalanceTimeout(d)) }),
	"max.poll.records":          number(1, 100_000, func(s *Settings, n int32) error { s.batchSize = int(n); return nil }),
	"fetch.min.bytes":           number(1, math.MaxInt32, func(s *Settings, n int32) error { return s.consume(kgo.FetchMinBytes(n)) }),
	"fetch.max.bytes":           number(1, math.MaxInt32, func(s *Settings, n int32) error { return s.consume(kgo.FetchMaxBytes(n)) }),
	"max.partition.fetch.bytes": number(1, math.MaxInt32, func(s *Settings, n int32) error { return s.consume(kgo.FetchMaxPartitionBytes(n)) }),

	"isolation.level":               setIsolation,
	"partition.assignment.strategy": setBalancers,
	"enable.auto.commit":            refuseAutoCommit,

	"security.protocol":        choice(func(s *Settings) *string { return &s.security.protocol }, "plaintext", "ssl", "sasl_plaintext", "sasl_ssl"),
	"sasl.mechanism":           choice(func(s *Settings) *string { return &s.security.mechanism }, "plain", "scram-sha-256", "scram-sha-512"),
	"sasl.username":            text(func(s *Settings) *string { return &s.security.username }),
	"sasl.password":            text(func(s *Settings) *string { return &s.security.password }),
	"ssl.ca.location":          text(func(s *Settings) *string { return &s.security.authority.location }),
	"ssl.ca.pem":               text(func(s *Settings) *string { return &s.security.authority.pasted }),
	"ssl.certificate.location": text(func(s *Settings) *string { return &s.security.certificate.location }),
	"ssl.certificate.pem":      text(func(s *Settings) *string { return &s.security.certificate.pasted }),
	"ssl.key.location":         text(func(s *Settings) *string { return &s.security.key.location }),
	"ssl.key.pem":              text(func(s *Settings) *string { return &s.security.key.pasted }),
}

// aliases lead to one name each, so that layers override one another whichever name they use.
var aliases = map[string]string{
	"sasl.mechanisms":                    "sasl.mechanism",
	"fetch.message.max.bytes":            "max.partition.fetch.bytes",
	"topic.metadata.refresh.interval.ms": "metadata.max.age.ms",
	"metadata.broker.list":               "bootstrap.servers",
}

// idle lists librdkafka's keys that are kept but change nothing here.
var idle = strings.Fields(`
	acks allow.auto.create.topics api.version.request auto.commit.interval.ms batch.num.messages batch.size check.crcs
	compression.codec compression.type debug delivery.timeout.ms enable.auto.offset.store enable.idempotence
	enable.partition.eof fetch.error.backoff.ms linger.ms log_level message.max.bytes message.send.max.retries
	message.timeout.ms partitioner queue.buffering.max.kbytes queue.buffering.max.messages queue.buffering.max.ms
	queued.max.messages.kbytes queued.min.messages reconnect.backoff.max.ms reconnect.backoff.ms request.required.acks
	request.timeout.ms retries retry.backoff.max.ms retry.backoff.ms socket.keepalive.enable socket.nagle.disable
	ssl.providers statistics.interval.ms`)

// owned gives the reason for keys that Tidemark sets itself.
func owned(key string) model.Phrase {
	switch key {
	case "group.id":
		return model.Say("use the field %v", "group_id")
	case "bootstrap.servers":
		return model.Say("use the field %v", "nodes")
	case "fetch.wait.max.ms":
		return model.Say("use the field %v", "wait_timeout_ms")
	case "auto.offset.reset":
		return model.Say("positions live in the database; use the topic's start and the bus's past_end")
	}
	return model.Phrase{}
}

// Canonical returns the name under which a parameter is kept.
func Canonical(key string) string { return cmp.Or(aliases[key], key) }

// HasNoEffect reports whether the key is known but changes nothing.
func HasNoEffect(key string) bool { return slices.Contains(idle, key) }

// CheckParameter checks one parameter by itself.
func CheckParameter(p model.Parameter) error { return new(Settings).set(p) }

func (s *Settings) set(p model.Parameter) error {
	if apply, ok := effects[p.Key]; ok {
		return apply(s, p)
	}
	if HasNoEffect(p.Key) {
		return nil
	}
	if reason := owned(p.Key); !reason.IsZero() {
		return model.Refuse(model.Invalid, "parameter %v cannot be set: %v", p.Key, reason)
	}
	nearest := slices.MinFunc(append(slices.Sorted(maps.Keys(effects)), idle...), func(a, b string) int {
		return levenshtein.ComputeDistance(a, p.Key) - levenshtein.ComputeDistance(b, p.Key)
	})
	return model.Refuse(model.Invalid, "parameter %v is not one that Tidemark knows; the nearest is %v", p.Key, nearest)
}

func (s *Settings) connect(option kgo.Opt) error {
	s.connection = append(s.connection, option)
	return nil
}

func (s *Settings) consume(option kgo.Opt) error {
	s.consuming = append(s.consuming, option)
	return nil
}

func text(field func(*Settings) *string) effect {
	return func(s *Settings, p model.Parameter) error {
		*field(s) = p.Value
		return nil
	}
}

func choice(field func(*Settings) *string, allowed ...string) effect {
	return func(s *Settings, p model.Parameter) error {
		*field(s) = strings.ToLower(p.Value)
		return model.RequireOneOf(p.Key, *field(s), allowed...)
	}
}

func number(low, high int64, apply func(*Settings, int32) error) effect {
	return func(s *Settings, p model.Parameter) error {
		n, err := strconv.ParseInt(p.Value, 10, 64)
		if err != nil {
			return model.Refuse(model.Invalid, "%v is %v; it must be from %v to %v", p.Key, p.Value, low, high)
		}
		if err := model.RequireBetween(p.Key, n, low, high); err != nil {
			return err
		}
		return apply(s, int32(n))
	}
}

func millis(apply func(*Settings, time.Duration) error) effect {
	return number(0, math.MaxInt32, func(s *Settings, n int32) error { return apply(s, time.Duration(n)*time.Millisecond) })
}

// setIdleTimeout maps librdkafka's 0, which means never, to the longest that franz-go allows.
func setIdleTimeout(s *Settings, d time.Duration) error {
	const longest = 15 * time.Minute
	return s.connect(kgo.ConnIdleTimeout(min(cmp.Or(d, longest), longest)))
}

func setIsolation(s *Settings, p model.Parameter) error {
	s.readUncommitted = p.Value == "read_uncommitted"
	return model.RequireOneOf(p.Key, p.Value, "read_committed", "read_uncommitted")
}

func setBalancers(s *Settings, p model.Parameter) error {
	known := map[string]kgo.GroupBalancer{
		"cooperative-sticky": kgo.CooperativeStickyBalancer(), "range": kgo.RangeBalancer(), "roundrobin": kgo.RoundRobinBalancer(),
	}
	var balancers []kgo.GroupBalancer
	for name := range strings.SplitSeq(p.Value, ",") {
		name = strings.TrimSpace(name)
		if err := model.RequireOneOf(p.Key, name, slices.Sorted(maps.Keys(known))...); err != nil {
			return err
		}
		balancers = append(balancers, known[name])
	}
	return s.consume(kgo.Balancers(balancers...))
}

func refuseAutoCommit(_ *Settings, p model.Parameter) error {
	if commits, err := strconv.ParseBool(p.Value); err == nil && !commits {
		return nil
	}
	return model.Refuse(model.Invalid, "parameter %v cannot be set: %v", p.Key,
		model.Say("positions live in the database; to copy them to Kafka, use the bus's publish_positions"))
}
