package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

// LastMarker returns the last committed marker of the writer's identity, which is zero if there is none. Call it after
// Fence. It looks from the offset of a known marker first, and creates the state topic if that is missing.
func (w *Writer) LastMarker(ctx context.Context, from int64) (marker model.Marker, _ error) {
	start, err := w.stateStart(ctx)
	if err == nil {
		err = w.probeStateEnd(ctx)
	}
	if err == nil && from > start && from < w.markersEnd {
		marker, err = w.readMarkers(ctx, from, w.markersEnd)
	}
	if err == nil && marker == (model.Marker{}) {
		marker, err = w.readMarkers(ctx, start, w.markersEnd)
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return marker, w.forbiddenStateTopic()
	}
	return marker, w.explain(err)
}

func (w *Writer) forbiddenStateTopic() error {
	return model.Refuse(model.Forbidden,
		"the login may not use the state topic %v; create it as a compacted topic and allow reading and writing, or name another in state_topic", w.stateTopic)
}

// stateStart returns the state topic's first offset, and creates the topic if it is missing.
func (w *Writer) stateStart(ctx context.Context) (int64, error) {
	// The writer's own client would have the broker create the topic on first use, with a retention that deletes markers.
	client, err := w.client.settings.newClient(w.client.settings.connectionOptions())
	if err != nil {
		return 0, err
	}
	defer client.Close()
	ctx, endCall := client.beginCall(ctx)
	defer endCall()
	admin := kadm.NewClient(client.Client)
	listed, err := admin.ListStartOffsets(ctx, w.stateTopic)
	first, found := listed.Lookup(w.stateTopic, 0)
	if err = cmp.Or(err, first.Err); err == nil && !found {
		err = cmp.Or(listed.Error(), error(kerr.UnknownTopicOrPartition))
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return 0, w.createStateTopic(ctx, admin)
	}
	return first.Offset, err
}

// probeStateEnd finds the end of the state topic by writing a record there and aborting it. Asking for the end would not do:
//
//   - A leader that has been replaced without knowing it answers with an old end, but it cannot acknowledge a write.
//   - An unclean election may cut off the record that ended this writer's last transaction. The partition then holds that
//     transaction open for ever, and Fence does nothing about it, but the abort ends it.
//
// The probe also shows that the login may write markers, before any attempt at a batch leaves aborted copies in the topics.
func (w *Writer) probeStateEnd(ctx context.Context) error {
	if err := w.Begin(); err != nil {
		return err
	}
	offset, err := w.writeState(ctx, w.identity+"-probe", nil)
	if err != nil {
		return err
	}
	w.markersEnd = offset + 1
	return w.end(ctx, kgo.TryAbort)
}

// writeState writes a record to the state topic in the open transaction, which it aborts if Kafka refuses the record.
func (w *Writer) writeState(ctx context.Context, key string, value []byte) (offset int64, _ error) {
	records := []kgo.Record{{Topic: w.stateTopic, Key: []byte(key), Value: value}}
	errs, err := w.flush(ctx, records)
	if err != nil {
		return 0, err
	}
	if errs[0] == nil {
		return records[0].Offset, nil
	}
	w.Abort(ctx)
	if errors.Is(errs[0], kerr.TopicAuthorizationFailed) {
		return 0, w.forbiddenStateTopic()
	}
	return 0, model.Refuse(model.Unavailable, "the state topic %v cannot be written: %v", w.stateTopic, w.explain(errs[0]))
}

// createStateTopic fails if another producer has just made the topic, and the next attempt then reads it.
func (w *Writer) createStateTopic(ctx context.Context, admin *kadm.Client) error {
	// The broker's default is often one replica, whose loss would halt every producer.
	const wantedReplicas = 3
	brokers, err := admin.ListBrokers(ctx)
	if err != nil {
		return err
	}
	replicas := int16(wantedReplicas)
	if len(brokers) < wantedReplicas {
		replicas = -1
	}
	// Short segments let compaction keep the topic small.
	_, err = admin.CreateTopic(ctx, 1, replicas, map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("3600000")}, w.stateTopic)
	return err
}

// readMarkers reads committed records up to end, and so waits for other producers' transactions that began before it.
// Control records are kept, so the probe's abort always comes.
func (w *Writer) readMarkers(ctx context.Context, from, end int64) (marker model.Marker, _ error) {
	settings := w.client.settings
	reader, err := settings.newClient(append(settings.connectionOptions(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{w.stateTopic: {0: kgo.NewOffset().At(from)}}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond)))
	if err != nil {
		return marker, err
	}
	defer reader.Close()
	for next := from; next < end; {
		// Kafka ends an abandoned transaction within ten seconds of its time-out.
		waiting, cancel := context.WithTimeout(ctx, 2*TransactionTimeout)
		fetches := reader.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); errors.Is(err, context.DeadlineExceeded) {
			return marker, model.Refuse(model.Unavailable, "the state topic %v cannot be read to its end; its leader is down, or a transaction on it is still open. If this lasts, look for one with kafka-transactions.sh find-hanging, and abort it", w.stateTopic)
		} else if err != nil {
			return marker, err
		}
		for record := range fetches.RecordsAll() {
			next = record.Offset + 1
			if record.Attrs.IsControl() || string(record.Key) != w.identity {
				continue
			}
			marker = model.Marker{Offset: record.Offset}
			if json.Unmarshal(record.Value, &marker) != nil {
				marker = model.Marker{} // Someone has deleted or spoilt it, which counts as losing it.
			}
		}
	}
	return marker, nil
}
