package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert/sink"
	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/service/topic"
	"tidemark/internal/store"
)

// Preview is what a plan would make of the samples.
type Preview struct {
	// Tried counts the samples for which there was time, and Processed those that gave no problem.
	Tried, Processed int
	Problems         []Problem
	// Warnings say what is unsafe in the rules.
	Warnings []model.Phrase
	// Tables have the first rows that would be there after all the samples.
	Tables []model.Effect
}

// Problem is why some samples would not be processed. Reason, Partition and Offset are the first one's.
type Problem struct {
	Status    model.Status
	Reason    model.Reason
	Count     int
	Partition int32
	Offset    int64
}

// previewTime bounds the applying of samples one by one, which is needed only if some fail.
const previewTime = 5 * time.Second

// Preview creates a plan's tables, runs the samples through its rules as a bus would, and rolls all that back.
func (s *Service) Preview(ctx context.Context, actor model.Actor, samples Samples, plan Plan) (Preview, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return Preview{}, err
	}
	r := &rehearsal{service: s, directory: &model.Directory{RuleSets: []model.RuleSet{plan.Rules}}, spec: handler.SpecFor(plan.subscription(), plan.Topic)}
	r.spec.Registry = samples.registry
	if err := r.directory.Validate(); err != nil {
		return Preview{}, err
	}
	err := s.db.Rehearse(ctx, func(tx pgx.Tx) error {
		if _, err := sink.CreateTables(ctx, tx, plan.DDL); err != nil {
			return model.InField("ddl", err)
		}
		if _, err := sink.Compile(ctx, tx, plan.Rules); err != nil {
			return model.Blame("objects", err)
		}
		before, err := sink.LoadTableWrites(ctx, tx)
		if err != nil {
			return err
		}
		if err := r.compile(ctx, tx); err != nil {
			return err
		}
		r.deadline = time.Now().Add(previewTime)
		if err := r.try(ctx, tx, samples.Messages); err != nil {
			return err
		}
		// The samples may have created tables.
		tables, err := sink.Compile(ctx, tx, plan.Rules)
		if err != nil {
			return model.Blame("objects", err)
		}
		r.preview.Warnings = tables.Plan.Warnings
		r.preview.Tables, err = tables.OwnRows(ctx, tx, before)
		return err
	})
	return r.preview, err
}

// rehearsal is a preview that is being made.
type rehearsal struct {
	service   *Service
	directory *model.Directory
	spec      handler.RouteSpec
	route     handler.Route
	deadline  time.Time
	preview   Preview
}

func (r *rehearsal) compile(ctx context.Context, tx pgx.Tx) (err error) {
	r.route, err = handler.Compile(ctx, tx, r.service.keyring, r.directory, r.spec)
	return err
}

// try applies messages together. If any has a problem, it tries each half, until the message stands alone.
func (r *rehearsal) try(ctx context.Context, tx pgx.Tx, messages []topic.Message) error {
	if time.Now().After(r.deadline) {
		return nil
	}
	problem, err := r.apply(ctx, tx, messages)
	switch {
	case err != nil:
		return err
	case problem == nil:
		r.preview.Tried += len(messages)
		r.preview.Processed += len(messages)
		return nil
	case len(messages) == 1:
		r.preview.Tried++
		r.note(*problem, messages[0])
		return nil
	}
	if err := r.try(ctx, tx, messages[:len(messages)/2]); err != nil {
		return err
	}
	return r.try(ctx, tx, messages[len(messages)/2:])
}

// apply writes all of the messages, or none and returns a problem.
func (r *rehearsal) apply(ctx context.Context, tx pgx.Tx, messages []topic.Message) (*Problem, error) {
	const mostGrowths = 100
	work, refusal := r.convert(messages)
	for range mostGrowths {
		growth, grows := errors.AsType[*handler.Growth](refusal)
		if !grows {
			break
		}
		refusal = pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
			_, err := handler.Grow(ctx, savepoint, growth)
			return err
		})
		if refusal != nil {
			break
		}
		if err := r.compile(ctx, tx); err != nil {
			return nil, err
		}
		work, refusal = r.convert(messages)
	}
	if cancellation, cancelled := errors.AsType[*model.Cancellation](refusal); cancelled {
		return &Problem{Status: model.StatusCancelled, Reason: cancellation.Reason}, nil
	}
	if refusal != nil {
		return &Problem{Status: model.StatusFailed, Reason: store.ReasonOf(refusal)}, nil
	}

	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return nil, err
	}
	stale, failure := work.Apply(ctx, savepoint)
	if failure == nil && len(stale) == 0 {
		return nil, savepoint.Commit(ctx)
	}
	if err := savepoint.Rollback(ctx); err != nil {
		return nil, err
	}
	switch {
	case failure == nil:
		return &Problem{Status: model.StatusCancelled, Reason: stale[0].Reason}, nil
	case len(messages) > 1:
		return &Problem{}, nil
	}
	return &Problem{Status: model.StatusFailed, Reason: work.Explain(ctx, tx, 0, failure)}, nil
}

// convert stops at the first message that is refused.
func (r *rehearsal) convert(messages []topic.Message) (handler.Work, error) {
	origin := model.Origin{TopicPartition: model.TopicPartition{Topic: r.spec.Topic, Partition: messages[0].Partition}, MayTruncate: true}
	work := r.route.Begin(origin, len(messages))
	for i := range messages {
		if err := work.Add(&messages[i].Message); err != nil {
			return work, err
		}
	}
	return work, nil
}

// note lists a few problems with reasons of their own, and counts any more with the last one of their status.
func (r *rehearsal) note(problem Problem, m topic.Message) {
	const mostListed = 5
	problems := r.preview.Problems
	for i, known := range slices.Backward(problems) {
		isSame := known.Reason.String() == problem.Reason.String()
		isAlike := known.Reason.Code == problem.Reason.Code
		if known.Status == problem.Status && (isSame || isAlike && len(problems) >= mostListed) {
			problems[i].Count++
			return
		}
	}
	problem.Count = 1
	problem.Partition = m.Partition
	problem.Offset = m.Offset
	r.preview.Problems = append(r.preview.Problems, problem)
}
