package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sort"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// fingerprintOrders tells one version of an order from another, because each has its own random total.
const fingerprintOrders = `select count(*) || ' ' || coalesce(sum((total * 100)::bigint * (id % 1000 + 1)), 0) from orders`

// traffic writes a topic whose keys may repeat, and keeps the table that it should end in.
type traffic struct {
	orders *orderSource
	random *rand.Rand
	send   func(*kgo.Record)

	messages int
	// cents has the total of each row. A stuck key has had a bad message, which holds back the rest.
	cents map[int]int64
	stuck map[int]bool
}

// field is one field of an order.
type field struct {
	name  string
	value json.RawMessage
}

// put sends an order. edit, if not nil, returns the fields to send, given all of them. A bad message is one that
// the table will refuse.
func (t *traffic) put(id int, bad bool, edit func([]field) []field) {
	record, cents := t.orders.next(id, false)
	hasTotal := true
	if edit != nil {
		fields := edit(fieldsOf(record.Value))
		hasTotal = false
		record.Value = []byte("{")
		for _, f := range fields {
			hasTotal = hasTotal || f.name == "total"
			record.Value = fmt.Appendf(record.Value, "%q:%s,", f.name, f.value)
		}
		record.Value[len(record.Value)-1] = '}'
	}
	t.messages++
	t.send(record)
	if bad {
		t.stuck[id] = true
	}
	if !t.stuck[id] && hasTotal {
		t.cents[id] = cents
	}
}

// fieldsOf splits an order, none of whose values holds a comma.
func fieldsOf(body []byte) (fields []field) {
	for pair := range bytes.SplitSeq(body[1:len(body)-1], []byte(",")) {
		name, value, _ := bytes.Cut(pair, []byte(":"))
		fields = append(fields, field{name: string(name[1 : len(name)-1]), value: value})
	}
	return fields
}

// setting is an edit that replaces one field's value.
func setting(name, value string) func([]field) []field {
	return func(fields []field) []field {
		for i := range fields {
			if fields[i].name == name {
				fields[i].value = json.RawMessage(value)
			}
		}
		return fields
	}
}

func (t *traffic) remove(id int) {
	t.messages++
	t.send(&kgo.Record{Key: strconv.AppendInt(nil, int64(id), 10)})
	delete(t.cents, id)
}

// marked sends a few orders with keys of their own before and after the rest. They are enough to reach every partition,
// and their landed_at times the load.
func (t *traffic) marked(rest func()) {
	const firstID, markers = 1_000_000_000, 100
	for id := range markers {
		t.put(firstID+id, false, nil)
	}
	rest()
	for id := range markers {
		t.put(firstID+markers+id, false, nil)
	}
}

// hotKeys returns a source of ids in which the nth has weight 1/n.
func (t *traffic) hotKeys(keys int) func() int {
	upTo := make([]float64, keys)
	total := 0.0
	for n := range upTo {
		total += 1 / float64(n+1)
		upTo[n] = total
	}
	return func() int { return sort.SearchFloat64s(upTo, t.random.Float64()*total) }
}

// produceTraffic fills a topic of six partitions. The result's sum is what fingerprintOrders gives once it is loaded.
func (b *bench) produceTraffic(ctx context.Context, topic string, write func(*traffic)) (orders, error) {
	const partitions = 6
	client, err := b.newProducer(ctx, topic, partitions)
	if err != nil {
		return orders{}, err
	}
	defer client.Close()
	outcome := kgo.AbortingFirstErrPromise(client)
	t := &traffic{
		orders: newOrderSource(0), random: rand.New(rand.NewPCG(1, 1)), cents: map[int]int64{}, stuck: map[int]bool{},
		send: func(record *kgo.Record) { client.Produce(ctx, record, outcome.Promise()) },
	}
	write(t)
	var sum int64
	for id, cents := range t.cents {
		sum += cents * int64(id%1000+1)
	}
	filled := orders{ordersTopic: ordersTopic{name: topic, partitions: partitions, count: t.messages}, sum: fmt.Sprint(len(t.cents), sum)}
	return filled, outcome.Err()
}
