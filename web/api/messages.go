package api

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/topic"
)

// A page of a topic's messages ends early when either of these is used up.
const (
	searchBudget     = 5 * time.Second
	messagePageBytes = 8 << 20
)

type messageSearch struct {
	TopicAt
	Order      string          `query:"order" enum:"newest,oldest" doc:"Which come first. The default is the oldest if offset or from is given, and otherwise the newest."`
	Partition  optional[int32] `query:"partition"`
	Offset     optional[int64] `query:"offset" minimum:"0" doc:"Leave out the offsets before this one."`
	From       moment          `query:"from"`
	Until      moment          `query:"until"`
	Contains   string          `query:"contains" doc:"Text that the key, the body or a header must have, even if it is escaped there."`
	IgnoreCase bool            `query:"ignore_case" doc:"Let contains match in any case."`
	Field      string          `query:"field" doc:"A path in the body, such as customer/id, which must lead to value. Without a value, any will do."`
	Value      string          `query:"value" doc:"Two double quotes stand for the empty text."`
	AsSent     bool            `query:"as_sent" doc:"Leave Avro and Protobuf undecoded."`
	Limit      int             `query:"limit" minimum:"1" maximum:"1000" default:"50" doc:"The most messages to return."`
	Cursor     string          `query:"cursor" doc:"The next_cursor of the page before."`
}

func (s messageSearch) query() (topic.Query, error) {
	query := topic.Query{
		Topic: s.Topic, Partition: s.Partition.orNil(), Offset: s.Offset.orNil(),
		Backward: s.Order == "newest" || s.Order == "" && !s.Offset.isSet && s.From == "",
		Filter:   topic.Filter{Contains: s.Contains, IgnoreCase: s.IgnoreCase, Field: s.Field, Value: s.Value},
		Limit:    s.Limit, Budget: searchBudget, MostBytes: messagePageBytes, Whole: true, AsSent: s.AsSent,
	}
	var fromErr, untilErr, cursorErr error
	query.From, fromErr = s.From.time("from")
	query.Until, untilErr = s.Until.time("until")
	query.Cursor, cursorErr = topic.ParseCursor(s.Cursor)
	return query, cmp.Or(fromErr, untilErr, cursorErr)
}

// KafkaMessage has the fields of `tidemark messages --json`.
type KafkaMessage struct {
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Timestamp time.Time `json:"timestamp"`
	Key       *string   `json:"key"`
	KeyBase64 []byte    `json:"key_base64,omitempty" doc:"The key, if it is not text."`
	Content
}

func kafkaMessageOf(m topic.Message) KafkaMessage {
	described := KafkaMessage{Partition: m.Partition, Offset: m.Offset, Timestamp: m.ProducedAt.UTC(), Content: contentOf(m.Body, m.Headers)}
	described.Key, described.KeyBase64 = model.TextOrBytes(m.Key)
	return described
}

type messagePage struct {
	Items      []KafkaMessage `json:"items"`
	NextCursor *string        `json:"next_cursor" doc:"Null when the search is over. A page ends early, even with no items, after five seconds or 8 MiB."`
	Incomplete bool           `json:"incomplete" doc:"Set if a partition could not be read."`
	Notes      []string       `json:"notes" doc:"Which partitions are left out, wholly or in part."`
}

func (a *API) listMessages(ctx context.Context, actor model.Actor, in *messageSearch) (messagePage, error) {
	cluster, clusterErr := a.clusterID(ctx, actor, in.ClusterAt)
	query, queryErr := in.query()
	if err := cmp.Or(clusterErr, queryErr); err != nil {
		return messagePage{}, err
	}
	var found []topic.Message
	progress, err := a.services.Topics.Scan(ctx, actor, cluster, query, collect(&found))
	result := messagePage{Items: each(found, kafkaMessageOf), Incomplete: progress.Incomplete != nil, Notes: sentences(progress.Notes)}
	if progress.Left > 0 {
		result.NextCursor = new(progress.Next.String())
	}
	return result, err
}

type offsetAt struct {
	TopicAt
	Partition int32 `path:"partition" minimum:"0"`
	Offset    int64 `path:"offset" minimum:"0"`
	AsSent    bool  `query:"as_sent" doc:"Leave Avro and Protobuf undecoded."`
}

type messageDetails struct {
	KafkaMessage
	Buses []statusOnBus `json:"buses" doc:"The buses that read the topic."`
}

type statusOnBus struct {
	Bus     string             `json:"bus"`
	Passed  bool               `json:"passed" doc:"Set if the bus's position is beyond the message."`
	Entries []lines.InboxEntry `json:"entries" doc:"One for each time that the bus stored it, the last first."`
}

func (a *API) getMessage(ctx context.Context, actor model.Actor, in *offsetAt) (messageDetails, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return messageDetails{}, err
	}
	tp := model.TopicPartition{Topic: in.Topic, Partition: in.Partition}
	found, err := a.services.Topics.MessageAt(ctx, actor, cluster, tp, in.Offset)
	if err != nil {
		return messageDetails{}, err
	}
	message := found.Message
	if in.AsSent {
		message.Message = found.Sent
	}
	statuses, err := a.services.Topics.BusStatuses(ctx, actor, cluster, tp, found.TopicID, found.Offset)
	return messageDetails{kafkaMessageOf(message), each(statuses, func(s topic.BusStatus) statusOnBus {
		return statusOnBus{s.Bus.Name, s.Passed, each(s.Entries, lines.InboxEntryOf)}
	})}, err
}

type production struct {
	TopicAt
	Body newMessage
}

type newMessage struct {
	Key         *string  `json:"key" required:"false"`
	KeyBase64   []byte   `json:"key_base64,omitempty"`
	Value       *string  `json:"value" required:"false" doc:"The body as text."`
	ValueBase64 []byte   `json:"value_base64,omitempty" doc:"The body, byte for byte."`
	Tombstone   bool     `json:"tombstone,omitempty" doc:"Send no body. It must be asked for, since it deletes the key's rows."`
	Encoding    string   `json:"encoding,omitempty" doc:"The one that value is sent in. The default is that of the topic's consumer, or else utf-8."`
	Headers     []header `json:"headers,omitempty"`
	Partition   *int64   `json:"partition,omitempty" doc:"Without it, the key chooses, as in Java's producer."`
}

func (m newMessage) outgoing(topicName string) (topic.Outgoing, error) {
	key, keyErr := textOrBytes("key", m.Key, m.KeyBase64)
	body, bodyErr := textOrBytes("value", m.Value, m.ValueBase64)
	if bodyErr == nil && m.Tombstone != (body == nil) {
		bodyErr = refuseField("value", "give one of value, value_base64 and tombstone")
	}
	headers, headersErr := headersFrom(m.Headers)
	return topic.Outgoing{
		Topic: topicName, Partition: m.Partition, Key: key, Body: body, Headers: headers, IsText: m.Value != nil, Encoding: m.Encoding,
	}, cmp.Or(keyErr, bodyErr, headersErr)
}

func (a *API) produce(ctx context.Context, actor model.Actor, in *production) (lines.Receipt, error) {
	cluster, clusterErr := a.clusterID(ctx, actor, in.ClusterAt)
	outgoing, bodyErr := in.Body.outgoing(in.Topic)
	if err := cmp.Or(clusterErr, bodyErr); err != nil {
		return lines.Receipt{}, err
	}
	written, err := a.services.Topics.Produce(ctx, actor, cluster, outgoing)
	return lines.Receipt(written), err
}
