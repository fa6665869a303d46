package exchange

import (
	"sync"
	"time"

	"tidemark/internal/model"
)

const (
	// outageStreak is how many different messages must go unanswered in a row before the handler is blamed.
	outageStreak = 3
	// streakPause is how long a thread rests between messages meanwhile.
	streakPause = time.Second
)

// streak tells a handler that is down from a few messages that it chokes on. One is shared by a route's threads.
// Messages keep being tried during a streak, since only a success can end it.
type streak struct {
	problems *problemBoard
	source   source
	consumer string

	mu sync.Mutex
	// counted has, for each message of the streak, the attempts that are not yet refunded.
	counted map[model.MessageID]int
	lastAt  time.Time
	// proven are messages of earlier streaks. If they still go unanswered after others were answered, the fault is theirs.
	proven map[model.MessageID]bool
}

// add notes a time-out or an HTTP 500. In an outage it returns how many of the message's attempts do not count.
func (s *streak) add(id model.MessageID, reason model.Reason) (refund, length int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proven[id] {
		return 0, 0
	}
	s.counted[id]++
	s.lastAt = time.Now()
	if len(s.counted) < outageStreak {
		return 0, 0
	}
	s.problems.set(s.source, model.Problem{Consumer: s.consumer, Cause: model.Say("its handler fails on message after message: %v", reason.Cause())})
	refund, s.counted[id] = s.counted[id], 0
	return refund, len(s.counted)
}

func (s *streak) succeeded() {
	const mostProven = 10_000
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.counted) == 0 {
		return
	}
	if len(s.proven) > mostProven {
		clear(s.proven)
	}
	for id := range s.counted {
		s.proven[id] = true
	}
	clear(s.counted)
	s.problems.clear(s.source)
}

// expire ends a streak whose messages are no longer being tried, because someone has skipped them.
func (s *streak) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.counted) > 0 && time.Since(s.lastAt) > 2*longestRetry {
		clear(s.counted)
		s.problems.clear(s.source)
	}
}

func (p *processor) streakOf(consumer *model.Consumer, topic string) *streak {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := routeKey{consumer.ID, topic}
	if p.streaks[key] == nil {
		p.streaks[key] = &streak{
			problems: p.run.problems, source: source{consumer: consumer.ID, concern: concernHandler, TopicPartition: model.TopicPartition{Topic: topic}},
			consumer: consumer.Name, counted: map[model.MessageID]int{}, proven: map[model.MessageID]bool{},
		}
	}
	return p.streaks[key]
}

func (p *processor) expireStreaks() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.streaks {
		s.expire()
	}
}
