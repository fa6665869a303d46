package envelope

import (
	"bytes"
	"cmp"
	"strings"

	"tidemark/internal/payload"
)

// enterpriseDataObjects returns the objects of a <Message> that has a <Header> or a <Body>, and the namespace of those
// that declare none. It reports false for any other document, such as a <Message> whose <Body> is plain text.
func enterpriseDataObjects(root *payload.Element) (objects []payload.Field, namespace string, ok bool) {
	if root.Name != "Message" {
		return nil, "", false
	}
	body, hasBody := payload.Last(root.Fields, "Body")
	if !hasBody {
		// A header alone acknowledges an earlier message.
		_, hasHeader := payload.Last(root.Fields, "Header")
		return nil, "", hasHeader
	}
	if !body.XML.Nested && len(bytes.TrimSpace(body.XML.Text)) > 0 {
		return nil, "", false
	}
	return body.XML.Children(), body.XML.Namespace, true
}

// unwrapPair visits what {"#type": ..., "#value": ...} holds, or any other JSON object as it is.
func (r *Reader) unwrapPair(object Object, visit func(Object) error) error {
	object.Type = cmp.Or(typeOf(object.Fields), object.Type)
	inner, isPair := payload.Last(object.Fields, "#value")
	if !isPair {
		return visit(object)
	}
	innerType := object.Type
	if inner.IsArray() {
		innerType = "" // The type is that of the array, and not of its items.
	}
	return r.parser.ObjectsIn(inner.JSON, func(value payload.Value, fields []payload.Field) error {
		return r.unwrapPair(Object{Type: innerType, Value: value, Fields: fields}, visit)
	})
}

// readDeletion returns the type of reference and the key that a deletion object names. It reports false for any other object.
func readDeletion(object *Object) (deletedType string, key payload.Value, ok bool) {
	switch object.Type {
	case "ObjectDeletion":
		// The platform's own serializers write a typed reference.
		if reference, ok := payload.Last(object.Fields, "Ref"); ok {
			return typeOf(reference.Fields()), reference.Untyped(), true
		}
	case "УдалениеОбъекта":
		// EnterpriseData nests the reference some levels deep, in an element that is named after its type.
		for fields := object.Fields; len(fields) > 0; {
			last := fields[len(fields)-1]
			value := last.Untyped()
			if !value.IsRecord() {
				return string(last.Name), value, true
			}
			fields = value.Fields()
		}
	}
	return "", payload.Value{}, false
}

// DeletedTypes returns the names by which deletion objects refer to a type of object:
// CatalogRef.X for CatalogObject.X, and КонтрагентыСсылка for Справочник.Контрагенты.
func DeletedTypes(objectType string) []string {
	name := WithoutPrefix(objectType)
	platform := strings.Replace(name, "Object.", "Ref.", 1)
	enterpriseData := name[strings.LastIndex(name, ".")+1:] + "Ссылка"
	return []string{platform, enterpriseData}
}

// IsOwnReference reports whether a path leads to the reference by which deletion objects name the object itself.
func IsOwnReference(path string) bool {
	return strings.EqualFold(path, "Ref") || strings.EqualFold(path, "Ссылка") || strings.EqualFold(path, "КлючевыеСвойства/Ссылка")
}

// typeOf returns the type that a pair's #type or an element's xsi:type names, without its prefix.
func typeOf(fields []payload.Field) string {
	for _, field := range fields {
		if string(field.Name) == "#type" || field.XML != nil && string(field.Name) == "@type" {
			name, _ := field.Text() // A name that is not text matches nothing.
			return WithoutPrefix(string(name))
		}
	}
	return ""
}

// WithoutPrefix drops the namespace from a type's name, such as jcfg:CatalogObject.Goods.
func WithoutPrefix(name string) string { return name[strings.LastIndexAny(name, ":}")+1:] }
