package registry_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/registry"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is a registry, and a decoder of the topic t that uses it.
type rig struct {
	*testing.T
	server   *srfake.Registry
	decoder  payload.Decoder
	requests atomic.Int64
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{T: t, server: srfake.New()}
	t.Cleanup(r.server.Close)
	r.server.Intercept(func(http.ResponseWriter, *http.Request) bool {
		r.requests.Add(1)
		return false
	})
	r.decoder = payload.Decoder{Topic: "t", Encoding: payload.UTF8()}
	r.connect(registry.Config{URLs: []string{r.server.URL()}})
	return r
}

func (r *rig) connect(config registry.Config) {
	r.Helper()
	var err error
	r.decoder.Registry, err = registry.New(config)
	r.check(err)
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// serve answers for a path as given, which srfake might refuse to register.
func (r *rig) serve(path string, status int, answer string) {
	r.server.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasPrefix(request.URL.Path, path) {
			return false
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(answer))
		return true
	})
}

// framed puts a schema's id before data.
func framed(id uint32, data string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), data...)
}

func (r *rig) read(body []byte) (string, error) {
	m, err := r.decoder.Message(&model.Message{Body: body})
	return string(m.Text), err
}

func (r *rig) expect(body []byte, want string) {
	r.Helper()
	if got, err := r.read(body); err != nil || got != want {
		r.Errorf("%.60q\n got: %s, %v\nwant: %s", body, got, err, want)
	}
}

func (r *rig) expectFailure(body []byte, cause string) {
	r.Helper()
	if _, err := r.read(body); err == nil || isOutage(err) || !strings.Contains(err.Error(), cause) {
		r.Errorf("%.60q: got %v, want a failure with %q", body, err, cause)
	}
}

func (r *rig) expectOutage(body []byte, cause string) {
	r.Helper()
	if _, err := r.read(body); !isOutage(err) || !strings.Contains(err.Error(), cause) {
		r.Errorf("%q: got %v, want an outage with %q", body, err, cause)
	}
}

func isOutage(err error) bool {
	_, down := errors.AsType[*model.FaultError](err)
	return down
}

var avroString = sr.Schema{Schema: `"string"`}

func TestABodyIsReadByItsSchemaOrElseByTheTopicsEncoding(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("json", 1, 1, sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object"}`})
	var err error
	r.decoder.Encoding, err = payload.LookupEncoding("windows-1251")
	r.check(err)
	r.expect(framed(1, `{"s":"ё"}`), `{"s":"ё"}`)
	r.expect([]byte("\xb8"), "ё")
}

func TestOnlyANewSchemaNeedsTheRegistryToBeUp(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("s", 1, 1, avroString)
	r.server.SeedSchema("s", 2, 2, sr.Schema{Schema: `"int"`})
	r.expect(framed(1, "\x02a"), `"a"`)
	r.serve("/", http.StatusServiceUnavailable, "")
	r.expect(framed(1, "\x02b"), `"b"`)
	r.expectOutage(framed(2, "\x02"), "HTTP 503")
	r.server.ClearInterceptors()
	r.expect(framed(2, "\x02"), "1")
}

func TestAnIDIsLookedUpInTheContextOfTheTopicsSubject(t *testing.T) {
	for _, saysSubject := range []bool{true, false} {
		t.Run(fmt.Sprint("the answer has the subject: ", saysSubject), func(t *testing.T) {
			r := newRig(t)
			const referring = `{"type":"array","items":"Colour"}`
			r.server.SeedSchema("other-value", 1, 1, avroString)
			r.server.SeedSchema("colour", 1, 2, sr.Schema{Schema: `{"type":"enum","name":"Colour","symbols":["red"]}`})
			r.server.SeedSchema(":.shop:colour", 1, 2, sr.Schema{Schema: `{"type":"enum","name":"Colour","symbols":["blue"]}`})
			r.server.SeedSchema(":.shop:t-value", 1, 1, sr.Schema{Schema: referring, References: []sr.SchemaReference{{Name: "Colour", Subject: "colour", Version: 1}}})
			r.server.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
				if saysSubject || request.URL.RequestURI() != "/schemas/ids/1?subject=t-value" {
					return false
				}
				_, _ = fmt.Fprintf(w, `{"schema":%q,"references":[{"name":"Colour","subject":"colour","version":1}]}`, referring)
				return true
			})
			r.expect(framed(1, "\x02\x00\x00"), `["blue"]`)
			r.decoder.Topic = "other"
			r.expect(framed(1, "\x02a"), `"a"`)
		})
	}
}

