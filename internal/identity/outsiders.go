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

// Outsiders is the background job that notices when another program, or a copy, has taken partitions from a bus that runs
// continuously. A bounded run fails with that reason by itself. One goroutine uses it at a time.
type Outsiders struct {
	DB      *store.DB
	Clients *kafka.Clients

	// suspectedAt is since when a bus has had a member that wears our badge but is none of our workers'.
	// That may be a killed process's, until its session runs out.
	suspectedAt map[model.BusID]time.Time
}

// Step looks at every such bus once, and records and journals what has changed.
func (o *Outsiders) Step(ctx context.Context, directory *model.Directory, own model.InstallationID) error {
	states, err := store.BusStates(ctx, o.DB)
	if err != nil {
		return err
	}
	var (
		running  []model.Bus
		recorded = map[model.BusID]model.Phrase{}
		found    = map[model.BusID]model.Phrase{}
	)
	for _, state := range states {
		recorded[state.Bus] = state.Outsider
		if bus := directory.BusByID(state.Bus); bus != nil && state.Kind == model.RunContinuous {
			running = append(running, *bus)
		} else {
			found[state.Bus] = model.Phrase{}
		}
	}
	asked := askGroups(ctx, o.Clients, directory, running)
	workers, err := store.LiveWorkers(ctx, o.DB)
	if err != nil {
		return err
	}
	suspectedAt := map[model.BusID]time.Time{}
	for _, answer := range asked.answers {
		for _, bus := range answer.buses {
			group, isClear := answer.groupOf(ctx, bus)
			member, tp, isTaken := takenPartition(directory, bus, group, workers)
			if isTaken && member.Badge.Installation == own {
				suspectedAt[bus.ID] = o.suspectedAt[bus.ID]
				if suspectedAt[bus.ID].IsZero() {
					suspectedAt[bus.ID] = time.Now()
				}
				isClear = isClear && time.Since(suspectedAt[bus.ID]) > afterlife(directory)
			}
			if isClear && isTaken {
				found[bus.ID] = model.Say("%v is read by %v, a member of the group outside this installation", tp.Title(), member.Name())
			} else if isClear {
				found[bus.ID] = model.Phrase{}
			}
		}
	}
	o.suspectedAt = suspectedAt

	var errs []error
	for bus, outsider := range found {
		if outsider.String() != recorded[bus].String() {
			errs = append(errs, o.record(ctx, bus, outsider))
		}
	}
	return errors.Join(errs...)
}

// groupOf returns the group of a bus, and reports whether it shows who has which partition.
func (a answer) groupOf(ctx context.Context, bus model.Bus) (group kafka.Group, isClear bool) {
	if i := slices.IndexFunc(a.groups, func(g kafka.Group) bool { return g.Name == bus.GroupID }); i >= 0 {
		group = a.groups[i]
	}
	if group.State == "Dead" {
		// An outsider may have turned the group to the protocol of Kafka 4, which shows no badges.
		group, _ = a.client.DescribeGroup(ctx, bus.GroupID)
		group.Members = slices.DeleteFunc(group.Members, func(m kafka.Member) bool { return m.IsClassic })
	}
	return group, group.IsStable()
}

// takenPartition finds a partition that the bus should read, and that a member which is none of the workers' has.
func takenPartition(directory *model.Directory, bus model.Bus, group kafka.Group, workers []model.Worker) (_ kafka.Member, _ model.TopicPartition, isTaken bool) {
	topics := map[string]bool{}
	for _, consumer := range directory.ConsumersOf(bus.Group) {
		for _, subscription := range directory.TopicsReadBy(&consumer) {
			topics[subscription.Topic] = true
		}
	}
	for _, member := range group.Members {
		i := slices.IndexFunc(member.Partitions, func(tp model.TopicPartition) bool { return topics[tp.Topic] })
		if i >= 0 && !isOneOf(member, workers) {
			return member, member.Partitions[i], true
		}
	}
	return kafka.Member{}, model.TopicPartition{}, false
}

func (o *Outsiders) record(ctx context.Context, bus model.BusID, outsider model.Phrase) error {
	return o.DB.Tx(ctx, func(tx pgx.Tx) error {
		if isNews, err := store.SaveOutsider(ctx, tx, bus, outsider); err != nil || !isNews {
			return err
		}
		event := model.Event{Level: model.LevelError, Kind: model.EventOutage, Bus: bus, Phrase: outsider}
		if outsider.IsZero() {
			event.Level = model.LevelInfo
			event.Phrase = model.Say("No partition is read from outside this installation any more")
		}
		return store.Journal(ctx, tx, event)
	})
}
