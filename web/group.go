package web

import (
	"cmp"
	"fmt"
	"net/http"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/service/reset"
	browse "tidemark/internal/service/topic"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) groups(w http.ResponseWriter, r *http.Request) error {
	var (
		list  templates.ClusterList
		shown []kafka.Group
	)
	err := c.listOf(r, &list, func(cluster browse.Cluster) error {
		groups, err := cluster.Client.Groups(r.Context())
		shown = form.Chosen(list.Filter, groups, func(g kafka.Group) string { return g.Name })
		return err
	})
	if err != nil {
		return err
	}
	return render(w, r, templates.Groups(list, shown))
}

func (c *Console) groupAt(r *http.Request) (admin browse.Admin, group browse.Group, err error) {
	if admin, err = c.kafkaAt(r); err == nil {
		err = model.Require("name", r.FormValue("name") != "")
	}
	if err == nil {
		group, err = admin.Group(r.Context(), r.FormValue("name"))
	}
	return admin, group, err
}

func (c *Console) group(w http.ResponseWriter, r *http.Request) error {
	admin, group, err := c.groupAt(r)
	if err != nil {
		return err
	}
	return render(w, r, templates.Group(admin.Cluster, group))
}

func (c *Console) groupReset(w http.ResponseWriter, r *http.Request) error {
	admin, group, err := c.groupAt(r)
	if err := cmp.Or(err, group.RequireInactive()); err != nil {
		return err
	}
	view := &templates.ResetView{
		Title: viewerOf(r).Language.Render(model.Say("Reset Kafka's offsets of group %v", group.Name)), Group: group.Name,
		URL: fmt.Sprint("/groups/", admin.ID, "/reset"), Back: templates.GroupURL(admin.ID, "", group.Name), Positions: group.Offsets.PositionTable,
	}
	request, err := askedReset(r, &view.Form, group.Name)
	if err == nil && request != nil {
		view.Plan, err = reset.PlanFor(r.Context(), group.Offsets, admin.Client, model.KafkaGroup(group.Name).Title(), *request)
	}
	return showReset(w, r, view, err)
}

func (c *Console) applyGroupReset(w http.ResponseWriter, r *http.Request) error {
	admin, adminErr := c.kafkaAt(r)
	plan, err := previewedPlan(r)
	name := r.PostFormValue("name")
	if err = cmp.Or(adminErr, err); err == nil {
		err = admin.ResetGroup(r.Context(), name, plan)
	}
	if err != nil {
		return err
	}
	return finish(w, r, templates.GroupURL(admin.ID, "", name), model.Say("Kafka's offsets reset: %v", model.KafkaGroup(name).Title()))
}

func (c *Console) deleteGroup(w http.ResponseWriter, r *http.Request) error {
	admin, group, err := c.groupAt(r)
	if err != nil {
		return err
	}
	if err = group.RequireInactive(); err == nil && r.Method == http.MethodPost {
		err = admin.DeleteGroup(r.Context(), group.Name)
	}
	return confirmDeletion(w, r, model.KafkaGroup(group.Name), fmt.Sprint("/groups?cluster=", admin.ID), err)
}
