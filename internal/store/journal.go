package store

import (
	"context"

	"tidemark/internal/model"
)

// Journal adds an event.
func Journal(ctx context.Context, q Querier, e model.Event) error {
	return exec(ctx, q, `
		insert into tidemark.journal (level, kind, bus_id, author, message, phrase, details, former_bus_id)
		values ($1, $2, nullif($3::bigint, 0), nullif(tidemark.storable($4), ''),
		        tidemark.storable($5), tidemark.storable($6)::jsonb, tidemark.storable($7)::jsonb, nullif($8::bigint, 0))`,
		e.Level, e.Kind, e.Bus, []byte(e.Author), []byte(e.Phrase.String()), storableJSON(e.Phrase), storableJSON(e.Details), e.FormerBus)
}

// JournalRepeating adds an event, or counts it on the same one if that was last seen within the hour.
func JournalRepeating(ctx context.Context, q Querier, e model.Event) error {
	counted, err := changed(ctx, q, `
		update tidemark.journal set repeats = repeats + 1, at = clock_timestamp()
		where bus_id = $1 and kind = $2 and message = tidemark.storable($3) and at > now() - interval '1 hour'`,
		e.Bus, e.Kind, []byte(e.Phrase.String()))
	if err != nil || counted {
		return err
	}
	return Journal(ctx, q, e)
}

const selectEvents = `
	select id, at, level, kind, coalesce(bus_id, 0), coalesce(author, ''),
	       coalesce(phrase, jsonb_build_object('literal', message)), coalesce(details, '{}'), repeats
	from tidemark.journal`

func eventFields(e *model.Event) []any {
	return []any{&e.ID, &e.At, &e.Level, &e.Kind, &e.Bus, &e.Author, &e.Phrase, &e.Details, &e.Repeats}
}

// EachEvent visits the journal, newest first.
func EachEvent(ctx context.Context, q Querier, f model.JournalFilter, visit func(model.Event) error) error {
	var where conditions
	where.addIf(f.ID != 0, `id = ?`, f.ID)
	where.addIf(f.Bus != 0, `bus_id = ? or former_bus_id = ?`, f.Bus, f.Bus)
	where.addIf(f.Level != "", `level = ?`, f.Level)
	where.addIf(f.Kind != "", `kind = ?`, f.Kind)
	where.addIf(f.Text != "", `strpos(lower(concat_ws(' ', message, author, details)), lower(tidemark.storable(?))) > 0`, []byte(model.Storable(f.Text)))
	return each(ctx, q, eventFields, visit, selectEvents+where.sql()+` order by at desc, id desc`+page(f.Offset, f.Limit), where.args...)
}

// Events is EachEvent for a filter with a limit.
func Events(ctx context.Context, q Querier, f model.JournalFilter) (events []model.Event, err error) {
	err = EachEvent(ctx, q, f, func(e model.Event) error {
		events = append(events, e)
		return nil
	})
	return events, err
}

// AcknowledgeWarning takes a correction off the bus form, and reports whether it was there.
func AcknowledgeWarning(ctx context.Context, q Querier, bus model.BusID, id int64) (bool, error) {
	return changed(ctx, q, `
		update tidemark.journal set acknowledged_at = now()
		where bus_id = $1 and id = $2 and kind = 'correction' and acknowledged_at is null`, bus, id)
}

// ExpiredBefore reports whether retention has overtaken this partition's position within the last week.
func ExpiredBefore(ctx context.Context, q Querier, bus model.BusID, tp model.TopicPartition) (bool, error) {
	return one[bool](ctx, q, `
		select exists (
		    select from tidemark.journal
		    where bus_id = $1 and kind = 'correction' and at > now() - interval '7 days'
		      and details -> 'correction' @> jsonb_build_object('cause', $2::text, 'topic', $3::text, 'partition', $4::int))`,
		bus, model.CauseExpired, tp.Topic, tp.Partition)
}

// PruneJournal removes old events, except corrections that nobody has acknowledged.
func PruneJournal(ctx context.Context, q Querier) error {
	return exec(ctx, q, `
		delete from tidemark.journal
		where at < now() - (select journal_retention from tidemark.settings)
		  and (kind <> 'correction' or acknowledged_at is not null)`)
}
