package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// gauge is something that must not grow in a long run. slack is the rise that counts as noise, beyond a tenth.
type gauge struct {
	name    string
	slack   float64
	samples series
}

// soak runs steady traffic with a short retention, and fails if the last third of the run uses more than the middle one.
func (b *bench) soak(ctx context.Context) error {
	const perSecond, keys, interval = 2000, 100_000, 5 * time.Second
	client, err := b.newProducer(ctx, "soak", 6)
	if err != nil {
		return err
	}
	defer client.Close()
	db, err := b.newDatabase(ctx, createOrders)
	if err != nil {
		return err
	}
	if err := b.apply(ctx, db, fmt.Sprintf(ordersExchange, b.kafka.Address, db.Name, "idempotent: true, "+byRules("soak"))); err != nil {
		return err
	}
	if _, err := db.Exec(ctx, `update tidemark.settings set message_retention = '1 minute'`); err != nil {
		return err
	}
	server, err := b.serve(ctx, db, "")
	if err != nil {
		return err
	}
	defer server.Kill()
	fmt.Printf("\nsoak: %d orders a second for %v, processed idempotently and kept for a minute\n", perSecond, b.soakFor)
	var (
		traffic errgroup.Group
		sent    int
		gauges  = []gauge{{name: "memory, MB", slack: 5}, {name: "goroutines", slack: 5}, {name: "connections", slack: 2}, {name: "inbox, MB", slack: 5}}
	)
	traffic.Go(func() (err error) {
		sent, err = offer(ctx, client, perSecond, keys, b.soakFor, func(int) {})
		return err
	})
	for began := time.Now(); err == nil && time.Since(began) < b.soakFor; time.Sleep(interval) {
		err = sampleGauges(ctx, db, server, gauges)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(traffic.Wait(), awaitCount(ctx, db, countFinished, sent)); err != nil {
		return err
	}
	for _, g := range gauges {
		third := len(g.samples) / 3
		middle := g.samples[third : 2*third]
		last := g.samples[2*third:]
		fmt.Printf("%-12s by thirds: %v; %v; %v\n", g.name, g.samples[:third], middle, last)
		if last.median() > 1.1*middle.median()+g.slack {
			err = errors.Join(err, fmt.Errorf("%s grows", g.name))
		}
	}
	fmt.Printf("%d messages finished\n", sent)
	return err
}

func sampleGauges(ctx context.Context, db database, s server, gauges []gauge) error {
	var connections, inbox float64
	goroutines, err := s.metric(ctx, "go_goroutines")
	err = errors.Join(err, db.QueryRow(ctx, `
		select (`+countConnections+`), sum(pg_total_relation_size(relid)) / 1e6 from pg_partition_tree('tidemark.batches')`).Scan(&connections, &inbox))
	for i, sample := range []float64{float64(s.Status("VmRSS")) * 1024 / 1e6, goroutines, connections, inbox} {
		gauges[i].samples = append(gauges[i].samples, sample)
	}
	return err
}

func (s server) metric(ctx context.Context, name string) (value float64, _ error) {
	metrics, err := s.get(ctx, "/metrics")
	if err == nil {
		_, figure, _ := strings.Cut(metrics, "\n"+name+" ")
		_, err = fmt.Sscan(figure, &value)
	}
	return value, err
}
