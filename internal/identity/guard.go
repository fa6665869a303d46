package identity

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Interval is how often a process calls [Guard.Step].
const Interval = time.Second

// Guard ends the pause after a change of place, or finds that the database is a copy. One goroutine uses it at a time.
type Guard struct {
	DB      *store.DB
	Clients *kafka.Clients

	// settled is the installation as this process last saw it unpaused.
	settled model.Installation
	// noticedAt is the database's time when this process first saw the present change. A worker that has beaten since
	// then uses this database, and was not merely copied with it.
	noticedAt time.Time
	// suspectedAt is since when the groups have had a member that may be the original's.
	suspectedAt time.Time
}

// Step looks for the original once if the place has changed, and returns the installation as it then stands.
func (g *Guard) Step(ctx context.Context) (model.Installation, error) {
	seen, err := store.LoadInstallation(ctx, g.DB)
	switch {
	case err != nil:
		return seen, err
	case !seen.IsPaused():
		g.settled = seen
		g.noticedAt, g.suspectedAt = time.Time{}, time.Time{}
		if !seen.HasRecovered {
			return seen, nil
		}
		// A backend has crashed under a server that went on. The next restart must not be taken for a recovery.
		return g.decide(ctx, seen, decision{})
	case seen.IsCopy:
		return seen, nil
	case !seen.MustStopWork() && seen.ID == g.settled.ID && seen.Recorded.Equal(g.settled.Recorded):
		return g.decide(ctx, seen, decision{})
	}
	if g.noticedAt.IsZero() {
		g.noticedAt = seen.Now
	}
	found, err := g.look(ctx, seen)
	if err != nil {
		return seen, err
	}
	return g.decide(ctx, seen, found)
}

// decision is the outcome of a look. The zero value settles the database.
type decision struct {
	// finding keeps it paused.
	finding model.Phrase
	isCopy  bool
	// isLasting is set if a person may have to end the pause.
	isLasting bool
}

func (g *Guard) look(ctx context.Context, seen model.Installation) (decision, error) {
	directory, err := g.DB.Directory(ctx)
	if err != nil {
		return decision{}, err
	}
	askedAt := time.Now()
	asked := askGroups(ctx, g.Clients, directory, directory.AllBuses(), kafka.PresenceGroup(seen.ID))
	workers, err := store.LiveWorkers(ctx, g.DB)
	if err != nil {
		return decision{}, err
	}
	workers = slices.DeleteFunc(workers, func(w model.Worker) bool { return w.SeenAt.Before(g.noticedAt) })
	original, isUnclear := findOriginal(seen, asked, workers)

	if original.IsZero() && !isUnclear {
		g.suspectedAt = time.Time{}
	} else if g.suspectedAt.IsZero() {
		g.suspectedAt = time.Now()
	}
	suspected := askedAt.Sub(g.suspectedAt)
	patience := afterlife(directory)
	switch {
	case !original.IsZero() && suspected > patience:
		return decision{finding: model.Say("the original is alive, since %v", original), isCopy: true, isLasting: true}, nil
	case !original.IsZero():
		return decision{finding: model.Say("%v, and may belong to the original", original)}, nil
	case isUnclear && suspected < 3*patience:
		return decision{finding: model.Say("a Kafka group is rebalancing, and cannot tell yet whether the original is alive")}, nil
	case seen.Change() == model.Moved && asked.silence != nil && len(asked.answers) == 0:
		return decision{finding: model.Say("Kafka cannot be asked whether the original is alive: %v", asked.silence), isLasting: true}, nil
	case seen.NeedsConfirming():
		return decision{finding: model.Say("no original was found, and the setting confirm_moves leaves the decision to a person"), isLasting: true}, nil
	}
	return decision{}, nil
}

// afterlife is the longest that a process's members stay in their groups after it, or its database, has gone.
func afterlife(directory *model.Directory) time.Duration {
	const slack = 2 * time.Second
	longest := kafka.SessionTimeout(nil)
	for i := range directory.Consumers {
		longest = max(longest, kafka.SessionTimeout(directory.ParametersOf(&directory.Consumers[i])))
	}
	for _, bus := range directory.AllBuses() {
		longest = max(longest, kafka.SessionTimeout(directory.BusParameters(&bus)))
	}
	return model.WorkerLease + longest + slack
}

// findOriginal names a member that works for this installation from another database. A group that is rebalancing
// shows no badges, which leaves the question unclear.
func findOriginal(seen model.Installation, asked groupAnswers, own []model.Worker) (original model.Phrase, isUnclear bool) {
	for _, answer := range asked.answers {
		for _, group := range answer.groups {
			for _, member := range group.Members {
				// An upgrade gives a copy an id of its own, so any other Tidemark in its groups is then the original.
				isKin := member.Badge.Installation == seen.ID || seen.IsUpgraded && member.IsTidemarks()
				switch {
				case !group.IsStable():
					isUnclear = true
				case isKin && !isOneOf(member, own):
					return model.Say("%v is a member of group %v", member.Name(), group.Name), false
				}
			}
		}
	}
	return model.Phrase{}, isUnclear
}

func isOneOf(member kafka.Member, workers []model.Worker) bool {
	return slices.ContainsFunc(workers, func(w model.Worker) bool { return w.ID == member.Badge.Worker })
}

// decide records a decision, unless another process or a person has decided meanwhile.
func (g *Guard) decide(ctx context.Context, seen model.Installation, d decision) (model.Installation, error) {
	if !d.finding.IsZero() && d.finding.String() == seen.Finding.String() {
		return seen, nil
	}
	err := g.DB.Tx(ctx, func(tx pgx.Tx) error {
		now, err := store.LockInstallation(ctx, tx)
		if err != nil || now.ID != seen.ID || now.IsCopy || now.IsPaused() != seen.IsPaused() || !now.Present.Equal(seen.Present) {
			return err
		}
		event := model.Event{Level: model.LevelWarning, Kind: model.EventChange}
		if d.finding.IsZero() {
			if err := store.Settle(ctx, tx); err != nil || now.Change() < model.Recovered {
				return err
			}
			// A standby that took over its primary's address cannot be told from a server that crashed.
			if err := RepeatAlerts(ctx, tx); err != nil || now.Change() != model.Moved {
				return err
			}
			event.Phrase = model.Say("The database has moved from %v to %v. No original was found, so the exchange goes on", now.Recorded.Title(), now.Present.Title())
			return store.Journal(ctx, tx, event)
		}
		if err := store.SaveFinding(ctx, tx, d.finding, d.isCopy); err != nil || !d.isLasting || now.Finding.Format == d.finding.Format {
			return err
		}
		now.Finding = d.finding
		now.IsCopy = d.isCopy
		event.Phrase = now.Pause()
		return store.Journal(ctx, tx, event)
	})
	if err != nil {
		return seen, err
	}
	return store.LoadInstallation(ctx, g.DB)
}

// Await steps until the installation may work. It refuses on a copy, if a person must decide, and if Kafka cannot be
// asked for as long as patience. It calls waiting once if that takes more than a step.
func (g *Guard) Await(ctx context.Context, patience time.Duration, waiting func(model.Phrase)) error {
	began := time.Now()
	told := false
	for {
		seen, err := g.Step(ctx)
		if err != nil || !seen.IsPaused() {
			return err
		}
		if seen.IsCopy || g.suspectedAt.IsZero() && (seen.NeedsConfirming() || time.Since(began) > patience) {
			return errors.New(seen.Pause().String() + " Decide with: tidemark adopt --moved, or tidemark adopt --copy")
		}
		if !told {
			waiting(seen.Pause())
			told = true
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(Interval):
		}
	}
}
