package registry_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/registry"
)

// Each begins a message of one schema: a zero, then the schema's id.
const (
	avroRecord = "\x00\x00\x00\x00\x01"
	avroString = "\x00\x00\x00\x00\x02"
	protobuf   = "\x00\x00\x00\x00\x03"
	jsonSchema = "\x00\x00\x00\x00\x04"
	noSchema   = "\x00\x00\x00\x00\x09"
)

func newDecoder(t *testing.T) (payload.Decoder, *srfake.Registry) {
	t.Helper()
	server := srfake.New()
	t.Cleanup(server.Close)
	server.SeedSchema("record", 1, 1, sr.Schema{Schema: `{"type":"record","name":"R","fields":[
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}}]}`})
	server.SeedSchema("string", 1, 2, sr.Schema{Schema: `"string"`})
	server.SeedSchema("protobuf", 1, 3, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message M { int32 order_id = 1; int32 n = 2; }`})
	server.SeedSchema("json", 1, 4, sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object"}`})
	schemas, err := registry.New(registry.Login{URL: server.URL()})
	if err != nil {
		t.Fatal(err)
	}
	encoding, err := payload.LookupEncoding("windows-1251")
	if err != nil {
		t.Fatal(err)
	}
	return payload.Decoder{Encoding: encoding, Registry: schemas}, server
}

func isOutage(err error) bool {
	_, down := errors.AsType[*model.FaultError](err)
	return down
}

func TestABodyIsReadByItsSchemaOrElseByTheTopicsEncoding(t *testing.T) {
	decoder, _ := newDecoder(t)
	for body, want := range map[string]string{
		avroRecord + "\x02\x02\x7d": `{"day":"1970-01-02","price":1.25}`,
		protobuf + "\x00\x08\x07":   `{"order_id":7,"n":0}`,
		jsonSchema + `{"s":"ё"}`:    `{"s":"ё"}`,
		"\xb8":                      "ё",
	} {
		text, err := decoder.Text([]byte(body))
		// Protobuf's JSON varies its spaces on purpose.
		if got := strings.ReplaceAll(string(text), " ", ""); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", body, got, err, want)
		}
	}
}

func TestABodyThatDoesNotFollowASchemaIsItsOwnFault(t *testing.T) {
	decoder, _ := newDecoder(t)
	for body, cause := range map[string]string{
		avroString + "\x02ab": "bytes are left over",
		protobuf + "\x02\x0a": "names a message that the schema does not have",
		noSchema:              "the registry has no schema 9",
	} {
		_, err := decoder.Text([]byte(body))
		if err == nil || isOutage(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %s", body, err, cause)
		}
	}
}

func TestAKeyThatOnlyLooksAsIfItHadASchemaIsKept(t *testing.T) {
	decoder, _ := newDecoder(t)
	for key, want := range map[string]string{avroString + "\x02a": "a", noSchema + "abc": noSchema + "abc", "plain": "plain"} {
		m, err := decoder.Message(&model.Message{Key: []byte(key)})
		if err != nil || string(m.Key) != want {
			t.Errorf("%q: got %q, %v", key, m.Key, err)
		}
	}
}

func TestOnlyANewSchemaNeedsTheRegistryToBeUp(t *testing.T) {
	decoder, server := newDecoder(t)
	known := []byte(jsonSchema + "{}")
	if _, err := decoder.Text(known); err != nil {
		t.Fatal(err)
	}
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	if _, err := decoder.Text(known); err != nil {
		t.Errorf("a known schema: %v", err)
	}
	if _, err := decoder.Key([]byte(avroString + "\x02a")); !isOutage(err) {
		t.Errorf("a new schema: got %v, want an outage", err)
	}
}
