package api

import (
	"context"

	"tidemark/internal/model"
	"tidemark/internal/service/load"
)

func (at TopicAt) source() load.Source { return load.Source{Cluster: at.Cluster, Topic: at.Topic} }

type loadPlan struct {
	DDL      string  `json:"ddl" required:"false" doc:"The SQL that creates the tables. It is empty if they exist."`
	Rules    ruleSet `json:"rules" doc:"The consumer is named like the rule set."`
	GroupID  string  `json:"group_id" doc:"Chooses the bus, which is created if there is none."`
	Encoding string  `json:"encoding" required:"false"`
}

type loadDraftOrder struct {
	TopicAt
	Table string `query:"table" doc:"Draft for this table; if it does not exist, propose it under this name."`
}

type loadProposal struct {
	Plan      loadPlan `json:"plan" doc:"Edit it if need be, and send it to preview and start."`
	Format    string   `json:"format" doc:"What the messages were recognised as."`
	Sampled   int      `json:"sampled"`
	Guesses   []string `json:"guesses" doc:"What the plan assumes that the samples do not prove."`
	Omissions []string `json:"omissions"`
	Notes     []string `json:"notes" doc:"Which partitions could not be read."`
}

func (a *API) draftLoad(ctx context.Context, actor model.Actor, in *loadDraftOrder) (loadProposal, error) {
	samples, err := a.services.Loads.Sample(ctx, actor, in.source())
	if err != nil {
		return loadProposal{}, err
	}
	proposal, err := a.services.Loads.Propose(ctx, actor, samples, in.Table)
	if err != nil {
		return loadProposal{}, err
	}
	rules, err := ruleSetOf(proposal.Rules)
	return loadProposal{
		Plan:   loadPlan{DDL: proposal.DDL, Rules: rules, GroupID: proposal.GroupID, Encoding: proposal.Encoding},
		Format: proposal.Format.String(), Sampled: len(samples.Messages),
		Guesses: sentences(proposal.Guesses), Omissions: sentences(proposal.Omissions), Notes: sentences(samples.Notes),
	}, err
}

type loadOrder struct {
	TopicAt
	Body loadPlan
}

func (o loadOrder) plan() (load.Plan, error) {
	rules, err := o.Body.Rules.model()
	return load.Plan{Source: o.source(), DDL: o.Body.DDL, Rules: rules, GroupID: o.Body.GroupID, Encoding: o.Body.Encoding}, err
}

type loadPreview struct {
	Tried     int           `json:"tried"`
	Processed int           `json:"processed"`
	Problems  []loadProblem `json:"problems"`
	Warnings  []string      `json:"warnings"`
	Tables    []effect      `json:"tables"`
}

type loadProblem struct {
	Status    model.Status `json:"status"`
	Count     int          `json:"count"`
	Reason    string       `json:"reason" doc:"This, the partition and the offset are the first message's."`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
}

func (a *API) previewLoad(ctx context.Context, actor model.Actor, in *loadOrder) (loadPreview, error) {
	plan, err := in.plan()
	if err != nil {
		return loadPreview{}, err
	}
	samples, err := a.services.Loads.Sample(ctx, actor, plan.Source)
	if err != nil {
		return loadPreview{}, err
	}
	preview, err := a.services.Loads.Preview(ctx, actor, samples, plan)
	return loadPreview{
		Tried: preview.Tried, Processed: preview.Processed, Warnings: sentences(preview.Warnings), Tables: each(preview.Tables, effectOf),
		Problems: each(preview.Problems, func(p load.Problem) loadProblem {
			return loadProblem{Status: p.Status, Count: p.Count, Reason: p.Reason.String(), Partition: p.Partition, Offset: p.Offset}
		}),
	}, err
}

func (a *API) startLoad(ctx context.Context, actor model.Actor, in *loadOrder) (busDetails, error) {
	plan, err := in.plan()
	if err != nil {
		return busDetails{}, err
	}
	id, err := a.services.Loads.Start(ctx, actor, plan)
	if err != nil {
		return busDetails{}, err
	}
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return busDetails{}, err
	}
	return a.getBus(ctx, actor, &Named{busName(d, id)})
}
