package web

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	browse "tidemark/internal/service/topic"
	"tidemark/templates"
	"tidemark/web/form"
)

// found is a message in Kafka.
type found struct {
	browse.Admin
	model.TopicPartition
	topicID model.TopicID
	decoded browse.Record
	stored  model.Message
}

func (c *Console) recordAt(r *http.Request, partitionText, offsetText string) (f found, err error) {
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
	if partitionErr != nil || offsetErr != nil {
		return f, errNoPage
	}
	f.TopicPartition = model.TopicPartition{Topic: chi.URLParam(r, "topic"), Partition: int32(partition)}
	if f.Admin, err = c.kafkaAt(r); err == nil {
		f.decoded, f.stored, f.topicID, err = f.Message(r.Context(), f.TopicPartition, int64(offset))
	}
	return f, err
}

func (c *Console) record(w http.ResponseWriter, r *http.Request) error {
	f, err := c.recordAt(r, chi.URLParam(r, "partition"), chi.URLParam(r, "offset"))
	if err != nil {
		return err
	}
	fates, err := f.Fates(r.Context(), c.DB, f.TopicPartition, f.topicID, f.stored.Offset)
	if err != nil {
		return err
	}
	return render(w, r, templates.Record(templates.TopicHead{Cluster: f.Cluster, Topic: f.Topic}, f.decoded, fates))
}

func (c *Console) downloadRecord(w http.ResponseWriter, r *http.Request) error {
	f, err := c.recordAt(r, chi.URLParam(r, "partition"), chi.URLParam(r, "offset"))
	if err != nil {
		return err
	}
	offerDownload(w, "application/octet-stream", fmt.Sprintf("%s-%d-%d", f.Topic, f.Partition, f.stored.Offset))
	_, _ = w.Write(f.stored.Body) // A browser that has gone needs no answer.
	return nil
}

// produce shows the form of a new message, filled from ?partition and ?offset for a resend, and on POST sends it.
func (c *Console) produce(w http.ResponseWriter, r *http.Request) error {
	admin, err := c.kafkaAt(r)
	if err != nil {
		return err
	}
	var f form.Produce
	head := templates.TopicHead{Cluster: admin.Cluster, Topic: chi.URLParam(r, "topic")}
	show := func() templ.Component { return templates.Produce(head, f) }
	if query := r.URL.Query(); r.Method != http.MethodPost {
		if query.Has("offset") {
			original, err := c.recordAt(r, query.Get("partition"), query.Get("offset"))
			if f = form.ProduceOf(original.Partition, original.stored); err != nil {
				return err
			}
		}
		return render(w, r, show())
	}
	if err := form.Decode(&f, r.PostForm); err != nil {
		return err
	}
	partition, message, err := f.Message()
	landed, offset := model.TopicPartition{Topic: head.Topic, Partition: partition}, int64(0)
	if err == nil {
		landed, offset, err = admin.Produce(r.Context(), landed, message)
	}
	if err != nil {
		return refuse(w, r, &f, err, show)
	}
	return finish(w, r, templates.TopicURL(admin.ID, head.Topic), model.Say("Message produced: %v, offset %v", landed.Title(), offset))
}
