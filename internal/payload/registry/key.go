package registry

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// A number in binary begins with zeros, as a prefix does. Java's LongSerializer writes 16777218 as 00 00000001 000002,
// which reads as three bytes in schema 1. So a key with a prefix is decoded only on this evidence:
//
//   - The registry has the schema, and the key follows it to its last byte.
//   - If the key is as long as such a number, the schema is also registered under a subject that a serializer would
//     use for the keys of this topic.
//
// Numbers can name millions of ids, so the registry is not asked about them all. Once a topic's keys have named
// maxMisses ids in vain, the others are only compared with the ids of the topic's key subject, until keyLifetime passes.
const (
	// longLength is the length of Java's long and double. Its int is shorter than a prefix.
	longLength  = 8
	maxMisses   = 4
	keyLifetime = 30 * time.Second
)

// keyEvidence is what is known about the ids that keys name.
type keyEvidence struct {
	// schemas holds the schema that may decode such keys, or nil if there is none.
	schemas cache[keyQuestion, *schema]
	// subjectIDs holds the ids of each topic's key subject.
	subjectIDs cache[string, []int]

	mu sync.Mutex
	// misses holds, for each topic, the times of its latest questions that found no schema, oldest first.
	misses map[string][]time.Time
}

type keyQuestion struct {
	topic       string
	id          int
	mayBeNumber bool
}

func keySubject(topic string) string { return topic + "-key" }

// DecodeKey decodes a key that a schema wrote. An error is a *model.FaultError, or else the fault of a
// message whose header names a schema that its key does not follow.
func (r *Registry) DecodeKey(key Input) (Output, error) {
	var headerErr error
	if header, ok := headerFrame(key.Headers, keyHeader, key.Data); ok {
		decoded, err := r.decode(header, keySubject(key.Topic), key.WaitUntil)
		if isOutage(err) {
			return Output{}, err
		}
		if err == nil && json.Valid(decoded.JSON) {
			return decoded, nil
		}
		headerErr = err
	}
	prefix, ok := prefixFrame(key.Data)
	// Ids start at 1, so the numbers below 16777216 need no request.
	if !ok || prefix.name.id == 0 {
		return Output{}, headerErr
	}
	question := keyQuestion{topic: key.Topic, id: prefix.name.id, mayBeNumber: len(key.Data) == longLength}
	found, err := r.keySchema(question, key.WaitUntil)
	if err != nil {
		return Output{}, err
	}
	if found == nil {
		return Output{}, headerErr
	}
	if decoded, err := found.apply(prefix); err == nil && json.Valid(decoded.JSON) {
		return decoded, nil
	}
	return Output{}, headerErr
}

// keySchema returns the schema that may decode a key, or nil.
func (r *Registry) keySchema(q keyQuestion, waitUntil time.Time) (*schema, error) {
	if !r.keys.schemas.has(q) && r.keys.missesOften(q.topic) {
		ids, err := r.keys.subjectIDs.get(q.topic, waitUntil, func() ([]int, time.Duration, error) {
			ids, err := r.keySubjectIDs(q.topic)
			return ids, keyLifetime, err
		})
		if !slices.Contains(ids, q.id) {
			return nil, err
		}
	}
	return r.keys.schemas.get(q, waitUntil, func() (*schema, time.Duration, error) {
		found, err := r.judge(q)
		if found != nil || err != nil {
			return found, forever, err
		}
		r.keys.noteMiss(q.topic)
		return nil, keyLifetime, nil
	})
}

// judge asks the registry for the evidence. Its only error is an outage.
func (r *Registry) judge(q keyQuestion) (*schema, error) {
	request := schemaRequest{name: schemaName{id: q.id}, subject: keySubject(q.topic)}
	sources, err := r.client.sources(request)
	// A number may name a schema of another team, which this login is not allowed to read.
	if isNotFound(err) || errors.Is(err, errTooManyReferences) || q.mayBeNumber && isForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, outage(err)
	}
	found, _ := compile(sources) // A schema that cannot be used decodes no key.
	if found == nil || !q.mayBeNumber {
		return found, nil
	}

	subjects, err := r.client.subjectsOf(request)
	if isWithheld(err) {
		ids, err := r.keySubjectIDs(q.topic)
		if !slices.Contains(ids, q.id) {
			return nil, err
		}
		return found, nil
	}
	if err != nil {
		return nil, outage(err)
	}
	for _, subject := range subjects {
		if servesKeys(subject, q.topic, found.recordNames) {
			return found, nil
		}
	}
	return nil, nil
}

// keySubjectIDs lists the ids of a topic's key subject, if it has one. Its only error is an outage.
func (r *Registry) keySubjectIDs(topic string) ([]int, error) {
	ids, err := r.client.idsOf(keySubject(topic))
	if err != nil && !isWithheld(err) {
		return nil, outage(err)
	}
	return ids, nil
}

// servesKeys reports whether one of Confluent's naming strategies gives this subject to the keys of a topic.
func servesKeys(subject, topic string, recordNames []string) bool {
	subject = strings.TrimPrefix(subject, contextOf(subject))
	// MirrorMaker puts a cluster's name and a dot before the name of a topic that it copies.
	if subject == keySubject(topic) || strings.HasSuffix(keySubject(topic), "."+subject) {
		return true
	}
	return slices.Contains(recordNames, subject) || slices.Contains(recordNames, strings.TrimPrefix(subject, topic+"-"))
}

func (k *keyEvidence) noteMiss(topic string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.misses == nil {
		k.misses = map[string][]time.Time{}
	}
	k.misses[topic] = append(k.misses[topic], time.Now())
	if len(k.misses[topic]) > maxMisses {
		k.misses[topic] = k.misses[topic][1:]
	}
}

// missesOften reports whether a topic has had maxMisses misses within keyLifetime.
func (k *keyEvidence) missesOften(topic string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	misses := k.misses[topic]
	return len(misses) == maxMisses && time.Since(misses[0]) < keyLifetime
}
