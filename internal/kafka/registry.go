package kafka

import (
	"net/url"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload/registry"
)

// The brokers' time-outs apply to the schema registry too, unless it is given one of its own.
const (
	brokerTimeoutKey     = "socket.timeout.ms"
	brokerDialTimeoutKey = "socket.connection.setup.timeout.ms"
)

// concernsRegistry reports whether a parameter changes how the schema registry is asked.
func concernsRegistry(key string) bool {
	return strings.HasPrefix(key, "schema.registry.") || key == brokerTimeoutKey || key == brokerDialTimeoutKey
}

// setRegistryURLs takes addresses joined by commas. One with no scheme takes that of the address before it. An address
// with a login in it is refused, because addresses are not secrets and are shown on pages.
func setRegistryURLs(s *Settings, p model.Parameter) error {
	refusal := model.RefuseField(p.Key, "give an address such as http://registry:8081, and the login in schema.registry.username and schema.registry.password")
	s.registry.URLs = nil
	scheme := ""
	for text := range strings.SplitSeq(p.Value, ",") {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		if scheme != "" && !strings.Contains(text, "://") {
			text = scheme + "://" + text
		}
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || address.User != nil || !strings.HasPrefix(address.Scheme, "http") {
			return refusal
		}
		scheme = address.Scheme
		s.registry.URLs = append(s.registry.URLs, strings.TrimSuffix(text, "/"))
	}
	if s.registry.URLs == nil {
		return refusal
	}
	return nil
}

func setRegistryTimeout(s *Settings, timeout time.Duration) { s.registry.Timeout = timeout }

// newRegistry returns nil unless the parameters name a schema registry.
func (s Settings) newRegistry() (*registry.Registry, error) {
	if s.registry.URLs == nil {
		return nil, nil
	}
	config := s.registry
	config.DialTimeout = s.connectTimeout()
	return registry.New(config)
}
