package api

import (
	"cmp"
	"context"
	"encoding/hex"
	"time"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/payload/outline"
	"tidemark/internal/service/inbox"
)

// InboxFilter chooses stored messages, in a list's address or in an action's body. No field may be empty in a body,
// where a script's unset variable would widen the action.
type InboxFilter struct {
	Bus           string       `query:"bus" json:"bus,omitempty" minLength:"1"`
	Consumer      string       `query:"consumer" json:"consumer,omitempty" minLength:"1"`
	Topic         string       `query:"topic" json:"topic,omitempty" minLength:"1"`
	Status        model.Status `query:"status" json:"status,omitempty" enum:"new,processed,cancelled,retrying,failed,held"`
	ID            string       `query:"id" json:"id,omitempty" minLength:"1"`
	Key           string       `query:"key" json:"key,omitempty" minLength:"1"`
	Contains      string       `query:"contains" json:"contains,omitempty" minLength:"1" doc:"Text that the key or the body must have, even if it is escaped there."`
	IgnoreCase    bool         `query:"ignore_case" json:"ignore_case,omitempty" doc:"Let contains match in any case."`
	Cause         string       `query:"cause" json:"cause,omitempty" minLength:"1" doc:"The cause of a group of failures in the summary."`
	From          moment       `query:"from" json:"from,omitempty" minLength:"1" doc:"Stored at this time or later."`
	Until         moment       `query:"until" json:"until,omitempty" minLength:"1" doc:"Stored at this time or earlier."`
	ProducedFrom  moment       `query:"produced_from" json:"produced_from,omitempty" minLength:"1" doc:"Produced at this time or later."`
	ProducedUntil moment       `query:"produced_until" json:"produced_until,omitempty" minLength:"1" doc:"Produced at this time or earlier."`
}

func (a *API) inboxFilter(ctx context.Context, actor model.Actor, f InboxFilter) (inbox.Filter, error) {
	filter := inbox.Filter{Topic: f.Topic, Status: f.Status, Contains: f.Contains, IgnoreCase: f.IgnoreCase, Cause: f.Cause}
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return filter, err
	}
	if f.Consumer != "" {
		consumer, err := d.RequireConsumer(f.Consumer)
		if err != nil {
			return filter, err
		}
		filter.Consumer = consumer.ID
	}
	if f.Key != "" {
		filter.Key = []byte(f.Key)
	}
	var errs [6]error
	filter.Bus, errs[0] = d.BusFilter(f.Bus)
	filter.From, errs[1] = f.From.time("from")
	filter.Until, errs[2] = f.Until.time("until")
	filter.ProducedFrom, errs[3] = f.ProducedFrom.time("produced_from")
	filter.ProducedUntil, errs[4] = f.ProducedUntil.time("produced_until")
	if f.ID != "" {
		filter.ID, errs[5] = model.ParseMessageID(f.ID)
	}
	return filter, cmp.Or(errs[:]...)
}

type inboxList struct {
	InboxFilter
	Paging
}

func (a *API) listInbox(ctx context.Context, actor model.Actor, in *inboxList) (page[lines.InboxEntry], error) {
	filter, err := a.inboxFilter(ctx, actor, in.InboxFilter)
	if err != nil {
		return page[lines.InboxEntry]{}, err
	}
	filter.Offset, filter.Limit = in.window()
	var entries []model.InboxEntry
	err = a.services.Inbox.Each(ctx, actor, filter, collect(&entries))
	return pageOf(in.Paging, entries, lines.InboxEntryOf), err
}

type summaryRequest struct {
	Bus   string `query:"bus"`
	Topic string `query:"topic"`
}

type inboxSummary struct {
	New       int64          `json:"new"`
	Processed int64          `json:"processed"`
	Cancelled int64          `json:"cancelled"`
	Retrying  int64          `json:"retrying"`
	Failed    int64          `json:"failed"`
	Held      int64          `json:"held"`
	Failures  []failureGroup `json:"failures" doc:"The twenty commonest causes."`
}

type failureGroup struct {
	Bus     string    `json:"bus"`
	Topic   string    `json:"topic"`
	Cause   string    `json:"cause" doc:"Chooses these messages in a list or an action."`
	Example string    `json:"example" doc:"The reason of one of them."`
	Count   int64     `json:"count"`
	LastAt  time.Time `json:"last_at"`
}

