package web

import (
	"cmp"
	"encoding/hex"
	"net/http"
	"strconv"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/internal/service/topic"
	"tidemark/templates"
	"tidemark/web/form"
)

// messagePlace reads a message's partition and offset, as an address gives them.
func messagePlace(head templates.TopicHead, partitionText, offsetText string) (model.TopicPartition, int64, error) {
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
	if partitionErr != nil || offsetErr != nil {
		return model.TopicPartition{}, 0, errNoPage
	}
	return head.Partition(int32(partition)), int64(offset), nil
}

// findMessage reads from Kafka the message that an address names.
func (c *Console) findMessage(r *http.Request, head templates.TopicHead, partitionText, offsetText string) (topic.Found, error) {
	tp, offset, err := messagePlace(head, partitionText, offsetText)
	if err != nil {
		return topic.Found{}, err
	}
	return c.Services.Topics.MessageAt(r.Context(), actorOf(r), head.Cluster.ID, tp, offset)
}

// topicMessage shows a message in Kafka. What the buses have done with it is stored, so that shows during an outage too.
// That part refreshes itself by ?topic_id, without asking Kafka.
func (c *Console) topicMessage(w http.ResponseWriter, r *http.Request) error {
	head, err := c.topicAt(r)
	if err != nil {
		return err
	}
	tp, offset, err := messagePlace(head, chi.URLParam(r, "partition"), chi.URLParam(r, "offset"))
	if err != nil {
		return err
	}
	statusesIn := func(topicID model.TopicID) (templates.MessageStatuses, error) {
		statuses, err := c.Services.Topics.BusStatuses(r.Context(), actorOf(r), head.Cluster.ID, tp, topicID, offset)
		return templates.MessageStatuses{TopicPartition: tp, Offset: offset, TopicID: topicID, Buses: statuses}, err
	}
	if query := r.URL.Query(); wantsFragment(r) && query.Has("topic_id") {
		topicID, err := hex.DecodeString(query.Get("topic_id"))
		if err != nil || len(topicID) != len(model.TopicID{}) {
			return errNoPage
		}
		statuses, err := statusesIn(model.TopicID(topicID))
		if err != nil {
			return err
		}
		return render(w, r, templates.BusStatuses(statuses))
	}

	frame := func(answer templ.Component) templ.Component { return templates.TopicMessage(head, tp, offset, answer) }
	return showAnswer(w, r, frame, func() (templ.Component, error) {
		found, kafkaErr := c.Services.Topics.MessageAt(r.Context(), actorOf(r), head.Cluster.ID, tp, offset)
		if kafkaErr != nil && !isOutage(kafkaErr) {
			return nil, kafkaErr
		}
		statuses, err := statusesIn(found.TopicID)
		if err != nil {
			return nil, err
		}
		if kafkaErr != nil {
			return templates.UnreadMessage(model.PhraseOf(kafkaErr), statuses), nil
		}
		// The message is worth showing even if the one before it cannot be read.
		previous, err := c.Services.Topics.Previous(r.Context(), actorOf(r), head.Cluster.ID, head.Topic, found)
		previous.GaveUp = previous.GaveUp || err != nil
		return templates.MessageDetails(head, found.Message, statuses, previous), nil
	})
}

func (c *Console) downloadTopicMessage(w http.ResponseWriter, r *http.Request) error {
	head, err := c.topicAt(r)
	if err != nil {
		return err
	}
	found, err := c.findMessage(r, head, chi.URLParam(r, "partition"), chi.URLParam(r, "offset"))
	if err != nil {
		return err
	}
	sendBody(w, head.Partition(found.Partition), found.Sent)
	return nil
}

// produceForm shows the form of a new message. To resend a message, ?partition and ?offset fill the form from it.
func (c *Console) produceForm(w http.ResponseWriter, r *http.Request) error {
	head, err := c.topicAt(r)
	if err != nil {
		return err
	}
	f := form.Produce{Encoding: head.Encoding.Name()}
	if query := r.URL.Query(); query.Has("offset") {
		original, err := c.findMessage(r, head, query.Get("partition"), query.Get("offset"))
		if err != nil {
			return showIfOutage(w, r, model.Say("Produce to %v", head.Topic), templates.TopicURL(head.Cluster.ID, head.Topic), err)
		}
		f = form.ProduceOf(original.Partition, original.Sent, head.Encoding)
	}
	return render(w, r, templates.Produce(head, f))
}

func (c *Console) produce(w http.ResponseWriter, r *http.Request) error {
	head, err := c.topicAt(r)
	if err != nil {
		return err
	}
	var f form.Produce
	if err := form.Decode(&f, r.PostForm); err != nil {
		return err
	}
	f.Encoding = cmp.Or(f.Encoding, head.Encoding.Name())
	show := func() templ.Component { return templates.Produce(head, f) }
	outgoing, err := f.Outgoing(head.Topic)
	if err != nil {
		// The fields that could be read are checked too, so that all that is wrong shows at once.
		return refuse(w, r, &f, model.All(err, outgoing.Validate()), show)
	}
	receipt, err := c.Services.Topics.Produce(r.Context(), actorOf(r), head.Cluster.ID, outgoing)
	if err != nil {
		return refuse(w, r, &f, err, show)
	}
	if f.DropsBody() {
		leaveWarnings(w, r, []model.Phrase{model.Say("A tombstone has no body, so the body was not sent.")})
	}
	return finish(w, r, templates.TopicURL(head.Cluster.ID, head.Topic), receipt.Summary())
}
