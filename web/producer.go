package web

import (
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) producers(w http.ResponseWriter, r *http.Request) error {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return render(w, r, templates.Producers(d))
}

func (c *Console) producerPage(r *http.Request, f form.Producer) (templ.Component, error) {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return nil, err
	}
	var tables []string
	if actorOf(r).Require(model.RoleAdmin) == nil {
		tables, err = c.Services.Trials.Tables(r.Context(), actorOf(r))
	}
	return templates.Producer(f, d, tables), err
}

func (c *Console) showProducer(w http.ResponseWriter, r *http.Request, producer model.Producer) error {
	page, err := c.producerPage(r, form.ProducerOf(producer, viewerOf(r).Zone))
	if err != nil {
		return err
	}
	return render(w, r, page)
}

func (c *Console) newProducer(w http.ResponseWriter, r *http.Request) error {
	return c.showProducer(w, r, model.Producer{Delivery: model.ExactlyOnce, StateTopic: model.DefaultStateTopic, Topics: []model.Publication{{}}})
}

func (c *Console) producer(w http.ResponseWriter, r *http.Request) error {
	_, producer, err := entryAt(c, r, (*model.Directory).ProducerByID)
	if err != nil {
		return err
	}
	return c.showProducer(w, r, *producer)
}

func (c *Console) saveProducer(w http.ResponseWriter, r *http.Request) error {
	var f form.Producer
	return submit(c, w, r, &f, c.Services.Directory.SaveProducer, "/producers", func() (templ.Component, error) { return c.producerPage(r, f) })
}

func (c *Console) blockProducer(w http.ResponseWriter, r *http.Request) error {
	_, producer, err := entryAt(c, r, (*model.Directory).ProducerByID)
	if err != nil {
		return err
	}
	blocked := r.PostFormValue("blocked") == "true"
	changes, err := c.Services.Directory.SetSendingBlocked(r.Context(), actorOf(r), producer.Name, blocked)
	if err != nil {
		return err
	}
	return goBackOrExplain(w, r, len(changes) > 0, alreadyBlocked(blocked))
}

// backfill asks first, since it may send millions of messages.
func (c *Console) backfill(w http.ResponseWriter, r *http.Request) error {
	_, producer, err := entryAt(c, r, (*model.Directory).ProducerByID)
	if err != nil {
		return err
	}
	publication, err := producer.RequireTable(r.URL.Query().Get("topic"))
	if err != nil {
		return err
	}
	if r.Method != http.MethodPost {
		return render(w, r, templates.Backfill(*producer, *publication))
	}
	if err := c.Services.Outbox.Backfill(r.Context(), actorOf(r), producer.ID, publication.Topic); err != nil {
		return err
	}
	return finish(w, r, templates.BusURL(producer.ID), model.Say("Backfill requested: topic %v", publication.Topic))
}

func (c *Console) resumeProducer(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	if _, err := c.Services.Outbox.Resume(r.Context(), actorOf(r), id, r.PostFormValue("send_again") == "true"); err != nil {
		return err
	}
	return goBack(w, r)
}
