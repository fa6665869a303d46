package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxDepth bounds the nesting of messages. Deeper JSON would be refused by payload.MaxDepth anyway.
const maxDepth = 256

var errTooDeep = fmt.Errorf("it is nested deeper than %d levels", maxDepth)

// standardValues are the messages that Protobuf's standard JSON writes in a form of their own, apart from Any.
var standardValues = strings.Fields(`Timestamp Duration FieldMask Struct Value ListValue Empty
	BoolValue BytesValue DoubleValue FloatValue Int32Value Int64Value StringValue UInt32Value UInt64Value`)

// jsonWriter writes one message as Protobuf's standard JSON, with the schema's field names. Package protojson cannot be
// taught more types, and refuses a whole message for one Any that it does not know, so it writes only standardValues.
type jsonWriter struct {
	schema *protobufSchema
	out    jx.Encoder
	budget budget
	depth  int
}

func (s *protobufSchema) toJSON(written protoreflect.MessageDescriptor, data []byte) ([]byte, error) {
	w := &jsonWriter{schema: s}
	message, err := w.unmarshal(written, data)
	if err != nil {
		return nil, err
	}
	err = w.message(message)
	return w.out.Bytes(), err
}

func (w *jsonWriter) unmarshal(descriptor protoreflect.MessageDescriptor, data []byte) (protoreflect.Message, error) {
	if err := w.reserve(descriptor, data, w.depth); err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	return message, proto.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(data, message)
}

// reserve spends the memory that unmarshalling would take, before any is taken.
func (w *jsonWriter) reserve(descriptor protoreflect.MessageDescriptor, data []byte, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	err := w.budget.spend(recordBytes)
	for err == nil && len(data) > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			return protowire.ParseError(length)
		}
		_, _, tagLength := protowire.ConsumeTag(data)
		content := data[tagLength:length]
		data = data[length:]
		switch wireType {
		case protowire.BytesType:
			content, _ = protowire.ConsumeBytes(content)
		case protowire.StartGroupType:
			content, _ = protowire.ConsumeGroup(number, content)
		default:
			content = nil
		}
		switch field := descriptor.Fields().ByNumber(number); {
		case field != nil && field.Message() != nil:
			err = w.reserve(field.Message(), content, depth+1)
		case field != nil && field.IsList():
			err = w.budget.spend(fieldBytes + listBytes(field.Kind(), len(content)))
		default:
			err = w.budget.spend(fieldBytes + len(content))
		}
	}
	return err
}

// listBytes is the most memory that so many bytes of a repeated field can take. Numbers may be packed together.
func listBytes(kind protoreflect.Kind, length int) int {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return length
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return length / 8 * valueBytes
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return length / 4 * valueBytes
	default:
		return length * valueBytes
	}
}

func (w *jsonWriter) message(m protoreflect.Message) error {
	w.depth++
	defer func() { w.depth-- }()
	// Field names and zero values are not on the wire, so the JSON can be far larger than the message.
	if w.budget.spent+len(w.out.Bytes()) > maxDecodedBytes {
		return errTooLarge
	}
	value, err := w.asValue(m)
	if err != nil {
		return err
	}
	if value != nil {
		w.out.Raw(value)
		return nil
	}
	w.out.ObjStart()
	defer w.out.ObjEnd()
	if m.Descriptor().FullName() == "google.protobuf.Any" {
		return w.anyFields(m)
	}
	return w.fields(m)
}

// asValue returns the JSON of a message that stands for one value, and nil for a message that is written field by field.
func (w *jsonWriter) asValue(m protoreflect.Message) ([]byte, error) {
	name := m.Descriptor().FullName()
	switch {
	case name == "confluent.type.Decimal":
		number, err := confluentDecimal(m)
		if number == "" {
			return nil, err
		}
		return []byte(number), nil
	case name.Parent() == "google.type" && w.isBuiltIn(m):
		if text, ok := googleTypeText(m); ok {
			return json.Marshal(text)
		}
	case name.Parent() == "google.protobuf" && slices.Contains(standardValues, string(name.Name())):
		// One that is out of range is written field by field, so that it fails only a column that uses it.
		if text, err := protojson.Marshal(m.Interface()); err == nil {
			var compact bytes.Buffer
			err = json.Compact(&compact, text)
			return compact.Bytes(), err
		}
	}
	return nil, nil
}

// isBuiltIn is false for a message whose file came from the registry. That file can say anything, and rules may
// already have paths to its fields.
func (w *jsonWriter) isBuiltIn(m protoreflect.Message) bool {
	_, registered := w.schema.registered[m.Descriptor().ParentFile().Path()]
	return !registered
}

