package bus

import (
	"errors"
	"slices"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	viewer   = model.Actor{Name: "vera", Role: model.RoleViewer}
	operator = model.Actor{Name: "olga", Role: model.RoleOperator}
)

func setUp(t *testing.T) (*Service, *testenv.OrdersBus) {
	t.Parallel()
	bus := testenv.NewOrdersBus(t)
	clients := &kafka.Clients{}
	t.Cleanup(clients.Close)
	return New(bus.DB, clients), bus
}

func view(t *testing.T, s *Service, id model.BusID, options ViewOptions) View {
	t.Helper()
	view, err := s.View(t.Context(), viewer, id, options)
	testenv.Require(t, err)
	return view
}

func expectRefusal(t *testing.T, err error, code model.ErrorCode) {
	t.Helper()
	if refusal, ok := errors.AsType[*model.Error](err); !ok || refusal.Code != code {
		t.Errorf("got %v, want a refusal with code %v", err, code)
	}
}

func TestStartAndStopAreJournalledOnceInTheOperatorsName(t *testing.T) {
	s, bus := setUp(t)
	ctx := t.Context()
	_, err := s.Start(ctx, viewer, bus.ID)
	expectRefusal(t, err, model.Forbidden)

	if result, err := s.Start(ctx, operator, bus.ID); err != nil || result.HasWorker {
		t.Errorf("with no worker: got %+v, %v", result, err)
	}
	testenv.Require(t, store.Heartbeat(ctx, bus.DB, model.Worker{ID: model.WorkerID{1}, Serves: true}))
	if result, err := s.Start(ctx, operator, bus.ID); err != nil || !result.HasWorker {
		t.Errorf("with a worker: got %+v, %v", result, err)
	}
	if !view(t, s, bus.ID, ViewOptions{}).Started {
		t.Error("the bus is not started")
	}
	for _, want := range []bool{true, false} {
		if changed, err := s.Stop(ctx, operator, bus.ID); err != nil || changed != want {
			t.Errorf("Stop reports a change: %v, %v; want %v", changed, err, want)
		}
	}
	if view(t, s, bus.ID, ViewOptions{}).Started {
		t.Error("the bus is still started")
	}

	events, err := store.Events(ctx, bus.DB, model.JournalFilter{Bus: bus.ID})
	testenv.Require(t, err)
	var got []string
	for _, event := range events {
		got = append(got, event.Author+": "+event.Phrase.String())
	}
	if want := []string{"olga: Stop requested", "olga: Start requested"}; !slices.Equal(got, want) {
		t.Errorf("the journal has %q, want %q", got, want)
	}
}

func TestABusHasOneRunAtATime(t *testing.T) {
	s, bus := setUp(t)
	testenv.Require(t, s.RequestRun(t.Context(), operator, bus.ID))
	expectRefusal(t, s.RequestRun(t.Context(), operator, bus.ID), model.Conflict)
	testenv.Require(t, s.StopAndWait(t.Context(), operator, bus.ID))
	got := view(t, s, bus.ID, ViewOptions{})
	if got.InRun || len(got.Runs) != 1 || got.Runs[0].Outcome != model.OutcomeStopped {
		t.Errorf("got runs %+v, want one that is stopped", got.Runs)
	}
}

func TestAViewHasLagsOnlyIfKafkaIsAskedAndAnswers(t *testing.T) {
	s, bus := setUp(t)
	bus.SetPosition(t, 0, 6)
	expect := func(options ViewOptions, want ...model.PositionState) model.PositionTable {
		t.Helper()
		table := view(t, s, bus.ID, options).Positions
		var got []model.PositionState
		for _, row := range table.Rows {
			got = append(got, row.State)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got rows %v, want %v", got, want)
		}
		return table
	}
	expect(ViewOptions{}, model.PositionNotAsked)

	asked := expect(ViewOptions{AskKafka: true}, model.PositionOK, model.PositionNeverRead)
	if lag, partial := asked.Lag(); lag == nil || *lag != 14 || partial {
		t.Errorf("got rows %+v, want a whole lag of 14", asked.Rows)
	}

	bus.Kafka.Close()
	down := expect(ViewOptions{AskKafka: true}, model.PositionUnknown)
	if down.Unreachable == nil || down.Rows[0].Commit.Offset != 6 {
		t.Errorf("got %+v, want the stored position and why Kafka did not answer", down)
	}
}

func TestAnUnknownBusHasNoView(t *testing.T) {
	s, bus := setUp(t)
	for _, id := range []model.BusID{0, bus.ID + 1} {
		_, err := s.View(t.Context(), viewer, id, ViewOptions{})
		expectRefusal(t, err, model.NotFound)
	}
}

func TestAnAcknowledgedWarningLeavesTheView(t *testing.T) {
	s, bus := setUp(t)
	testenv.Require(t, store.Journal(t.Context(), bus.DB, model.Event{
		Level: model.LevelWarning, Kind: model.EventCorrection, Bus: bus.ID, Phrase: model.Verbatim("offsets expired"),
	}))
	warnings := view(t, s, bus.ID, ViewOptions{}).Warnings
	if len(warnings) != 1 {
		t.Fatalf("got warnings %+v, want one", warnings)
	}
	for _, want := range []bool{true, false} {
		changed, err := s.AcknowledgeWarning(t.Context(), operator, bus.ID, warnings[0].ID)
		if err != nil || changed != want {
			t.Fatalf("changed: %v, want %v; %v", changed, want, err)
		}
	}
	if left := view(t, s, bus.ID, ViewOptions{}).Warnings; len(left) != 0 {
		t.Errorf("got warnings %+v, want none", left)
	}
}
