package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/model"
)

const maxBodyBytes = 10 << 20

var errTooLarge = refuse(codeTooLarge, "the body is larger than 10 MiB; send less at once")

// checkRequest refuses an address that would be read as something other than what was meant. The library takes
// "?dry_run" and "?dry_run=true;prune=true" for no parameters at all, and would make the change.
func checkRequest(r *http.Request) error {
	if r.ContentLength > maxBodyBytes {
		return errTooLarge
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || !model.IsText([]byte(r.URL.Path)) {
		return refuse(codeMalformed, "the address cannot be read; percent-encode names and values as UTF-8, and join parameters with &")
	}
	for name, values := range query {
		switch {
		case len(values) > 1:
			return refuseField(name, "give this parameter once")
		case !model.IsText([]byte(values[0])):
			return refuseField(name, "this is not text; percent-encode it as UTF-8")
		case values[0] == "" && r.Method != http.MethodGet:
			return refuseField(name, "give a value, such as true, or leave the parameter out")
		}
	}
	return nil
}

var jsonFormat = huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshalJSON}

// unmarshalJSON takes the byte order mark that 1C and PowerShell write. It refuses another encoding, which would
// silently turn into question marks, and a zero character, which PostgreSQL cannot keep.
func unmarshalJSON(data []byte, target any) error {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		return errors.New("it is not in UTF-8")
	}
	if bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\u0000`)) {
		return errors.New("a string holds a zero character; send bytes in a field whose name ends in _base64")
	}
	return json.Unmarshal(data, target)
}

// optional is a parameter that may be left out, which differs from its being zero.
type optional[T any] struct {
	value T
	isSet bool
}

// Schema implements huma.SchemaProvider.
func (*optional[T]) Schema(registry huma.Registry) *huma.Schema {
	return huma.SchemaFromType(registry, reflect.TypeFor[T]())
}

// Receiver implements huma.ParamWrapper.
func (o *optional[T]) Receiver() reflect.Value { return reflect.ValueOf(&o.value).Elem() }

// OnParamSet implements huma.ParamReactor.
func (o *optional[T]) OnParamSet(isSet bool, _ any) { o.isSet = isSet }

func (o *optional[T]) orNil() *T {
	if !o.isSet {
		return nil
	}
	return &o.value
}

// moment is a time as the commands take it, or empty.
type moment string

// Schema implements huma.SchemaProvider.
func (moment) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Description: "A time in ISO 8601. It is in UTC unless it has an offset."}
}

func (m moment) time(field string) (time.Time, error) {
	at, ok := model.ParseTime(strings.TrimSpace(string(m)), time.UTC)
	if !ok && m != "" {
		return at, refuseField(field, "give a time, such as 2026-03-02T14:00:00Z; in an address, write the + of an offset as %2B")
	}
	return at, nil
}

// textOrBytes reads a field that may be given as text, or in base64 under another name. With neither, it is null.
func textOrBytes(field string, text *string, data []byte) ([]byte, error) {
	switch {
	case text == nil:
		return data, nil
	case data != nil:
		return nil, refuseField(field, "give either "+field+" or "+field+"_base64")
	}
	return []byte(*text), nil
}

// refuseNulls is for the body of an action. Elsewhere null stands for a field that is left out, but here it is more
// likely an id that a script did not find, and without it the action would take other messages.
func refuseNulls(body []byte) error {
	var fields map[string]json.RawMessage
	_ = unmarshalJSON(body, &fields) // The library has read it once already.
	for name, value := range fields {
		if string(value) == "null" {
			return refuseField(name, "null would choose more messages than a value does; give a value, or leave the field out")
		}
	}
	return nil
}

// Named is the request of an operation on one thing.
type Named struct {
	Name string `path:"name"`
}

// named finds an entry of the directory with one of its Require methods. The entry must not be changed.
func named[E any](ctx context.Context, a *API, actor model.Actor, name string, require func(*model.Directory, string) (*E, error)) (*E, error) {
	d, err := a.services.Directory.Load(ctx, actor)
	if err != nil {
		return nil, err
	}
	return require(d, name)
}

// busName is empty for a bus that was created or deleted after the directory was loaded.
func busName(d *model.Directory, id model.BusID) string {
	return cmp.Or(d.AnyBus(id), &model.Bus{}).Name
}
