package processor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Under light traffic a transaction costs far more than its few messages. So while a consumer's traffic is light and
// goes well, the batches that were stored together are also processed together, in one joint transaction:
//
//	             a second of small, quick transactions, none rolled back
//	tasks  ------------------------------------------------------------>  joint transactions
//	       <------------------------------------------------------------
//	             a large batch, a slow transaction, or any failure
//
// A joint transaction is only a shortcut. It takes a batch only if that is next, and nothing holds its keys. It records
// no failure: whatever it cannot finish is rolled back and left to the partition's tasks. It never waits long, since
// other partitions wait with it.
//
// Meanwhile a partition in key order has one lane, so that a few messages do not move 64 cursors.

const (
	// lightMessages, lightBytes and lightDuration bound a transaction of light traffic.
	lightMessages = 500
	lightBytes    = stage.MaxBatchBytes / 4
	lightDuration = 200 * time.Millisecond
	// Traffic counts as light after so many such transactions in a row, over at least so long.
	lightInARow, lightSpan = 16, time.Second
	// mostQueued is how many arrivals may wait for a joint transaction.
	mostQueued = 8
)

// traffic judges whether one consumer's traffic is light, and queues its arrivals while it is.
type traffic struct {
	mu sync.Mutex
	// inARow counts the light transactions in a row, the first of which ended at firstEndedAt.
	inARow       int
	firstEndedAt time.Time
	// queue has the arrivals that are not dealt with yet. A goroutine works on it while it is not empty.
	queue [][]stage.Arrival
}

// note learns from a transaction, or from an arrival that is too large.
func (t *traffic) note(wasLight bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !wasLight {
		t.inARow = 0
		return
	}
	if t.inARow == 0 {
		t.firstEndedAt = time.Now()
	}
	t.inARow++
}

func (t *traffic) isLight() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.inARow >= lightInARow && time.Since(t.firstEndedAt) >= lightSpan
}

// enqueue reports whether there was room, and whether the caller must start the goroutine.
func (t *traffic) enqueue(arrivals []stage.Arrival) (queued, isFirst bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.queue) == mostQueued {
		return false, false
	}
	t.queue = append(t.queue, arrivals)
	return true, len(t.queue) == 1
}

// dequeue drops the arrivals that have been dealt with, and returns the next ones or nil.
func (t *traffic) dequeue() []stage.Arrival {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue[0] = nil
	t.queue = t.queue[1:]
	if len(t.queue) == 0 {
		return nil
	}
	return t.queue[0]
}

func areLight(arrivals []stage.Arrival) bool {
	messages, bytes := 0, 0
	for _, arrival := range arrivals {
		messages += len(arrival.Batch.Messages)
		bytes += arrival.Batch.Bytes
	}
	return messages <= lightMessages && bytes <= lightBytes
}

// Arrived announces the batches of one storing transaction. They are of one consumer, each of another partition.
func (p *Processor) Arrived(arrivals []stage.Arrival) {
	traffic := p.trafficOf(arrivals[0].Batch.Consumer)
	if !areLight(arrivals) {
		traffic.note(false)
	}
	if !traffic.isLight() || !p.queueJointly(traffic, arrivals) {
		p.wakeFor(arrivals)
	}
}

func (p *Processor) wakeFor(arrivals []stage.Arrival) {
	for _, arrival := range arrivals {
		p.Wake(arrival.Partition, arrival.Batch.Consumer)
	}
}

func (p *Processor) trafficOf(consumer model.ConsumerID) *traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.traffic[consumer] == nil {
		p.traffic[consumer] = &traffic{}
	}
	return p.traffic[consumer]
}

// queueJointly reports false if the arrivals cannot be queued for a joint transaction.
func (p *Processor) queueJointly(traffic *traffic, arrivals []stage.Arrival) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life == nil || p.life.Stopping() {
		return false
	}
	queued, isFirst := traffic.enqueue(arrivals)
	if !isFirst {
		return queued
	}
	life := *p.life
	p.running++
	p.goroutines.Go(func() {
		for next := arrivals; next != nil; next = traffic.dequeue() {
			p.wakeFor(p.processJointly(life, traffic, next))
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running--
	})
	return true
}