func (a *API) summarizeInbox(ctx context.Context, actor model.Actor, in *summaryRequest) (inboxSummary, error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return inboxSummary{}, err
	}
	bus, err := d.BusFilter(in.Bus)
	if err != nil {
		return inboxSummary{}, err
	}
	summary, err := a.services.Inbox.Summary(ctx, actor, inbox.Filter{Bus: bus, Topic: in.Topic})
	counts := summary.Counts
	return inboxSummary{
		New: counts[model.StatusNew], Processed: counts[model.StatusProcessed], Cancelled: counts[model.StatusCancelled],
		Retrying: counts[model.StatusRetrying], Failed: counts[model.StatusFailed], Held: counts[model.StatusHeld],
		Failures: each(summary.Failures, func(g model.FailureGroup) failureGroup {
			return failureGroup{Bus: busName(d, g.Bus), Topic: g.Topic, Cause: g.Cause, Example: g.Example.String(), Count: g.Messages, LastAt: g.LastAt.UTC()}
		}),
	}, err
}

// MessageAt is the address of a stored message.
type MessageAt struct {
	ID string `path:"id" example:"3-17-0"`
}

type inboxMessage struct {
	lines.InboxEntry
	Content
	Bus       string             `json:"bus"`
	Timestamp time.Time          `json:"timestamp"`
	StoredAt  time.Time          `json:"stored_at"`
	Attempts  int                `json:"attempts"`
	RetryAt   *time.Time         `json:"retry_at"`
	Text      *string            `json:"text" doc:"The body after its schema or its topic's encoding has decoded it, if that gives text."`
	History   []lines.InboxEntry `json:"history" doc:"The latest messages with the same key."`
	Previous  *previousMessage   `json:"previous,omitempty" doc:"The last earlier message with the same key in the same partition."`
}

type previousMessage struct {
	ID      string         `json:"id"`
	Same    bool           `json:"same" doc:"Set if the two bodies are the same."`
	Changes []changedValue `json:"changes" doc:"The first hundred values that differ, if both bodies are JSON or XML."`
}

type changedValue struct {
	Place  string  `json:"place" example:"lines[2]/sku"`
	Before *string `json:"before" doc:"The value as it is written. Null if it was absent."`
	After  *string `json:"after"`
}

func changedValueOf(change outline.Change) changedValue { return changedValue(change) }

type addressedRows struct {
	Tables []effect `json:"tables" doc:"For each table, the rows that have the message's keys now."`
}

func (a *API) getAddressedRows(ctx context.Context, actor model.Actor, in *MessageAt) (addressedRows, error) {
	id, err := model.ParseMessageID(in.ID)
	if err != nil {
		return addressedRows{}, err
	}
	tables, err := a.services.Trials.AddressedRows(ctx, actor, id)
	return addressedRows{each(tables, effectOf)}, err
}

func (a *API) getInboxMessage(ctx context.Context, actor model.Actor, in *MessageAt) (inboxMessage, error) {
	id, idErr := model.ParseMessageID(in.ID)
	d, loadErr := a.services.Directory.Load(ctx, actor)
	if err := cmp.Or(idErr, loadErr); err != nil {
		return inboxMessage{}, err
	}
	found, err := a.services.Inbox.Details(ctx, actor, id)
	if err != nil {
		return inboxMessage{}, err
	}
	const longestHistory = 20
	history, err := a.services.Inbox.History(ctx, actor, found, 0, longestHistory)
	if err != nil {
		return inboxMessage{}, err
	}
	message := inboxMessage{
		InboxEntry: lines.InboxEntryOf(found.InboxEntry), Content: contentOf(found.Message.Body, found.Message.Headers),
		Bus: busName(d, found.Bus), Timestamp: found.Message.ProducedAt.UTC(), StoredAt: found.StoredAt.UTC(),
		Attempts: found.Attempts, RetryAt: lines.UTC(found.RetryAt), History: each(history.Entries, lines.InboxEntryOf),
	}
	if history.Previous != nil {
		message.Previous = &previousMessage{history.Previous.ID.String(), history.Changes.Same, each(history.Changes.Changes, changedValueOf)}
	}
	if text, err := found.Body.Encoding.Text(found.Body.Data); err == nil && found.Message.Body != nil {
		message.Text, _ = model.TextOrBytes(text)
	}
	return message, nil
}

type inboxAction struct {
	Action  inbox.Action `path:"action" enum:"retry,skip,again" doc:"Without a status or an id, retry and skip take only failed messages."`
	Body    inboxChoice
	RawBody []byte
}

type inboxChoice struct {
	InboxFilter
	IncludeSuperseded bool   `json:"include_superseded,omitempty" doc:"For again: also take messages whose key has a later processed message, which puts old values over new ones."`
	Selection         string `json:"selection,omitempty" minLength:"1" doc:"From a preview with the same other fields. Messages that have come to match since are left alone."`
}

