package capture

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Each watched table has a trigger function of its own in the schema tidemark. Tidemark owns that, so dropping it removes
// its triggers even from a table that Tidemark does not own.
//
// The function runs in the application's transactions, and must never fail one. If a key column has been renamed, it
// asks the catalog for the present key, and failing that queues an empty one, whose message fails with a reason. If the
// column's type has changed, a session that was already connected keeps plans that no longer fit, and so plans the same
// expressions afresh for each row.
const triggerBody = `
declare
    old_key jsonb;
    new_key jsonb;
begin
    if %[1]t and current_setting('tidemark.receiving', true) = 'on' then
        return null;
    end if;
    if tg_op = 'TRUNCATE' then
        begin
            begin
                execute format(%[6]s, tg_relid::regclass);
            exception when undefined_column then
                execute format('insert into tidemark.queue (bus_id, topic, row_key) select distinct %[2]d, $1, %%s from only %%s changed',
                               %[10]s, tg_relid::regclass) using %[3]s;
            end;
        exception when undefined_column or insufficient_privilege then
            new_key := '{}';
        end;
    else
        begin
            if tg_op <> 'INSERT' and %[7]s then old_key := %[4]s; end if;
            if tg_op <> 'DELETE' and %[8]s then new_key := %[5]s; end if;
        exception when undefined_column or datatype_mismatch then
            begin
                begin
                    execute %[9]s into old_key, new_key using old, new;
                exception when undefined_column then
                    if tg_op <> 'INSERT' then execute format('select %%s from (select ($1).*) changed', %[10]s) into old_key using old; end if;
                    if tg_op <> 'DELETE' then execute format('select %%s from (select ($1).*) changed', %[10]s) into new_key using new; end if;
                end;
            exception when undefined_column then
                new_key := '{}';
            end;
        end;
    end if;
    if old_key is distinct from new_key and old_key is not null then
        insert into tidemark.queue (bus_id, topic, row_key) values (%[2]d, %[3]s, old_key);
    end if;
    if new_key is not null then
        insert into tidemark.queue (bus_id, topic, row_key) values (%[2]d, %[3]s, new_key);
    end if;
    return null;
end`

// These give the text of an expression that makes the RowKey of a row named changed. The names do not come from
// pg_attribute, which shows an older snapshot the old ones. The catalog cannot tell which of a child's columns hold its
// parent's key, so that key is empty.
const (
	presentKeySQL = `(select format('jsonb_build_object(%s)', string_agg(quote_literal(c.object_names[3]) || ', changed.' || quote_ident(c.object_names[3]), ', '))
		from pg_constraint k, unnest(k.conkey) attnum, pg_identify_object_as_address('pg_class'::regclass, k.conrelid, attnum) c
		where k.conrelid = tg_relid and k.contype = 'p')`
	emptyKeySQL = `'jsonb_build_object()'`
)

// watcher is a trigger function with the table that it watches.
type watcher struct {
	name, body string
	table      table
	// settings are the function's SET clauses.
	settings string
}

// plainKeyType matches the types whose JSON can be read back whatever the writing session has set.
var plainKeyType = regexp.MustCompile(`^(smallint|integer|bigint|numeric|text|character|uuid|bytea|boolean|date|timestamp)\b`)

// settingsFor keeps the application's settings from rounding a float or reordering a range's dates, which would name another
// row. Each setting costs every write a little, so the usual keys go without.
func settingsFor(holders []column) string {
	const always = `set search_path = pg_catalog, pg_temp`
	if slices.ContainsFunc(holders, func(c column) bool { return !plainKeyType.MatchString(c.Type) }) {
		return always + ` set datestyle = 'ISO, YMD' set intervalstyle = 'iso_8601' set extra_float_digits = 1 set lc_monetary = 'C'`
	}
	return always
}

func functionPrefix(bus model.BusID) string { return fmt.Sprintf("capture_%d_", bus) }

