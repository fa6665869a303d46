//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"tidemark/internal/model"
)

const postedTopic, alertsPath = "posted", "/alerts"

// request is one message as the HTTP service got it.
type request struct {
	record
	idempotencyKey string
}

// service is the HTTP module. It takes single messages and batches, and remembers every one. It is also the webhook of alerts.
type service struct {
	server   *httptest.Server
	mu       sync.Mutex
	requests []request
	alerts   []alert
}

// alert is what the webhook is sent.
type alert struct {
	Status, Kind, Bus string
}

// start returns the service's address.
func (s *service) start() string {
	s.server = httptest.NewServer(s)
	return s.server.Listener.Addr().String()
}

func (s *service) stop() {
	if s.server != nil {
		s.server.Close()
	}
}

// posted is an element of a batch.
type posted struct {
	IdempotencyKey string `json:"idempotency_key"`
	Topic          string `json:"topic"`
	Partition      int32  `json:"partition"`
	Offset         int64  `json:"offset"`
	Key            string `json:"key"`
	Body           string `json:"body"`
}

func (s *service) ServeHTTP(response http.ResponseWriter, r *http.Request) {
	if r.URL.Path == alertsPath {
		s.takeAlert(response, r)
		return
	}
	messages, err := readPosted(r)
	if err != nil {
		http.Error(response, err.Error(), http.StatusServiceUnavailable) // A fault has cut the request short.
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		at := place{model.TopicPartition{Topic: m.Topic, Partition: m.Partition}, m.Offset}
		s.requests = append(s.requests, request{record{at, m.Key, m.Body}, m.IdempotencyKey})
	}
}

func (s *service) takeAlert(response http.ResponseWriter, r *http.Request) {
	var a alert
	if err := json.NewDecoder(r.Body).Decode(&a); err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alerts = append(s.alerts, a)
}

// awaitAlert waits until the last news of a bus's alerts of one kind is that one is firing. It may have begun for
// another fault, since an alert is announced only once however its cause changes.
func (s *service) awaitAlert(ctx context.Context, kind model.AlertKind, bus string) error {
	return await(ctx, fmt.Sprintf("an alert of kind %s for %s", kind, bus), func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, a := range slices.Backward(s.alerts) {
			if a.Kind == string(kind) && a.Bus == bus {
				if a.Status == "firing" {
					return nil
				}
				break
			}
		}
		return errors.New("none is firing")
	})
}

func readPosted(r *http.Request) (messages []posted, _ error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if r.Header.Get("Kafka-Offset") == "" {
		err := json.Unmarshal(body, &messages)
		return messages, err
	}
	// A header that cannot be read shows as an altered message.
	partition, _ := strconv.ParseInt(r.Header.Get("Kafka-Partition"), 10, 32)
	offset, _ := strconv.ParseInt(r.Header.Get("Kafka-Offset"), 10, 64)
	key, _ := url.PathUnescape(r.Header.Get("Kafka-Key"))
	return []posted{{r.Header.Get("Idempotency-Key"), r.Header.Get("Kafka-Topic"), int32(partition), offset, key, string(body)}}, nil
}

// received lists what has come from a topic, in order.
func (s *service) received(topic string) []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return r.Topic != topic })
}

// checkRequests allows a message to come any number of times, but its first time must be in order. It keeps its
// idempotency key unless a rewind has it read again, and no other message has that key.
func (h history) checkRequests(v *verdict, committed map[place]record, applied map[place]int) {
	last := map[sequence]int64{}
	owners := map[string]place{}
	keys := map[place]int{}
	for _, r := range h.requests {
		applied[r.place]++
		owner, isKnownKey := owners[r.idempotencyKey]
		if !isKnownKey {
			owners[r.idempotencyKey] = r.place
			keys[r.place]++
		}
		switch original, isCommitted := committed[r.place]; {
		case !isCommitted:
			v.add(aborted, 1, r)
		case original != r.record:
			v.add(altered, 1, r)
		case isKnownKey && owner != r.place, !isKnownKey && keys[r.place] > h.readings(r.place):
			v.add(wrongKey, 1, r)
		case applied[r.place] > 1:
		case r.offset < last[sequenceOf(original)]:
			v.add(reordered, 1, r)
		default:
			last[sequenceOf(original)] = r.offset
		}
	}
}
