package directory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/service/directory/configfile"
)

// field is one value of an entry, under the configuration file's name for it.
type field struct {
	name, value string
	// sealed tells two secrets apart, since both show as the mask.
	sealed string
}

// compare lists the fields that differ. A field that is absent counts as empty.
func compare(before, after []field) []model.FieldChange {
	var changes []model.FieldChange
	named := func(fields []field, name string) field {
		if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
			return fields[i]
		}
		return field{name: name}
	}
	for _, now := range after {
		if old := named(before, now.name); old != now {
			changes = append(changes, model.FieldChange{Field: now.name, Before: old.value, After: now.value})
		}
	}
	for _, old := range before {
		if old.value != "" && !slices.ContainsFunc(after, func(f field) bool { return f.name == old.name }) {
			changes = append(changes, model.FieldChange{Field: old.name, Before: old.value})
		}
	}
	return changes
}

func plain(name, value string) field { return field{name: name, value: value} }

func withParameters(parameters model.Parameters, audience Audience, fields ...field) []field {
	for _, parameter := range parameters {
		f := plain("parameter "+parameter.Key, parameter.Value)
		if parameter.Header {
			f.name = "header " + parameter.Key
		}
		if parameter.IsSecret() {
			f.value = model.Mask
			f.sealed = string(parameter.Sealed)
		} else if kafka.HasNoEffect(parameter.Key, audience) {
			f.name += " (no effect)"
		}
		fields = append(fields, f)
	}
	return fields
}

func clusterFields(c model.Cluster) []field {
	return withParameters(c.Parameters, ProducersToo, plain("name", c.Name), plain("nodes", strings.Join(c.Nodes, ", ")))
}

func busFields(b model.Bus) []field {
	return withParameters(b.Parameters, ConsumersOnly,
		plain("name", b.Name), plain("cluster", b.Cluster), plain("group_id", b.GroupID), plain("schedule", string(b.Schedule)),
		plain("past_end", string(b.PastEnd)), plain("publish_positions", strconv.FormatBool(b.PublishPositions)),
		plain("time_lag_limit", model.FormatBusTimeLagLimit(b.TimeLagLimit)))
}

func dispatcherFields(d model.Dispatcher) []field {
	return []field{
		plain("name", d.Name),
		plain("transport_threads", strconv.Itoa(d.TransportThreads)), plain("processing_threads", strconv.Itoa(d.ProcessingThreads)),
	}
}

func consumerFields(c model.Consumer) []field {
	fields := withParameters(c.Parameters, ConsumersOnly,
		plain("name", c.Name), plain("dispatcher", c.Dispatcher), plain("cluster", c.Cluster), plain("group_id", c.GroupID),
		plain("wait_timeout_ms", strconv.FormatInt(c.WaitTimeout.Milliseconds(), 10)),
		plain("binary", strconv.FormatBool(c.Binary)), plain("idempotent", strconv.FormatBool(c.Idempotent)), plain("order", string(c.Order)),
		plain("retry_for", model.FormatRetryFor(c.RetryFor)),
		plain("reading_blocked", strconv.FormatBool(c.ReadingBlocked)), plain("processing_blocked", strconv.FormatBool(c.ProcessingBlocked)))
	if c.Retention != nil {
		fields = append(fields, plain("retention", model.FormatSpan(*c.Retention)))
	}
	for _, s := range c.Topics {
		target := "rules " + s.Rules
		if s.Rules == "" {
			target = "handler " + s.Handler.Module + "." + s.Handler.Method
		} else if s.Format != "" {
			target += ", format " + s.Format
		}
		if s.Decode {
			target += ", decoded"
		}
		fields = append(fields, plain("topic "+s.Topic, fmt.Sprintf("%s, start %s, encoding %s", target, s.Start, s.Encoding)))
	}
	return fields
}

func producerFields(p model.Producer) []field {
	fields := withParameters(p.Parameters, ProducersToo,
		plain("name", p.Name), plain("dispatcher", p.Dispatcher), plain("cluster", p.Cluster), plain("schedule", string(p.Schedule)),
		plain("delivery", string(p.Delivery)), plain("state_topic", p.StateTopic), plain("sending_blocked", strconv.FormatBool(p.Blocked)),
		plain("time_lag_limit", model.FormatBusTimeLagLimit(p.TimeLagLimit)))
	for _, own := range p.Topics {
		parts := []string{"tidemark.send"}
		if own.Table != "" {
			parts[0] = "table " + own.Table
		}
		if own.Body != "" {
			parts = append(parts, "body "+own.Body)
		}
		for _, child := range own.Also {
			parts = append(parts, fmt.Sprintf("also %s (%s)", child.Table, strings.Join(child.Columns, ", ")))
		}
		if own.SkipReceived {
			parts = append(parts, "skip_received")
		}
		fields = append(fields, plain("topic "+own.Topic, strings.Join(parts, ", ")))
	}
	return fields
}

func ruleSetFields(r model.RuleSet) []field {
	fields := []field{plain("name", r.Name), plain("timezone", r.Timezone)}
	fields = append(fields, plain("envelope", string(r.Envelope)), plain("key_format", string(r.KeyFormat)), plain("empty_values", string(r.EmptyValues)),
		plain("decimal", r.Decimal), plain("date_order", string(r.DateOrder)))
	for i, object := range r.Objects {
		fields = append(fields, plain(fmt.Sprint("object ", i+1), configfile.FormatObjectInline(object)))
	}
	if comments := configfile.FormatComments(r.Source); comments != "" {
		fields = append(fields, plain("comments", comments))
	}
	return fields
}

func moduleFields(m model.Module) []field {
	return withParameters(m.Headers, ConsumersOnly, plain("name", m.Name), plain("url", m.URL), plain("timeout", m.Timeout.String()),
		plain("rate", model.FormatRate(m.Rate)), plain("batch", model.FormatBatch(m.Batch)), plain("success_when", configfile.FormatConditions(m.SuccessWhen)))
}
