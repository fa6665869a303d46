package sink

import (
	"cmp"
	"context"
	"slices"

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

// NaturalKey returns a table's first unique key that no sequence fills, or nil if it has none.
func NaturalKey(ctx context.Context, q store.Querier, tableName string) ([]string, error) {
	t, err := loadTable(ctx, q, tableName)
	if err = cmp.Or(err, t.Refusal); err != nil {
		return nil, err
	}
	for _, key := range t.UniqueKeys {
		if !slices.ContainsFunc(t.Columns, func(c convert.Column) bool { return c.Serial && slices.Contains(key, c.Name) }) {
			return key, nil
		}
	}
	return nil, nil
}

// LinksTo returns the foreign key by which a table refers to another, or nil if it has none.
func LinksTo(ctx context.Context, q store.Querier, tableName, parentName string) ([]model.ParentLink, error) {
	child, childErr := loadTable(ctx, q, tableName)
	if childErr != nil || parentName == "" {
		return nil, childErr
	}
	parent, err := loadTable(ctx, q, parentName)
	if parent.IsAbsent {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	referrers, err := loadReferrers(ctx, q, parent.Name)
	for _, referrer := range referrers {
		if t, err := loadTable(ctx, q, referrer.Table); err == nil && t.oid == child.oid {
			return referrer.Links, nil
		}
	}
	return nil, err
}
