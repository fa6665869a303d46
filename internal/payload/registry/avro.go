package registry

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/twmb/avro"
)

// avroSchema decodes one Avro schema.
type avroSchema struct {
	// texts are its references and then itself, as the library accepts them.
	texts []string
	// isBytes is set if the whole schema is the type bytes, whose value Confluent's serializers write without a length.
	isBytes bool
	// described is the output of every message, but for its JSON.
	described Output
	// readers holds idle *avroReader values.
	readers sync.Pool
}

// avroReader decodes one message at a time. The library binds its callback to a parsed schema, so each thread needs
// its own in order to count one message's memory.
type avroReader struct {
	parsed *avro.Schema
	budget budget
}

func compileAvro(sources []source) (*schema, error) {
	s := &avroSchema{}
	for _, source := range sources {
		text, err := withoutReaderAttributes(source.Text)
		if err != nil {
			return nil, err
		}
		s.texts = append(s.texts, text)
	}
	reader, err := s.newReader()
	if err != nil {
		return nil, err
	}
	root := reader.parsed.Root()
	s.isBytes = root.Type == "bytes"
	s.readers.Put(reader)
	name := root.Name
	if root.Namespace != "" && !strings.Contains(name, ".") {
		name = root.Namespace + "." + name
	}
	s.described.ConnectSchema = avroConnectSchema(s.texts)
	if root.Type == "record" {
		s.described.RecordName = name
	}
	return &schema{decode: s.decode, recordNames: []string{name}}, nil
}

// withoutReaderAttributes removes what plays no part in reading data with the schema that wrote it. Registries hold
// schemas in which these parts are invalid, such as a default of the wrong type, and the library would refuse them.
func withoutReaderAttributes(text string) (string, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return "", err
	}
	pruneAvro(tree)
	pruned, err := json.Marshal(tree)
	return string(pruned), err
}

// pruneAvro takes a type, a field, or a list of either.
func pruneAvro(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			pruneAvro(item)
		}
	case map[string]any:
		for _, attribute := range []string{"default", "aliases", "order", "doc"} {
			delete(node, attribute)
		}
		if node["logicalType"] == "decimal" && !isValidDecimal(node) {
			// The specification says to ignore an invalid logical type.
			delete(node, "logicalType")
			delete(node, "precision")
			delete(node, "scale")
		}
		for _, attribute := range []string{"type", "fields", "items", "values"} {
			pruneAvro(node[attribute])
		}
	}
}

func isValidDecimal(node map[string]any) bool {
	precision, hasPrecision := wholeAttribute(node, "precision")
	scale, hasScale := wholeAttribute(node, "scale")
	if !hasPrecision || !hasScale && node["scale"] != nil {
		return false
	}
	if size, hasSize := wholeAttribute(node, "size"); hasSize && node["type"] == "fixed" {
		digitsThatFit := int64(float64(8*size-1) * math.Log10(2))
		if precision > digitsThatFit {
			return false
		}
	}
	return precision > 0 && scale >= 0 && scale <= precision
}

func wholeAttribute(node map[string]any, name string) (int64, bool) {
	text, _ := node[name].(json.Number)
	number, err := text.Int64()
	return number, err == nil
}

var avroLogicalTypes = strings.Fields(`decimal big-decimal uuid duration date time-millis time-micros
	timestamp-millis timestamp-micros timestamp-nanos local-timestamp-millis local-timestamp-micros local-timestamp-nanos`)

func (s *avroSchema) newReader() (*avroReader, error) {
	reader := &avroReader{}
	options := []avro.SchemaOpt{avro.WithLaxNames(func(string) error { return nil })}
	// Naming a logical type turns off the library's own reading of it. The last option takes every other value.
	for _, logicalType := range avroLogicalTypes {
		options = append(options, avro.CustomType{LogicalType: logicalType, Decode: reader.convert})
	}
	options = append(options, avro.CustomType{Decode: reader.convert})
	var named avro.SchemaCache
	for _, text := range s.texts {
		var err error
		if reader.parsed, err = named.Parse(text, options...); err != nil {
			return nil, err
		}
	}
	return reader, nil
}

func (s *avroSchema) decode(f frame) (decoded Output, err error) {
	decoded = s.described
	decoded.JSON, err = s.toJSON(f.payload)
	return decoded, err
}

func (s *avroSchema) toJSON(data []byte) ([]byte, error) {
	reader, idle := s.readers.Get().(*avroReader)
	if !idle {
		var err error
		if reader, err = s.newReader(); err != nil {
			return nil, err
		}
	}
	defer s.readers.Put(reader)
	reader.budget = budget{}

	if s.isBytes {
		data = append(binary.AppendVarint(nil, int64(len(data))), data...)
	}
	var value any
	rest, err := reader.parsed.Decode(data, &value)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, errors.New("bytes are left over")
	}
	return json.Marshal(value)
}

