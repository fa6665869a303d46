package web

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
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
	f := form.RuleSet{}
	// UTC may only be what the viewer's zone defaults to, and naming it would move the days of other zones.
	if zone := viewerOf(r).Zone.String(); zone != "UTC" {
		f.Timezone = zone
	}
	if chi.URLParam(r, "id") != "" {
		d, rules, err := entryAt(c, r, (*model.Directory).RuleSetByID)
		if err != nil {
			return err
		}
		f = form.RuleSetOf(*rules)
		for _, consumer := range d.Consumers {
			for _, subscription := range consumer.Topics {
				if subscription.Rules == rules.Name {
					f.Cluster = consumer.Cluster
					f.Topic = subscription.Topic
				}
			}
		}
	}
	f.View = form.ViewMapping
	if form.RulesView(r.URL.Query().Get("view")) == form.ViewYAML {
		f.View = form.ViewYAML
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
func (c *Console) rulesPage(r *http.Request, f *form.RuleSet) (templ.Component, error) {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return nil, err
	}
	tables, err := c.Services.Trials.Tables(r.Context(), actorOf(r))
	if err != nil {
		return nil, err
	}
	view := templates.RulesView{Directory: d, Tables: tables}
	if err = f.ApplyMapping(); err == nil {
		err = c.pressRulesButton(r, f, &view)
	}
	view.Form = *f
	// Mapping runs the rules' SQL, so others only read the YAML.
	if actorOf(r).Require(model.RoleAdmin) == nil {
		err = cmp.Or(err, c.mapRules(r, &view))
	} else {
		view.Form.View = form.ViewYAML
	}
	refusal, refused := errors.AsType[*model.Error](err)
	if err != nil && !refused {
		return nil, err
	}
	if refused && !f.Errors.Any() {
		view.Form.Errors = form.ErrorsOf(refusal, model.Phrase{})
	}
	if stored := d.RuleSetByID(model.RuleSetID(f.ID)); stored != nil {
		view.Warnings, err = c.Services.Directory.Warnings(r.Context(), actorOf(r), *stored)
		if err == nil {
			view.Drift, err = c.Services.Directory.Drift(r.Context(), actorOf(r), stored.ID)
		}
		if err != nil {
			return nil, err
		}
	}
	return templates.RuleSet(view), nil
}

// pressRulesButton does what a button of the rules editor asks: it changes the view, loads a sample into the form, adds a
// rule, or tries the rules.
func (c *Console) pressRulesButton(r *http.Request, f *form.RuleSet, view *templates.RulesView) (err error) {
	switch f.Do {
	case string(form.ViewMapping), string(form.ViewYAML):
		f.View = form.RulesView(f.Do)
		f.Mapping = form.Mapping{}
	case "stored":
		return c.loadStoredSample(r, f)
	case "load":
		return c.loadNewestSample(r, f)
	case "add-table":
		if view.Guesses, err = c.addTable(r, f); err == nil {
			f.Table = ""
			f.From = ""
		}
	case "draft":
		draft, err := c.Services.Trials.DraftRule(r.Context(), actorOf(r), f.Table, f.Sample())
		if err != nil {
			return err
		}
		if err := f.AddDraft(draft, viewerOf(r).Language.Render); err != nil {
			return err
		}
		view.Guesses = draft.Guesses
		view.Trial, err = c.tryRules(r, f)
		return err
	case "try":
		view.Trial, err = c.tryRules(r, f)
	case "enter":
		if f.Sample().Validate() == nil && strings.TrimSpace(f.Objects) != "" {
			view.Trial, err = c.tryRules(r, f)
		}
	}
	return err
}

func (c *Console) loadStoredSample(r *http.Request, f *form.RuleSet) error {
	id, err := model.ParseMessageID(r.URL.Query().Get("message"))
	if err != nil {
		return err
	}
	sample, err := c.Services.Trials.StoredSample(r.Context(), actorOf(r), id)
	if err != nil {
		return err
	}
	f.Topic = sample.Topic
	return f.SetSample(sample)
}

func (c *Console) loadNewestSample(r *http.Request, f *form.RuleSet) error {
	sample, err := c.Services.Trials.NewestSample(r.Context(), actorOf(r), f.Cluster, strings.TrimSpace(f.Topic))
	if err != nil {
		return model.InField("topic", err)
	}
	return f.SetSample(sample)
}

// tryRules returns what is wrong with the form's own fields as an error, so that each cause is shown beside its field.
func (c *Console) tryRules(r *http.Request, f *form.RuleSet) (*templates.TrialView, error) {
	sample := f.Sample()
	rules, err := f.Model()
	if err := model.All(err, sample.Validate()); err != nil {
		return nil, err
	}
	view, err := trialView(c.Services.Trials.TryRules(r.Context(), actorOf(r), rules, sample))
	return &view, err
}
