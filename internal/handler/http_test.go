package handler

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/service/directory/configfile"
	"tidemark/internal/store"
)

// postTo begins a request to a module whose service runs until the test ends.
func postTo(t *testing.T, module model.Module, binary bool, service http.HandlerFunc) *Post {
	t.Helper()
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	t.Cleanup(CloseConnections)
	module.URL = server.URL
	module.Timeout = time.Minute
	encoding, err := payload.LookupEncoding(model.DefaultEncoding)
	testenv.Require(t, err)
	handler, err := NewHTTP(module, "orders", Body{Binary: binary, Encoding: encoding})
	testenv.Require(t, err)
	return handler.Begin(model.Origin{TopicPartition: model.TopicPartition{Topic: "t", Partition: 2}})
}

func TestAnAnswerIsJudgedBySuccessWhen(t *testing.T) {
	const windows1251, koi8 = "{\"status\": \"\xc4\xe0\"}", "{\"status\": \"\xe4\xc1\"}"
	for name, c := range map[string]struct{ when, contentType, answer, reason string }{
		"JSON":                 {when: "{status: ok, error: null}", answer: `{"status": "ok"}`},
		"a list of values":     {when: "result/code: [0, 1]", answer: `{"result": {"code": 1.0}}`},
		"a boolean":            {when: "ok: true", answer: `{"ok": true}`},
		"an error inside":      {when: "ok: true", answer: `{"ok": false}`, reason: `does not hold for ok; the answer is {"ok": false}`},
		"escaped letters":      {when: "error: null", answer: `{"error": "\u041d\u0435\u0442"}`, reason: `{"error": "Нет"}`},
		"every item":           {when: "ok: true", answer: `[{"ok": true}, {"ok": true}]`},
		"one item of several":  {when: "items/ok: true", answer: `{"items": [{"ok": true}, {"ok": false}]}`, reason: "does not hold for items/ok"},
		"an item that lacks":   {when: "ok: true", answer: `[{"ok": true}, {"error": "x"}]`, reason: "does not hold for ok"},
		"empty":                {when: "ok: true", reason: "the answer is empty"},
		"empty, with no error": {when: "error: null", answer: "\r\n"},
		"plain text":           {when: "error: null", answer: "Fatal error", reason: "needs an answer in JSON or XML; the answer is Fatal error"},
		"JSON that is cut off": {when: "error: null", answer: `{"error": "x`, reason: "needs an answer in JSON or XML"},
		"a web page":           {when: "error: null", answer: "<html><body>Sign in</body></html>", reason: "needs an answer in JSON or XML"},
		"the whole body":       {when: "$body: OK", answer: "\uFEFFOK\r\n"},
		"a header":             {when: "$header/content-type: text/x-done", contentType: "text/x-done"},
		"XML":                  {when: "status: ok", answer: "<result>\n<status> ok </status></result>"},
		"an error in XML":      {when: "error: null", answer: "<result><error>No</error></result>", reason: "does not hold for error"},
		"declared XML":         {when: "status: Да", answer: "<?xml version=\"1.0\" encoding=\"windows-1251\"?><r><status>\xc4\xe0</status></r>"},
		"a BOM":                {when: "status: Да", answer: "\uFEFF" + `{"status": "Да"}`},
		"UTF-16":               {when: "a: 1", answer: "\xff\xfe{\x00\"\x00a\x00\"\x00:\x001\x00}\x00"},
		"a named charset":      {when: "status: Да", contentType: "application/json; charset=KOI8-R", answer: koi8},
		"no charset":           {when: "status: Да", contentType: "application/json", answer: windows1251},
		"a wrong charset":      {when: "status: Да", contentType: "application/json; charset=windows-1251", answer: `{"status": "Да"}`},
		"a path with dots":     {when: "error.code: null", answer: `{"error": {"code": 5}}`, reason: "the path error.code matches nothing"},
		"too large":            {when: "error: null", answer: strings.Repeat(" ", longestAnswer+1), reason: "larger than 4 MiB"},
		"a quoted secret":      {when: "error: null", answer: `{"error": "bad s3cret\/token"}`, reason: `"bad ` + model.Mask + `"`},
	} {
		t.Run(name, func(t *testing.T) {
			when, err := configfile.ParseConditions(c.when)
			testenv.Require(t, err)
			module := model.Module{SuccessWhen: when, Headers: model.Parameters{{Key: "Authorization", Value: "Bearer s3cret/token", Header: true}}}
			post := postTo(t, module, false, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				_, _ = io.WriteString(w, c.answer)
			})
			testenv.Require(t, post.Add(&model.Message{Body: []byte("1")}))
			_, err = post.Apply(t.Context(), nil)
			if c.reason == "" {
				testenv.Require(t, err)
			} else if err == nil || store.FaultOf(err) != model.FaultMessage || !strings.Contains(store.ReasonOf(err).String(), c.reason) {
				t.Errorf("got %v, want a refusal with %s", err, c.reason)
			}
		})
	}
}

