package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	laneMessages, laneKeys = 2400, 600
	serviceTime            = 20 * time.Millisecond
)

const lanesExchange = `
clusters: [{name: main, nodes: [%q]}]
modules: [{name: service, url: %q}]
dispatchers:
  - name: default
    processing_threads: %d
    consumers: [{name: calls, cluster: main, group_id: %s, order: key, topics: [{topic: calls, handler: {module: service, method: take}}]}]
`

// slowService takes its time over each request, and checks that each key's offsets only rise.
type slowService struct {
	mu          sync.Mutex
	first, last time.Time
	offsets     map[string]int
	calls       int
	disorder    error
}

func (s *slowService) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	time.Sleep(serviceTime)
	key := r.Header.Get("Kafka-Key")
	offset, err := strconv.Atoi(r.Header.Get("Kafka-Offset"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if previous, seen := s.offsets[key]; err != nil || seen && offset <= previous {
		s.disorder = fmt.Errorf("key %s: offset %d came after %d", key, offset, previous)
	}
	s.calls++
	if s.calls == 1 {
		s.first = arrived
	}
	s.offsets[key] = offset
	s.last = time.Now()
}

// compareThreads sends one partition through a slow HTTP handler under key order, with one thread and with sixteen.
func (b *bench) compareThreads(ctx context.Context) error {
	client, err := b.newProducer(ctx, "calls", 1)
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, laneMessages)
	for i := range records {
		records[i] = kgo.KeyStringRecord(strconv.Itoa(i%laneKeys), "{}")
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}

	fmt.Printf("\nlanes: %d messages of %d keys in one partition; an HTTP handler that takes %v\n", laneMessages, laneKeys, serviceTime)
	var single float64
	for _, threads := range []int{1, 16} {
		rate, err := b.callService(ctx, threads)
		if err != nil {
			return err
		}
		single = cmp.Or(single, rate)
		fmt.Printf("%2d threads: %4.0f a second, %.1f times one thread; every key in order\n", threads, rate, rate/single)
	}
	return nil
}

func (b *bench) callService(ctx context.Context, threads int) (perSecond float64, err error) {
	service := &slowService{offsets: map[string]int{}}
	server := httptest.NewServer(service)
	defer server.Close()
	db, err := b.newDatabase(ctx, "")
	if err != nil {
		return 0, err
	}
	if _, err := b.runTidemark(ctx, db, fmt.Sprintf(lanesExchange, b.kafka.Address, server.URL, threads, db.Name)); err != nil {
		return 0, err
	}
	service.mu.Lock()
	defer service.mu.Unlock()
	if service.calls != laneMessages {
		return 0, fmt.Errorf("the service was called %d times for %d messages", service.calls, laneMessages)
	}
	return laneMessages / service.last.Sub(service.first).Seconds(), service.disorder
}
