package web

import (
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/internal/service/inbox"
	"tidemark/internal/service/trial"
	"tidemark/internal/store"
	"tidemark/templates"
)

func (c *Console) messageAt(r *http.Request) (inbox.Stored, error) {
	id, err := model.ParseMessageID(chi.URLParam(r, "message"))
	if err != nil {
		return inbox.Stored{}, errNoPage
	}
	return inbox.Load(r.Context(), c.DB, id)
}

// message shows one message, and on POST tries it.
func (c *Console) message(w http.ResponseWriter, r *http.Request) error {
	const historyShown = 20
	ctx := r.Context()
	stored, err := c.messageAt(r)
	if err != nil {
		return err
	}
	view := templates.MessageView{Stored: stored}
	if view.Directory, err = c.DB.Directory(ctx); err != nil {
		return err
	}
	consumer := view.Directory.ConsumerByID(stored.Consumer)
	view.Body = templates.BytesOf(c.readable(view.Directory, consumer, stored.Topic, stored.Message.Body))
	if stored.Key != nil {
		if view.History, err = store.NewestEntries(ctx, c.DB, store.InboxFilter{Bus: stored.Bus, Topic: stored.Topic, Key: stored.Key, Limit: historyShown}); err != nil {
			return err
		}
	}
	record := model.RecordOf(stored.Key, stored.Partition, stored.Offset)
	if view.Hashes, err = store.ListHashes(ctx, c.DB, store.HashFilter{Bus: stored.Bus, Topic: stored.Topic, Record: &record}); err != nil {
		return err
	}
	if consumer != nil {
		view.Subscription = consumer.Subscription(stored.Topic)
	}
	if r.Method == http.MethodPost && view.Subscription != nil {
		source, err := c.sourceOf(view.Directory, consumer, *view.Subscription)
		tried, err := c.try(ctx, trial.Trial{
			Directory: view.Directory, RouteSpec: source, Message: stored.Message,
			Origin: model.Origin{Consumer: consumer.Name, TopicPartition: stored.TopicPartition}, Confirmed: r.PostFormValue("do") == "send",
		}, err)
		if view.Trial = &tried; err != nil {
			return err
		}
	}
	return render(w, r, templates.Message(view))
}

func (c *Console) downloadMessage(w http.ResponseWriter, r *http.Request) error {
	stored, err := c.messageAt(r)
	if err != nil {
		return err
	}
	offerDownload(w, "application/octet-stream", fmt.Sprintf("%s-%d-%d", stored.Topic, stored.Partition, stored.Offset))
	_, _ = w.Write(stored.Message.Body) // A browser that has gone needs no answer.
	return nil
}
