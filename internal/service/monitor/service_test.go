package monitor

import (
	"slices"
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var viewer = model.Actor{Name: "vera", Role: model.RoleViewer}

// gauge returns the first series of a metric, and reports whether there is one.
func gauge(t *testing.T, s *Service, name string) (float64, bool) {
	t.Helper()
	families, err := s.Metrics(t.Context()).Gather()
	testenv.Require(t, err)
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetGauge().GetValue(), true
		}
	}
	return 0, false
}

func TestLagIsLeftOutOfMetricsUntilItIsSampled(t *testing.T) {
	t.Parallel()
	bus := testenv.NewOrdersBus(t)
	bus.SetPosition(t, 0, 6)
	s := New(bus.DB)
	if lag, found := gauge(t, s, "tidemark_bus_lag_offsets"); found {
		t.Errorf("got a lag of %v before any sample", lag)
	}
	clients := &kafka.Clients{}
	defer clients.Close()
	testenv.Require(t, Sample(t.Context(), bus.DB, clients))
	if lag, _ := gauge(t, s, "tidemark_bus_lag_offsets"); lag != 14 {
		t.Errorf("got a lag of %v, want 14", lag)
	}
}

func TestTheProbeAndMetricsSayWhenTheDatabaseIsGone(t *testing.T) {
	t.Parallel()
	db := testenv.NewStore(t)
	s := New(db)
	if got := s.Readiness(t.Context()); !got.Ready {
		t.Errorf("got %+v, want ready", got)
	}
	db.Close()
	if got := s.Readiness(t.Context()); got.Ready || got.Reason != "the database does not answer" {
		t.Errorf("got %+v without a database", got)
	}
	if up, found := gauge(t, s, "tidemark_database_up"); !found || up != 0 {
		t.Errorf("tidemark_database_up is %v, found %v; want 0", up, found)
	}
}

func TestAReportPutsTheBusesThatNeedAttentionFirst(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := testenv.NewStore(t)
	testenv.Require(t, store.SaveCluster(ctx, db, model.Cluster{Name: "main", Nodes: []string{"kafka.invalid:9092"}}))
	for _, name := range []string{"a-stopped", "b-warned", "c-without-worker"} {
		testenv.Require(t, store.SaveBus(ctx, db, model.Bus{Name: name, Group: model.Group{Cluster: "main", GroupID: name}, PastEnd: model.PastEndToEnd}))
	}
	buses, err := store.ListBuses(ctx, db)
	testenv.Require(t, err)
	testenv.Require(t, store.Journal(ctx, db, model.Event{
		Level: model.LevelWarning, Kind: model.EventCorrection, Bus: buses[1].ID, Phrase: model.Verbatim("offsets expired"),
	}))
	testenv.Require(t, store.SetStarted(ctx, db, buses[2].ID, true))

	report, err := New(db).Report(ctx, viewer, 0)
	testenv.Require(t, err)
	var got []string
	for _, bus := range report.Buses {
		got = append(got, bus.Name)
	}
	if want := []string{"c-without-worker", "b-warned", "a-stopped"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheStateOfABus(t *testing.T) {
	serving := []model.Worker{{Serves: true}}
	running := store.BusState{Started: true, Run: 1, Workers: []model.WorkerID{{1}}}
	stopping := running
	stopping.Stopping = true
	waiting := running
	waiting.Problems = [][]model.Problem{{{Consumer: "orders", Cause: model.Verbatim("Kafka is down")}}}
	for name, c := range map[string]struct {
		state    store.BusState
		schedule model.Schedule
		workers  []model.Worker
		readOnly bool
		blocked  bool
		want     State
	}{
		"not started":                   {workers: serving, want: StateStopped},
		"only a worker of one run":      {state: store.BusState{Started: true}, workers: []model.Worker{{}}, want: StateNoWorker},
		"not yet taken":                 {state: store.BusState{Started: true}, workers: serving, want: StateStarting},
		"between scheduled runs":        {state: store.BusState{Started: true}, schedule: "0 * * * *", workers: serving, want: StateScheduled},
		"in a run":                      {state: running, want: StateRunning},
		"finishing":                     {state: stopping, want: StateStopping},
		"a read-only database":          {state: running, readOnly: true, want: StateWaiting},
		"a blocked consumer":            {state: running, blocked: true, want: StateBlocked},
		"a problem outweighs the block": {state: waiting, blocked: true, want: StateWaiting},
	} {
		directory := &model.Directory{Consumers: []model.Consumer{{Name: "orders", ReadingBlocked: c.blocked}}}
		given := conditions{directory: directory, workers: c.workers, readOnly: c.readOnly}
		if got := given.status(&model.Bus{Schedule: c.schedule}, c.state).State; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestCatchingUpIsEstimatedFromThePeakOfTheLag(t *testing.T) {
	now := time.Date(2026, 3, 2, 14, 0, 0, 0, time.UTC)
	sample := func(ago time.Duration, lag int64) model.Sample { return model.Sample{At: now.Add(-ago), Lag: &lag} }
	bus := BusReport{Now: now, Samples: []model.Sample{
		sample(time.Minute, 9000), // Too old to count.
		sample(20*time.Second, 100),
		sample(10*time.Second, 300),
	}}
	if left, falling := bus.CatchUp(200); !falling || left != 20*time.Second {
		t.Errorf("got %v, %v; want 20s", left, falling)
	}
	if left, falling := bus.CatchUp(300); falling {
		t.Errorf("got %v for a lag that is not falling", left)
	}
}