func (w *jsonWriter) fields(m protoreflect.Message) error {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		// A zero is not on the wire, but it is a value: left out, it would take the column's default.
		if field.HasPresence() && !m.Has(field) {
			continue
		}
		w.out.FieldStart(field.TextName())
		if err := w.field(field, m.Get(field)); err != nil {
			return err
		}
	}
	if m.Descriptor().FullName() == "google.type.Money" && w.isBuiltIn(m) {
		w.out.FieldStart("amount")
		w.out.RawStr(moneyAmount(m).String())
	}
	return nil
}

// anyFields writes an Any's type and its contents. Contents of an unknown type are kept as bytes.
func (w *jsonWriter) anyFields(m protoreflect.Message) error {
	address := fieldOf(m, "type_url").String()
	data := fieldOf(m, "value").Bytes()
	if address == "" && len(data) == 0 {
		return nil
	}
	w.out.FieldStart("@type")
	w.out.Str(address)
	descriptor := w.schema.typeNamed(protoreflect.FullName(address[strings.LastIndexByte(address, '/')+1:]))
	if descriptor == nil {
		w.out.FieldStart("@bytes")
		w.bytes(data)
		return nil
	}
	contents, err := w.unmarshal(descriptor, data)
	if err != nil {
		return err
	}
	value, err := w.asValue(contents)
	if err != nil {
		return err
	}
	if value == nil && descriptor.FullName() != m.Descriptor().FullName() {
		return w.fields(contents)
	}
	w.out.FieldStart("value")
	return w.message(contents)
}

// typeNamed finds a message in the schema, its imports or the program, and otherwise returns nil.
func (s *protobufSchema) typeNamed(name protoreflect.FullName) protoreflect.MessageDescriptor {
	if descriptor := s.types[name]; descriptor != nil {
		return descriptor
	}
	if linked, err := protoregistry.GlobalTypes.FindMessageByName(name); err == nil {
		return linked.Descriptor()
	}
	return nil
}

func (w *jsonWriter) field(field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	switch {
	case field.IsMap():
		return w.entries(field, value.Map())
	case !field.IsList():
		return w.single(field, value)
	}
	w.out.ArrStart()
	defer w.out.ArrEnd()
	for i := range value.List().Len() {
		if err := w.single(field, value.List().Get(i)); err != nil {
			return err
		}
	}
	return nil
}

// entries writes a map in the order of its keys.
func (w *jsonWriter) entries(field protoreflect.FieldDescriptor, entries protoreflect.Map) error {
	var keys []protoreflect.MapKey
	for key := range entries.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int {
		switch a.Interface().(type) {
		case int32, int64:
			return cmp.Compare(a.Int(), b.Int())
		case uint32, uint64:
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return cmp.Compare(a.String(), b.String())
	})
	w.out.ObjStart()
	defer w.out.ObjEnd()
	for _, key := range keys {
		if !utf8.ValidString(key.String()) {
			return errNotUTF8
		}
		w.out.FieldStart(key.String())
		if err := w.single(field.MapValue(), entries.Get(key)); err != nil {
			return err
		}
	}
	return nil
}

var errNotUTF8 = errors.New("a string is not valid UTF-8")

func (w *jsonWriter) single(field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	switch held := value.Interface().(type) {
	case protoreflect.Message:
		return w.message(held)
	case protoreflect.EnumNumber:
		return w.enum(field.Enum(), held)
	case string:
		if !utf8.ValidString(held) {
			return errNotUTF8
		}
		w.out.Str(held)
	case []byte:
		w.bytes(held)
	case int64, uint64:
		// The standard JSON quotes these, since JavaScript would round them.
		w.out.Str(value.String())
	case float32, float64:
		return w.float(value)
	default:
		w.out.RawStr(value.String())
	}
	return nil
}

func (w *jsonWriter) bytes(data []byte) {
	if len(data) == 0 {
		w.out.Str("") // The encoder would write null for a nil slice.
		return
	}
	w.out.Base64(data)
}

func (w *jsonWriter) enum(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) error {
	switch named := enum.Values().ByNumber(number); {
	case enum.FullName() == "google.protobuf.NullValue":
		w.out.Null()
	case named == nil:
		w.out.Int32(int32(number))
	default:
		w.out.Str(string(named.Name()))
		return w.budget.spend(len(named.Name()))
	}
	return nil
}

func (w *jsonWriter) float(value protoreflect.Value) error {
	switch number := value.Float(); {
	case math.IsNaN(number):
		w.out.Str("NaN")
	case math.IsInf(number, 1):
		w.out.Str("Infinity")
	case math.IsInf(number, -1):
		w.out.Str("-Infinity")
	default:
		text, err := json.Marshal(value.Interface())
		w.out.Raw(text)
		return err
	}
	return nil
}
