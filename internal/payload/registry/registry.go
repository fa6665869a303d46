// Package registry turns Avro, Protobuf and JSON Schema messages into JSON, by the schemas of a schema registry.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"tidemark/internal/model"
)

// Login says which registry to use.
type Login struct{ URL, User, Password string }

// Registry decodes messages. Schemas never change, so each is fetched once.
type Registry struct {
	client *sr.Client

	mu       sync.Mutex
	decoders map[int]decoder
}

// decoder turns the bytes after a schema's id into JSON.
type decoder func(data []byte) ([]byte, error)

// fetchTimeout is well within the time for which a processing transaction may stand idle.
const fetchTimeout = 3 * time.Second

// New connects on first need.
func New(login Login) (*Registry, error) {
	options := []sr.ClientOpt{sr.URLs(login.URL), sr.HTTPClient(&http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}})}
	if login.User != "" {
		options = append(options, sr.BasicAuth(login.User, login.Password))
	}
	client, err := sr.NewClient(options...)
	return &Registry{client: client, decoders: map[int]decoder{}}, err
}

// Frames reports whether there is a registry, and the bytes begin as its serializers make them: a zero, then a schema's id.
// The id's first byte is zero too in any real registry, which tells it from text in UTF-16.
func (r *Registry) Frames(data []byte) bool {
	return r != nil && len(data) >= 5 && data[0] == 0 && data[1] == 0
}

// Decode returns framed bytes as JSON. An error is the message's fault, unless it is a *model.FaultError.
func (r *Registry) Decode(data []byte) ([]byte, error) {
	id, rest, err := new(sr.ConfluentHeader).DecodeID(data)
	if err != nil {
		return nil, err
	}
	decode, err := r.decoder(id)
	if err != nil {
		return nil, err
	}
	text, err := decode(rest)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "the message does not follow schema %v: %v", id, err)
	}
	return text, nil
}

func (r *Registry) decoder(id int) (decoder, error) {
	r.mu.Lock()
	known := r.decoders[id]
	r.mu.Unlock()
	if known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	var schemas []namedSchema
	schema, err := r.client.SchemaByID(ctx, id)
	if err == nil {
		schemas, err = r.withReferences(ctx, namedSchema{"schema.proto", schema}, nil)
	}
	// A bare 404 comes from a wrong address, which must not fail every message.
	if refused, ok := errors.AsType[*sr.ResponseError](err); ok && refused.ErrorCode/100 == http.StatusNotFound {
		return nil, model.Refuse(model.Invalid, "the registry has no schema %v, or none that it refers to", id)
	} else if err != nil {
		return nil, &model.FaultError{Fault: model.FaultOutage, Err: model.Refuse(model.Unavailable, "the schema registry does not answer: %v", cause(err))}
	}

	switch schema.Type {
	case sr.TypeAvro:
		known, err = avroDecoder(schemas)
	case sr.TypeProtobuf:
		known, err = protobufDecoder(ctx, schemas)
	default:
		known = func(data []byte) ([]byte, error) { return data, nil }
	}
	if err != nil {
		return nil, model.Refuse(model.Invalid, "schema %v cannot be used: %v", id, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decoders[id] = known
	return known, nil
}

// cause leaves out the registry's answer, which may quote the login.
func cause(err error) string {
	if refused, ok := errors.AsType[*sr.ResponseError](err); ok {
		return fmt.Sprint("HTTP ", refused.StatusCode)
	}
	return model.ErrorText(err)
}

// namedSchema is a schema under the name by which others refer to it.
type namedSchema struct {
	name string
	sr.Schema
}

// withReferences appends a schema after all those that it needs.
func (r *Registry) withReferences(ctx context.Context, s namedSchema, schemas []namedSchema) ([]namedSchema, error) {
	for _, reference := range s.References {
		if slices.ContainsFunc(schemas, func(known namedSchema) bool { return known.name == reference.Name }) {
			continue
		}
		referred, err := r.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			schemas, err = r.withReferences(ctx, namedSchema{reference.Name, referred.Schema}, schemas)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(schemas, s), nil
}
