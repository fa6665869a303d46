package api

import (
	"context"
	"time"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/bus"
	"tidemark/internal/service/directory"
)

func (a *API) listBuses(ctx context.Context, actor model.Actor, in *Paging) (page[lines.Status], error) {
	report, err := a.services.Monitor.Report(ctx, actor, 0)
	return pageOfAll(*in, report.Buses, lines.StatusOf), err
}

type busDetails struct {
	lines.Status
	Cluster   string         `json:"cluster"`
	GroupID   *string        `json:"group_id" doc:"Null for a producer."`
	Started   bool           `json:"started" doc:"Whether someone has started it."`
	InRun     bool           `json:"in_run"`
	NextRunAt *time.Time     `json:"next_run_at"`
	Read      int64          `json:"read" doc:"Messages stored or queued since it was created."`
	Finished  int64          `json:"finished"`
	Remedies  []model.Move   `json:"remedies" doc:"Resets that would end its wait."`
	Runs      []run          `json:"runs" doc:"The newest few, newest first."`
	Resets    []journalEntry `json:"resets" doc:"The newest few, newest first."`
	Warnings  []journalEntry `json:"warnings" doc:"Corrections of positions that nobody has acknowledged."`
	Backfills []backfill     `json:"backfills" doc:"The last of each of a producer's topics."`
}

type run struct {
	ID          model.RunID   `json:"id"`
	Kind        model.RunKind `json:"kind" doc:"continuous, scheduled or once."`
	RequestedAt time.Time     `json:"requested_at"`
	StartedAt   *time.Time    `json:"started_at"`
	FinishedAt  *time.Time    `json:"finished_at"`
	Outcome     *string       `json:"outcome" doc:"completed, stopped, interrupted or failed."`
	Reason      *string       `json:"reason"`
	Read        int64         `json:"read"`
	Finished    int64         `json:"finished"`
}

func runOf(r model.Run) run {
	return run{
		ID: r.ID, Kind: r.Kind, RequestedAt: r.RequestedAt.UTC(), StartedAt: lines.UTC(r.StartedAt), FinishedAt: lines.UTC(r.FinishedAt),
		Outcome: lines.OrNull(string(r.Outcome)), Reason: lines.OrNull(r.Reason.String()), Read: r.Read, Finished: r.Finished,
	}
}

type backfill struct {
	Topic       string     `json:"topic"`
	RequestedAt time.Time  `json:"requested_at"`
	FinishedAt  *time.Time `json:"finished_at"`
	Queued      int64      `json:"queued"`
	Expected    int64      `json:"expected" doc:"PostgreSQL's estimate of the table's rows."`
}

func backfillOf(b model.Backfill) backfill {
	return backfill{Topic: b.Topic, RequestedAt: b.RequestedAt.UTC(), FinishedAt: lines.UTC(b.FinishedAt), Queued: b.Queued, Expected: b.Expected}
}

func (a *API) viewBus(ctx context.Context, actor model.Actor, name string, options bus.ViewOptions) (bus.View, error) {
	found, err := named(ctx, a, actor, name, (*model.Directory).RequireAnyBus)
	if err != nil {
		return bus.View{}, err
	}
	return a.services.Buses.View(ctx, actor, found.ID, options)
}

func (a *API) getBus(ctx context.Context, actor model.Actor, in *Named) (busDetails, error) {
	view, err := a.viewBus(ctx, actor, in.Name, bus.ViewOptions{})
	if err != nil {
		return busDetails{}, err
	}
	describe := eventIn(&model.Directory{Buses: []model.Bus{view.Bus}})
	return busDetails{
		Status: lines.StatusOf(view.BusReport), Cluster: view.Cluster, GroupID: lines.OrNull(view.GroupID),
		Started: view.Started, InRun: view.InRun, NextRunAt: lines.UTC(view.NextRunAt), Read: view.Totals.Read, Finished: view.Totals.Finished,
		Remedies: orEmpty(view.Remedies), Runs: each(view.Runs, runOf), Resets: each(view.Resets, describe), Warnings: each(view.Warnings, describe),
		Backfills: each(view.Backfills, backfillOf),
	}, nil
}

