package web

import (
	"fmt"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/templates"
)

func (c *Console) groups(w http.ResponseWriter, r *http.Request) error {
	return c.showClusterList(w, r, templates.Groups, func(list templates.ClusterList) (templ.Component, error) {
		groups, err := c.Services.Topics.Groups(r.Context(), actorOf(r), list.Cluster.ID, list.Filter.Model())
		if err != nil && len(groups) > 0 {
			return templates.GroupRows(list, groups, model.PhraseOf(err)), nil
		}
		return templates.GroupRows(list, groups, model.Phrase{}), err
	})
}

// groupAt describes the group that the request names, on the cluster whose id is in the address. If Kafka does not
// answer, the view still has the cluster and the name.
func (c *Console) groupAt(r *http.Request) (templates.GroupView, error) {
	_, cluster, err := entryAt(c, r, (*model.Directory).ClusterByID)
	if err != nil {
		return templates.GroupView{}, err
	}
	name := r.FormValue("name")
	group, err := c.Services.Topics.Group(r.Context(), actorOf(r), cluster.ID, name)
	group.Name = name
	return templates.GroupView{Group: group, Cluster: *cluster}, err
}

func (c *Console) group(w http.ResponseWriter, r *http.Request) error {
	d, cluster, err := entryAt(c, r, (*model.Directory).ClusterByID)
	if err != nil {
		return err
	}
	name := r.FormValue("name")
	if err := model.Require("name", name != ""); err != nil {
		return err
	}
	frame := func(answer templ.Component) templ.Component { return templates.Group(d, *cluster, name, answer) }
	return showAnswer(w, r, frame, func() (templ.Component, error) {
		group, err := c.Services.Topics.Group(r.Context(), actorOf(r), cluster.ID, name)
		return templates.GroupDetails(templates.GroupView{Group: group, Cluster: *cluster}), err
	})
}

// groupReset shows the reset form for a group's offsets, with a preview once the form asks for one.
func (c *Console) groupReset(w http.ResponseWriter, r *http.Request) error {
	group, err := c.groupAt(r)
	title := model.Say("Reset Kafka's offsets of group %v", group.Name)
	back := templates.GroupURL(group.Cluster.ID, "", group.Name)
	if err != nil {
		return showIfOutage(w, r, title, back, err)
	}
	if err := group.RequireInactive(); err != nil {
		return err
	}
	view := &templates.ResetView{
		Title:     viewerOf(r).Language.Render(title),
		Group:     group.Name,
		URL:       fmt.Sprint("/groups/", group.Cluster.ID, "/reset"),
		Back:      back,
		Positions: group.Offsets,
	}
	request, err := askedReset(r, &view.Form, group.Name)
	if err == nil && request != nil {
		view.Plan, err = c.Services.Topics.PreviewGroupReset(r.Context(), actorOf(r), group.Cluster.ID, group.Name, *request)
	}
	return showReset(w, r, view, err)
}

func (c *Console) applyGroupReset(w http.ResponseWriter, r *http.Request) error {
	cluster, err := pathID[model.ClusterID](r, "id")
	if err != nil {
		return err
	}
	plan, err := previewedPlan(r)
	if err != nil {
		return err
	}
	name := r.PostFormValue("name")
	changed, err := c.Services.Topics.ResetGroup(r.Context(), actorOf(r), cluster, name, plan)
	if err != nil {
		return err
	}
	next := templates.GroupURL(cluster, "", name)
	if !changed {
		return finishUnchanged(w, r, next, model.Say("The group was already at these offsets."))
	}
	return finish(w, r, next, model.Say("Kafka's offsets reset: %v", model.KafkaGroup(name).Title()))
}

// deleteGroup asks before it deletes a group, and says beforehand if that would be refused.
func (c *Console) deleteGroup(w http.ResponseWriter, r *http.Request) error {
	group, err := c.groupAt(r)
	if err != nil {
		title := model.Say("Delete: %v", model.KafkaGroup(group.Name).Title())
		return showIfOutage(w, r, title, templates.GroupURL(group.Cluster.ID, "", group.Name), err)
	}
	outcome := group.RequireInactive()
	if r.Method == http.MethodPost {
		outcome = c.Services.Topics.DeleteGroup(r.Context(), actorOf(r), group.Cluster.ID, group.Name)
	}
	return confirmDeletion(w, r, model.KafkaGroup(group.Name), fmt.Sprint("/groups?cluster=", group.Cluster.ID), outcome)
}
