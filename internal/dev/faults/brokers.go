//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

func (w *world) killBroker(ctx context.Context, random *rand.Rand) error {
	broker := w.kafka[random.IntN(len(w.kafka))]
	broker.Stop()
	time.Sleep(5 * time.Second)
	if err := broker.Launch(ctx); err != nil {
		return err
	}
	time.Sleep(5 * time.Second)
	return w.awaitReplicas(ctx)
}

func (w *world) awaitReplicas(ctx context.Context) error {
	return await(ctx, "every replica to catch up", func() error {
		topics, err := w.admin.ListTopicsWithInternal(ctx)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Err != nil || len(p.ISR) < len(p.Replicas) {
				err = fmt.Errorf("%s:%d has %v", p.Topic, p.Partition, p.ISR)
			}
		})
		return err
	})
}

// moveLeaders shuffles each partition's replicas, those of the group and transaction coordinators too, and elects the first.
func (w *world) moveLeaders(ctx context.Context, random *rand.Rand) error {
	topics, err := w.admin.ListTopicsWithInternal(ctx)
	if err != nil {
		return err
	}
	var moves kadm.AlterPartitionAssignmentsReq
	for _, topic := range topics.Sorted() {
		for _, p := range topic.Partitions.Sorted() {
			replicas := slices.Clone(p.Replicas)
			random.Shuffle(len(replicas), func(i, j int) { replicas[i], replicas[j] = replicas[j], replicas[i] })
			moves.Assign(p.Topic, p.Partition, replicas)
		}
	}
	return w.insist(ctx, func() error {
		moved, err := w.admin.AlterPartitionAssignments(ctx, moves)
		if err := errors.Join(err, moved.Error()); err != nil {
			return err
		}
		_, err = w.admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, topics.TopicsSet())
		return err
	})
}
