package kafka

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

func TestParametersBecomeOptionsOfAMember(t *testing.T) {
	cluster := startKafka(t)
	for _, c := range []struct {
		key, value string
		// option is franz-go's function for the option, which is how its value is looked up.
		option             any
		byDefault, whenSet string
	}{
		{"client.id", "erp", kgo.ClientID, "tidemark", "erp"},
		{"client.rack", "east", kgo.Rack, "", "east"},
		{"socket.timeout.ms", "7000", kgo.RequestTimeoutOverhead, "10s", "7s"},
		{"socket.connection.setup.timeout.ms", "2000", kgo.DialTimeout, "10s", "2s"},
		{"connections.max.idle.ms", "60000", kgo.ConnIdleTimeout, "30s", "1m0s"},
		{"connections.max.idle.ms", "0", kgo.ConnIdleTimeout, "30s", "15m0s"},
		{"metadata.max.age.ms", "60000", kgo.MetadataMaxAge, "5m0s", "1m0s"},
		{"topic.metadata.refresh.interval.ms", "-1", kgo.MetadataMaxAge, "5m0s", "1h0m0s"},
		{"receive.message.max.bytes", "300000000", kgo.BrokerMaxReadBytes, "268435456", "300000000"},
		{"session.timeout.ms", "45000", kgo.SessionTimeout, "10s", "45s"},
		{"heartbeat.interval.ms", "200", kgo.HeartbeatInterval, "1.5s", "200ms"},
		{"max.poll.interval.ms", "90000", kgo.RebalanceTimeout, "1m0s", "1m30s"},
		{"fetch.min.bytes", "512", kgo.FetchMinBytes, "1", "512"},
		{"fetch.max.bytes", "4000000", kgo.FetchMaxBytes, "2097152", "4000000"},
		{"max.partition.fetch.bytes", "4096", kgo.FetchMaxPartitionBytes, "1048576", "4096"},
		{"isolation.level", "read_uncommitted", kgo.FetchIsolationLevel, "1", "0"},
		{"check.crcs", "false", kgo.DisableFetchCRCValidation, "false", "true"},
		{"enable.auto.commit", "false", kgo.DisableAutoCommit, "true", "true"},
	} {
		optionWith := func(pairs ...string) string {
			settings, err := Parse(cluster.ListenAddrs(), parameters(pairs...))
			check(t, err)
			member, err := settings.NewMember("erp", time.Second)
			check(t, err)
			defer member.Close()
			return fmt.Sprint(member.OptValue(c.option))
		}
		if got := optionWith(); got != c.byDefault {
			t.Errorf("without %s: got %s, want %s", c.key, got, c.byDefault)
		}
		if got := optionWith(c.key, c.value); got != c.whenSet {
			t.Errorf("%s=%s: got %s, want %s", c.key, c.value, got, c.whenSet)
		}
	}
}

func TestAWrongParameterIsRefusedAtItsFieldWithTheWayOut(t *testing.T) {
	for _, c := range []struct{ key, value, cause string }{
		{"sesion.timeout.ms", "1", "the nearest is session.timeout.ms"},
		{"session.timeout.ms", "10s", "10s is not a number from 1 to 2147483647"},
		{"max.poll.records", "0", "2147483647"},
		{"ssl.crl.location", "revoked.pem", "revocation lists are not checked"},
		{"check.crcs", "maybe", "neither true nor false"},
		{"isolation.level", "serializable", "read_committed"},
		{"partition.assignment.strategy", "range, sticky", "cooperative-sticky"},
		{"security.protocol", "TLS", "sasl_ssl"},
		{"sasl.mechanism", "GSSAPI", "scram-sha-512"},
		{"group.protocol", "consumer", "classic"},
		{"enable.auto.commit", "true", "publish_positions"},
		{"group.id", "erp", "use the field group_id"},
		{"auto.offset.reset", "latest", "use the topic's start"},
		{"sasl.jaas.config", "x", "use sasl.username and sasl.password"},
		{"schema.registry.url", "registry:8081", "give an address such as"},
		{"schema.registry.url", "http://erp:s3cret@registry", "the login in schema.registry.username"},
	} {
		t.Run(c.key, func(t *testing.T) {
			err := CheckParameter(model.Parameter{Key: c.key, Value: c.value})
			expectRefusal(t, err, c.cause)
			refusal, ok := errors.AsType[*model.Error](err)
			if !ok || len(refusal.Fields) != 1 || refusal.Fields[0].Field != c.key {
				t.Errorf("the error is not attached to the field: %#v", err)
			}
		})
	}
}

func TestParametersThatDoNotFitTogetherAreRefused(t *testing.T) {
	for cause, pairs := range map[string][]string{
		"needs sasl.mechanism, sasl.username and sasl.password": {"security.protocol", "SASL_SSL", "sasl.mechanism", "PLAIN", "sasl.username", "erp"},
		"OAUTHBEARER needs":   {"security.protocol", "SASL_SSL", "sasl.mechanism", "OAUTHBEARER"},
		"do not fit together": {"fetch.max.bytes", "2000000", "receive.message.max.bytes", "1000000"},
	} {
		expectRefusal(t, parseAndCheck(pairs...), cause)
	}
}

func TestAnIgnoredParameterIsAcceptedAndHasNoOtherMeaning(t *testing.T) {
	for _, key := range ignoredKeys {
		check(t, parseAndCheck(key, "anything"))
		if slices.Contains(Keys(), key) || !whyReserved(key).IsZero() {
			t.Errorf("%s is listed as ignored, but also has an effect or is reserved", key)
		}
	}
}

func TestEveryAliasLeadsToAKnownKey(t *testing.T) {
	for alias := range aliases {
		if key := Canonical(alias); !slices.Contains(Keys(), key) && whyReserved(key).IsZero() {
			t.Errorf("%s leads to %s", alias, key)
		}
	}
}

func TestTheBatchSizeIsMaxPollRecords(t *testing.T) {
	if got := BatchSize(nil); got != 5000 {
		t.Errorf("by default got %d", got)
	}
	if got := BatchSize(parameters("max.poll.records", "7")); got != 7 {
		t.Errorf("got %d, want 7", got)
	}
}

func TestTheRetryPauseDoublesUpToItsLimit(t *testing.T) {
	settings, err := Parse(unusedNode, parameters("retry.backoff.ms", "100", "retry.backoff.max.ms", "1000"))
	check(t, err)
	for failures, want := range map[int]time.Duration{1: 100 * time.Millisecond, 3: 400 * time.Millisecond, 5: time.Second, 500: time.Second} {
		if got := settings.Backoff(failures); got != want {
			t.Errorf("after %d failures: got %v, want %v", failures, got, want)
		}
	}
}
