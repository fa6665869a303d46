package store

import (
	"context"

	"tidemark/internal/model"
)

func listRuleSets(ctx context.Context, q Querier) ([]model.RuleSet, error) {
	return list(ctx, q, func(r *model.RuleSet) []any { return []any{&r.ID, &r.Name, &r.Timezone, &r.Objects} },
		`select id, name, timezone, objects from tidemark.rule_sets order by name`)
}

// SaveRuleSet inserts or updates a rule set.
func SaveRuleSet(ctx context.Context, q Querier, r model.RuleSet) error {
	if r.ID == 0 {
		return exec(ctx, q, `insert into tidemark.rule_sets (name, timezone, objects) values ($1, $2, $3)`,
			r.Name, r.Timezone, r.Objects)
	}
	return exec(ctx, q, `update tidemark.rule_sets set name = $2, timezone = $3, objects = $4 where id = $1`,
		r.ID, r.Name, r.Timezone, r.Objects)
}

// DeleteRuleSet removes a rule set that no topic uses.
func DeleteRuleSet(ctx context.Context, q Querier, r model.RuleSet) error {
	return exec(ctx, q, `delete from tidemark.rule_sets where id = $1`, r.ID)
}
