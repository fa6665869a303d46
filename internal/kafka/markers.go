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
	start, end, err := w.stateBounds(ctx)
	w.markersEnd = end
	if err == nil && from > start && from < end {
		marker, err = w.readMarkers(ctx, from, end)
	}
	if err == nil && marker == (model.Marker{}) && start < end {
		marker, err = w.readMarkers(ctx, start, end)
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

// stateBounds gives the end of the log and not the stable offset, since another producer's open transaction may hide
// a marker that is committed.
func (w *Writer) stateBounds(ctx context.Context) (start, end int64, _ error) {
	// The writer's own client would have the broker create the topic on first use, with a retention that deletes markers.
	client, err := w.client.settings.newClient(w.client.settings.connectionOptions())
	if err != nil {
		return 0, 0, err
	}
	defer client.Close()
	ctx, endCall := client.beginCall(ctx)
	defer endCall()
	admin := kadm.NewClient(client.Client)
	bound := func(listed kadm.ListedOffsets, err error) (int64, error) {
		first, found := listed.Lookup(w.stateTopic, 0)
		if err = cmp.Or(err, first.Err); err == nil && !found {
			err = cmp.Or(listed.Error(), error(kerr.UnknownTopicOrPartition))
		}
		return first.Offset, err
	}
	end, err = bound(admin.ListEndOffsets(ctx, w.stateTopic))
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return 0, 0, w.createStateTopic(ctx, admin)
	}
	if err != nil {
		return 0, 0, err
	}
	start, err = bound(admin.ListStartOffsets(ctx, w.stateTopic))
	return start, end, err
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

// readMarkers reads committed records up to end. The log's last record always comes, since control records are kept.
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
			return marker, model.Refuse(model.Unavailable, "the state topic %v cannot be read to its end; its leader is down, or a transaction on it is still open", w.stateTopic)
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
