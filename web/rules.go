package web

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/convert"
	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/service/inbox"
	"tidemark/internal/service/trial"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) ruleSets(w http.ResponseWriter, r *http.Request) error {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return render(w, r, templates.RuleSets(d))
}

// ruleSet opens the editor. Its sample is the inbox's ?message, if that is given.
func (c *Console) ruleSet(w http.ResponseWriter, r *http.Request) error {
	f := form.RuleSet{Timezone: viewerOf(r).Zone.String()}
	if chi.URLParam(r, "id") != "" {
		d, rules, err := entryAt(c, r, (*model.Directory).RuleSetByID)
		if err != nil {
			return err
		}
		f = form.RuleSetOf(*rules)
		for _, consumer := range d.Consumers {
			for _, subscription := range consumer.Topics {
				if subscription.Rules == rules.Name {
					f.Cluster, f.Topic = consumer.Cluster, subscription.Topic
				}
			}
		}
	}
	if r.URL.Query().Has("message") {
		f.Do = "stored"
	}
	page, err := c.rulesPage(r, &f)
	if err != nil {
		return err
	}
	return render(w, r, page)
}

func (c *Console) saveRuleSet(w http.ResponseWriter, r *http.Request) error {
	var f form.RuleSet
	return submit(c, w, r, &f, c.Services.Directory.SaveRuleSet, "/rules", func() (templ.Component, error) { return c.rulesPage(r, &f) })
}

// rulesPage does what the pressed button asks, and shows the editor.
func (c *Console) rulesPage(r *http.Request, f *form.RuleSet) (_ templ.Component, err error) {
	var view templates.RulesView
	if view.Directory, err = c.DB.Directory(r.Context()); err != nil {
		return nil, err
	}
	if view.Tables, err = store.ListTables(r.Context(), c.DB); err != nil {
		return nil, err
	}
	switch f.Do {
	case "stored":
		err = c.loadStoredSample(r, f, view.Directory)
	case "load":
		err = c.loadNewestSample(r, f, view.Directory)
	case "draft":
		err = c.draftRule(r, f)
	}
	if err == nil && (f.Do == "try" || f.Do == "draft") {
		view.Trial, err = c.tryRules(r, f)
	}
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		f.Errors, err = form.ErrorsOf(refusal, model.Phrase{}), nil
	}
	view.Form = *f
	return templates.RuleSet(view), err
}

func (c *Console) loadStoredSample(r *http.Request, f *form.RuleSet, d *model.Directory) error {
	id, err := model.ParseMessageID(r.URL.Query().Get("message"))
	if err != nil {
		return err
	}
	stored, err := inbox.Load(r.Context(), c.DB, id)
	if err != nil {
		return err
	}
	f.Topic = stored.Topic
	body, encoding := c.readable(d, d.ConsumerByID(stored.Consumer), stored.Topic, stored.Message.Body)
	return f.SetSample(stored.Message, body, encoding)
}

func (c *Console) loadNewestSample(r *http.Request, f *form.RuleSet, d *model.Directory) error {
	topic := strings.TrimSpace(f.Topic)
	reader := cmp.Or(d.ReaderOf(f.Cluster, topic), &model.Consumer{Group: model.Group{Cluster: f.Cluster}})
	_, message, err := c.newest(r.Context(), d, reader.Group, topic)
	if err != nil {
		return model.InField("topic", err)
	}
	body, encoding := c.readable(d, reader, topic, message.Body)
	return f.SetSample(message, body, encoding)
}

func (c *Console) draftRule(r *http.Request, f *form.RuleSet) error {
	_, err := f.Sample()
	if err := model.All(err, model.Require("table", f.Table != "")); err != nil {
		return err
	}
	draft, err := convert.DraftRule(r.Context(), c.DB, f.Table, []byte(f.Body))
	if err == nil {
		f.AddDraft(draft, viewerOf(r).Language.Render)
	}
	return model.InField("table", err)
}

func (c *Console) tryRules(r *http.Request, f *form.RuleSet) (*templates.TrialView, error) {
	rules, rulesErr := f.Model()
	message, err := f.Sample()
	rules.Name = cmp.Or(rules.Name, "unnamed")
	typed := &model.Directory{RuleSets: []model.RuleSet{rules}}
	if err := model.All(rulesErr, err); err != nil {
		return nil, err
	}
	view, err := c.try(r.Context(), trial.Trial{
		Directory: typed, RouteSpec: handler.RouteSpec{Subscription: model.Subscription{Rules: rules.Name, Encoding: model.DefaultEncoding}},
		Origin: model.Origin{TopicPartition: model.TopicPartition{Topic: f.Topic}}, Message: message,
	}, typed.Validate())
	return &view, err
}
