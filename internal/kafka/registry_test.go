package kafka

import (
	"slices"
	"testing"
	"time"

	"tidemark/internal/model"
)

func TestARegistryMayHaveSeveralAddresses(t *testing.T) {
	s, err := Parse(nil, model.Parameters{{Key: "schema.registry.url", Value: "https://a:8081/, http://b/contexts/.shop,c:8081,"}})
	if want := []string{"https://a:8081", "http://b/contexts/.shop", "http://c:8081"}; err != nil || !slices.Equal(s.registry.URLs, want) {
		t.Errorf("got %v, %v; want %v", s.registry.URLs, err, want)
	}
	if CheckParameter(model.Parameter{Key: "schema.registry.url", Value: "http://a,http://erp:s3cret@b"}) == nil {
		t.Error("a login in the second address was accepted")
	}
}

func TestARegistryHasItsOwnTimeoutOrElseTheBrokers(t *testing.T) {
	own := model.Parameter{Key: "schema.registry.timeout.ms", Value: "20000"}
	brokers := model.Parameter{Key: "socket.timeout.ms", Value: "7000"}
	for want, parameters := range map[time.Duration]model.Parameters{20 * time.Second: {own, brokers}, 7 * time.Second: {brokers}} {
		if s, err := Parse(nil, parameters); err != nil || s.registry.Timeout != want {
			t.Errorf("%v: got %v, %v; want %v", parameters, s.registry.Timeout, err, want)
		}
	}
}
