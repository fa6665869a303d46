package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/templates"
	"tidemark/web/form"
)

// topicAt reads the cluster and the topic in the address. It does not ask Kafka whether the topic exists.
func (c *Console) topicAt(r *http.Request) (templates.TopicHead, error) {
	d, cluster, err := entryAt(c, r, (*model.Directory).ClusterByID)
	if err != nil {
		return templates.TopicHead{}, err
	}
	name := chi.URLParam(r, "topic")
	encoding := payload.EncodingOf(d.ReaderOf(cluster.Name, name), name)
	return templates.TopicHead{Cluster: *cluster, Topic: name, Buses: d.BusesReading(cluster.Name, name), Encoding: encoding}, nil
}

func topicsURL(cluster model.ClusterID) string { return fmt.Sprint("/topics?cluster=", cluster) }

func (c *Console) topics(w http.ResponseWriter, r *http.Request) error {
	return c.showClusterList(w, r, templates.Topics, func(list templates.ClusterList) (templ.Component, error) {
		topics, err := c.Services.Topics.List(r.Context(), actorOf(r), list.Cluster.ID, list.Filter.Model())
		return templates.TopicRows(list, topics), err
	})
}

// newTopic shows the form of a new topic, and on POST creates it.
func (c *Console) newTopic(w http.ResponseWriter, r *http.Request) error {
	_, cluster, err := entryAt(c, r, (*model.Directory).ClusterByID)
	if err != nil {
		return err
	}
	f := form.KafkaTopic{Partitions: "1"}
	show := func() templ.Component { return templates.NewTopic(*cluster, f) }
	if r.Method != http.MethodPost {
		return render(w, r, show())
	}
	if err := form.Decode(&f, r.PostForm); err != nil {
		return refuse(w, r, &f, err, show)
	}
	spec, err := f.Spec()
	if err != nil {
		// The fields that could be read are checked too, so that all that is wrong shows at once.
		return refuse(w, r, &f, model.All(err, spec.Validate()), show)
	}
	if err := c.Services.Topics.Create(r.Context(), actorOf(r), cluster.ID, spec); err != nil {
		return refuse(w, r, &f, err, show)
	}
	return finish(w, r, topicsURL(cluster.ID), model.Say("Created: %v", model.Say("topic %v", spec.Name)))
}

// topicSettings shows a topic's partitions and settings.
func (c *Console) topicSettings(w http.ResponseWriter, r *http.Request) error {
	head, err := c.topicAt(r)
	if err != nil {
		return err
	}
	frame := func(answer templ.Component) templ.Component { return templates.TopicSettings(head, answer) }
	return showAnswer(w, r, frame, func() (templ.Component, error) {
		described, err := c.Services.Topics.Describe(r.Context(), actorOf(r), head.Cluster.ID, head.Topic)
		return templates.TopicDetails(head, described, form.KafkaTopic{}), err
	})
}

// changeTopic takes the forms of the settings page, which change a topic or delete it.
func (c *Console) changeTopic(w http.ResponseWriter, r *http.Request) error {
	head, err := c.topicAt(r)
	if err != nil {
		return err
	}
	var f form.KafkaTopic
	if err := form.Decode(&f, r.PostForm); err != nil {
		return err
	}
	described, err := c.Services.Topics.Describe(r.Context(), actorOf(r), head.Cluster.ID, head.Topic)
	if isOutage(err) {
		page := templates.TopicSettings(head, templates.RefusedTopicForm(head, model.PhraseOf(err), f))
		return renderStatus(w, r, http.StatusServiceUnavailable, page)
	}
	if err != nil {
		return err
	}
	changed, err := c.applyTopicForm(r, head, f)
	title := model.Say("topic %v", head.Topic)
	switch {
	case err != nil:
		return refuse(w, r, &f, err, func() templ.Component {
			return templates.TopicSettings(head, templates.TopicDetails(head, described, f))
		})
	case !changed:
		return finishUnchanged(w, r, r.URL.Path, alreadySaved(title))
	case f.Do == "delete":
		return finish(w, r, topicsURL(head.Cluster.ID), model.Say("Deleted: %v", title))
	}
	return finish(w, r, r.URL.Path, model.Say("Saved: %v", title))
}

// applyTopicForm does what the pressed button of the settings page asks.
func (c *Console) applyTopicForm(r *http.Request, head templates.TopicHead, f form.KafkaTopic) (changed bool, _ error) {
	topics := c.Services.Topics
	switch f.Do {
	case "grow":
		partitions, err := form.Number("partitions", f.Partitions)
		if err != nil {
			return false, err
		}
		return true, topics.Grow(r.Context(), actorOf(r), head.Cluster.ID, head.Topic, partitions)
	case "delete":
		return true, topics.Delete(r.Context(), actorOf(r), head.Cluster.ID, head.Topic, f.Name)
	default:
		return topics.ChangeSetting(r.Context(), actorOf(r), head.Cluster.ID, head.Topic, strings.TrimSpace(f.Setting), strings.TrimSpace(f.Value))
	}
}

// suggestTopics lists topics for the consumer form. It answers with the reason if the cluster is down, since the form
// works without suggestions.
func (c *Console) suggestTopics(w http.ResponseWriter, r *http.Request) error {
	group := model.Group{Cluster: r.URL.Query().Get("cluster"), GroupID: r.URL.Query().Get("group_id")}
	// Nobody waits for suggestions as long as the cluster's own time-outs may allow.
	const patience = 8 * time.Second
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	names, err := c.Services.Topics.NamesFor(ctx, actorOf(r), group)
	if err != nil && ctx.Err() != nil {
		err = model.Refuse(model.Unavailable, "the cluster is slow to answer")
	}
	if err != nil {
		return render(w, r, templates.TopicSuggestions(nil, model.PhraseOf(err)))
	}
	return render(w, r, templates.TopicSuggestions(names, model.Phrase{}))
}
