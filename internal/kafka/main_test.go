package kafka

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// unusedNode is for clients that are made but never asked to connect.
var unusedNode = []string{"127.0.0.1:9092"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

// parameters takes keys and values in turn.
func parameters(pairs ...string) model.Parameters {
	var list model.Parameters
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, model.Parameter{Key: pairs[i], Value: pairs[i+1]})
	}
	return list
}

// parseAndCheck does what saving a cluster does with its parameters.
func parseAndCheck(pairs ...string) error {
	settings, err := Parse(unusedNode, parameters(pairs...))
	if err != nil {
		return err
	}
	return settings.Check()
}

// startKafka starts an in-process cluster whose topic "orders" has two partitions.
func startKafka(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(2), kfake.SeedTopics(2, "orders"))...)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func connect(t *testing.T, cluster *kfake.Cluster) *Client {
	t.Helper()
	settings, err := Parse(cluster.ListenAddrs(), nil)
	check(t, err)
	client, err := settings.NewClient()
	check(t, err)
	t.Cleanup(client.Close)
	return client
}