func (a *API) actionFilter(ctx context.Context, actor model.Actor, in *inboxAction) (inbox.Filter, error) {
	if err := refuseNulls(in.RawBody); err != nil {
		return inbox.Filter{}, err
	}
	filter, err := a.inboxFilter(ctx, actor, in.Body.InboxFilter)
	if err != nil {
		return filter, err
	}
	filter.LeavesSuperseded = in.Action == inbox.Again && !in.Body.IncludeSuperseded
	filter.Selection = in.Body.Selection
	return in.Action.Narrow(filter)
}

type inboxSelection struct {
	Count      int64  `json:"count"`
	Selection  string `json:"selection" doc:"Add it to the same body to act on exactly these messages, once. It lasts for a day."`
	Superseded *int64 `json:"superseded" doc:"For again: the chosen messages whose key has a later processed one."`
}

func (a *API) previewInboxAction(ctx context.Context, actor model.Actor, in *inboxAction) (inboxSelection, error) {
	filter, err := a.actionFilter(ctx, actor, in)
	if err != nil {
		return inboxSelection{}, err
	}
	selection, err := a.services.Inbox.Select(ctx, actor, in.Action, filter)
	result := inboxSelection{Count: selection.Messages, Selection: selection.ID}
	if err != nil || in.Action != inbox.Again {
		return result, err
	}
	counts, err := a.services.Inbox.CountAgain(ctx, actor, filter)
	result.Superseded = &counts.Superseded
	return result, err
}

type actionDone struct {
	Count   int64  `json:"count" doc:"How many messages were changed."`
	Message string `json:"message"`
}

func (a *API) doInboxAction(ctx context.Context, actor model.Actor, in *inboxAction) (actionDone, error) {
	filter, err := a.actionFilter(ctx, actor, in)
	if err != nil {
		return actionDone{}, err
	}
	count, err := a.services.Inbox.Do(ctx, actor, in.Action, filter)
	return actionDone{count, in.Action.Summary(count).String()}, err
}

// HashFilter chooses among the hashes of idempotent processing.
type HashFilter struct {
	Bus    string `query:"bus" json:"bus"`
	Topic  string `query:"topic" json:"topic"`
	Key    string `query:"key" json:"key,omitempty" minLength:"1"`
	Record string `query:"record" json:"record,omitempty" pattern:"^[0-9a-f]{32}$" doc:"In place of key: the record of a listed hash."`
}

func (f HashFilter) model(d *model.Directory) (filter inbox.HashFilter, err error) {
	switch {
	case f.Key != "" && f.Record != "":
		return filter, refuseField("record", "give either key or record")
	case f.Key != "":
		filter.Record = new(model.RecordOf([]byte(f.Key), 0, 0))
	case f.Record != "":
		record, _ := hex.DecodeString(f.Record) // It has matched the pattern.
		filter.Record = &model.Record{}
		copy(filter.Record[:], record)
	}
	filter.Topic = f.Topic
	filter.Bus, err = d.BusFilter(f.Bus)
	return filter, err
}

type hashList struct {
	HashFilter
	Paging
}

type keptHash struct {
	model.TopicPartition
	Bus         string    `json:"bus"`
	Record      string    `json:"record"`
	Key         *string   `json:"key"`
	KeyBase64   []byte    `json:"key_base64,omitempty"`
	Hash        string    `json:"hash" doc:"The SHA-256 of the body that was last processed."`
	ProcessedAt time.Time `json:"processed_at"`
}

func (a *API) listHashes(ctx context.Context, actor model.Actor, in *hashList) (none page[keptHash], _ error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return none, err
	}
	filter, err := in.model(d)
	if err != nil {
		return none, err
	}
	filter.Offset, filter.Limit = in.window()
	hashes, err := a.services.Inbox.Hashes(ctx, actor, filter)
	return pageOf(in.Paging, hashes, func(h model.KeptHash) keptHash {
		described := keptHash{
			TopicPartition: h.TopicPartition, Bus: busName(d, h.Bus), Record: hex.EncodeToString(h.Record[:]),
			Hash: hex.EncodeToString(h.Body[:]), ProcessedAt: h.ProcessedAt.UTC(),
		}
		described.Key, described.KeyBase64 = model.TextOrBytes(h.Key)
		return described
	}), err
}

func (a *API) forgetHash(ctx context.Context, actor model.Actor, in *struct{ Body HashFilter }) (outcome, error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return outcome{}, err
	}
	filter, err := in.Body.model(d)
	if err != nil {
		return outcome{}, err
	}
	return outcome{"The hash is forgotten, so the next message with its key is processed."}, a.services.Inbox.ForgetHash(ctx, actor, filter)
}
