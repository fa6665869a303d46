// Package kafka adapts franz-go: parameters become client options, and admin answers become model types.
package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
	"tidemark/internal/payload/registry"
)

// Settings are a cluster's nodes with layered parameters, parsed.
type Settings struct {
	batchSize int
	nodes     []string
	security  security
	registry  registry.Login
	// connection and consuming hold the options that parameters ask for; they override the defaults.
	connection                   []kgo.Opt
	consuming                    []kgo.Opt
	dialTimeout                  time.Duration
	readUncommitted              bool
	checkCRCs                    bool
	firstBackoff, longestBackoff time.Duration
}

// BatchSize returns the most messages that are stored or processed in one go.
func BatchSize(parameters model.Parameters) int {
	s := Settings{batchSize: defaultBatchSize}
	if p := parameters.Get("max.poll.records"); p != nil {
		_ = s.set(*p) // Checked when it was saved.
	}
	return s.batchSize
}

const (
	// maxResponseBytes admits a message over the 64 MiB limit, which is stored and then fails with that reason.
	maxResponseBytes      = 256 << 20
	defaultBatchSize      = 5000
	defaultSessionTimeout = 10 * time.Second
	fetchMaxBytes         = 2 << 20
)

// Parse reads parameters whose secrets are revealed.
func Parse(nodes []string, parameters model.Parameters) (Settings, error) {
	s := Settings{nodes: nodes, dialTimeout: 10 * time.Second, checkCRCs: true, firstBackoff: 250 * time.Millisecond, longestBackoff: 5 * time.Second}
	s.security.tls.verify = true
	for _, parameter := range parameters {
		if err := s.set(parameter); err != nil {
			return s, err
		}
	}
	return s, s.security.check()
}

// Check reports what franz-go would refuse in the parameters taken together.
func (s Settings) Check() error {
	if err := s.security.tls.checkLocalFiles(); err != nil {
		return err
	}
	if err := kgo.ValidateOpts(append(s.memberOptions("check", time.Second), kgo.ConsumeTopics("check"))...); err != nil {
		return model.Refuse(model.Invalid, "the parameters do not fit together: %v", err)
	}
	return nil
}

// NewClient connects as no member of any group.
func (s Settings) NewClient() (*Client, error) { return s.newClient(s.connectionOptions()) }

// NewMember connects as a member of a group that never commits by itself and never picks an offset by itself.
func (s Settings) NewMember(group string, wait time.Duration, extra ...kgo.Opt) (*Client, error) {
	return s.newClient(append(s.memberOptions(group, wait), extra...))
}

func (s Settings) newClient(options []kgo.Opt) (*Client, error) {
	secured, err := s.security.options()
	if err != nil {
		return nil, err
	}
	var schemas *registry.Registry
	if s.registry.URL != "" {
		if schemas, err = registry.New(s.registry); err != nil {
			return nil, err
		}
	}
	failure := &connectFailure{}
	client, err := kgo.NewClient(append(append(options, secured...), kgo.WithHooks(failure))...)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "the parameters do not fit together: %v", err)
	}
	return &Client{Client: client, Registry: schemas, settings: s, lastFailure: failure}, nil
}

func (s Settings) connectionOptions() []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(s.nodes...),
		kgo.ClientID("tidemark"),
		kgo.DialTimeout(s.dialTimeout),
		kgo.MetadataMinAge(time.Second),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(s.firstBackoff<<min(max(failures-1, 0), 10), s.longestBackoff)
		}),
		kgo.BrokerMaxReadBytes(maxResponseBytes),
		kgo.MaxDecompressBatchBytes(maxResponseBytes),
	}, s.connection...)
}

func (s Settings) memberOptions(group string, wait time.Duration) []kgo.Opt {
	options := append(s.connectionOptions(),
		kgo.ConsumerGroup(group),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
		// Markers are what lets a position pass the end of a transaction.
		kgo.KeepControlRecords(),
		kgo.FetchIsolationLevel(s.isolation()),
		kgo.FetchMaxWait(wait),
		kgo.FetchMaxBytes(fetchMaxBytes),
		kgo.SessionTimeout(defaultSessionTimeout),
		// Members learn of a rebalance from a heartbeat, which is also most of what an idle one costs. With the default
		// session and wait timeouts, this is the longest that still resumes a dead member's partitions within 15 seconds.
		kgo.HeartbeatInterval(1500*time.Millisecond),
	)
	if !s.checkCRCs {
		options = append(options, kgo.DisableFetchCRCValidation())
	}
	return append(options, s.consuming...)
}

func (s Settings) isolation() kgo.IsolationLevel {
	if s.readUncommitted {
		return kgo.ReadUncommitted()
	}
	return kgo.ReadCommitted()
}

// Client is a franz-go client with the admin calls that Tidemark needs.
type Client struct {
	*kgo.Client
	// Registry is nil unless the parameters name one.
	Registry    *registry.Registry
	settings    Settings
	lastFailure *connectFailure
	recordTimes recordTimeCache
}
