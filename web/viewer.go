package web

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	browse "tidemark/internal/service/topic"
	"tidemark/templates"
	"tidemark/web/form"
)

// viewMessages shows a page of messages. A search that is not over within its budget goes on in further requests.
func (c *Console) viewMessages(w http.ResponseWriter, r *http.Request) error {
	admin, err := c.kafkaAt(r)
	if err != nil {
		return err
	}
	view := templates.ViewerView{TopicHead: templates.TopicHead{Cluster: admin.Cluster, Topic: chi.URLParam(r, "topic")}}
	if view.Readings, err = admin.Readings(r.Context(), c.DB, view.Topic); err != nil {
		return err
	}
	decodeErr := form.Decode(&view.Form, r.URL.Query())
	query, err := view.Form.Query(view.Topic, viewerOf(r).Zone)
	if err = cmp.Or(decodeErr, err); err == nil && !view.Form.Paused {
		query.Budget = 500 * time.Millisecond
		view.Progress, err = admin.Scan(r.Context(), query, func(record browse.Record) error {
			view.Records = append(view.Records, record)
			return nil
		})
	}
	if err != nil && !wantsFragment(r) {
		return refuse(w, r, &view.Form, err, func() templ.Component { return templates.ViewerPage(view) })
	} else if err != nil {
		return err
	}
	return render(w, r, either(r, templates.MoreRecords(view), templates.ViewerPage(view)))
}

// exportMessages streams all that the viewer's form chooses, oldest first.
func (c *Console) exportMessages(w http.ResponseWriter, r *http.Request) error {
	var f form.Viewer
	admin, err := c.kafkaAt(r)
	format := chi.URLParam(r, "format")
	if err := cmp.Or(err, form.Decode(&f, r.URL.Query()), model.RequireOneOf("format", format, "jsonl", "csv")); err != nil {
		return err
	}
	query, err := f.Query(chi.URLParam(r, "topic"), viewerOf(r).Zone)
	if _, offsetsErr := admin.TopicOffsets(r.Context(), query.Topic); cmp.Or(err, offsetsErr) != nil {
		return cmp.Or(err, offsetsErr)
	}
	query.Backward, query.Cursor, query.Floor, query.Limit, query.Whole = false, nil, nil, 0, true

	out := bufio.NewWriter(w)
	write := jsonLines(out)
	if offerDownload(w, "application/jsonl", query.Topic+"."+format); format == "csv" {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		write = csvLines(out)
	}
	progress, err := admin.Scan(withoutPageTimeout(r), query, func(record browse.Record) error { return write(record.Line()) })
	if err := cmp.Or(err, progress.Incomplete, out.Flush()); err != nil {
		c.abortDownload(err)
	}
	return nil
}

func jsonLines(out *bufio.Writer) func(browse.Line) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return func(line browse.Line) error { return encoder.Encode(line) }
}

func csvLines(out *bufio.Writer) func(browse.Line) error {
	fmt.Fprint(out, "\uFEFFpartition,offset,timestamp,key,value,headers,key_base64,value_base64\n")
	file := csv.NewWriter(out) // It shares the buffer, and so is flushed with it.
	text := func(text *string) string { return inert(*cmp.Or(text, new(""))) }
	return func(l browse.Line) error {
		return file.Write([]string{
			fmt.Sprint(l.Partition), fmt.Sprint(l.Offset), l.Timestamp.Format(time.RFC3339Nano), text(l.Key), text(l.Value), string(l.Headers),
			inert(base64.StdEncoding.EncodeToString(l.KeyBase64)), inert(base64.StdEncoding.EncodeToString(l.ValueBase64)),
		})
	}
}
