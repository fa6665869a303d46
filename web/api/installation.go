package api

import (
	"context"
	"time"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
)

type journalEntry struct {
	ID int64 `json:"id"`
	lines.Event
}

func eventIn(d *model.Directory) func(model.Event) journalEntry {
	return func(e model.Event) journalEntry { return journalEntry{e.ID, lines.EventOf(d, e)} }
}

type journalList struct {
	Bus      string          `query:"bus"`
	Level    model.Level     `query:"level" enum:"info,warning,error"`
	Kind     model.EventKind `query:"kind" doc:"Such as change, correction, reset, inbox, outbox, kafka, access, run, outage or drift."`
	Contains string          `query:"contains" doc:"Text that the message, the author or the details must have."`
	Paging
}

func (a *API) listJournal(ctx context.Context, actor model.Actor, in *journalList) (page[journalEntry], error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return page[journalEntry]{}, err
	}
	bus, err := d.BusFilter(in.Bus)
	if err != nil {
		return page[journalEntry]{}, err
	}
	filter := model.JournalFilter{Bus: bus, Level: in.Level, Kind: in.Kind, Text: in.Contains}
	filter.Offset, filter.Limit = in.window()
	events, err := a.services.Monitor.Journal(ctx, actor, filter)
	return pageOf(in.Paging, events, eventIn(d)), err
}

type worker struct {
	Host      string    `json:"host"`
	PID       int       `json:"pid"`
	Serves    bool      `json:"serves" doc:"False for a process that does one run and exits."`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
}

func (a *API) listWorkers(ctx context.Context, actor model.Actor, in *Paging) (page[worker], error) {
	workers, err := a.services.Directory.Workers(ctx, actor)
	return pageOfAll(*in, workers, func(w model.Worker) worker {
		return worker{Host: w.Host, PID: w.PID, Serves: w.Serves, StartedAt: w.StartedAt.UTC(), SeenAt: w.SeenAt.UTC()}
	}), err
}

func (a *API) getDiskUse(ctx context.Context, actor model.Actor, _ *struct{}) (model.DiskUse, error) {
	use, err := a.services.Disk.Use(ctx, actor)
	use.MeasuredAt = use.MeasuredAt.UTC()
	use.Consumers = orEmpty(use.Consumers)
	use.Producers = orEmpty(use.Producers)
	return use, err
}

func settingsAsInFile(settings model.Settings, alerts model.AlertSettings) (sections, error) {
	var file configfile.File
	file.ExportSettings(settings, alerts)
	return sectionsOf(&file)
}

func (a *API) getSettings(ctx context.Context, actor model.Actor, _ *struct{}) (settingsSection, error) {
	settings, err := a.services.Directory.Settings(ctx, actor)
	if err != nil {
		return settingsSection{}, err
	}
	parts, err := settingsAsInFile(settings, model.AlertSettings{})
	return parts.Settings, err
}

func (a *API) changeSettings(ctx context.Context, actor model.Actor, in *struct{ Body settingsSection }) (applied, error) {
	file, err := readSection("settings", in.Body.RawMessage)
	if err != nil {
		return applied{}, err
	}
	return a.apply(ctx, actor, file, directory.ApplyOptions{})
}

type installation struct {
	Paused     bool    `json:"paused" doc:"Set while nothing outward may begin. It is so for a moment after PostgreSQL restarts."`
	Copy       bool    `json:"copy" doc:"Set once the original has been found alive."`
	Reason     *string `json:"reason"`
	Present    string  `json:"present" doc:"Where the database is."`
	Recorded   string  `json:"recorded" doc:"Where it was last known to be the only one."`
	KeyWarning *string `json:"key_warning" doc:"What is wrong with the secret key of the process that answers."`
}

func (a *API) getInstallation(ctx context.Context, actor model.Actor, _ *struct{}) (installation, error) {
	i, err := a.services.Adoption.Installation(ctx, actor)
	if err != nil {
		return installation{}, err
	}
	warning, err := a.services.Keys.Warning(ctx)
	return installation{
		Paused: i.IsPaused(), Copy: i.IsCopy, Reason: lines.OrNull(i.Pause().String()),
		Present: i.Present.Title().String(), Recorded: i.Recorded.Title().String(), KeyWarning: lines.OrNull(warning.String()),
	}, err
}

func (a *API) adoptAsMoved(ctx context.Context, actor model.Actor, _ *struct{}) (outcome, error) {
	done, err := a.services.Adoption.AsMoved(ctx, actor)
	return outcome{done.String()}, err
}

type adoption struct {
	GroupSuffix string `query:"group_suffix" doc:"Text to add to each group id. Without it, a bus that is started takes partitions from the original."`
	Force       bool   `query:"force" doc:"Do it even though the database is not paused."`
}

func (a *API) adoptAsCopy(ctx context.Context, actor model.Actor, in *adoption) (outcome, error) {
	i, err := a.services.Adoption.Installation(ctx, actor)
	if err != nil {
		return outcome{}, err
	}
	// The service also adopts a database that is not paused, which would stop the alerts of an original that is idle.
	if !i.IsPaused() && !in.Force {
		return outcome{}, refuse(codeConflict, "the database is not paused, so it is the original or has been adopted already; if it is a copy, add force=true")
	}
	done, err := a.services.Adoption.AsCopy(ctx, actor, in.GroupSuffix)
	return outcome{done.String()}, err
}
