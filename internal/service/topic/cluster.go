package topic

import (
	"context"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// Cluster is one cluster, as the directory connects to it.
type Cluster struct {
	model.Cluster
	Directory *model.Directory
	Client    *kafka.Client
}

// Open connects with the cluster's own parameters.
func Open(clients *kafka.Clients, directory *model.Directory, cluster *model.Cluster) (Cluster, error) {
	client, err := clients.ForGroup(directory, model.Group{Cluster: cluster.Name})
	return Cluster{*cluster, directory, client}, err
}

// Encoding is the one that a consumer has for the topic, or else UTF-8.
func (c Cluster) Encoding(topic string) payload.Encoding {
	return EncodingOf(c.Directory.ReaderOf(c.Name, topic), topic)
}

// EncodingOf falls back on UTF-8, since a message is still worth showing when its consumer has gone.
func EncodingOf(consumer *model.Consumer, topic string) payload.Encoding {
	if consumer != nil && consumer.Subscription(topic) != nil {
		if encoding, err := payload.LookupEncoding(consumer.Subscription(topic).Encoding); err == nil {
			return encoding
		}
	}
	return payload.UTF8()
}

// TopicOffsets is the client's for one topic, which must exist.
func (c Cluster) TopicOffsets(ctx context.Context, topic string) (kafka.TopicOffsets, error) {
	topicOffsets, err := c.Client.TopicOffsets(ctx, []string{topic})
	switch {
	case err != nil:
	case topicOffsets[topic].Missing() || !model.IsTopicName(topic):
		err = model.Refuse(model.NotFound, "cluster %v has no topic %v", c.Name, topic)
	case topicOffsets[topic].Err != nil:
		err = model.Refuse(model.Unavailable, "%v: %v", model.Say("topic %v", topic), topicOffsets[topic].Err)
	}
	return topicOffsets, err
}

// Message reads one message, both decoded and as it is stored.
func (c Cluster) Message(ctx context.Context, tp model.TopicPartition, offset int64) (decoded Record, stored model.Message, topicID model.TopicID, _ error) {
	topicOffsets, err := c.TopicOffsets(ctx, tp.Topic)
	if err != nil {
		return decoded, stored, topicID, err
	}
	log := topicOffsets.Partition(tp)
	if log.Err == nil && offset >= log.Earliest && offset < log.Stable {
		records, _, err := c.Client.Fetch(ctx, tp, log, offset, 1)
		if err != nil {
			return decoded, stored, topicID, model.Refuse(model.Unavailable, "Partition %v cannot be read: %v", tp.Partition, err)
		}
		if len(records) > 0 && records[0].Offset == offset && !records[0].Attrs.IsControl() {
			stored = kafka.MessageOf(records[0])
			decoded = Record{Partition: tp.Partition, Message: stored, Size: len(stored.Body)}
			_ = decoded.decode(c.Client.Registry) // Undecoded says what went wrong.
			return decoded, stored, log.TopicID, nil
		}
	}
	return decoded, stored, topicID, model.Refuse(model.NotFound,
		"%v has no message at offset %v; it may have expired, been compacted, or belong to a transaction that was not committed", tp.Title(), offset)
}
