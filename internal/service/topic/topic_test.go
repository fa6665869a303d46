package topic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/reset"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	admin = model.Actor{Name: "ada", Role: model.RoleAdmin}
	epoch = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
)

// newCluster has topic t with ten messages a second apart, keyed 0 to 9. Even keys are in partition 0, odd ones in 1.
func newCluster(t *testing.T) (*Service, model.ClusterID) {
	t.Helper()
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))
	testenv.Require(t, err)
	t.Cleanup(fake.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	testenv.Require(t, err)
	defer producer.Close()
	for n := range 10 {
		testenv.Require(t, producer.ProduceSync(t.Context(), &kgo.Record{
			Topic: "t", Partition: int32(n % 2), Timestamp: epoch.Add(time.Duration(n) * time.Second),
			Key: fmt.Append(nil, n), Value: fmt.Appendf(nil, `{"order": {"third": %d}}`, n%3),
		}).FirstErr())
	}
	db := testenv.NewStore(t)
	clients := &kafka.Clients{}
	t.Cleanup(clients.Close)
	cluster := model.Cluster{Name: "main", Nodes: fake.ListenAddrs()}
	testenv.Require(t, directory.New(db, clients, secret.Keyring{}).SaveCluster(t.Context(), admin, cluster, directory.SaveOptions{}))
	d, err := db.Directory(t.Context())
	testenv.Require(t, err)
	return New(db, clients), d.Clusters[0].ID
}

func expectRefusal(t *testing.T, err error, code model.ErrorCode, fields ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*model.Error](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	var blamed []string
	for _, field := range refusal.Fields {
		blamed = append(blamed, field.Field)
	}
	if refusal.Code != code || !slices.Equal(blamed, fields) {
		t.Errorf("%v: code %v for %v, want %v for %v", err, refusal.Code, blamed, code, fields)
	}
}

func TestPagesOfAnySizeGiveEachMatchOnceInOrderOfTime(t *testing.T) {
	s, cluster := newCluster(t)
	for want, query := range map[string]Query{
		"0123456789": {},
		"9876543210": {Backward: true},
		"13579":      {Partition: new(int32(1))},
		"6789":       {Offset: new(int64(3))},
		"3456":       {From: epoch.Add(3 * time.Second), Until: epoch.Add(6 * time.Second)},
		"741":        {Backward: true, Filter: Filter{Field: "order/third", Value: "1"}},
		"258":        {Filter: Filter{Contains: `: 2}`}},
	} {
		for _, limit := range []int{0, 1, 3} {
			query.Topic = "t"
			query.Limit = limit
			query.Cursor = nil
			var keys strings.Builder
			for range 20 {
				progress, err := s.Scan(t.Context(), admin, cluster, query, func(m Message) error {
					keys.Write(m.Key)
					return nil
				})
				testenv.Require(t, err)
				if progress.Left == 0 {
					break
				}
				query.Cursor, err = ParseCursor(progress.Next.String())
				testenv.Require(t, err)
			}
			if keys.String() != want {
				t.Errorf("pages of %d gave %s, want %s", limit, keys.String(), want)
			}
		}
	}
}

