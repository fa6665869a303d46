package testenv

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// OrdersBus is a database and a kfake cluster with one stopped bus, erp. Its consumer reads the topic orders,
// which has two partitions of ten records each. The bus has no positions, and no worker is running.
type OrdersBus struct {
	ID    model.BusID
	DB    *store.DB
	Kafka *kfake.Cluster

	client *kgo.Client
}

// NewOrdersBus sets up an OrdersBus that lasts until the test ends. The package's TestMain must call Main.
func NewOrdersBus(t testing.TB) *OrdersBus {
	t.Helper()
	ctx := t.Context()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "orders"))
	Require(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	Require(t, err)
	t.Cleanup(client.Close)
	b := &OrdersBus{DB: NewStore(t), Kafka: cluster, client: client}
	b.Produce(t, 0, 10)
	b.Produce(t, 1, 10)

	group := model.Group{Cluster: "main", GroupID: "erp"}
	Require(t, store.SaveCluster(ctx, b.DB, model.Cluster{Name: "main", Nodes: cluster.ListenAddrs()}))
	Require(t, store.SaveBus(ctx, b.DB, model.Bus{Name: "erp", Group: group, PastEnd: model.PastEndToEnd}))
	Require(t, store.SaveDispatcher(ctx, b.DB, model.Dispatcher{Name: "main", TransportThreads: 1, ProcessingThreads: 1}))
	Require(t, store.SaveConsumer(ctx, b.DB, model.Consumer{
		Name: "orders", Dispatcher: "main", Group: group, WaitTimeout: model.DefaultWaitTimeout, Order: model.OrderPartition,
		Topics: []model.Subscription{{
			Topic: "orders", Start: model.StartEarliest, Encoding: model.DefaultEncoding,
			Handler: model.Handler{Module: "app", Method: "take"},
		}},
	}))
	buses, err := store.ListBuses(ctx, b.DB)
	Require(t, err)
	b.ID = buses[0].ID
	return b
}

// Produce adds records to a partition of orders.
func (b *OrdersBus) Produce(t testing.TB, partition int32, count int) {
	t.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: "orders", Partition: partition, Value: []byte("{}")}
	}
	Require(t, b.client.ProduceSync(t.Context(), records...).FirstErr())
}

// Expire removes a partition's records before an offset, as retention would.
func (b *OrdersBus) Expire(t testing.TB, partition int32, before int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset("orders", partition, before, model.NoEpoch)
	deleted, err := kadm.NewClient(b.client).DeleteRecords(t.Context(), offsets)
	Require(t, err)
	Require(t, deleted.Error())
}

// SetPosition stores a position in a partition of orders, as a worker would: the journal does not record it.
func (b *OrdersBus) SetPosition(t testing.TB, partition int32, offset int64) {
	t.Helper()
	tp := model.TopicPartition{Topic: "orders", Partition: partition}
	Require(t, b.DB.Tx(t.Context(), func(tx pgx.Tx) error {
		return store.SetPosition(t.Context(), tx, b.ID, tp, model.Position{Offset: offset, Epoch: model.NoEpoch})
	}))
}
