package exchange

import (
	"context"
	"errors"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// memberSpec is the part of the directory that a group member is built from. Editing any of it replaces the member.
type memberSpec struct {
	consumer   model.ConsumerID
	name       string
	dispatcher model.DispatcherID
	nodes      []string
	parameters model.Parameters
	groupID    string
	wait       time.Duration
	starts     map[string]model.Start
	pastEnd    model.PastEnd
	publish    bool
}

// memberSpecs describes the bus's consumers that should be reading.
func memberSpecs(directory *model.Directory, id model.BusID) map[model.ConsumerID]memberSpec {
	bus := directory.BusByID(id)
	if bus == nil {
		return nil
	}
	specs := map[model.ConsumerID]memberSpec{}
	for _, consumer := range directory.ConsumersOf(bus.Group) {
		if consumer.ReadingBlocked || len(consumer.Topics) == 0 {
			continue
		}
		spec := memberSpec{
			consumer: consumer.ID, name: consumer.Name, dispatcher: directory.Dispatcher(consumer.Dispatcher).ID,
			nodes: directory.Cluster(bus.Cluster).Nodes, parameters: directory.ParametersOf(&consumer),
			groupID: bus.GroupID, wait: consumer.WaitTimeout, starts: map[string]model.Start{},
			pastEnd: bus.PastEnd, publish: bus.PublishPositions,
		}
		for _, subscription := range consumer.Topics {
			spec.starts[subscription.Topic] = subscription.Start
		}
		specs[consumer.ID] = spec
	}
	return specs
}

// member keeps one consumer in its group, one session after another.
type member struct {
	*busRun
	spec memberSpec
	left chan struct{}
	// cancel and stopped belong to the run's goroutine.
	cancel  context.CancelFunc
	stopped bool
}

// errRejoin ends a session whose positions or topics must be looked at afresh.
var errRejoin = errors.New("the topics or their logs have changed")

func (m *member) stop() {
	m.stopped = true
	m.cancel()
}

func (m *member) run(life lifetime) {
	defer m.problems.forget(func(from source) bool { return from.consumer == m.spec.consumer && from.concern < concernProcessing })
	for failures := 0; life.intake.Err() == nil; failures++ {
		began := time.Now()
		err := m.runSession(life)
		switch {
		case life.intake.Err() != nil:
		case errors.Is(err, errRejoin), errors.Is(err, store.ErrFenced):
			m.log.Info("a consumer rejoins its group and reloads its positions", "consumer", m.spec.name, "cause", err)
		default:
			m.complain(concernSession, model.TopicPartition{}, causeOf(err))
		}
		if time.Since(began) > time.Minute {
			failures = 0
		}
		sleep(life.intake, backoff(failures))
	}
}

func (m *member) complain(about concern, tp model.TopicPartition, cause model.Phrase) {
	m.problems.set(source{consumer: m.spec.consumer, concern: about, TopicPartition: tp}, model.Problem{Consumer: m.spec.name, Cause: cause})
}

func (m *member) resolve(about concern, tp model.TopicPartition) {
	m.problems.clear(source{consumer: m.spec.consumer, concern: about, TopicPartition: tp})
}
