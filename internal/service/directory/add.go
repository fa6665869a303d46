package directory

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert/sink"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Addition is a new consumer with all that it needs.
type Addition struct {
	// DDL creates the tables. It may be empty.
	DDL      string
	Rules    model.RuleSet
	Consumer model.Consumer
	// Dispatcher is added only if there is none of its name.
	Dispatcher model.Dispatcher
}

// Add creates the tables and the entries, or nothing. It never replaces an entry. Only an administrator may call it.
func (s *Service) Add(ctx context.Context, actor model.Actor, addition Addition) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	_, err := s.edit(ctx, actor, false, func(tx pgx.Tx, d *model.Directory) error {
		if d.RuleSet(addition.Rules.Name) != nil || d.Consumer(addition.Consumer.Name) != nil {
			return model.RefuseField("name", "a consumer or a rule set already has this name; choose another")
		}
		d.RuleSets = append(d.RuleSets, addition.Rules)
		d.Consumers = append(d.Consumers, addition.Consumer)
		if d.Dispatcher(addition.Dispatcher.Name) == nil {
			d.Dispatchers = append(d.Dispatchers, addition.Dispatcher)
		}
		statements, err := sink.CreateTables(ctx, tx, addition.DDL)
		if err != nil || len(statements) == 0 {
			return model.InField("ddl", err)
		}
		event := model.Event{Level: model.LevelInfo, Kind: model.EventChange, Author: actor.Name, Phrase: model.Say("Created tables for consumer %v", addition.Consumer.Name)}
		if bus := d.BusOf(addition.Consumer.Group); bus != nil {
			event.Bus = bus.ID
		}
		for _, sql := range statements {
			event.Details.Fields = append(event.Details.Fields, model.FieldChange{Field: "SQL", After: sql})
		}
		return store.Journal(ctx, tx, event)
	})
	return err
}