// processJointly runs one joint transaction, and returns the arrivals that it leaves to tasks.
func (p *Processor) processJointly(life stage.Lifetime, traffic *traffic, arrivals []stage.Arrival) (left []stage.Arrival) {
	directory := p.config.Directory()
	consumer := directory.ConsumerByID(arrivals[0].Batch.Consumer)
	if consumer == nil || consumer.ProcessingBlocked || !traffic.isLight() || p.config.Problems.StallsProcessing(consumer.ID) {
		return arrivals
	}
	threads := &p.config.Threads.Of(directory.Dispatcher(consumer.Dispatcher).ID).Processing
	if !threads.Acquire(life.Intake, consumer.ID) {
		return arrivals
	}
	defer threads.Release()
	if directory != p.config.Directory() {
		return arrivals
	}

	joint := &jointTransaction{membership: p.config.Membership, consumer: consumer, topics: map[string]*jointTopic{}}
	for _, arrival := range arrivals {
		joint.parts = append(joint.parts, &jointPart{Arrival: arrival})
		topic := arrival.Partition.Topic
		if joint.topics[topic] != nil {
			continue
		}
		if consumer.Subscription(topic) == nil {
			return arrivals
		}
		route, err := p.routes.get(life.Work, directory, consumer, topic, time.Time{})
		if err != nil || route.Single {
			traffic.note(false)
			return arrivals
		}
		joint.topics[topic] = &jointTopic{route: route, outages: p.outages.of(consumer, topic)}
	}
	began := time.Now()
	err := p.config.DB.WorkTx(life.Work, func(tx pgx.Tx) error { return joint.run(life.Work, tx) })
	traffic.note(err == nil && time.Since(began) < lightDuration)
	if err != nil {
		return arrivals // Tasks meet the same error, and know what to do about it.
	}
	for _, part := range joint.parts {
		if !part.Taken {
			left = append(left, part.Arrival)
			continue
		}
		p.config.Handover.DropBefore(part.Partition.ID, part.Batch.Number+1)
		p.config.Activity.Note()
	}
	return left
}

// jointTransaction processes whole batches of several partitions.
type jointTransaction struct {
	membership store.RunMembership
	consumer   *model.Consumer
	topics     map[string]*jointTopic
	parts      []*jointPart
}

type jointTopic struct {
	route     *compiledRoute
	outages   *outageDetector
	unaltered bool
}

type jointPart struct {
	stage.Arrival
	store.WholeBatch
}

var errLeftToTasks = errors.New("a joint transaction has met something that only a task deals with")

func (j *jointTransaction) run(ctx context.Context, tx pgx.Tx) error {
	if err := j.take(ctx, tx); err != nil {
		return err
	}
	for name, topic := range j.topics {
		joined, flush := topic.route.Joined()
		txn := &transaction{consumer: j.consumer, route: &compiledRoute{Route: joined}, outages: topic.outages}
		for _, part := range j.parts {
			if !part.Taken || part.Partition.Topic != name {
				continue
			}
			txn.partition = part.Partition
			txn.mayTruncate = false
			if err := applyWhole(ctx, tx, txn, part); err != nil {
				return err
			}
		}
		if err := flush(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// take moves the cursors, and checks all that a task checks when it locks its lanes, in one round trip.
func (j *jointTransaction) take(ctx context.Context, tx pgx.Tx) error {
	var (
		isMember    bool
		storedOrder model.Order
	)
	statements := &pgx.Batch{}
	for _, part := range j.parts {
		store.QueueTakeWholeBatch(statements, part.Batch.Batch, j.consumer.Order, &part.WholeBatch)
	}
	store.QueueJointChecks(statements, j.membership, j.consumer.ID, lightDuration, &isMember, &storedOrder)
	for _, topic := range j.topics {
		topic.route.QueueUnaltered(statements, &topic.unaltered)
	}
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return err
	}
	for _, part := range j.parts {
		isHashingOutdated := part.Taken && part.Hashes.On != j.consumer.Idempotent
		if !isMember || storedOrder != j.consumer.Order || !j.topics[part.Partition.Topic].unaltered || isHashingOutdated {
			return errLeftToTasks
		}
	}
	return nil
}

// applyWhole gives one batch to its route. Every message must end processed or cancelled, since all are counted as finished.
func applyWhole(ctx context.Context, tx pgx.Tx, txn *transaction, part *jointPart) error {
	items := make([]item, len(part.Batch.Messages))
	for i := range items {
		items[i] = item{Place: model.Place{Batch: part.Batch.Number, Index: i}, batch: part.Batch}
	}
	repeats, err := loadRepeats(ctx, tx, part.Hashes, part.Partition.Partition, items)
	if err != nil {
		return err
	}
	done, err := applyItems(ctx, tx, txn, items, newBlockers(txn.consumer.Order), repeats)
	if err != nil {
		return err
	}
	if len(done.finished) < len(items) {
		return errLeftToTasks
	}
	if err := store.AddExceptions(ctx, tx, part.Partition.ID, done.exceptions); err != nil {
		return err
	}
	return repeats.save(ctx, tx, part.Partition.Partition)
}
