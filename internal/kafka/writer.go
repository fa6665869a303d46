package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

const (
	// TransactionTimeout is how long Kafka usually lets a dead producer's transaction keep readers waiting.
	TransactionTimeout = 15 * time.Second
	// LongestTransactionTimeout is the default of the broker's transaction.max.timeout.ms.
	LongestTransactionTimeout = 15 * time.Minute
)

// Writer is one producer's client. After any error but a refusal it must be closed, since franz-go would otherwise go on
// under a new epoch without anyone having looked at what the old one left.
type Writer struct {
	client *Client
	// identity and stateTopic are empty if it has no transactions.
	identity, stateTopic string
	// markersEnd is how far the state topic is known to reach.
	markersEnd int64
}

// NewWriter makes a producer's client. With an identity it writes in transactions, and keeps markers in the state topic.
func (s Settings) NewWriter(p Producing, identity, stateTopic string, transactionTimeout time.Duration) (*Writer, error) {
	// Whoever calls Write sizes the batches, so this only has to admit the largest message.
	const largestBatch = 96 << 20
	options := append(s.connectionOptions(),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<20), kgo.ProducerBatchMaxBytes(largestBatch), kgo.AllowAutoTopicCreation(),
		kgo.ProduceRequestTimeout(s.requestTimeout()), kgo.ProducerBatchCompression(p.compression),
		kgo.RecordPartitioner(firstForMarkers{Partitioner: p.partitioner, stateTopic: stateTopic}), kgo.StopProducerOnDataLossDetected())
	if identity != "" {
		options = append(options, kgo.TransactionalID("tidemark-"+identity), kgo.TransactionTimeout(transactionTimeout))
	}
	client, err := s.newClient(options)
	return &Writer{client: client, identity: identity, stateTopic: stateTopic}, err
}

// firstForMarkers keeps markers in the first partition, where they stay in order even if partitions are added.
type firstForMarkers struct {
	kgo.Partitioner
	stateTopic string
}

func (p firstForMarkers) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.stateTopic {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return p.Partitioner.ForTopic(topic)
}

// Close closes the client. A transaction that is open stays so until the next Fence, or its time-out.
func (w *Writer) Close() { w.client.Close() }

// explain words a failure that is no message's fault.
func (w *Writer) explain(err error) error {
	_, isWorded := errors.AsType[*model.Error](err)
	switch {
	case err == nil || isWorded:
		return err
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return model.Refuse(model.Forbidden, "the login may not use the transactional id %v; allow it to write ids that begin with tidemark-, or set delivery: at_least_once", "tidemark-"+w.identity)
	case isSilence(err):
		return w.client.unanswered(err)
	}
	return model.Refuse(model.Unavailable, "Kafka refused: %v", withAdvice(err))
}

// Fence ends the transaction of any earlier writer with this identity, and keeps that writer from going on.
func (w *Writer) Fence(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, TransactionTimeout+w.client.settings.requestTimeout())
	defer cancel()
	// The request for an id retries an unreachable cluster in silence.
	if err := w.client.Ping(ctx); err != nil {
		return w.explain(err)
	}
	_, _, err := w.client.ProducerID(ctx)
	return w.explain(err)
}

// IsUsable reports whether more can be written after a refusal.
func (w *Writer) IsUsable(ctx context.Context) bool {
	_, _, err := w.client.ProducerID(ctx)
	return err == nil
}

// Begin begins a transaction, if the writer has them.
func (w *Writer) Begin() error {
	if w.identity == "" {
		return nil
	}
	return w.explain(w.client.BeginTransaction())
}

// Commit writes a marker, commits, and returns the marker's offset. franz-go commits whatever succeeded, so call it only
// if every message was taken. After an error, only the state topic can tell whether the transaction has committed.
func (w *Writer) Commit(ctx context.Context, marker model.Marker) (offset int64, _ error) {
	if w.identity == "" {
		return 0, nil
	}
	value, _ := json.Marshal(marker) // Text and numbers always encode.
	offset, err := w.writeState(ctx, w.identity, value)
	if err != nil {
		return 0, err
	}
	// Committing this marker would hide that earlier ones are gone, and perhaps their batches too.
	if offset < w.markersEnd {
		w.Abort(ctx)
		return 0, model.Refuse(model.Unavailable, "the state topic %v has lost its last records", w.stateTopic)
	}
	w.markersEnd = offset + 1
	return offset, w.end(ctx, kgo.TryCommit)
}

func (w *Writer) end(ctx context.Context, how kgo.TransactionEndTry) error {
	ctx, cancel := context.WithTimeout(ctx, TransactionTimeout)
	defer cancel()
	return w.explain(w.client.EndTransaction(ctx, how))
}

