package api

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/negotiation"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
)

const jsonType, yamlType = "application/json", "application/yaml"

func (a *API) fileContent() map[string]*huma.MediaType {
	return map[string]*huma.MediaType{
		jsonType: {Schema: directoryFile{}.Schema(a.Document().Components.Schemas)},
		yamlType: {Schema: &huma.Schema{Type: huma.TypeString}},
	}
}

type exportRequest struct {
	Format string `query:"format" enum:"json,yaml" doc:"Without it, the header Accept chooses, and the default is JSON."`
	Accept string `header:"Accept" hidden:"true"`
}

type exported struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Body        []byte
}

func (a *API) exportEndpoint() endpoint {
	return func(a *API, operation huma.Operation) {
		operation.Responses["200"] = &huma.Response{Content: a.fileContent()}
		responds(a.exportDirectory)(a, operation)
	}
}

func (a *API) exportDirectory(ctx context.Context, actor model.Actor, in *exportRequest) (exported, error) {
	file, err := a.services.Directory.Export(ctx, actor)
	if err != nil {
		return exported{}, err
	}
	accepted := negotiation.SelectQValueFast(in.Accept, []string{jsonType, yamlType, "application/x-yaml", "text/yaml"})
	if in.Format == "yaml" || in.Format == "" && strings.HasSuffix(accepted, "yaml") {
		var text bytes.Buffer
		err := file.Write(&text)
		return exported{yamlType, text.Bytes()}, err
	}
	text, err := fileAsJSON(file)
	return exported{jsonType, text}, err
}

func (a *API) getEntries(ctx context.Context, actor model.Actor, _ *struct{}) (directoryFile, error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return directoryFile{}, err
	}
	text, err := fileAsJSON(configfile.Export(d))
	return directoryFile{text}, err
}

type change struct {
	Action  string              `json:"action" doc:"created, changed or deleted."`
	Subject string              `json:"subject" doc:"The entry's kind and name."`
	Fields  []model.FieldChange `json:"fields" doc:"Secrets are masked."`
}

func changeOf(c directory.Change) change {
	actions := map[directory.Action]string{directory.Created: "created", directory.Changed: "changed", directory.Deleted: "deleted"}
	return change{Action: actions[c.Action], Subject: c.Subject.String(), Fields: orEmpty(c.Fields)}
}

type changeList struct {
	Changes []change `json:"changes"`
}

type applyRequest struct {
	DryRun      bool   `query:"dry_run" doc:"Check and list the changes, but make none."`
	Prune       bool   `query:"prune" doc:"Also delete what the file does not have."`
	ContentType string `header:"Content-Type" hidden:"true"`
	RawBody     []byte
}

// explain adds the likely cause to a refusal of the body, if that is how the file was sent. curl's -d drops line ends,
// its -F wraps the file in a form, and without @ it sends the file's name.
func (in *applyRequest) explain(err error) error {
	const advice = "send the file itself as the body, as curl's --data-binary @FILE does"
	switch {
	case strings.HasPrefix(in.ContentType, "multipart/"):
		return refuse(codeUnsupportedType, "the body is a form; "+advice)
	case in.ContentType == "application/x-www-form-urlencoded" && !bytes.ContainsRune(in.RawBody, '\n'):
		return refuse(codeInvalid, err.Error()+"; the body came as one line, so "+advice)
	}
	return err
}

type applied struct {
	DryRun   bool     `json:"dry_run"`
	Changes  []change `json:"changes"`
	Spared   []string `json:"spared" doc:"What pruning left in place, and why."`
	Warnings []string `json:"warnings"`
}

// applyEndpoint leaves the body to package configfile, whatever its content type, so that errors have line numbers.
func (a *API) applyEndpoint() endpoint {
	return func(a *API, operation huma.Operation) {
		operation.SkipValidateBody = true
		operation.RequestBody = &huma.RequestBody{Required: true, Content: a.fileContent()}
		does(a.applyDirectory)(a, operation)
		delete(operation.RequestBody.Content, "application/octet-stream")
	}
}

