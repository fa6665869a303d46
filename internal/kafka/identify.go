package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

// Identify fills in the topic ids that brokers before Kafka 3.1 leave out of fetches. Without them, the records of a
// recreated topic would pass for the old one's. It asks only about topics that are known to have an id.
func (c *Client) Identify(ctx context.Context, fetches kgo.Fetches, known map[string]model.TopicID) error {
	var (
		unidentified []*kgo.FetchTopic
		names        []string
	)
	hasRecords := func(p kgo.FetchPartition) bool { return len(p.Records) > 0 }
	for _, fetch := range fetches {
		for i, topic := range fetch.Topics {
			if topic.TopicID == (model.TopicID{}) && known[topic.Topic] != (model.TopicID{}) && slices.ContainsFunc(topic.Partitions, hasRecords) {
				unidentified = append(unidentified, &fetch.Topics[i])
				names = append(names, topic.Topic)
			}
		}
	}
	if names == nil {
		return nil
	}
	slices.Sort(names)
	now, err := c.describe(ctx, slices.Compact(names))
	for _, topic := range unidentified {
		topic.TopicID = now[topic.Topic].ID
	}
	return err
}