// Abort spares readers the wait for an open transaction. If it fails, the next Fence does the same.
func (w *Writer) Abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if w.identity != "" && w.client.BufferedProduceRecords() == 0 {
		_ = w.client.EndTransaction(ctx, kgo.TryAbort)
	}
}

// Outcome is where Kafka has put a message, or else why it has not.
type Outcome struct {
	Partition int32
	Offset    int64
	Refusal   *Refusal
}

// Refusal is Kafka's answer that it will not take a message, or one of those that were written with it.
type Refusal struct {
	Reason model.Phrase
	// IsOfTopic is set if no message of the topic would be taken, and IsOfSize if a smaller batch might be.
	IsOfTopic, IsOfSize bool
}

// Write sends messages together, each with its id, and waits for all the answers. An error is an outage.
func (w *Writer) Write(ctx context.Context, messages []*model.Outgoing) ([]Outcome, error) {
	const idLength = 36
	records := make([]kgo.Record, len(messages))
	idHeaders := make([]kgo.RecordHeader, len(messages))
	ids := make([]byte, 0, idLength*len(messages))
	for i, m := range messages {
		ids = m.ID().Append(ids)
		idHeaders[i] = kgo.RecordHeader{Key: model.MessageIDHeader, Value: ids[i*idLength:]}
		records[i] = kgo.Record{Topic: m.Topic, Key: m.Key, Value: m.Body, Headers: idHeaders[i : i+1]}
		own, err := model.UnpackHeaders(m.PackedHeaders)
		if err != nil {
			return nil, err
		}
		// A handler that passes a message on may pass on its id too.
		for _, header := range slices.Backward(own) {
			if header.Key != model.MessageIDHeader {
				records[i].Headers = append([]kgo.RecordHeader{kgo.RecordHeader(header)}, records[i].Headers...)
			}
		}
	}
	errs, err := w.flush(ctx, records)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(messages))
	missing := map[string]bool{}
	for i, err := range errs {
		outcomes[i] = Outcome{Partition: records[i].Partition, Offset: records[i].Offset}
		if err == nil {
			continue
		}
		if topic := messages[i].Topic; errors.Is(err, kerr.UnknownTopicOrPartition) && !missing[topic] {
			if !w.isMissing(ctx, topic) {
				return nil, w.explain(err)
			}
			missing[topic] = true
		}
		if outcomes[i].Refusal = refusalOf(err, messages[i]); outcomes[i].Refusal == nil {
			return nil, w.explain(err)
		}
	}
	return outcomes, nil
}

// isMissing reports whether the cluster says that it has no such topic. A leader that has yet to hear of its partition
// gives a writer the same error, but that is an outage.
func (w *Writer) isMissing(ctx context.Context, topic string) bool {
	ctx, endCall := w.client.beginCall(ctx)
	defer endCall()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, w.client.Client)
	return err == nil && len(response.Topics) == 1 && response.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code
}

func (w *Writer) flush(ctx context.Context, records []kgo.Record) ([]error, error) {
	ctx, cancel := context.WithTimeout(ctx, max(TransactionTimeout, w.client.settings.requestTimeout()))
	defer cancel()
	errs := make([]error, len(records))
	for i := range records {
		w.client.Client.Produce(ctx, &records[i], func(_ *kgo.Record, err error) { errs[i] = err })
	}
	if err := w.client.Flush(ctx); err != nil {
		return nil, w.explain(err)
	}
	return errs, nil
}

// refusalOf is nil for an error that waiting may cure.
func refusalOf(err error, m *model.Outgoing) *Refusal {
	switch {
	case isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return &Refusal{IsOfSize: true, Reason: model.Say("Kafka refuses a message of %v bytes; raise max.message.bytes of topic %v", m.Bytes(), m.Topic)}
	case errors.Is(err, kerr.InvalidRecord) && m.Key == nil:
		return &Refusal{Reason: model.Say("Kafka refuses the message, as a compacted topic refuses any with no key: %v", err)}
	case isAny(err, kerr.InvalidRecord, kerr.InvalidTimestamp):
		return &Refusal{Reason: model.Say("Kafka refused: %v", err)}
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return &Refusal{IsOfTopic: true, Reason: model.Say("the login may not write to topic %v; allow that", m.Topic)}
	case errors.Is(err, kerr.InvalidTopicException):
		return &Refusal{IsOfTopic: true, Reason: model.Say("Kafka refused: %v", err)}
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return &Refusal{IsOfTopic: true, Reason: model.Say("topic %v does not exist, and the broker does not create it; create it", m.Topic)}
	}
	return nil
}
