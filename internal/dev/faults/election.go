//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

// An unclean election makes a replica that is out of sync the leader, and so cuts the end off a log. It is staged on
// four topics that have two replicas and ask for only one to be in sync. The other traffic goes on, and may lose nothing.
//
// Each topic gets three rounds of messages: one that both replicas have, one that only the leader has when it dies, and one
// after the election.

const (
	uncleanElection = "unclean-election"
	// fragileIn is read. The other two are sent to: the first by a producer whose markers are lost with its messages,
	// and the second by one whose markers survive.
	fragileIn, fragileMarked, fragileUnmarked = "fragile-in", "fragile-marked", "fragile-unmarked"
)

var fragileTopics = []string{fragileIn, fragileMarked, fragileUnmarked, "fragile-markers"}

// election has the names of the messages of its rounds, and what became of them.
type election struct {
	kept, truncated, later []string
	// requests came from fragileIn. marked and unmarked are what the other topics end with.
	requests         []request
	marked, unmarked []string
}

// check allows one loss: the truncated messages of the producer that kept its markers, which it must have reported.
func (e election) check() error {
	all := slices.Concat(e.kept, e.truncated, e.later)
	// The service drops what it takes for a repeat.
	var taken []string
	seen := map[string]bool{}
	for _, r := range e.requests {
		if !seen[r.idempotencyKey] {
			taken = append(taken, r.body)
		}
		seen[r.idempotencyKey] = true
	}
	compare := func(what string, got, want []string) error {
		if slices.Equal(got, want) {
			return nil
		}
		return fmt.Errorf("%s has %v, and should have %v", what, got, want)
	}
	return errors.Join(compare("a service that drops repeats", taken, all), compare(fragileMarked, e.marked, all),
		compare(fragileUnmarked, e.unmarked, slices.Concat(e.kept, e.later)))
}

// electUncleanly returns what was lost, in words.
func (w *world) electUncleanly(ctx context.Context, random *rand.Rand) (string, error) {
	order := random.Perm(len(w.kafka))
	leader, follower := order[0], order[1]
	round := func(name string, count int) (names []string) {
		for i := range count {
			names = append(names, fmt.Sprint(name, "-", i))
		}
		return names
	}
	// The last round is the longest, so that the new log passes the old position.
	e := election{kept: round("kept", 10), truncated: round("truncated", 5+random.IntN(20)), later: round("later", 30)}
	client, err := w.traffic.newClient(kgo.DisableIdempotentWrite())
	if err != nil {
		return "", err
	}
	defer client.Close()
	began := time.Now()
	steps := []func() error{
		func() error { return createFragileTopics(ctx, client, leader, follower) },
		func() error { return w.commands(ctx, "start fragile", "start marked", "start unmarked") },
		func() error { return errors.Join(w.writeRound(ctx, client, e.kept), w.awaitRound(ctx, e.kept)) },
		func() error { return w.awaitFragileReplicas(ctx, leader, 2) },
		func() error {
			fetcher := fmt.Appendf(nil, "broker-%d-fetcher", follower+1)
			w.amongBrokers[leader].cut(func(greeting []byte) bool { return bytes.Contains(greeting, fetcher) })
			// A follower is out of sync only once it lacks something. These records are answered when Kafka has seen that.
			var fillers []*kgo.Record
			for _, topic := range fragileTopics[1:] {
				fillers = append(fillers, lastRecord(topic, 0))
			}
			return w.writeRound(ctx, client, e.truncated, fillers...)
		},
		func() error { return w.awaitRound(ctx, e.truncated) },
		func() error { return w.awaitFragileReplicas(ctx, leader, 1) },
		func() error { return w.replaceLeader(ctx, leader, follower) },
		func() error { return w.writeRound(ctx, client, e.later) },
		func() error { return w.awaitReportsOfLoss(ctx, e, began) },
		func() error { return w.command(ctx, "resume marked --send-again") },
		func() error { return w.awaitRound(ctx, e.later) },
		func() error { return w.commands(ctx, "stop fragile", "stop marked", "stop unmarked") },
		func() error { return w.collectElection(ctx, &e) },
		func() error { return errors.Join(e.check(), w.awaitReplicas(ctx)) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("the unclean election cut %d messages from each of three topics; all three losses were reported", len(e.truncated)), nil
}

// createFragileTopics takes brokers by their index in the cluster, which is one less than their id.
func createFragileTopics(ctx context.Context, client *kgo.Client, leader, follower int) error {
	create := kmsg.NewPtrCreateTopicsRequest()
	for _, topic := range fragileTopics {
		create.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{
			Topic: topic, NumPartitions: -1, ReplicationFactor: -1,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{int32(leader + 1), int32(follower + 1)}}},
			Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("1")}},
		})
	}
	_, err := create.RequestWith(ctx, client) // A topic that is refused shows in the next steps.
	return err
}

