package exchange

import (
	"sync"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// partition is a Kafka partition with its id on the bus.
type partition struct {
	id model.PartitionID
	model.TopicPartition
}

func partitionOf(pending store.Pending) partition {
	return partition{pending.ID, pending.TopicPartition}
}

// taskKey names the lanes of a partition whose number is slot modulo slots.
// Lanes are fixed in storage; slots follow the thread count.
type taskKey struct {
	partition   partition
	slot, slots int
}

// processor runs a goroutine for each task that has something to do. Dispatchers bound how many are in a transaction.
type processor struct {
	run    *busRun
	life   lifetime
	routes routes

	mu      sync.Mutex
	tasks   map[taskKey]*task
	streaks map[routeKey]*streak
	active  int
	ended   sync.WaitGroup
}

func newProcessor(run *busRun, life lifetime) *processor {
	return &processor{run: run, life: life, tasks: map[taskKey]*task{}, streaks: map[routeKey]*streak{}}
}

// slotsOf is how many tasks share one of the consumer's partitions.
func slotsOf(directory *model.Directory, consumer *model.Consumer, topic string) int {
	slots := directory.Dispatcher(consumer.Dispatcher).ProcessingThreads
	// Keys never spread evenly. Where calls are slow, spare tasks keep the threads of the lighter ones busy.
	if s := consumer.Subscription(topic); slots > 1 && s != nil && directory.Module(s.Handler.Module) != nil {
		slots *= 2
	}
	return min(laneCount(consumer.Order), slots)
}

// wake has a partition looked at. The consumer is a guess at whose message is next.
func (p *processor) wake(target partition, id model.ConsumerID) {
	directory := p.run.directory.Load()
	consumer := directory.ConsumerByID(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	if consumer == nil || consumer.ProcessingBlocked || p.life.intake.Err() != nil {
		return
	}
	slots := slotsOf(directory, consumer, target.Topic)
	for slot := range slots {
		key := taskKey{target, slot, slots}
		t := p.tasks[key]
		if t == nil {
			t = &task{processor: p, taskKey: key, window: window{size: firstWindow}}
			p.tasks[key] = t
		}
		if t.woken = true; !t.running {
			t.running = true
			p.active++
			p.ended.Go(func() {
				for p.proceeds(t) {
					t.drain(id)
				}
			})
		}
	}
}

// proceeds reports whether the task was woken since it last looked, and retires its goroutine if not.
func (p *processor) proceeds(t *task) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.running, t.woken = t.woken, false; !t.running {
		p.active--
	}
	return t.running
}

func (p *processor) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.active > 0
}

// wait returns once every task has retired. Intake has ended, so after the lock no task can start.
func (p *processor) wait() {
	p.busy()
	p.ended.Wait()
}
