package reset

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var operator = model.Actor{Name: "olga", Role: model.RoleOperator}

// fixture is a bus at offset 6 of 10 in both its partitions.
type fixture struct {
	*testenv.OrdersBus
	t       *testing.T
	service *Service
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	bus := testenv.NewOrdersBus(t)
	bus.SetPosition(t, 0, 6)
	bus.SetPosition(t, 1, 6)
	clients := &kafka.Clients{}
	t.Cleanup(clients.Close)
	return fixture{OrdersBus: bus, t: t, service: New(bus.DB, clients)}
}

// preview returns a plan as it comes back from a browser.
func (f fixture) preview(strategy Strategy, argument string) Plan {
	f.t.Helper()
	request, err := NewRequest(strategy, argument, time.UTC)
	testenv.Require(f.t, err)
	preview, err := f.service.Preview(f.t.Context(), operator, f.ID, request)
	testenv.Require(f.t, err)
	text, err := json.Marshal(preview.Plan)
	testenv.Require(f.t, err)
	var plan Plan
	testenv.Require(f.t, json.Unmarshal(text, &plan))
	return plan
}

func (f fixture) apply(plan Plan) error {
	return f.service.Apply(f.t.Context(), operator, f.ID, plan, ApplyOptions{})
}

func (f fixture) expectPositions(want ...int64) {
	f.t.Helper()
	target, err := f.service.Target(f.t.Context(), operator, f.ID)
	testenv.Require(f.t, err)
	var got []int64
	for _, row := range target.Positions.Rows {
		if row.Commit != nil {
			got = append(got, row.Commit.Offset)
		}
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the positions are %v, want %v", got, want)
	}
}

func expectRefusal(t *testing.T, err error, code model.ErrorCode, cause string) {
	t.Helper()
	refusal, ok := errors.AsType[*model.Error](err)
	if !ok || refusal.Code != code || !strings.Contains(refusal.Error(), cause) {
		t.Errorf("got %v, want a refusal with code %v that says %q", err, code, cause)
	}
}

func TestChoosingTheSameOffsetDropsTheLeaderEpochAndKeepingThePositionDoesNot(t *testing.T) {
	f := newFixture(t)
	testenv.Require(t, f.apply(f.preview(Offset, "5")))
	tp := model.TopicPartition{Topic: "orders"}
	testenv.Require(t, f.DB.Tx(t.Context(), func(tx pgx.Tx) error {
		position, _, err := store.CurrentPosition(t.Context(), tx, f.ID, tp)
		position.Epoch = 9
		return errors.Join(err, store.SetPosition(t.Context(), tx, f.ID, tp, position))
	}))
	for _, c := range []struct {
		strategy   Strategy
		argument   string
		keepsEpoch bool
	}{{Current, "", true}, {Offset, "5", false}} {
		testenv.Require(t, f.apply(f.preview(c.strategy, c.argument)))
		position, _, err := store.CurrentPosition(t.Context(), f.DB, f.ID, tp)
		testenv.Require(t, err)
		if (position.Epoch == 9) != c.keepsEpoch {
			t.Errorf("after %s the epoch is %d", c.strategy, position.Epoch)
		}
	}
}

func TestAPreviewCountsWhatIsReadAgainOrSkippedAndChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Expire(t, 0, 2)
	for _, c := range []struct {
		strategy       Strategy
		argument, want string
	}{
		{Earliest, "", "to 2, 4 again, 0 skipped"},
		{Latest, "", "to 10, 0 again, 4 skipped"},
		{Current, "", "to 6, 0 again, 0 skipped"},
		{Offset, "99", "to 10, 0 again, 4 skipped"},
		{Shift, "-1", "to 5, 1 again, 0 skipped"},
		{Datetime, "2999-01-01 00:00", "to 10, 0 again, 4 skipped"},
	} {
		request, err := NewRequest(c.strategy, c.argument, time.UTC)
		testenv.Require(t, err)
		preview, err := f.service.Preview(t.Context(), operator, f.ID, request)
		testenv.Require(t, err)
		step := preview.Plan[0]
		if got := fmt.Sprintf("to %d, %d again, %d skipped", *step.To, step.ReadAgain, step.Skipped); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.strategy, c.argument, got, c.want)
		}
	}
	_, err := f.service.Preview(t.Context(), operator, f.ID, Request{Strategy: File})
	expectRefusal(t, err, model.Invalid, "plan")
	f.expectPositions(6, 6)
}

func TestAnAlteredPlanIsRefusedWhole(t *testing.T) {
	f := newFixture(t)
	f.Expire(t, 1, 2)
	moveTo := func(offset int64) func(*Step) {
		return func(s *Step) {
			s.To = &offset
			s.ReadsFrom = &offset
		}
	}
	for _, c := range []struct {
		name  string
		alter func(*Step)
		cause string
	}{
		{"another topic", func(s *Step) { s.Topic = "payments" }, "bus erp does not read topic payments"},
		{"an unknown partition", func(s *Step) { s.Partition = 2 }, "topic orders has no partition 2"},
		{"a negative partition", func(s *Step) { s.Partition = -1 }, "topic orders has no partition -1"},
		{"a partition twice", func(s *Step) { s.Partition = 0 }, "not one that a preview made"},
		{"past the end", moveTo(11), "partition 1: offset 11 is outside the log, which runs from 2 to 10"},
		{"before the beginning", moveTo(1), "offset 1 is outside the log"},
		{"a negative offset", moveTo(-1), "offset -1 is outside the log"},
		{"a move posing as none", func(s *Step) {
			*s = Step{Move: model.Move{TopicPartition: s.TopicPartition, From: new(int64(50)), To: new(int64(50))}}
		}, "offset 50 is outside the log"},
		{"cancelling more than is read again", func(s *Step) { s.ReadsFrom = new(int64(2)) }, "not one that a preview made"},
		{"cancelling nothing", func(s *Step) { s.ReadsFrom = nil }, "not one that a preview made"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, interrupt := range []bool{false, true} {
				plan := f.preview(Offset, "4")
				c.alter(&plan[1])
				err := f.service.Apply(t.Context(), operator, f.ID, plan, ApplyOptions{Interrupt: interrupt})
				expectRefusal(t, err, model.Invalid, c.cause)
			}
		})
	}
	expectRefusal(t, f.apply(nil), model.Invalid, "not one that a preview made")
	f.expectPositions(6, 6)
}

