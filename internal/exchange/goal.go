package exchange

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/internal/control"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

const (
	goalCheckInterval = 50 * time.Millisecond
	// joinAllowance covers a rebalance that waits for a dead member, during which no cause can be named.
	joinAllowance = 15 * time.Second
	noEnd         = math.MaxInt64
)

// goal is where a run that is not continuous ends: the stable offsets first seen in it.
// Its methods do nothing on nil, which is a continuous run's goal.
type goal struct {
	mu     sync.Mutex
	topics map[string]*topicGoal
}

type topicGoal struct {
	missing    bool
	partitions []partitionGoal
}

type partitionGoal struct {
	end              int64
	claimed, reached bool
}

func newGoal() *goal { return &goal{topics: map[string]*topicGoal{}} }

// see fixes a topic's ends the first time that they are known.
func (g *goal) see(name string, topic kafka.Topic) {
	if g == nil || topic.Err != nil && !topic.Missing() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if known := g.topics[name]; known != nil && !known.missing && !topic.Missing() {
		known.partitions = known.partitions[:min(len(known.partitions), len(topic.Partitions))]
		return
	}
	seen := &topicGoal{missing: topic.Missing(), partitions: make([]partitionGoal, len(topic.Partitions))}
	for i, partition := range topic.Partitions {
		if seen.partitions[i].end = partition.Stable; partition.Err != nil {
			seen.partitions[i].end = noEnd
		}
	}
	g.topics[name] = seen
}

// update changes a partition's goal. One that was added after the run began has none.
func (g *goal) update(tp model.TopicPartition, change func(*partitionGoal)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if topic := g.topics[tp.Topic]; topic != nil && int(tp.Partition) < len(topic.partitions) {
		change(&topic.partitions[tp.Partition])
	}
}

// claim returns the offset at which reading a partition stops.
func (g *goal) claim(tp model.TopicPartition, log model.Bounds) int64 {
	if g == nil {
		return noEnd
	}
	end := log.Stable
	g.update(tp, func(p *partitionGoal) {
		p.end, p.claimed = min(p.end, end), true
		end = p.end
	})
	return end
}

func (g *goal) reach(tp model.TopicPartition) {
	g.update(tp, func(p *partitionGoal) { p.reached = true })
}

// remains is what is left of reading some topics.
type remains struct {
	unread    bool
	unclaimed []model.TopicPartition
	missing   []string
}

func (g *goal) remains(topics []string) remains {
	g.mu.Lock()
	defer g.mu.Unlock()
	var left remains
	for _, name := range topics {
		topic := g.topics[name]
		if topic == nil {
			left.unread = true
			continue
		}
		if topic.missing {
			left.missing = append(left.missing, name)
		}
		for i, partition := range topic.partitions {
			left.unread = left.unread || !partition.reached
			if !partition.claimed {
				left.unclaimed = append(left.unclaimed, model.TopicPartition{Topic: name, Partition: int32(i)})
			}
		}
	}
	return left
}

// checkGoal reports whether the run is over: done, or out of patience.
func (r *busRun) checkGoal(ctx context.Context) (control.Result, bool) {
	directory := r.directory.Load()
	bus := directory.BusByID(r.seat.Bus)
	if bus == nil {
		return control.Result{}, false
	}
	topics := map[string]bool{}
	for _, spec := range memberSpecs(directory, bus.ID) {
		for topic := range spec.starts {
			topics[topic] = true
		}
	}
	left := r.goal.remains(slices.Sorted(maps.Keys(topics)))
	idle := time.Since(*r.movedAt.Load())
	if idle < r.patience && (left.unread || r.processor.busy()) {
		return control.Result{}, false
	}

	asking, cancel := context.WithTimeout(ctx, superviseTimeout)
	defer cancel()
	pending, err := store.PendingPartitions(asking, r.db, []model.BusID{bus.ID})
	pending = slices.DeleteFunc(pending, func(p store.Pending) bool {
		consumer := directory.ConsumerByID(p.Consumer)
		return consumer != nil && consumer.ProcessingBlocked
	})
	if err == nil && !left.unread && len(pending) == 0 {
		return completion(directory.ConsumersOf(bus.Group), left.missing), true
	}
	if idle < r.patience || ctx.Err() != nil {
		return control.Result{}, false
	}

	cause := r.problems.obstacle()
	switch {
	case !cause.IsZero():
	case err != nil:
		cause = model.Verbatim(store.Describe(err))
	case slices.ContainsFunc(pending, func(p store.Pending) bool { return p.Due }):
		return control.Result{}, false // A handler is merely slow.
	case !left.unread:
		cause = model.Say("messages wait to be retried")
	default:
		if cause = r.outsider(asking, directory, bus, left.unclaimed); cause.IsZero() && idle > r.patience+joinAllowance {
			cause = model.Say("Kafka delivers nothing")
		}
	}
	return control.Result{Outcome: model.OutcomeFailed, Reason: model.Say("nothing moved for %v: %v", r.patience, cause)}, !cause.IsZero()
}

// outsider names a member of the group that has one of the partitions and is not ours.
func (r *busRun) outsider(ctx context.Context, directory *model.Directory, bus *model.Bus, unclaimed []model.TopicPartition) model.Phrase {
	client, err := r.clients.ForBus(directory, bus)
	if err != nil {
		return model.PhraseOf(err)
	}
	owners, _ := client.Owners(ctx, bus.GroupID) // Without an answer, the run waits a little longer.
	// One of our own members may have been given the partition a moment ago.
	sleep(ctx, time.Second)
	for _, tp := range unclaimed {
		if owner, taken := owners[tp]; taken && slices.Contains(r.goal.remains([]string{tp.Topic}).unclaimed, tp) {
			return model.Say("%v is read by %v, a member of the group outside this installation", tp.Title(), owner)
		}
	}
	return model.Phrase{}
}

func completion(consumers []model.Consumer, missing []string) control.Result {
	if len(missing) > 0 {
		return control.Result{Outcome: model.OutcomeFailed, Reason: missingTopic(strings.Join(missing, ", "))}
	}
	result := control.Result{Outcome: model.OutcomeCompleted}
	for _, consumer := range consumers {
		blocked := consumer.Blocks()
		switch {
		case blocked.IsZero():
		case result.Reason.IsZero():
			result.Reason = model.Say("left out: %v", blocked)
		default:
			result.Reason = model.Say("%v; %v", result.Reason, blocked)
		}
	}
	return result
}