func TestARegistryThatRefusesTheTopicsSubjectIsAskedWithoutIt(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("shop.Name", 1, 1, avroString)
	r.server.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Query().Has("subject") {
			http.Error(w, `{"error_code":40403}`, http.StatusNotFound)
		}
		return request.URL.Query().Has("subject")
	})
	r.expect(framed(1, "\x02a"), `"a"`)
}

func TestAReferenceToASoftDeletedVersionIsFollowed(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("colour", 1, 1, sr.Schema{Schema: `{"type":"enum","name":"Colour","symbols":["red"]}`})
	r.server.SeedSchema("t-value", 1, 2, sr.Schema{Schema: `["null","Colour"]`, References: []sr.SchemaReference{{Name: "Colour", Subject: "colour", Version: 1}}})
	admin, err := sr.NewClient(sr.URLs(r.server.URL()))
	r.check(err)
	r.check(admin.DeleteSchema(t.Context(), "t-value", 1, sr.SoftDelete))
	r.check(admin.DeleteSchema(t.Context(), "colour", 1, sr.SoftDelete))
	r.expect(framed(2, "\x02\x00"), `"red"`)
}

func TestReferencesInACircleFailTheMessage(t *testing.T) {
	r := newRig(t)
	r.serve("/", http.StatusOK, `{"subject":"a","schemaType":"PROTOBUF","schema":"import \"a.proto\";","references":[{"name":"a.proto","subject":"a","version":1}]}`)
	r.expectFailure(framed(1, "\x00"), "cycle")
}

func TestAMissingSchemaIsRememberedForAShortTime(t *testing.T) {
	r := newRig(t)
	r.expectFailure(framed(9, "\x02a"), "the registry has no schema 9")
	asked := r.requests.Load()
	for range 50 {
		r.expectFailure(framed(9, "\x02a"), "the registry has no schema 9")
	}
	if again := r.requests.Load() - asked; again > asked {
		t.Errorf("50 more messages made %d more requests", again)
	}
	r.server.SeedSchema("t-value", 1, 9, avroString)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := r.read(framed(9, "\x02a")); err == nil {
			return
		}
	}
	t.Error("the schema was never asked for again")
}

func TestTheNextAddressIsAskedWhenOneDoesNotAnswer(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("s", 1, 1, avroString)
	r.server.SeedSchema("s", 2, 2, sr.Schema{Schema: `"int"`})
	var asked atomic.Int64
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer broken.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	r.connect(registry.Config{URLs: []string{broken.URL, hangsUp.URL, r.server.URL()}})
	r.expect(framed(1, "\x02a"), `"a"`)
	r.expect(framed(2, "\x02"), "1")
	if asked.Load() != 1 {
		t.Errorf("the broken address was asked %d times, want once", asked.Load())
	}
}

func TestASlowSchemaIsFetchedOnceInTheBackground(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("t-value", 1, 1, avroString)
	answer := make(chan struct{})
	r.server.Intercept(func(http.ResponseWriter, *http.Request) bool {
		<-answer
		return false
	})
	r.decoder.WaitUntil = time.Now().Add(50 * time.Millisecond)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { r.expectOutage(framed(1, "\x02a"), "still being fetched") })
	}
	callers.Wait()
	close(answer)
	r.decoder.WaitUntil = time.Now().Add(time.Minute)
	r.expect(framed(1, "\x02a"), `"a"`)
	if r.requests.Load() != 1 {
		t.Errorf("%d requests, want 1", r.requests.Load())
	}
}

func TestARequestThatTimesOutIsReportedToALaterCaller(t *testing.T) {
	r := newRig(t)
	r.server.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		<-request.Context().Done()
		return true
	})
	r.connect(registry.Config{URLs: []string{r.server.URL()}, Timeout: 50 * time.Millisecond})
	// This caller never waits, so it can learn the cause only from a fetch that has ended.
	r.decoder.WaitUntil = time.Now()
	var err error
	for deadline := time.Now().Add(registry.DefaultTimeout / 2); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err = r.read(framed(1, "")); isOutage(err) && strings.Contains(err.Error(), "does not answer") {
			return
		}
	}
	t.Errorf("got %v, want the time-out", err)
}

func TestAHeaderThatWasPassedOnDoesNotHideAPrefix(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("s", 1, 1, avroString)
	for _, value := range [][]byte{framed(1, ""), framed(9, ""), []byte("text"), nil} {
		m, err := r.decoder.Message(&model.Message{Body: framed(1, "\x02a"), Headers: model.Headers{{Key: "__value_schema_id", Value: value}}})
		if err != nil || string(m.Text) != `"a"` {
			t.Errorf("with the header %q: got %s, %v", value, m.Text, err)
		}
	}
}