// convert is given every value as it is read, and returns the form that conversion rules read. A logical type on a type
// that it does not fit is ignored, as the specification says.
func (r *avroReader) convert(value any, node *avro.SchemaNode) (any, error) {
	if err := r.budget.spend(avroBytes(value)); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case int32:
		return fromAvroInt(value, node.LogicalType), nil
	case int64:
		return fromAvroLong(value, node.LogicalType), nil
	case string:
		// Package json would put another character in the place of each bad byte.
		if !utf8.ValidString(value) {
			return nil, errNotUTF8
		}
	case map[string]any:
		for name := range value {
			if !utf8.ValidString(name) {
				return nil, errNotUTF8
			}
		}
	case []byte:
		return fromAvroBytes(value, node)
	case float32:
		if !isFinite(float64(value)) {
			return fmt.Sprint(value), nil
		}
	case float64:
		if !isFinite(value) {
			return fmt.Sprint(value), nil
		}
	}
	return value, nil
}

// avroBytes estimates the memory of a value and of its JSON, without the values within it.
func avroBytes(value any) int {
	switch value := value.(type) {
	case map[string]any:
		size := recordBytes
		for name := range value {
			size += fieldBytes + len(name)
		}
		return size
	case []any:
		return (1 + len(value)) * valueBytes
	case string:
		return len(value)
	}
	return valueBytes
}

func isFinite(n float64) bool { return !math.IsNaN(n) && !math.IsInf(n, 0) }

// Java programs write the largest and the smallest number for "never" and "always". PostgreSQL calls them so.
const (
	endOfTime   = "infinity"
	startOfTime = "-infinity"
)

// localLayout has no zone, which keeps a local time from being taken for an instant in UTC.
const localLayout = "2006-01-02T15:04:05.999999999"

func fromAvroInt(n int32, logicalType string) any {
	switch {
	case logicalType == "time-millis":
		return clockText(int64(n), time.Millisecond)
	case logicalType != "date":
		return n
	case n == math.MaxInt32:
		return endOfTime
	case n == math.MinInt32:
		return startOfTime
	}
	return time.Unix(int64(n)*24*60*60, 0).UTC().Format(time.DateOnly)
}

func fromAvroLong(n int64, logicalType string) any {
	unzoned, isLocal := strings.CutPrefix(logicalType, "local-")
	layout := time.RFC3339Nano
	if isLocal {
		layout = localLayout
	}
	var moment time.Time
	switch {
	case logicalType == "time-micros":
		return clockText(n, time.Microsecond)
	case unzoned == "timestamp-nanos":
		// Even the largest count of nanoseconds is an ordinary date.
		return time.Unix(0, n).UTC().Format(layout)
	case unzoned == "timestamp-micros":
		moment = time.UnixMicro(n)
	case unzoned == "timestamp-millis":
		moment = time.UnixMilli(n)
	default:
		return n
	}
	switch n {
	case math.MaxInt64:
		return endOfTime
	case math.MinInt64:
		return startOfTime
	}
	return moment.UTC().Format(layout)
}

func fromAvroBytes(data []byte, node *avro.SchemaNode) (any, error) {
	isFixed := node.Type == "fixed"
	switch {
	case node.LogicalType == "decimal":
		return decimalNumber(data, int64(node.Scale))
	case node.LogicalType == "big-decimal" && !isFixed:
		return bigDecimal(data)
	case node.LogicalType == "uuid" && isFixed && len(data) == 16:
		return uuidText(data), nil
	case node.LogicalType == "duration" && isFixed && len(data) == 12:
		months := binary.LittleEndian.Uint32(data)
		days := binary.LittleEndian.Uint32(data[4:])
		millis := binary.LittleEndian.Uint32(data[8:])
		return fmt.Sprintf("P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000), nil
	case data == nil:
		return "", nil // A nil slice would be written as null.
	}
	return data, nil
}

// bigDecimal reads a decimal that carries its own scale: the unscaled value as Avro bytes, and then an Avro int.
func bigDecimal(data []byte) (json.Number, error) {
	malformed := errors.New("a big-decimal is malformed")
	length, read := binary.Varint(data)
	if read <= 0 || length < 0 || length > int64(len(data)-read) {
		return "", malformed
	}
	data = data[read:]
	scale, read := binary.Varint(data[length:])
	if read <= 0 {
		return "", malformed
	}
	return decimalNumber(data[:length], scale)
}