func TestATopicIsCreatedGrownAndDeletedOnlyOnValidInput(t *testing.T) {
	s, cluster := newCluster(t)
	ctx := t.Context()
	wrong := Spec{Name: "no spaces", Replicas: new(int64(0)), Retention: new(-time.Hour)}
	expectRefusal(t, s.Create(ctx, admin, cluster, wrong), model.Invalid, "name", "replicas", "retention", "partitions")
	spec := Spec{Name: "Orders", Partitions: 1, Retention: new(time.Hour)}
	expectRefusal(t, s.Create(ctx, model.Actor{Role: model.RoleOperator}, cluster, spec), model.Forbidden)
	testenv.Require(t, s.Create(ctx, admin, cluster, spec))
	expectRefusal(t, s.Grow(ctx, admin, cluster, "Orders", 1<<32+2), model.Invalid, "partitions")
	testenv.Require(t, s.Grow(ctx, admin, cluster, "Orders", 3))
	expectRefusal(t, s.Delete(ctx, admin, cluster, "Orders", "orders"), model.Invalid, "name")

	topics, err := s.List(ctx, admin, cluster, NameFilter{Contains: "ORD"})
	testenv.Require(t, err)
	retention := Setting{Name: "retention.ms", Value: "3600000", Own: true}
	if len(topics) != 1 || len(topics[0].Partitions) != 3 || !slices.Contains(topics[0].Settings, retention) {
		t.Errorf("got %+v", topics)
	}
	testenv.Require(t, s.Delete(ctx, admin, cluster, "Orders", "Orders"))
	_, err = s.Describe(ctx, admin, cluster, "Orders")
	expectRefusal(t, err, model.NotFound)
}

func TestAProducedTombstoneIsReadBackAtItsReceipt(t *testing.T) {
	s, cluster := newCluster(t)
	for _, partition := range []int64{-1, 2, 1 << 32} {
		_, err := s.Produce(t.Context(), admin, cluster, Outgoing{Topic: "t", Partition: &partition})
		expectRefusal(t, err, model.Invalid, "partition")
	}
	receipt, err := s.Produce(t.Context(), admin, cluster, Outgoing{Topic: "t", Partition: new(int64(1)), Key: []byte("gone")})
	testenv.Require(t, err)
	found, err := s.MessageAt(t.Context(), admin, cluster, receipt.TopicPartition, receipt.Offset)
	testenv.Require(t, err)
	if found.Partition != 1 || found.Offset != 5 || string(found.Key) != "gone" || found.Body != nil {
		t.Errorf("got %+v", found)
	}
}

func TestAGroupResetIsRefusedOnceItsOffsetHasMoved(t *testing.T) {
	s, cluster := newCluster(t)
	c, err := s.connect(t.Context(), cluster)
	testenv.Require(t, err)
	tp := model.TopicPartition{Topic: "t"}
	testenv.Require(t, c.client.CommitFor(t.Context(), "g", []model.Move{{TopicPartition: tp, To: new(int64(4))}}))
	plan := reset.Plan{{Move: model.Move{TopicPartition: tp, From: new(int64(4)), To: new(int64(1))}, ReadsFrom: new(int64(1))}}
	_, err = s.ResetGroup(t.Context(), admin, cluster, "g", plan)
	testenv.Require(t, err)
	group, err := s.Group(t.Context(), admin, cluster, "g")
	testenv.Require(t, err)
	if got := group.Offsets.Rows[0].Commit.Offset; got != 1 {
		t.Errorf("the offset is %d, want 1", got)
	}
	_, err = s.ResetGroup(t.Context(), admin, cluster, "g", plan)
	expectRefusal(t, err, model.Conflict)
}

func TestAnExportFollowsAnElection(t *testing.T) {
	bus := testenv.NewOrdersBus(t)
	second, _, err := bus.Kafka.AddNode(-1, 0)
	testenv.Require(t, err)
	testenv.Require(t, bus.Kafka.MoveTopicPartition("orders", 0, 0))
	bus.Produce(t, 0, 200) // Going backward, the first window is shorter than this.
	clients := &kafka.Clients{}
	defer clients.Close()
	d, err := bus.DB.Directory(t.Context())
	testenv.Require(t, err)

	exported := 0
	query := Query{Topic: "orders", Partition: new(int32(0)), Backward: true}
	progress, err := New(bus.DB, clients).Scan(t.Context(), admin, d.Clusters[0].ID, query, func(Message) error {
		exported++
		if exported > 1 {
			return nil
		}
		return bus.Kafka.MoveTopicPartition("orders", 0, second)
	})
	if err != nil || progress.Incomplete != nil || exported != 210 {
		t.Errorf("exported %d of 210: %v, %v", exported, err, progress.Notes)
	}
}
