package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	browse "tidemark/internal/service/topic"
	"tidemark/templates"
	"tidemark/web/form"
)

// kafkaAt connects to the cluster whose id is in the address.
func (c *Console) kafkaAt(r *http.Request) (browse.Admin, error) {
	d, entry, err := entryAt(c, r, (*model.Directory).ClusterByID)
	if err != nil {
		return browse.Admin{}, err
	}
	cluster, err := browse.Open(c.Clients, d, entry)
	return browse.Admin{Cluster: cluster, DB: c.DB, Author: author(r)}, err
}

// listOf fills a list of one cluster's topics or groups. A cluster that is down leaves the page's form usable.
func (c *Console) listOf(r *http.Request, view *templates.ClusterList, fill func(browse.Cluster) error) error {
	d, err := c.DB.Directory(r.Context())
	if err := cmp.Or(err, form.Decode(&view.Filter, r.URL.Query())); err != nil || len(d.Clusters) == 0 {
		return err
	}
	view.Cluster, err = browse.Open(c.Clients, d, cmp.Or(d.ClusterByID(view.Filter.Cluster), &d.Clusters[0]))
	if err == nil {
		err = fill(view.Cluster)
	}
	if err != nil {
		view.Failure = model.PhraseOf(err)
	}
	return nil
}

func (c *Console) topics(w http.ResponseWriter, r *http.Request) error {
	var view templates.TopicsView
	err := c.listOf(r, &view.ClusterList, func(cluster browse.Cluster) error {
		names, err := cluster.Client.Topics(r.Context())
		if view.Names = form.Chosen(view.Filter, names, func(name string) string { return name }); len(view.Names) == 0 {
			return err
		}
		view.TopicOffsets, err = cluster.Client.TopicOffsets(r.Context(), view.Names)
		view.Settings, _ = cluster.Client.TopicSettings(r.Context(), view.Names...) // The list is useful without the right to see them.
		return err
	})
	if err != nil {
		return err
	}
	return render(w, r, templates.Topics(view))
}

func (c *Console) newTopic(w http.ResponseWriter, r *http.Request) error {
	admin, err := c.kafkaAt(r)
	if err != nil {
		return err
	}
	f := form.KafkaTopic{Partitions: "1"}
	show := func() templ.Component { return templates.NewTopic(admin.Cluster.Cluster, f) }
	if r.Method != http.MethodPost {
		return render(w, r, show())
	}
	decodeErr := form.Decode(&f, r.PostForm)
	partitions, countErr := f.PartitionCount()
	replicas, settings, err := f.New()
	if err = model.All(decodeErr, err, countErr); err == nil {
		err = admin.CreateTopic(r.Context(), f.Name, partitions, replicas, settings)
	}
	if err != nil {
		return refuse(w, r, &f, err, show)
	}
	return finish(w, r, fmt.Sprint("/topics?cluster=", admin.ID), model.Say("Created: %v", model.Say("topic %v", f.Name)))
}

// topicSettings shows a topic's partitions and settings, and on POST changes or deletes it.
func (c *Console) topicSettings(w http.ResponseWriter, r *http.Request) error {
	admin, err := c.kafkaAt(r)
	if err != nil {
		return err
	}
	view := templates.TopicView{TopicHead: templates.TopicHead{Cluster: admin.Cluster, Topic: chi.URLParam(r, "topic")}}
	if view.TopicOffsets, err = admin.TopicOffsets(r.Context(), view.Topic); err != nil {
		return err
	}
	settings, _ := admin.Client.TopicSettings(r.Context(), view.Topic) // The page is useful without the right to see them.
	view.Settings = settings[view.Topic]
	if r.Method != http.MethodPost {
		return render(w, r, templates.TopicSettings(view))
	}

	f, title := &view.Form, model.Say("topic %v", view.Topic)
	next, done := r.URL.Path, model.Say("Saved: %v", title)
	switch err = form.Decode(f, r.PostForm); {
	case err != nil:
	case f.Do == "grow":
		var partitions int32
		if partitions, err = f.PartitionCount(); err == nil {
			err = model.InField("partitions", admin.GrowTopic(r.Context(), view.Topic, int(partitions)))
		}
	case f.Do != "delete":
		if err = model.Require("setting", f.Setting != ""); err == nil {
			err = model.InField("value", admin.SetTopicSetting(r.Context(), view.Topic, kafka.Setting{Name: strings.TrimSpace(f.Setting), Value: strings.TrimSpace(f.Value)}))
		}
	case f.Name != view.Topic:
		err = model.RefuseField("name", "type the topic's name exactly")
	default:
		next, done, err = fmt.Sprint("/topics?cluster=", admin.ID), model.Say("Deleted: %v", title), admin.DeleteTopic(r.Context(), view.Topic)
	}
	if err != nil {
		return refuse(w, r, f, err, func() templ.Component { return templates.TopicSettings(view) })
	}
	return finish(w, r, next, done)
}
