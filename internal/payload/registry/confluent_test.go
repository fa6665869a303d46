package registry_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory/configfile"
)

// recordedMessage was written by Confluent's serializers. CONTRIBUTING.md says how to record more.
type recordedMessage struct {
	Topic string
	model.Message
}

// withRecording serves the schemas as the serializers registered them, and returns the messages by their names.
func withRecording(t *testing.T) (*rig, map[string]*recordedMessage) {
	t.Helper()
	r := newRig(t)
	text, err := os.ReadFile("testdata/confluent/recorded.json")
	r.check(err)
	var recording struct {
		Schemas  []json.RawMessage
		Messages map[string]*recordedMessage
	}
	r.check(json.Unmarshal(text, &recording))
	answers := map[string]string{}
	for _, schema := range recording.Schemas {
		var s struct {
			Subject, GUID string
			ID, Version   int
		}
		r.check(json.Unmarshal(schema, &s))
		answers[fmt.Sprint("/schemas/ids/", s.ID)] = string(schema)
		answers["/schemas/guids/"+s.GUID] = string(schema)
		answers[fmt.Sprintf("/subjects/%s/versions/%d", s.Subject, s.Version)] = string(schema)
		answers[fmt.Sprintf("/schemas/ids/%d/subjects", s.ID)] = fmt.Sprintf("[%q]", s.Subject)
	}
	r.server.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		answer, known := answers[request.URL.Path]
		if known {
			_, _ = w.Write([]byte(answer))
		}
		return known
	})
	return r, recording.Messages
}

func TestWhatConfluentsSerializersWriteIsDecoded(t *testing.T) {
	const (
		avroOrder = `{"counts":{"bolt":2},"customer":{"name":"Ёж"},"due":"2026-03-02","id":%d,"made_at":"2026-03-02T06:30:00.123456Z",` +
			`"opens":"09:05:00","refund":-0.0500,"seen_at":"2026-03-02T09:30:00","token":"00000000-0000-0000-0000-000000000001","total":10.50}`
		protobufOrder = `{"id":"%d","counts":{"bolt":2},"total":10.50,"due":"2026-03-02","made_at":"2026-03-02T06:30:00.123456Z",` +
			`"customer":{"name":"Ёж"},"note":"","extras":[{"@type":"type.googleapis.com/shop.Order.Shipped","carrier":"post"},` +
			`{"@type":"type.googleapis.com/other.Thing","@bytes":"CAE="}],` +
			`"fee":{"currency_code":"EUR","units":"-1","nanos":-750000000,"amount":-1.75},"opens":"09:05:00","seen_at":"2026-03-02T09:30:00+03:00"}`
	)
	r, messages := withRecording(t)
	for name, want := range map[string]struct{ key, body string }{
		"avro":                        {"10001", fmt.Sprintf(avroOrder, 10001)},
		"avro with GUIDs":             {"10002", fmt.Sprintf(avroOrder, 10002)},
		"avro with an id":             {"", fmt.Sprintf(avroOrder, 10003)},
		"avro tombstone":              {"10001", ""},
		"avro key by record name":     {`{"id":10003}`, ""},
		"avro bytes":                  {"\x00\x00\x00\x01", `"AQID"`},
		"protobuf":                    {`{"id":"1"}`, fmt.Sprintf(protobufOrder, 1)},
		"protobuf with GUIDs":         {`{"id":"2"}`, fmt.Sprintf(protobufOrder, 2)},
		"protobuf with an id":         {"", fmt.Sprintf(protobufOrder, 3)},
		"protobuf tombstone":          {`{"id":"2"}`, ""},
		"protobuf nested after a map": {"", `{"carrier":"post"}`},
		"protobuf nested last":        {"", `{"reason":"late"}`},
		"protobuf of no bytes":        {"", `{"id":"0"}`},
		"json":                        {"", `{"id":1}`},
	} {
		r.decoder.Topic = messages[name].Topic
		got, err := r.decoder.Message(&messages[name].Message)
		if err != nil || string(got.Key) != want.key || string(got.Text) != want.body {
			t.Errorf("%s: %v\n got: %q %s\nwant: %q %s", name, err, got.Key, got.Text, want.key, want.body)
		}
	}
}

func TestWhatConfluentsSerializersWriteBecomesRows(t *testing.T) {
	r, messages := withRecording(t)
	db := testenv.NewStore(t)
	_, err := db.Exec(t.Context(), `create schema app;
		create table app.orders (id bigint primary key, total numeric, due date, made_at timestamptz, opens time, name text)`)
	r.check(err)
	objects, err := configfile.ParseObjects(`[{table: app.orders, key: [id],
		columns: {id: id, total: total, due: due, made_at: made_at, opens: opens, name: customer/name}}]`)
	r.check(err)
	directory := &model.Directory{RuleSets: []model.RuleSet{{Name: "rules", Objects: objects}}}

	for _, topic := range []string{"avro", "protobuf"} {
		subscription := model.Subscription{Topic: topic, Rules: "rules", Encoding: model.DefaultEncoding}
		route, err := handler.Compile(t.Context(), db, secret.Keyring{}, directory, handler.RouteSpec{Subscription: subscription, Registry: r.decoder.Registry})
		r.check(err)
		work := route.Begin(model.Origin{}, 4)
		for _, variant := range []string{"", " with GUIDs", " with an id", " tombstone"} {
			r.check(work.Add(&messages[topic+variant].Message))
		}
		r.check(db.WorkTx(t.Context(), func(tx pgx.Tx) error {
			_, err := work.Apply(t.Context(), tx)
			return err
		}))
		work.Release()
	}

	var got string
	r.check(db.QueryRow(t.Context(), `select string_agg(id::text, ' ' order by id) || ': ' ||
		string_agg(distinct concat_ws(' ', total, due, made_at at time zone 'UTC', opens, name), '; ') from app.orders`).Scan(&got))
	if want := "1 3 10002 10003: 10.50 2026-03-02 2026-03-02 06:30:00.123456 09:05:00 Ёж"; got != want {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}