var variable = regexp.MustCompile(`(?m)^[^#\n]*[^$#\n]\$\{\w+\}`)

func (a *API) applyDirectory(ctx context.Context, actor model.Actor, in *applyRequest) (applied, error) {
	file, err := readFile(in.RawBody)
	if err != nil {
		return applied{}, in.explain(err)
	}
	result, err := a.apply(ctx, actor, file, directory.ApplyOptions{DryRun: in.DryRun, Prune: in.Prune})
	if variable.Match(in.RawBody) {
		result.Warnings = append(result.Warnings, "the API does not expand ${NAME}, so it is kept as written; fill it in before you send the file")
	}
	return result, err
}

func (a *API) apply(ctx context.Context, actor model.Actor, file *configfile.File, options directory.ApplyOptions) (applied, error) {
	result, err := a.services.Directory.Apply(ctx, actor, file, options)
	return applied{
		DryRun: options.DryRun, Changes: each(result.Changes, changeOf), Spared: sentences(result.Spared), Warnings: sentences(result.Warnings),
	}, err
}

// EntryAt is the address of an entry of the directory.
type EntryAt struct {
	Kind string `path:"kind" enum:"clusters,buses,dispatchers,consumers,producers,modules,rules"`
	Name string `path:"name"`
}

// findEntry returns a copy of an entry.
func (a *API) findEntry(ctx context.Context, actor model.Actor, at EntryAt) (model.Entry, error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return nil, err
	}
	entry := map[string]model.Entry{
		"clusters":    entryOrNil(d.Cluster(at.Name)),
		"buses":       entryOrNil(d.Bus(at.Name)),
		"dispatchers": entryOrNil(d.Dispatcher(at.Name)),
		"consumers":   entryOrNil(d.Consumer(at.Name)),
		"producers":   entryOrNil(d.Producer(at.Name)),
		"modules":     entryOrNil(d.Module(at.Name)),
		"rules":       entryOrNil(d.RuleSet(at.Name)),
	}[at.Kind]
	if entry == nil {
		return nil, refuse(codeNotFound, fmt.Sprintf("the directory's %s have none named %s", at.Kind, at.Name))
	}
	return entry, nil
}

func entryOrNil[E model.Entry](found *E) model.Entry {
	if found == nil {
		return nil
	}
	return *found
}

type renaming struct {
	EntryAt
	Body struct {
		Name string `json:"name" doc:"The new name."`
	}
}

func (a *API) renameEntry(ctx context.Context, actor model.Actor, in *renaming) (outcome, error) {
	found, err := a.findEntry(ctx, actor, in.EntryAt)
	if err != nil {
		return outcome{}, err
	}
	entries := a.services.Directory
	options := directory.SaveOptions{Seen: directory.VersionOf(found)}
	switch entry := found.(type) {
	case model.Cluster:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveCluster(ctx, actor, entry, options)
	case model.Bus:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveBus(ctx, actor, entry, options)
	case model.Dispatcher:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveDispatcher(ctx, actor, entry, options)
	case model.Consumer:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveConsumer(ctx, actor, entry, options)
	case model.Producer:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveProducer(ctx, actor, entry, options)
	case model.Module:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveModule(ctx, actor, entry, options)
	case model.RuleSet:
		entry.Name = in.Body.Name
		return saved(entry), entries.SaveRuleSet(ctx, actor, entry, options)
	}
	return outcome{}, fmt.Errorf("a %T cannot be renamed", found)
}

type entryDeletion struct {
	EntryAt
	DryRun        bool `query:"dry_run" doc:"Tell whether the deletion would be refused, and delete nothing."`
	WithPositions bool `query:"with_positions" doc:"For a bus with no consumers: stop it, and delete its positions with it."`
}

func (a *API) deleteEntry(ctx context.Context, actor model.Actor, in *entryDeletion) (outcome, error) {
	entry, err := a.findEntry(ctx, actor, in.EntryAt)
	if err != nil {
		return outcome{}, err
	}
	done := deleted(entry)
	if in.DryRun {
		done = outcome{"This was a dry run: nothing was changed."}
	}
	return done, a.services.Directory.Delete(ctx, actor, entry, directory.DeleteOptions{DryRun: in.DryRun, WithPositions: in.WithPositions})
}

