package registry_test

import (
	"encoding/binary"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"tidemark/internal/model"
)

// javaLong is what Java's LongSerializer writes.
func javaLong(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func (r *rig) expectKey(key []byte, want string) {
	r.Helper()
	m, err := r.decoder.Message(&model.Message{Key: key})
	if err != nil || string(m.Key) != want {
		r.Errorf("key %q: got %q, %v; want %q", key, m.Key, err, want)
	}
}

func (r *rig) expectKeyKept(key []byte) {
	r.Helper()
	r.expectKey(key, string(key))
}

func TestAKeyOfEightBytesNeedsASubjectForTheTopicsKeys(t *testing.T) {
	const record = `{"type":"record","name":"Key","namespace":"shop","fields":[{"name":"s","type":"string"}]}`
	for subject, decoded := range map[string]bool{
		"eu.t-key": true, "t-key": true, ":.shop:eu.t-key": true, "shop.Key": true, "eu.t-shop.Key": true,
		"eu.t-value": false, "other-key": false, "other-shop.Key": false,
	} {
		t.Run(subject, func(t *testing.T) {
			r := newRig(t)
			r.decoder.Topic = "eu.t"
			r.server.SeedSchema(subject, 1, 1, sr.Schema{Schema: record})
			key := javaLong(1<<24 | 0x046162)
			if decoded {
				r.expectKey(key, `{"s":"ab"}`)
			} else {
				r.expectKeyKept(key)
			}
			r.expectKey(framed(1, "\x02a"), `{"s":"a"}`)
			r.expectKeyKept(framed(1, "\x02ab"))
		})
	}
}

func TestSmallNumbersAsKeysNeedNoRegistry(t *testing.T) {
	r := newRig(t)
	r.serve("/", http.StatusServiceUnavailable, "")
	for _, key := range [][]byte{javaLong(0), javaLong(7), javaLong(1<<24 - 1), javaLong(1 << 60), {0, 0, 0, 7}, []byte("plain")} {
		r.expectKeyKept(key)
	}
}

func TestNumbersThatNameManyIDsMakeFewRequests(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("t-key", 1, 5000, avroString)
	for id := range uint64(1000) {
		r.expectKeyKept(javaLong(id << 24))
	}
	if r.requests.Load() > 30 {
		t.Errorf("%d requests for 1000 keys", r.requests.Load())
	}
	r.expectKey(framed(5000, "\x04ab"), "ab")
}

func TestANumberThatNamesAForbiddenSchemaIsKept(t *testing.T) {
	r := newRig(t)
	r.serve("/", http.StatusForbidden, `{"error_code":40301}`)
	r.expectKeyKept(javaLong(1 << 24))
}

func TestAKeyWaitsForTheRegistryOnlyIfItIsRead(t *testing.T) {
	r := newRig(t)
	r.serve("/", http.StatusServiceUnavailable, "")
	r.decoder.OnlyTombstoneKeys = true
	if _, err := r.decoder.Message(&model.Message{Key: javaLong(1 << 24), Body: []byte("{}")}); err != nil {
		t.Errorf("with a body: %v", err)
	}
	if _, err := r.decoder.Message(&model.Message{Key: javaLong(1 << 24)}); !isOutage(err) {
		t.Errorf("a tombstone: got %v, want an outage", err)
	}
}

func TestAKeyThatDoesNotFollowTheSchemaInItsHeaderFails(t *testing.T) {
	r := newRig(t)
	r.server.SeedSchema("t-key", 1, 1, avroString)
	_, err := r.decoder.Message(&model.Message{Key: []byte("\x08a"), Headers: model.Headers{{Key: "__key_schema_id", Value: framed(1, "")}}})
	if err == nil || isOutage(err) {
		t.Errorf("got %v, want a failure", err)
	}
}
