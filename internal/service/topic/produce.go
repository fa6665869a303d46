package topic

import (
	"context"
	"math"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// Outgoing is a message to write to Kafka.
type Outgoing struct {
	Topic string
	// Partition is nil to choose by the key, as Java's producer does.
	Partition *int64
	// A nil Key or Body is null, which differs from empty.
	Key, Body []byte
	Headers   model.Headers
	// IsText says that Body is text in UTF-8, and not bytes to send as they are. It is then sent in Encoding, or without
	// one in the encoding that the topic's consumers read.
	IsText   bool
	Encoding string
}

// encodedBody returns the bytes to send.
func (o Outgoing) encodedBody(ofTopic payload.Encoding) (body []byte, err error) {
	if !o.IsText {
		return o.Body, nil
	}
	encoding := ofTopic
	if o.Encoding != "" {
		if encoding, err = payload.LookupEncoding(o.Encoding); err != nil {
			return nil, model.InField("encoding", err)
		}
	}
	body, err = encoding.Encode(o.Body)
	return body, model.InField("value", err)
}

// Validate checks what can be checked without asking Kafka. Produce calls it too.
func (o Outgoing) Validate() error {
	if o.Partition == nil {
		return nil
	}
	return model.RequireBetween("partition", *o.Partition, 0, math.MaxInt32)
}

// Receipt says where a produced message landed.
type Receipt struct {
	model.TopicPartition
	Offset int64
}

// Summary words the receipt for people.
func (r Receipt) Summary() model.Phrase {
	return model.Say("Message produced: %v, offset %v", r.Title(), r.Offset)
}

// Produce writes one message to a topic that exists. Buses process it like any other. It needs an operator.
func (s *Service) Produce(ctx context.Context, actor model.Actor, cluster model.ClusterID, outgoing Outgoing) (Receipt, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return Receipt{}, err
	}
	if err := outgoing.Validate(); err != nil {
		return Receipt{}, err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return Receipt{}, err
	}
	body, err := outgoing.encodedBody(c.decoderOf(outgoing.Topic).Encoding)
	if err != nil {
		return Receipt{}, err
	}
	offsets, err := c.offsetsOf(ctx, outgoing.Topic)
	if err != nil {
		return Receipt{}, err
	}
	target := model.TopicPartition{Topic: outgoing.Topic, Partition: kafka.AnyPartition}
	if outgoing.Partition != nil {
		target.Partition = int32(*outgoing.Partition)
	}
	if int(target.Partition) >= len(offsets[target.Topic].Partitions) {
		return Receipt{}, model.InField("partition", model.Refuse(model.Invalid, "topic %v has no partition %v", target.Topic, target.Partition))
	}
	receipt := Receipt{TopicPartition: target}
	message := model.Message{Key: outgoing.Key, Body: body, Headers: outgoing.Headers}
	receipt.Partition, receipt.Offset, err = c.client.Produce(ctx, target, message)
	if err != nil {
		return Receipt{}, err
	}
	return receipt, s.journal(ctx, actor, c, receipt.Summary(), model.Details{})
}