type connectionTest struct {
	ClusterAt
	Body *unsavedCluster
}

type unsavedCluster struct {
	Nodes      []string          `json:"nodes,omitempty" doc:"Try these, with only the parameters given here, in place of the saved cluster. The cluster then need not exist."`
	Parameters map[string]string `json:"parameters,omitempty" dependentRequired:"nodes"`
}

type connectionReport struct {
	OK    bool        `json:"ok" doc:"Set if no stage failed at any node."`
	Nodes []diagnosis `json:"nodes"`
}

type diagnosis struct {
	Node     string    `json:"node"`
	Findings []finding `json:"findings" doc:"They end at the first failure."`
}

type finding struct {
	Stage  model.ConnectionStage `json:"stage" doc:"dns, tcp, tls, answer (only if it fails), sign-in, advertised or rights."`
	Failed bool                  `json:"failed"`
	Detail string                `json:"detail"`
}

func (a *API) clusterToTest(ctx context.Context, actor model.Actor, in *connectionTest) (*model.Cluster, error) {
	if in.Body == nil || in.Body.Nodes == nil {
		return named(ctx, a, actor, in.Cluster, (*model.Directory).RequireCluster)
	}
	cluster := &model.Cluster{Name: in.Cluster, Nodes: in.Body.Nodes}
	for _, key := range slices.Sorted(maps.Keys(in.Body.Parameters)) {
		cluster.Parameters = cluster.Parameters.With(model.Parameters{{Key: directory.CanonicalKey(key), Value: in.Body.Parameters[key]}})
	}
	return cluster, nil
}

func (a *API) testConnection(ctx context.Context, actor model.Actor, in *connectionTest) (connectionReport, error) {
	cluster, err := a.clusterToTest(ctx, actor, in)
	if err != nil {
		return connectionReport{}, err
	}
	diagnoses, err := a.services.Directory.TestConnection(ctx, actor, *cluster)
	report := connectionReport{OK: true}
	for _, d := range diagnoses {
		findings := each(d.Findings, func(f model.Finding) finding { return finding{f.Stage, f.Failed, f.Detail.String()} })
		report.Nodes = append(report.Nodes, diagnosis{d.Node, findings})
		report.OK = report.OK && !slices.ContainsFunc(findings, func(f finding) bool { return f.Failed })
	}
	return report, err
}

type handler struct {
	Kind   string `json:"kind" doc:"sql or go."`
	Module string `json:"module"`
	Method string `json:"method"`
}

func (a *API) listHandlers(ctx context.Context, actor model.Actor, in *Paging) (page[handler], error) {
	found, err := a.services.Directory.Handlers(ctx, actor)
	all := slices.Concat(
		each(found.SQL, func(h model.Handler) handler { return handler{"sql", h.Module, h.Method} }),
		each(found.Go, func(h model.Handler) handler { return handler{"go", h.Module, h.Method} }))
	return pageOfAll(*in, all, func(h handler) handler { return h }), err
}

type groupChange struct {
	Named
	Body struct {
		GroupID        string `json:"group_id" minLength:"1" doc:"The new group id. A bus that this creates is stopped."`
		CarryPositions bool   `json:"carry_positions" doc:"Copy the consumer's positions to the other bus, except in topics that a consumer already reads there."`
	}
}

func (a *API) changeConsumerGroup(ctx context.Context, actor model.Actor, in *groupChange) (outcome, error) {
	consumer, err := named(ctx, a, actor, in.Name, (*model.Directory).RequireConsumer)
	if err != nil {
		return outcome{}, err
	}
	options := directory.SaveOptions{Seen: directory.VersionOf(*consumer), CarryPositions: in.Body.CarryPositions}
	moved := *consumer
	moved.GroupID = in.Body.GroupID
	return saved(moved), a.services.Directory.SaveConsumer(ctx, actor, moved, options)
}
