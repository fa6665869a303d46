package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// kind marks the column types for which PostgreSQL's own reading of text is not enough.
type kind int

const (
	kindPlain kind = iota
	kindInteger
	kindJSON
	kindBytes
	kindInstant
	kindLocalTime
)

func kindOf(c store.Column) kind {
	switch c.BaseType {
	case "smallint", "integer", "bigint":
		return kindInteger
	case "json", "jsonb":
		return kindJSON
	case "bytea":
		return kindBytes
	case "timestamp with time zone":
		return kindInstant
	case "timestamp without time zone", "date":
		return kindLocalTime
	}
	return kindPlain
}

// fromJSON renders a field as the text that PostgreSQL reads for the column. Nil is null.
func (c *column) fromJSON(value payload.JSON, location *time.Location) ([]byte, error) {
	switch {
	case value.IsNull():
		return nil, nil
	case c.kind == kindJSON:
		return value, nil
	}
	text, err := value.Text()
	if err != nil {
		return nil, err
	}
	if c.kind == kindBytes {
		if text, err = base64.StdEncoding.AppendDecode([]byte{}, text); err != nil || !value.IsString() {
			return nil, errors.New("bytes must be a string in base64")
		}
	}
	return c.fromBytes(text, location)
}

// fromProperty is fromJSON for a key, a header and the like.
func (c *column) fromProperty(value []byte, location *time.Location) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	if c.kind != kindBytes && !model.IsText(value) {
		return nil, errors.New("it is not text; use a bytea column")
	}
	return c.fromBytes(value, location)
}

func (c *column) fromBytes(value []byte, location *time.Location) ([]byte, error) {
	switch c.kind {
	case kindBytes:
		return hex.AppendEncode([]byte(`\x`), value), nil
	case kindInteger:
		// Many serializers write 18 as 18.0.
		if whole, fraction, found := bytes.Cut(value, []byte(".")); found && len(bytes.Trim(fraction, "0")) == 0 {
			return whole, nil
		}
	case kindInstant, kindLocalTime:
		return c.fromTime(value, location)
	case kindPlain, kindJSON:
	}
	return value, nil
}

// fromTime takes ISO 8601 only. PostgreSQL would also guess at 01/02/2026, and take "now" at its word.
func (c *column) fromTime(value []byte, location *time.Location) ([]byte, error) {
	if c.kind == kindInstant && isUTCTimestamp(value) {
		return value, nil
	}
	at, ok := model.ParseTime(string(value), location)
	switch {
	case !ok:
		return nil, errors.New("a time must be in ISO 8601, such as 2026-03-02T09:15:00+03:00")
	case c.kind == kindInstant:
		return at.UTC().AppendFormat(nil, time.RFC3339Nano), nil
	}
	// A time with no zone is the same in any location, and is kept as written even if the clocks skipped it.
	if written, _ := model.ParseTime(string(value), time.UTC); !written.Equal(at) {
		at = written
	} else {
		at = at.In(location)
	}
	return at.AppendFormat(nil, "2006-01-02T15:04:05.999999999"), nil
}

// isUTCTimestamp recognises the commonest form, which PostgreSQL reads the same in any setting.
func isUTCTimestamp(value []byte) bool {
	var at time.Time
	return len(value) > 0 && value[len(value)-1] == 'Z' && bytes.IndexByte(value, ',') < 0 && at.UnmarshalText(value) == nil
}

// misfit names the field, the column and the value, as every conversion failure must.
func (c *column) misfit(field string, value []byte, cause string) error {
	const longest = 100
	shown := model.Storable(string(value[:min(len(value), longest)]))
	if len(value) > longest {
		shown = strings.TrimSuffix(shown, "\uFFFD") + "…"
	}
	return fmt.Errorf("field %s does not fit column %s (%s): %s; the value is %s", field, c.Name, c.Type, cause, shown)
}
