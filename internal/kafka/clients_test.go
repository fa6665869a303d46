package kafka

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/secret"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestAClientIsSharedUntilItsParametersChangeAndClosedOnlyWhenNobodyHasIt(t *testing.T) {
	cluster := startKafka(t)
	directory := &model.Directory{Clusters: []model.Cluster{{Name: "main", Nodes: cluster.ListenAddrs()}}}
	var clients Clients
	defer clients.Close()
	clientOf := func(group string) *Client {
		client, err := clients.ForGroup(directory, model.Group{Cluster: "main", GroupID: group})
		check(t, err)
		return client
	}

	first := clientOf("erp")
	if clientOf("warehouse") != first {
		t.Error("two groups with the same parameters have different clients")
	}
	directory.Clusters[0].Parameters = parameters("client.id", "edited")
	if clientOf("erp") == first {
		t.Error("the client outlived an edit of its parameters")
	}
	check(t, first.Ping(t.Context())) // A page may still be using it.

	for _, shared := range clients.open {
		shared.usedAt = time.Now().Add(-2 * unusedLifetime)
	}
	check(t, clientOf("erp").Ping(t.Context()))
	runtime.GC()
	_, err := first.Topics(t.Context()) // An export may have had it all this time.
	check(t, err)

	lifetime := first.Context()
	testenv.Eventually(t, func() error {
		runtime.GC()
		if lifetime.Err() == nil {
			return errors.New("the client that nobody has is still open")
		}
		return nil
	})
}

func TestABusSignsInWithTheSealedLoginOfItsConsumer(t *testing.T) {
	cluster := startKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "erp", "s3cret"))
	clients := Clients{Keyring: secret.Keyring{Key: "the key"}}
	defer clients.Close()
	sealed, err := clients.Keyring.Seal("s3cret")
	check(t, err)
	login := parameters("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN", "sasl.username", "erp")
	login = append(login, model.Parameter{Key: "sasl.password", Sealed: sealed})
	group := model.Group{Cluster: "main", GroupID: "erp"}
	directory := &model.Directory{
		Clusters:  []model.Cluster{{Name: "main", Nodes: cluster.ListenAddrs()}},
		Buses:     []model.Bus{{Name: "erp", Group: group}},
		Consumers: []model.Consumer{{Name: "sales", Group: group, Parameters: login}},
	}

	client, err := clients.ForBus(directory, &directory.Buses[0])
	check(t, err)
	if topics, err := client.Topics(t.Context()); len(topics) != 1 {
		t.Errorf("got %v, %v", topics, err)
	}
}
