package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topics lists the names of the cluster's topics, without those that Kafka and its registry keep for themselves.
func (c *Client) Topics(ctx context.Context) ([]string, error) {
	ctx, end := c.beginCall(ctx)
	defer end()
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c)
	if err != nil {
		return nil, c.unanswered(err)
	}
	var names []string
	for _, topic := range response.Topics {
		if topic.Topic != nil && !topic.IsInternal && *topic.Topic != "_schemas" && !strings.HasPrefix(*topic.Topic, "_confluent") {
			names = append(names, *topic.Topic)
		}
	}
	slices.Sort(names)
	return names, nil
}