func TestAPreviewedPlanAppliesThoughTheLogHasMoved(t *testing.T) {
	f := newFixture(t)
	toLatest := f.preview(Latest, "")
	f.Produce(t, 0, 5)
	testenv.Require(t, f.apply(toLatest))
	f.expectPositions(10, 10)

	toEarliest := f.preview(Earliest, "")
	f.Expire(t, 0, 3)
	testenv.Require(t, f.apply(toEarliest))
	f.expectPositions(0, 0)
}

func TestAPositionOutsideTheLogCanBeKept(t *testing.T) {
	f := newFixture(t)
	f.SetPosition(t, 0, 50)
	f.Expire(t, 1, 8)
	testenv.Require(t, f.apply(f.preview(Current, "")))
	f.expectPositions(50, 6)
}

func TestWithoutKafkaPositionsCanBeForgottenButNotMoved(t *testing.T) {
	f := newFixture(t)
	move := f.preview(Earliest, "")
	forget := f.preview(Forget, "")
	f.Kafka.Close()
	expectRefusal(t, f.apply(move), model.Unavailable, "")
	f.expectPositions(6, 6)
	testenv.Require(t, f.apply(forget))
	f.expectPositions()
}

func TestAStartedBusIsResetOnlyByInterruptingIt(t *testing.T) {
	f := newFixture(t)
	plan := f.preview(Offset, "8")
	f.SetPosition(t, 1, 9)
	expectRefusal(t, f.apply(plan), model.Conflict, "partition 1 has moved since the preview")
	testenv.Require(t, control.Start(t.Context(), f.DB, f.ID, "someone"))
	expectRefusal(t, f.apply(plan), model.Conflict, "stop it first")
	f.expectPositions(6, 9)

	testenv.Require(t, f.service.Apply(t.Context(), operator, f.ID, plan, ApplyOptions{Interrupt: true}))
	f.expectPositions(8, 9) // The move forward that partition 1 had passed did not become a rewind.
	if target, err := f.service.Target(t.Context(), operator, f.ID); err != nil || !target.Running {
		t.Errorf("the bus was not started again: %v", err)
	}
}

func TestUndoBringsBackWhatAResetReplaced(t *testing.T) {
	f := newFixture(t)
	testenv.Require(t, f.apply(f.preview(Forget, "")))
	f.expectPositions()
	resets, err := store.Events(t.Context(), f.DB, model.JournalFilter{Kind: model.EventReset})
	testenv.Require(t, err)
	if len(resets) != 1 || resets[0].Author != operator.Name {
		t.Fatalf("the journal has %+v, want one reset by %s", resets, operator.Name)
	}
	for _, other := range []int64{0, resets[0].ID + 1} {
		_, err := f.service.PreviewUndo(t.Context(), operator, f.ID, other)
		expectRefusal(t, err, model.NotFound, "no such reset")
	}
	undo, err := f.service.PreviewUndo(t.Context(), operator, f.ID, resets[0].ID)
	testenv.Require(t, err)
	testenv.Require(t, f.apply(undo.Plan))
	f.expectPositions(6, 6)
}

func TestARegisterRowIsEditedOnlyAsItWasSeen(t *testing.T) {
	f := newFixture(t)
	var key model.RegisterKey
	testenv.Require(t, f.service.EachRegisterRow(t.Context(), operator, model.RegisterFilter{Partition: new(int32(1))}, func(row model.RegisterRow) error {
		key = row.RegisterKey
		return nil
	}))
	edit := func(seen int64, position *int64) error {
		_, err := f.service.EditRegisterRow(t.Context(), operator, RowEdit{Key: key, Seen: seen, Position: position})
		return err
	}
	f.Expire(t, 1, 2)
	expectRefusal(t, edit(6, new(int64(11))), model.Invalid, "offset 11 is outside the log, which runs from 2 to 10")
	expectRefusal(t, edit(6, new(int64(1))), model.Invalid, "offset 1 is outside the log")
	expectRefusal(t, edit(6, new(int64(-1))), model.Invalid, "position")
	expectRefusal(t, edit(5, new(int64(3))), model.Conflict, "this row has changed")
	testenv.Require(t, edit(6, new(int64(3))))
	f.expectPositions(6, 3)

	f.Kafka.Close()
	result, err := f.service.EditRegisterRow(t.Context(), operator, RowEdit{Key: key, Seen: 3, Position: new(int64(50))})
	if err != nil || !result.Unchecked {
		t.Errorf("without Kafka: got %+v, %v", result, err)
	}
	testenv.Require(t, edit(50, nil))
	_, err = f.service.RegisterRow(t.Context(), operator, key)
	expectRefusal(t, err, model.NotFound, "does not exist")
}