type positionPage struct {
	Items       []lines.Position `json:"items"`
	NextCursor  *string          `json:"next_cursor"`
	Unreachable *string          `json:"unreachable" doc:"Why Kafka did not answer. The items then have only stored positions."`
}

func (a *API) listPositions(ctx context.Context, actor model.Actor, in *namedList) (positionPage, error) {
	found, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireBus)
	if err != nil {
		return positionPage{}, err
	}
	view, err := a.services.Buses.View(ctx, actor, found.ID, bus.ViewOptions{AskKafka: true})
	rows := pageOfAll(in.Paging, view.Positions.Rows, lines.PositionOf)
	result := positionPage{Items: rows.Items, NextCursor: rows.NextCursor}
	if view.Positions.Unreachable != nil {
		result.Unreachable = new(view.Positions.Unreachable.Error())
	}
	return result, err
}

type sampleList struct {
	Named
	Paging
	Minutes int `query:"minutes" minimum:"1" maximum:"1440" default:"10" doc:"How far back to go."`
}

type sample struct {
	At       time.Time `json:"at"`
	Lag      *int64    `json:"lag"`
	Partial  bool      `json:"partial" doc:"Set if the lag of some partition was unknown."`
	TimeLag  *float64  `json:"time_lag_seconds"`
	Read     int64     `json:"read"`
	Finished int64     `json:"finished"`
}

func (a *API) listSamples(ctx context.Context, actor model.Actor, in *sampleList) (page[sample], error) {
	view, err := a.viewBus(ctx, actor, in.Name, bus.ViewOptions{HistorySpan: time.Duration(in.Minutes) * time.Minute})
	return pageOfAll(in.Paging, view.History, func(s model.Sample) sample {
		return sample{At: s.At.UTC(), Lag: s.Lag, Partial: s.Partial, TimeLag: lines.WholeSeconds(s.TimeLag), Read: s.Read, Finished: s.Finished}
	}), err
}

// steer does something to a bus, and describes it afterwards.
func (a *API) steer(ctx context.Context, actor model.Actor, in *Named, do func(context.Context, model.Actor, model.BusID) error) (busDetails, error) {
	found, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireAnyBus)
	if err != nil {
		return busDetails{}, err
	}
	if err := do(ctx, actor, found.ID); err != nil {
		return busDetails{}, err
	}
	return a.getBus(ctx, actor, in)
}

func (a *API) startBus(ctx context.Context, actor model.Actor, in *Named) (busDetails, error) {
	return a.steer(ctx, actor, in, func(ctx context.Context, actor model.Actor, id model.BusID) error {
		_, err := a.services.Buses.Start(ctx, actor, id) // The bus's state says if there is no worker.
		return err
	})
}

func (a *API) stopBus(ctx context.Context, actor model.Actor, in *Named) (busDetails, error) {
	return a.steer(ctx, actor, in, a.services.Buses.StopAndWait)
}

func (a *API) runBus(ctx context.Context, actor model.Actor, in *Named) (busDetails, error) {
	return a.steer(ctx, actor, in, a.services.Buses.RequestRun)
}

type warningAt struct {
	Named
	ID int64 `path:"id" minimum:"1"`
}

func (a *API) acknowledgeWarning(ctx context.Context, actor model.Actor, in *warningAt) (busDetails, error) {
	return a.steer(ctx, actor, &in.Named, func(ctx context.Context, actor model.Actor, id model.BusID) error {
		_, err := a.services.Buses.AcknowledgeWarning(ctx, actor, id, in.ID)
		return err
	})
}

type stages struct {
	Named
	Body struct {
		Reading    bool `json:"reading,omitempty" doc:"Reading from Kafka into the inbox."`
		Processing bool `json:"processing,omitempty" doc:"Processing of the inbox."`
	}
}

func (a *API) blockConsumer(blocked bool) handlerFunc[stages, changeList] {
	return func(ctx context.Context, actor model.Actor, in *stages) (changeList, error) {
		changes, err := a.services.Directory.SetBlocked(ctx, actor, in.Name, directory.Stages(in.Body), blocked)
		return changeList{each(changes, changeOf)}, err
	}
}
