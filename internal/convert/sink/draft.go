package sink

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// DraftRule is DraftFor with one message, whose body is text in UTF-8.
func DraftRule(ctx context.Context, q store.Querier, tableName string, key, body []byte) (convert.Draft, error) {
	samples, err := convert.ReadSamples([]payload.Message{{Sent: &model.Message{Key: key, Body: body}, Key: key, Text: body}})
	if err != nil {
		return convert.Draft{}, err
	}
	return DraftFor(ctx, q, tableName, samples)
}

// DraftFor proposes a rule that writes the objects of the samples to a table, and to the tables that refer to it.
func DraftFor(ctx context.Context, q store.Querier, tableName string, samples *convert.Samples) (convert.Draft, error) {
	catalog := func(name string) (convert.Table, error) {
		t, err := loadTable(ctx, q, name)
		return t.Table, cmp.Or(err, t.Refusal)
	}
	parent, err := catalog(tableName)
	if err != nil {
		return convert.Draft{}, err
	}
	referrers, err := loadReferrers(ctx, q, parent.Name)
	if err != nil {
		return convert.Draft{}, err
	}
	var lost error
	fits := func(c convert.Column, values []string) bool {
		err := probe(ctx, q, c.Type, c.Base, values)
		if err != nil && !mayComeFromValue(err) {
			lost = err
		}
		return err == nil
	}
	draft, err := convert.Drafter{Catalog: catalog, Fits: fits, Samples: samples}.Draft(parent, referrers)
	return draft, cmp.Or(lost, err)
}

// PlaceTables says where a topic's new tables would go. With no name, that is the first schema on the search path in
// which the user may create them, or else one named kafka. It reports false if the named table exists, and was not
// itself proposed for the topic.
func PlaceTables(ctx context.Context, q store.Querier, topic, tableName string) (placement convert.Placement, propose bool, err error) {
	placement.Topic = topic
	exists := false
	if tableName == "" {
		err = q.QueryRow(ctx, `
			select coalesce((
			    select n.nspname from unnest(current_schemas(false)) with ordinality n (nspname, place)
			    where not `+reserved+` and has_schema_privilege(n.nspname, 'create') order by place limit 1), 'kafka')::text`).Scan(&placement.Schema)
	} else {
		t, loadErr := loadTable(ctx, q, tableName)
		if t.Refusal != nil || loadErr != nil && !t.IsAbsent {
			return placement, false, cmp.Or(t.Refusal, loadErr)
		}
		exists = !t.IsAbsent
		err = q.QueryRow(ctx, `select parts[1], parts[2] from parse_ident($1) parts`, t.Name).Scan(&placement.Schema, &placement.Table)
	}
	if err != nil {
		return placement, false, err
	}
	err = q.QueryRow(ctx, `
		select s.oid is null,
		       array(select relname::text from pg_class where relnamespace = s.oid union select typname::text from pg_type where typnamespace = s.oid),
		       (select json_object_agg(relname, array(select attname from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped))
		        from pg_class c where relnamespace = s.oid and obj_description(c.oid, 'pg_class') = $2)
		from (select to_regnamespace(quote_ident($1))::oid) s (oid)`,
		placement.Schema, placement.Comment()).Scan(&placement.SchemaIsAbsent, &placement.Taken, &placement.Drafted)
	return placement, !exists || placement.Drafted[placement.Table] != nil, err
}

var creation = regexp.MustCompile(`(?i)^(create\s+(schema|(unlogged\s+)?table|(unique\s+)?index|type|domain|sequence)|comment\s+on)\b`)

// CreateTables runs SQL that a person has edited, and returns its statements. It takes only those that create something,
// and sends each in a way that allows no second one, so that the text can neither drop a table nor end the transaction.
func CreateTables(ctx context.Context, tx pgx.Tx, ddl string) ([]string, error) {
	statements := splitStatements(ddl)
	for _, sql := range statements {
		start, _, _ := strings.Cut(sql, "\n")
		if !creation.MatchString(sql) {
			return nil, model.Refuse(model.Invalid, "only schemas, tables, indexes, types and sequences can be created here; remove this, or run it yourself: %v", start)
		}
		_, err := tx.Conn().PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Close()
		if store.IsServerError(err) {
			return nil, model.Refuse(model.Invalid, "%v: %v", strings.TrimSuffix(start, " ("), store.ReasonOf(err).Phrase())
		}
		if err != nil {
			return nil, err
		}
	}
	return statements, nil
}

// OwnRows shows what a repeatable-read transaction has left in each table of the rules. Finding the rows scans a
// table, so a large one gets only the count of its writes.
func (s *Sink) OwnRows(ctx context.Context, tx pgx.Tx, before []TableWrites) ([]model.Effect, error) {
	after, err := LoadTableWrites(ctx, tx)
	if err != nil {
		return nil, err
	}
	writes := map[string]TableWrites{}
	for _, w := range after {
		writes[w.Table] = w
	}
	for _, earlier := range before {
		w := writes[earlier.Table]
		w.Written -= earlier.Written
		writes[earlier.Table] = w
	}
	var effects []model.Effect
	shown := map[string]bool{}
	for _, t := range s.targets {
		if shown[t.Table.Name] || t.IsVirtual() {
			continue
		}
		shown[t.Table.Name] = true
		w := writes[t.Table.Name]
		effect := model.Effect{Table: t.Table.Name, Action: model.Say("rows are added or updated"), Count: w.Written}
		if w.Small {
			err := tx.QueryRow(ctx, `select count(*) from `+effect.Table+` where age(xmin) <= 0`).Scan(&effect.Count)
			if err == nil {
				err = LoadOwnRows(ctx, tx, &effect)
			}
			if err != nil {
				return nil, err
			}
		}
		effects = append(effects, effect)
	}
	return effects, nil
}