func (w *world) commands(ctx context.Context, lines ...string) error {
	for _, line := range lines {
		if err := w.command(ctx, line); err != nil {
			return err
		}
	}
	return nil
}

// writeRound writes messages to the topic that is read, with any other records, and queues them for the two that are sent to.
func (w *world) writeRound(ctx context.Context, client *kgo.Client, names []string, records ...*kgo.Record) error {
	for _, name := range names {
		records = append(records, &kgo.Record{Topic: fragileIn, Key: []byte("key"), Value: []byte(name)})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	_, err := w.observer.Exec(ctx, `select count(tidemark.send(topic, 'key', name)) from unnest($1::text[]) topic, unnest($2::text[]) name`,
		[]string{fragileMarked, fragileUnmarked}, names)
	return err
}

// awaitRound waits until a round has reached the service, and has been sent and committed.
func (w *world) awaitRound(ctx context.Context, names []string) error {
	err := await(ctx, "the service to get "+names[len(names)-1], func() error {
		if !slices.ContainsFunc(w.service.received(fragileIn), func(r request) bool { return r.body == names[len(names)-1] }) {
			return errors.New("it has not")
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = w.awaitTrue(ctx, "the fragile topics' messages to be sent", `
		select not exists (select from tidemark.queue where not `+isOut+`)
		   and not exists (select bus_id, number from tidemark.sealed_batches where not `+isOut+` except select bus_id, number from tidemark.receipts)`)
	if err != nil {
		return err
	}
	return awaitStable(ctx, w.admin, fragileTopics)
}

func (w *world) awaitFragileReplicas(ctx context.Context, leader, inSync int) error {
	return await(ctx, fmt.Sprintf("broker %d to lead the fragile topics, with %d in sync", leader+1, inSync), func() error {
		topics, err := w.admin.ListTopics(ctx, fragileTopics...)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader != int32(leader+1) || len(p.ISR) != inSync {
				err = fmt.Errorf("%s has leader %d and %v", p.Topic, p.Leader, p.ISR)
			}
		})
		return errors.Join(err, topics.Error())
	})
}

// replaceLeader kills the leader, elects the follower that is behind, and starts the former again.
func (w *world) replaceLeader(ctx context.Context, leader, follower int) error {
	w.kafka[leader].Stop()
	w.amongBrokers[leader].mend()
	var partitions kadm.TopicsSet
	for _, topic := range fragileTopics {
		partitions.Add(topic, 0)
	}
	err := await(ctx, "the unclean election", func() error {
		// Kafka refuses it until it has noticed that the leader is dead.
		_, electErr := w.admin.ElectLeaders(ctx, kadm.ElectLiveReplica, partitions)
		topics, err := w.admin.ListTopics(ctx, fragileTopics...)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader != int32(follower+1) {
				err = errors.Join(fmt.Errorf("%s has leader %d", p.Topic, p.Leader), electErr)
			}
		})
		return err
	})
	return errors.Join(err, w.kafka[leader].Launch(ctx))
}

// awaitReportsOfLoss waits for Tidemark to report each of the three losses.
func (w *world) awaitReportsOfLoss(ctx context.Context, e election, began time.Time) error {
	err := w.awaitTrue(ctx, "the journal to report the corrected position", `
		select exists (
		    select from tidemark.journal where details -> 'correction' @> jsonb_build_object('topic', $1::text, 'cause', 'diverged', 'to', $2::int))`,
		fragileIn, len(e.kept))
	if err != nil {
		return err
	}
	if err := w.service.awaitAlert(ctx, model.AlertCorrection, "fragile"); err != nil {
		return err
	}
	if err := w.awaitHalt(ctx, "marked", "Kafka has lost what it was sent%", began); err != nil {
		return err
	}
	return w.awaitTrue(ctx, "the journal to report the sent messages that were lost",
		`select exists (select from tidemark.journal where level = 'error' and message like 'Topic ' || $1 || ', partition 0: Kafka has lost%')`, fragileUnmarked)
}

func (w *world) collectElection(ctx context.Context, e *election) error {
	e.requests = w.service.received(fragileIn)
	_, err := w.traffic.readCommitted(ctx, []string{fragileMarked, fragileUnmarked}, func(r *kgo.Record) {
		switch {
		case len(r.Headers) == 0: // The suite has written it.
		case r.Topic == fragileMarked:
			e.marked = append(e.marked, string(r.Value))
		default:
			e.unmarked = append(e.unmarked, string(r.Value))
		}
	})
	return err
}
