package exchange

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// concern is the part of a consumer's work that a problem is about.
type concern int

const (
	concernSession concern = iota
	concernGroup
	concernCluster
	concernBacklog
	concernPublishing
	concernMissingTopic
	concernTopic
	concernPartition
	// Those from here on belong to processing, and outlast a group member.
	concernProcessing
	concernHandler
)

// source is whoever reports a problem and later clears it.
type source struct {
	consumer model.ConsumerID
	concern  concern
	model.TopicPartition
	slot int
}

// problemBoard holds why a run's consumers wait. Its journal entries wait in memory while the database is the problem.
type problemBoard struct {
	log *slog.Logger

	mu        sync.Mutex
	problems  map[source]model.Problem
	unwritten []model.Event
	changed   bool
}

const mostUnwritten = 100

func newProblemBoard(log *slog.Logger) *problemBoard {
	return &problemBoard{log: log, problems: map[source]model.Problem{}}
}

func (b *problemBoard) set(from source, problem model.Problem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := problem.Phrase().String()
	if known, ok := b.problems[from]; ok && known.Phrase().String() == text {
		return
	}
	if !slices.ContainsFunc(b.distinct(), func(p model.Problem) bool { return p.Phrase().String() == text }) {
		b.log.Warn("a consumer waits", "consumer", problem.Consumer, "cause", problem.Cause.String())
		b.journal(model.LevelWarning, problem.Phrase())
	}
	b.problems[from], b.changed = problem, true
}

// clear says that a problem is over.
func (b *problemBoard) clear(from source) {
	b.mu.Lock()
	defer b.mu.Unlock()
	problem, ok := b.problems[from]
	if !ok {
		return
	}
	delete(b.problems, from)
	b.changed = true
	if !slices.ContainsFunc(b.distinct(), func(p model.Problem) bool { return p.Consumer == problem.Consumer }) {
		b.log.Info("a consumer goes on", "consumer", problem.Consumer)
		b.journal(model.LevelInfo, model.Say("Consumer %v goes on", problem.Consumer))
	}
}

// forget drops problems whose source has gone, without saying that they are over.
func (b *problemBoard) forget(gone func(source) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := len(b.problems)
	maps.DeleteFunc(b.problems, func(from source, _ model.Problem) bool { return gone(from) })
	b.changed = b.changed || len(b.problems) < before
}

// obstacle returns a problem that can keep a run from its end, if there is one.
func (b *problemBoard) obstacle() model.Phrase {
	b.mu.Lock()
	defer b.mu.Unlock()
	for from, problem := range b.problems {
		if from.concern != concernMissingTopic && from.concern != concernPublishing {
			return model.Say("%v: %v", model.Say("consumer %v", problem.Consumer), problem.Cause)
		}
	}
	return model.Phrase{}
}

func (b *problemBoard) journal(level model.Level, phrase model.Phrase) {
	if len(b.unwritten) < mostUnwritten {
		b.unwritten = append(b.unwritten, model.Event{Level: level, Kind: model.EventOutage, Phrase: phrase})
	}
}

func (b *problemBoard) distinct() []model.Problem {
	byText := map[string]model.Problem{}
	for _, problem := range b.problems {
		byText[problem.Phrase().String()] = problem
	}
	return slices.SortedFunc(maps.Values(byText), func(a, b model.Problem) int {
		return strings.Compare(a.Phrase().String(), b.Phrase().String())
	})
}

// publish writes what has changed to the database, for the console.
func (b *problemBoard) publish(ctx context.Context, db *store.DB, seat store.Seat) error {
	b.mu.Lock()
	changed, problems, events := b.changed, b.distinct(), slices.Clone(b.unwritten)
	b.changed = false
	b.mu.Unlock()
	if !changed {
		return nil
	}
	err := db.Tx(ctx, func(tx pgx.Tx) error {
		for _, event := range events {
			event.Bus = seat.Bus
			if err := store.JournalRepeating(ctx, tx, event); err != nil {
				return err
			}
		}
		return store.ReportProblems(ctx, tx, seat, problems)
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.changed = true
		return err
	}
	b.unwritten = b.unwritten[len(events):]
	return nil
}

// causeOf words an error for a problem.
func causeOf(err error) model.Phrase {
	if phrase := model.PhraseOf(err); phrase.Format != "" {
		return phrase
	}
	return model.Verbatim(store.Describe(err))
}

func missingTopic(name string) model.Phrase {
	return model.Say("topic %v does not exist; create it, or remove it from the consumer", name)
}
