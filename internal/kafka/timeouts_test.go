package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/deadline"
)

// slowCluster has one broker, which is late with every request of one kind.
func slowCluster(t *testing.T, key kmsg.Key, delay time.Duration, pairs ...string) *Client {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "orders"))
	check(t, err)
	t.Cleanup(cluster.Close)
	cluster.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		cluster.SleepControl(func() { time.Sleep(delay) })
		return nil, nil, false
	})
	settings, err := Parse(cluster.ListenAddrs(), parameters(pairs...))
	check(t, err)
	client, err := settings.NewClient()
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestASlowBrokerIsAwaitedPastThePagesOwnTimeout(t *testing.T) {
	t.Parallel()
	client := slowCluster(t, kmsg.Metadata, 3500*time.Millisecond, "socket.timeout.ms", "60000")
	ctx, cancel := deadline.After(t.Context(), 2*time.Second)
	defer cancel()
	if topics, err := client.Topics(ctx); len(topics) != 1 {
		t.Errorf("got %v, %v", topics, err)
	}
}

func TestARequestThatOutlastsItsTimeoutNamesTheParameter(t *testing.T) {
	t.Parallel()
	client := slowCluster(t, kmsg.ListOffsets, 2500*time.Millisecond, "socket.timeout.ms", "1000")
	expectRefusal(t, offsetsOfOrders(t, client).Partition(filled).Err, "raise socket.timeout.ms")
}
