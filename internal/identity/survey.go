package identity

import (
	"context"
	"sync"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// groupAnswers is what Kafka says about the groups of some buses.
type groupAnswers struct {
	answers []answer
	// silence is why some cluster has not answered.
	silence error
}

// answer is one client's part of that.
type answer struct {
	client *kafka.Client
	buses  []model.Bus
	groups []kafka.Group
}

// askGroups describes the buses' groups, and also the named ones on each of their clusters. Clusters are asked side by
// side, so that several dead ones cost only one time-out.
func askGroups(ctx context.Context, clients *kafka.Clients, directory *model.Directory, buses []model.Bus, also ...string) (asked groupAnswers) {
	byClient := map[*kafka.Client][]model.Bus{}
	for _, bus := range buses {
		if client, err := clients.ForBus(directory, &bus); err != nil {
			asked.silence = err
		} else {
			byClient[client] = append(byClient[client], bus)
		}
	}
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	for client, together := range byClient {
		names := append([]string{}, also...)
		for _, bus := range together {
			if !bus.Sends() {
				names = append(names, bus.GroupID)
			}
		}
		asking.Go(func() {
			groups, err := client.Memberships(ctx, names)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				asked.silence = err
			} else {
				asked.answers = append(asked.answers, answer{client, together, groups})
			}
		})
	}
	asking.Wait()
	return asked
}
