package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/reset"
)

type resetRequest struct {
	Strategy reset.Strategy `json:"strategy" enum:"earliest,latest,current,offset,shift,datetime,duration,file,group,forget"`
	Value    string         `json:"value,omitempty" doc:"What the strategy needs, as text: an offset, a shift such as -50, a time, a duration such as PT30M, the contents of a CSV file, or a Kafka group."`
	Topics   []string       `json:"topics,omitempty" minItems:"1" doc:"Topics, or some of their partitions as orders:0,1. Without it, the reset takes every topic."`
}

func (r resetRequest) model(groupID string) (reset.Request, error) {
	request, err := reset.NewRequest(r.Strategy, r.Value, time.UTC)
	if r.Strategy == reset.File {
		if r.Topics != nil {
			return request, refuseField("topics", "a file names its own partitions; leave this out")
		}
		request.Moves, err = reset.ReadCSV(strings.NewReader(r.Value), groupID)
	}
	errs := []error{model.Blame("value", err)}
	for _, text := range r.Topics {
		scope, err := reset.ParseScope(text)
		request.Scope = append(request.Scope, scope)
		errs = append(errs, model.InField("topics", err))
	}
	return request, model.All(errs...)
}

type resetPreview struct {
	Steps       []lines.Step `json:"steps"`
	Plan        string       `json:"plan" doc:"Send this back unchanged to apply exactly these steps."`
	CSV         *string      `json:"csv" doc:"The steps as kafka-consumer-groups.sh exports them. Null if they delete positions."`
	Restores    int64        `json:"restores" doc:"Inbox entries that an earlier rewind cancelled, and that come back."`
	MeetsHashes bool         `json:"meets_hashes" doc:"Set if an idempotent consumer would cancel what is read again, unless forget_hashes is given."`
}

// planOwner is the bus, or the Kafka group, that a plan was made for. Another that reads the same topics could
// otherwise take the plan, and be moved to positions that nobody has previewed for it.
type planOwner struct {
	Bus     model.BusID     `json:"bus,omitempty"`
	Cluster model.ClusterID `json:"cluster,omitempty"`
	Group   string          `json:"group,omitempty"`
}

type packedPlan struct {
	Owner planOwner  `json:"owner"`
	Steps reset.Plan `json:"steps"`
}

// preview packs the plan as text, so that no client can round an offset on its way back.
func (o planOwner) preview(preview reset.Preview, err error) (resetPreview, error) {
	if err != nil {
		return resetPreview{}, err
	}
	packed, err := json.Marshal(packedPlan{o, preview.Plan})
	result := resetPreview{
		Steps: each(preview.Plan, lines.StepOf), Plan: base64.RawURLEncoding.EncodeToString(packed),
		Restores: preview.Plan.Total().Restores, MeetsHashes: preview.MeetsHashes,
	}
	var csv strings.Builder
	if preview.Plan.WriteCSV(&csv) == nil {
		result.CSV = new(csv.String())
	}
	return result, err
}

// unpack reverses preview. The service that applies the plan checks its contents.
func (o planOwner) unpack(text string) (reset.Plan, error) {
	var plan packedPlan
	packed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(packed, &plan) != nil {
		return nil, refuseField("plan", "give the plan of a preview, unchanged")
	}
	if plan.Owner != o {
		return nil, refuseField("plan", "this plan was made for another bus or group; preview the reset for this one")
	}
	return plan.Steps, nil
}

type busReset struct {
	Named
	Body resetRequest
}

func (a *API) previewReset(ctx context.Context, actor model.Actor, in *busReset) (resetPreview, error) {
	bus, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireBus)
	if err != nil {
		return resetPreview{}, err
	}
	request, err := in.Body.model(bus.GroupID)
	if err != nil {
		return resetPreview{}, err
	}
	return planOwner{Bus: bus.ID}.preview(a.services.Resets.Preview(ctx, actor, bus.ID, request))
}

type undo struct {
	Named
	Body struct {
		ID int64 `json:"id" minimum:"1" doc:"The id of the reset, from the bus's resets or the journal."`
	}
}

