package position

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var onlyPartition = model.TopicPartition{Topic: "t"}

// electedLog is a partition that broker 0 leads after some elections. It has ten records, all from this leader.
type electedLog struct {
	*testenv.Installation
	cluster *kfake.Cluster
	client  *kafka.Client
	// end is the position after the last record.
	end model.Position
}

func newElectedLog(t *testing.T) *electedLog {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "t"))
	testenv.Require(t, err)
	t.Cleanup(cluster.Close)
	for _, leader := range []int32{1, 0, 1, 0} {
		testenv.Require(t, cluster.MoveTopicPartition("t", 0, leader))
	}
	settings, err := kafka.Parse(cluster.ListenAddrs(), nil)
	testenv.Require(t, err)
	client, err := settings.NewClient()
	testenv.Require(t, err)
	t.Cleanup(client.Close)
	records := make([]*kgo.Record, 10)
	for i := range records {
		records[i] = &kgo.Record{Topic: "t"}
	}
	testenv.Require(t, client.ProduceSync(t.Context(), records...).FirstErr())
	end := model.Position{Offset: 10, TopicID: cluster.TopicInfo("t").TopicID, Epoch: cluster.PartitionInfo("t", 0).Epoch}
	return &electedLog{Installation: testenv.NewInstallation(t, nil), cluster: cluster, client: client, end: end}
}

// answerEnd makes ListOffsets say that the log ends at offset 6, whenever accepts takes the epoch that it names.
func (l *electedLog) answerEnd(accepts func(currentEpoch int32) bool) {
	const offset = 6
	l.cluster.ControlKey(int16(kmsg.ListOffsets), func(r kmsg.Request) (kmsg.Response, error, bool) {
		l.cluster.KeepControl()
		request, _ := r.(*kmsg.ListOffsetsRequest)
		asked := request.Topics[0].Partitions[0]
		if !accepts(asked.CurrentLeaderEpoch) {
			return nil, nil, false
		}
		var answer kmsg.ListOffsetsResponseTopicPartition
		if asked.Timestamp == -1 { // The other bound is the start, which is 0.
			answer.Offset = offset
		}
		return &kmsg.ListOffsetsResponse{Version: request.Version, Topics: []kmsg.ListOffsetsResponseTopic{
			{Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{answer}},
		}}, nil, true
	})
}

// beDeposed makes broker 0 answer as the leader of the epoch before, whose log ended at 6. Clients hear its metadata
// whoever they ask, until truthAfter requests have been answered.
func (l *electedLog) beDeposed(t *testing.T, truthAfter int) {
	t.Helper()
	stale, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), l.client)
	testenv.Require(t, err)
	stale.Topics[0].Partitions[0].LeaderEpoch--
	l.cluster.ControlKey(int16(kmsg.Metadata), func(kmsg.Request) (kmsg.Response, error, bool) {
		l.cluster.KeepControl()
		truthAfter--
		return stale, nil, truthAfter >= 0 || l.cluster.CurrentNode() == 0
	})
	l.answerEnd(func(int32) bool { return true })
	l.cluster.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		l.cluster.KeepControl()
		return &kmsg.OffsetForLeaderEpochResponse{Version: r.GetVersion(), Topics: []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 6}}},
		}}, nil, true
	})
}

func TestNoCorrectionRestsOnAnAnswerThatIsOutOfDate(t *testing.T) {
	always := func(int32) bool { return true }
	for _, c := range []struct {
		name string
		// arrange may change the position, which is at the end of the log.
		arrange func(t *testing.T, l *electedLog, at *model.Position)
		// waits is part of the cause, if the position cannot be checked.
		waits  string
		offset int64
	}{
		{"a leader that would answer only without an epoch", func(_ *testing.T, l *electedLog, _ *model.Position) {
			l.answerEnd(func(epoch int32) bool { return epoch < l.end.Epoch })
		}, "", 10},
		{"metadata older than the position", func(t *testing.T, l *electedLog, _ *model.Position) {
			l.beDeposed(t, 1000)
		}, "there has been one of epoch", 10},
		{"metadata older than was seen before", func(t *testing.T, l *electedLog, at *model.Position) {
			at.Epoch = model.NoEpoch
			_, err := l.client.TopicOffsets(t.Context(), []string{"t"})
			testenv.Require(t, err)
			l.beDeposed(t, 1000)
		}, "there has been one of epoch", 10},
		{"metadata older than another broker's", func(t *testing.T, l *electedLog, at *model.Position) {
			at.Epoch = model.NoEpoch
			l.beDeposed(t, 1)
		}, "there has been one of epoch", 10},
		{"a high watermark that lags", func(_ *testing.T, l *electedLog, _ *model.Position) {
			l.answerEnd(always)
		}, "high watermark of 6", 10},
		{"a high watermark that lags behind a position with no epoch", func(_ *testing.T, l *electedLog, at *model.Position) {
			at.Epoch = model.NoEpoch
			l.answerEnd(always)
		}, "high watermark of 6", 10},
		{"a log that was really truncated", func(_ *testing.T, _ *electedLog, at *model.Position) { at.Offset = 15 }, "", 10},
		{"a position that is really past the end", func(_ *testing.T, _ *electedLog, at *model.Position) {
			*at = model.Position{Offset: 15, Epoch: model.NoEpoch}
		}, "", 10},
		{"a topic that was really recreated", func(t *testing.T, l *electedLog, _ *model.Position) {
			testenv.Require(t, l.cluster.DeleteTopic("t"))
			testenv.Require(t, l.cluster.CreateTopic("t", 1, nil))
		}, "", 0},
		{"a recreated topic whose id was not stored", func(t *testing.T, l *electedLog, at *model.Position) {
			at.TopicID = model.TopicID{}
			testenv.Require(t, l.cluster.DeleteTopic("t"))
			testenv.Require(t, l.cluster.CreateTopic("t", 1, nil))
		}, "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			l := newElectedLog(t)
			at := l.end
			c.arrange(t, l, &at)
			testenv.Require(t, l.DB.Tx(ctx, func(tx pgx.Tx) error { return store.SetPosition(ctx, tx, l.Bus, onlyPartition, at) }))

			claimant := Claimant{DB: l.DB, Client: l.client, Membership: l.JoinRun(t), Consumer: l.Consumer, PastEnd: model.PastEndToEnd}
			claimed, err := claimant.Claim(ctx, []model.TopicPartition{onlyPartition})
			testenv.Require(t, err)
			stored, _, err := store.CurrentPosition(ctx, l.DB, l.Bus, onlyPartition)
			testenv.Require(t, err)
			if stored.Offset != c.offset {
				t.Errorf("the position is %d, want %d", stored.Offset, c.offset)
			}
			if cause := claimed[0].Err; (cause == nil) != (c.waits == "") || cause != nil && !strings.Contains(cause.Error(), c.waits) {
				t.Errorf("it waits for %v, want %q", cause, c.waits)
			}
		})
	}
}