func (s *Source) watchers(bus model.BusID) (watchers []watcher) {
	topic := literal(s.publication.Topic)
	for i, watched := range s.watched {
		hasKey := func(row string) string {
			return "num_nulls(" + joined(watched.holders, func(c column) string { return row + "." + c.quoted() }) + ") = 0"
		}
		// A column's name may have a percent sign, which format would take for its own.
		doubled := strings.NewReplacer("%", "%%")
		queueAll := doubled.Replace(fmt.Sprintf(`insert into tidemark.queue (bus_id, topic, row_key) select distinct %d, %s, %s`, bus, topic, s.rowKeySQL("gone", watched.holders))) +
			` from only %s gone where ` + doubled.Replace(hasKey("gone"))
		bothKeys := fmt.Sprintf(`select case when %s then %s end, case when %s then %s end`,
			hasKey("($1)"), s.rowKeySQL("($1)", watched.holders), hasKey("($2)"), s.rowKeySQL("($2)", watched.holders))
		presentKey := emptyKeySQL
		if i == 0 {
			presentKey = presentKeySQL
		}
		watchers = append(watchers, watcher{
			name: fmt.Sprintf("%s%.4x_%d", functionPrefix(bus), sha256.Sum256([]byte(s.publication.Topic)), i), table: watched.table,
			settings: settingsFor(watched.holders),
			body: fmt.Sprintf(triggerBody, s.publication.SkipReceived, bus, topic,
				s.rowKeySQL("old", watched.holders), s.rowKeySQL("new", watched.holders), literal(queueAll), hasKey("old"), hasKey("new"), literal(bothKeys),
				presentKey),
		})
	}
	return watchers
}

// isInPlace reports whether the function is as it should be, and both its triggers are enabled on the table and on each partition.
func (w watcher) isInPlace(ctx context.Context, q store.Querier) (inPlace bool, _ error) {
	return inPlace, q.QueryRow(ctx, `
		select exists (
		    select from pg_proc p where pronamespace = 'tidemark'::regnamespace and proname = $1 and prosrc = $2 and 2 * cardinality($3::text[]) = (
		        select count(*) from pg_trigger where tgfoid = p.oid and tgenabled in ('O', 'A') and tgrelid = any ($3::text[]::regclass[])))`,
		w.name, w.body, w.table.family).Scan(&inPlace)
}

func (w watcher) install(ctx context.Context, tx pgx.Tx) error {
	statements := []string{
		dropSQL(w.name),
		fmt.Sprintf(`create function tidemark.%s() returns trigger language plpgsql security definer %s as %s`, w.name, w.settings, literal(w.body)),
		fmt.Sprintf(`revoke execute on function tidemark.%s from public`, w.name),
		fmt.Sprintf(`create trigger tidemark_%[1]s after insert or update or delete on %[2]s for each row execute function tidemark.%[1]s()`, w.name, w.table.name),
	}
	// Partitions inherit a row's trigger, but not a statement's.
	for _, member := range w.table.family {
		statements = append(statements, fmt.Sprintf(`create trigger tidemark_%[1]s_truncate before truncate on %[2]s execute function tidemark.%[1]s()`, w.name, member))
	}
	return alterTriggers(ctx, tx, strings.Join(statements, ";"), w.table.name)
}

func dropSQL(function string) string {
	return `drop function if exists tidemark.` + function + ` cascade`
}

// Install puts in place whichever of the source's triggers are missing, disabled or out of date.
func (s *Source) Install(ctx context.Context, tx pgx.Tx, bus model.BusID) error {
	for _, w := range s.watchers(bus) {
		inPlace, err := w.isInPlace(ctx, tx)
		if err == nil && !inPlace {
			err = w.install(ctx, tx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remove drops the triggers that a publication has installed.
func Remove(ctx context.Context, tx pgx.Tx, bus model.BusID, p model.Publication) error {
	// The names do not depend on the tables, which may be gone.
	gone := Source{publication: p, watched: make([]watchedTable, 1+len(p.Also))}
	for _, w := range gone.watchers(bus) {
		if err := alterTriggers(ctx, tx, dropSQL(w.name), p.Table); err != nil {
			return err
		}
	}
	return nil
}

// Check says why some of a publication's changes would not be sent. It is zero if all would.
func Check(ctx context.Context, q store.Querier, bus model.BusID, p model.Publication) (model.Phrase, error) {
	s, err := Describe(ctx, q, p)
	if isRefusal(err) {
		return model.Say("%v: %v", p.Title(), err), nil
	}
	if err != nil {
		return model.Phrase{}, err
	}
	var unwatched []string
	for _, w := range s.watchers(bus) {
		inPlace, err := w.isInPlace(ctx, q)
		if err != nil {
			return model.Phrase{}, err
		}
		if !inPlace && !slices.Contains(unwatched, w.table.name) {
			unwatched = append(unwatched, w.table.name)
		}
	}
	if len(unwatched) == 0 {
		return model.Phrase{}, nil
	}
	return model.Say("a trigger on %v is missing, disabled or out of date, so changes may not reach topic %v; a backfill puts it right, and sends the rows again",
		strings.Join(unwatched, ", "), p.Topic), nil
}