func (a *API) previewUndo(ctx context.Context, actor model.Actor, in *undo) (resetPreview, error) {
	bus, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireBus)
	if err != nil {
		return resetPreview{}, err
	}
	return planOwner{Bus: bus.ID}.preview(a.services.Resets.PreviewUndo(ctx, actor, bus.ID, in.Body.ID))
}

type applyReset struct {
	Named
	Body struct {
		Plan         string `json:"plan" doc:"The plan of a preview."`
		Interrupt    bool   `json:"interrupt,omitempty" doc:"Stop a running bus, apply the plan, and let the bus go on. Without it, the bus must be stopped."`
		ForgetHashes bool   `json:"forget_hashes,omitempty" doc:"Also forget the partitions' hashes, so that an idempotent consumer processes the replay."`
	}
}

func (a *API) applyReset(ctx context.Context, actor model.Actor, in *applyReset) (outcome, error) {
	bus, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireBus)
	if err != nil {
		return outcome{}, err
	}
	plan, err := planOwner{Bus: bus.ID}.unpack(in.Body.Plan)
	if err != nil {
		return outcome{}, err
	}
	options := reset.ApplyOptions{Interrupt: in.Body.Interrupt, ForgetHashes: in.Body.ForgetHashes}
	done := outcome{"The positions are reset."}
	options.IfUnchanged = func() { done.Message = "The bus was already at these positions, or had passed them." }
	err = a.services.Resets.Apply(ctx, actor, bus.ID, plan, options)
	return done, err
}

type registerList struct {
	Paging
	Bus       string          `query:"bus"`
	Cluster   string          `query:"cluster"`
	Topic     string          `query:"topic"`
	Partition optional[int32] `query:"partition"`
	From      moment          `query:"from"`
	Until     moment          `query:"until"`
	Current   bool            `query:"current" doc:"Only each partition's newest row, which is its position."`
}

type registerRow struct {
	lines.Commit
	Bus     string `json:"bus"`
	Current bool   `json:"current"`
}

func (a *API) listRegister(ctx context.Context, actor model.Actor, in *registerList) (none page[registerRow], _ error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return none, err
	}
	bus, busErr := d.BusFilter(in.Bus)
	from, fromErr := in.From.time("from")
	until, untilErr := in.Until.time("until")
	if err := cmp.Or(busErr, fromErr, untilErr); err != nil {
		return none, err
	}
	filter := model.RegisterFilter{
		Bus: bus, Cluster: in.Cluster, Topic: in.Topic, Partition: in.Partition.orNil(), OnlyCurrent: in.Current,
		From: from, Until: until,
	}
	filter.Offset, filter.Limit = in.window()
	var rows []model.RegisterRow
	err = a.services.Resets.EachRegisterRow(ctx, actor, filter, collect(&rows))
	return pageOf(in.Paging, rows, func(r model.RegisterRow) registerRow {
		commit := lines.Commit{Period: r.Period.UTC(), Topic: r.Topic, Partition: r.Partition, Position: r.Offset, SetAt: r.SetAt.UTC()}
		return registerRow{Commit: commit, Bus: busName(d, r.Bus), Current: r.Current}
	}), err
}

type registerEdit struct {
	Named
	Body struct {
		model.TopicPartition
		Period   time.Time `json:"period"`
		Seen     int64     `json:"seen" doc:"The row's present position. The edit is refused if it has another."`
		Position *int64    `json:"position" doc:"The new position, or null to delete the row."`
	}
}

type registerEdited struct {
	Unchecked bool `json:"unchecked" doc:"Set if Kafka did not give the partition's bounds, so that the position is checked only when the bus starts."`
}

func (a *API) editRegister(ctx context.Context, actor model.Actor, in *registerEdit) (registerEdited, error) {
	bus, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireBus)
	if err != nil {
		return registerEdited{}, err
	}
	key := model.RegisterKey{Bus: bus.ID, TopicPartition: in.Body.TopicPartition, Period: in.Body.Period}
	result, err := a.services.Resets.EditRegisterRow(ctx, actor, reset.RowEdit{Key: key, Seen: in.Body.Seen, Position: in.Body.Position})
	return registerEdited(result), err
}
