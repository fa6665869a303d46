package api

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/outbox"
)

func (a *API) producerID(ctx context.Context, actor model.Actor, name string) (model.BusID, error) {
	producer, err := named(ctx, a, actor, name, (*model.Directory).RequireProducer)
	if err != nil {
		return 0, err
	}
	return producer.ID, nil
}

type queue struct {
	Queued   int64      `json:"queued"`
	Failed   int64      `json:"failed"`
	Held     int64      `json:"held"`
	Finished int64      `json:"finished" doc:"Messages that were sent or skipped."`
	OldestAt *time.Time `json:"oldest_at" doc:"When the oldest queued message was queued."`
	Halt     *string    `json:"halt" doc:"Why the producer waits to be resumed."`
}

func (a *API) getQueue(ctx context.Context, actor model.Actor, in *Named) (queue, error) {
	id, err := a.producerID(ctx, actor, in.Name)
	if err != nil {
		return queue{}, err
	}
	q, err := a.services.Outbox.Queue(ctx, actor, id)
	result := queue{Queued: q.Queued, Failed: q.Failed, Held: q.Held, Finished: q.Finished, OldestAt: lines.UTC(q.OldestAt)}
	if q.Halt != nil {
		result.Halt = new(q.Halt.Phrase().String())
	}
	return result, err
}

// OutboxFilter chooses a producer's messages, as InboxFilter does stored ones.
type OutboxFilter struct {
	Topic      string             `query:"topic" json:"topic,omitempty" minLength:"1"`
	Status     model.OutboxStatus `query:"status" json:"status,omitempty" enum:"queued,sent,failed,held,cancelled"`
	ID         string             `query:"id" json:"id,omitempty" minLength:"1"`
	Key        string             `query:"key" json:"key,omitempty" minLength:"1"`
	Contains   string             `query:"contains" json:"contains,omitempty" minLength:"1" doc:"Text that the key or the body must have, even if it is escaped there."`
	IgnoreCase bool               `query:"ignore_case" json:"ignore_case,omitempty" doc:"Let contains match in any case."`
	UpTo       int64              `query:"up_to" json:"up_to,omitempty" doc:"From a preview. Messages that were queued since are left out."`
}

func (a *API) outboxFilter(ctx context.Context, actor model.Actor, producer string, f OutboxFilter) (filter model.OutboxFilter, err error) {
	filter = model.OutboxFilter{Topic: f.Topic, Status: f.Status, Contains: f.Contains, IgnoreCase: f.IgnoreCase, UpTo: f.UpTo}
	if f.Key != "" {
		filter.Key = []byte(f.Key)
	}
	filter.Bus, err = a.producerID(ctx, actor, producer)
	if err == nil && f.ID != "" {
		filter.ID, err = model.ParseOutgoingID(f.ID)
	}
	return filter, err
}

type outboxList struct {
	Named
	OutboxFilter
	Paging
}

func (a *API) listOutbox(ctx context.Context, actor model.Actor, in *outboxList) (page[lines.OutboxEntry], error) {
	filter, err := a.outboxFilter(ctx, actor, in.Name, in.OutboxFilter)
	if err != nil {
		return page[lines.OutboxEntry]{}, err
	}
	filter.Offset, filter.Limit = in.window()
	var entries []model.OutboxEntry
	err = a.services.Outbox.Each(ctx, actor, filter, collect(&entries))
	return pageOf(in.Paging, entries, lines.OutboxEntryOf), err
}

type outgoingAt struct {
	Named
	ID string `path:"id"`
}

type outboxMessage struct {
	lines.OutboxEntry
	Content
}

func (a *API) getOutboxMessage(ctx context.Context, actor model.Actor, in *outgoingAt) (outboxMessage, error) {
	producer, producerErr := a.producerID(ctx, actor, in.Name)
	id, idErr := model.ParseOutgoingID(in.ID)
	if err := cmp.Or(producerErr, idErr); err != nil {
		return outboxMessage{}, err
	}
	entry, err := a.services.Outbox.Message(ctx, actor, producer, id)
	if err != nil {
		return outboxMessage{}, err
	}
	headers, err := model.UnpackHeaders(entry.PackedHeaders)
	return outboxMessage{lines.OutboxEntryOf(entry), contentOf(entry.Body, headers)}, err
}

type outboxAction struct {
	Named
	Action  outbox.Action `path:"action" enum:"retry,skip,again" doc:"Without a status or an id, retry and skip take only failed messages, and again only sent ones."`
	Body    OutboxFilter
	RawBody []byte
}

func (a *API) outboxActionFilter(ctx context.Context, actor model.Actor, in *outboxAction) (model.OutboxFilter, error) {
	filter, err := a.outboxFilter(ctx, actor, in.Name, in.Body)
	if err := cmp.Or(err, refuseNulls(in.RawBody)); err != nil {
		return filter, err
	}
	return in.Action.Narrow(filter)
}

type outboxSelection struct {
	Count int64 `json:"count"`
	UpTo  int64 `json:"up_to" doc:"Add it to the same body to leave out the messages that are queued from now on."`
}

func (a *API) previewOutboxAction(ctx context.Context, actor model.Actor, in *outboxAction) (outboxSelection, error) {
	filter, err := a.outboxActionFilter(ctx, actor, in)
	if err != nil {
		return outboxSelection{}, err
	}
	selection, err := a.services.Outbox.Select(ctx, actor, in.Action, filter)
	return outboxSelection{selection.Messages, selection.UpTo}, err
}

func (a *API) doOutboxAction(ctx context.Context, actor model.Actor, in *outboxAction) (actionDone, error) {
	filter, err := a.outboxActionFilter(ctx, actor, in)
	if err != nil {
		return actionDone{}, err
	}
	count, err := a.services.Outbox.Do(ctx, actor, in.Action, filter)
	return actionDone{count, in.Action.Summary(count).String()}, err
}

func (a *API) blockProducer(blocked bool) handlerFunc[Named, changeList] {
	return func(ctx context.Context, actor model.Actor, in *Named) (changeList, error) {
		changes, err := a.services.Directory.SetSendingBlocked(ctx, actor, in.Name, blocked)
		return changeList{each(changes, changeOf)}, err
	}
}

type backfillOrder struct {
	Named
	Body struct {
		Topic string `json:"topic" doc:"The topic whose table is sent."`
	}
}

func (a *API) backfill(ctx context.Context, actor model.Actor, in *backfillOrder) (busDetails, error) {
	id, err := a.producerID(ctx, actor, in.Name)
	if err != nil {
		return busDetails{}, err
	}
	if err := a.services.Outbox.Backfill(ctx, actor, id, in.Body.Topic); err != nil {
		return busDetails{}, err
	}
	return a.getBus(ctx, actor, &in.Named)
}

type resumption struct {
	Named
	SendAgain bool `query:"send_again" doc:"First send the kept batches that Kafka has lost."`
}

func (a *API) resumeProducer(ctx context.Context, actor model.Actor, in *resumption) (outcome, error) {
	id, err := a.producerID(ctx, actor, in.Name)
	if err != nil {
		return outcome{}, err
	}
	done, err := a.services.Outbox.Resume(ctx, actor, id, in.SendAgain)
	return outcome{done.String()}, err
}