func TestABatchHasTheDocumentedShape(t *testing.T) {
	send := func(binary bool, messages ...model.Message) (body, key string) {
		post := postTo(t, model.Module{Batch: 5}, binary, func(_ http.ResponseWriter, r *http.Request) {
			content, _ := io.ReadAll(r.Body)
			body = string(content)
			key = r.Header.Get("Idempotency-Key")
		})
		for _, m := range messages {
			m.ProducedAt = time.Unix(1, 0)
			testenv.Require(t, post.AddWithKey(&m, strings.Repeat("k", int(m.Offset))))
		}
		_, err := post.Apply(t.Context(), nil)
		testenv.Require(t, err)
		return body, key
	}
	text := model.Message{Offset: 1, Key: []byte("ключ"), Body: []byte(`<a b="c"/>`), Headers: model.Headers{{Key: "h", Value: []byte("v")}, {Key: "Cookie", Value: []byte("x")}}}
	tombstone := model.Message{Offset: 2, Key: []byte{0xff}}
	body, keyOfBoth := send(false, text, tombstone)
	want := `[{"idempotency_key":"k","topic":"t","partition":2,"offset":1,"produced_at":"1970-01-01T00:00:01.000Z","key":"ключ",` +
		`"headers":[{"key":"h","value":"v"}],"tombstone":false,"body":"<a b=\"c\"/>"},` +
		`{"idempotency_key":"kk","topic":"t","partition":2,"offset":2,"produced_at":"1970-01-01T00:00:01.000Z","key":null,"key_base64":"/w==",` +
		`"headers":[],"tombstone":true,"body":null}]`
	if body != want {
		t.Errorf(" got: %s\nwant: %s", body, want)
	}
	_, again := send(false, text, tombstone)
	_, keyOfHalf := send(false, text)
	if again != keyOfBoth || keyOfHalf == keyOfBoth {
		t.Errorf("the request's key is %s, %s when it is repeated, and %s for its half", keyOfBoth, again, keyOfHalf)
	}
	if body, _ := send(true, model.Message{Body: []byte{0, 1}}); !strings.HasSuffix(body, `"body":null,"body_base64":"AAE="}]`) {
		t.Errorf("binary data is sent as %s", body)
	}
}

func TestRetryAfterIsSecondsOrADateUpToAnHour(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		retryAfter, date string
		want             time.Duration
	}{
		{retryAfter: "120", want: 2 * time.Minute},
		{retryAfter: "99999999999999999999", want: time.Hour},
		{retryAfter: "Sun, 01 Mar 2026 12:00:30 GMT", want: 30 * time.Second},
		{retryAfter: "Sun, 01 Mar 2026 09:00:30 GMT", date: "Sun, 01 Mar 2026 09:00:00 GMT", want: 30 * time.Second},
		{retryAfter: "Mon, 02 Mar 2026 12:00:00 GMT", want: time.Hour},
		{retryAfter: "Sun, 01 Mar 2026 11:00:00 GMT"},
		{retryAfter: "-5"},
		{retryAfter: "soon"},
	} {
		if got := RetryAfter(http.Header{"Retry-After": {c.retryAfter}, "Date": {c.date}}, now, longestPause); got != c.want {
			t.Errorf("%s gives %v, want %v", c.retryAfter, got, c.want)
		}
	}
}

func TestARefusalHidesASecretThatJSONHasEscaped(t *testing.T) {
	module := model.Module{Headers: model.Parameters{{Key: "Authorization", Value: "Bearer s3cret/to+ken=", Header: true}}}
	// These are how PHP, .NET and Gson write it.
	for _, spelling := range []string{`s3cret\/to+ken=`, `s3cret/to\u002Bken=`, `s3cret/to+ken\u003d`} {
		post := postTo(t, module, false, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"got": "`+spelling+`"}`, http.StatusBadRequest)
		})
		testenv.Require(t, post.Add(&model.Message{Body: []byte("1")}))
		_, err := post.Apply(t.Context(), nil)
		if reason := store.ReasonOf(err).String(); !strings.Contains(reason, `{"got": "`+model.Mask+`"}`) {
			t.Errorf("the reason is: %s", reason)
		}
	}
}
