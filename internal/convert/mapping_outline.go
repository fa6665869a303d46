package convert

import (
	"path"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// The bounds of an outline, which is for a person to read.
const (
	mostOutlinedFields = 1000
	mostOutlinedItems  = 100
)

// outliner lists the fields of a message's objects as trees.
type outliner struct{ fields int }

// add merges a record's fields into those that its place in the tree has already.
func (o *outliner) add(parent *model.MessageField, record payload.Value) {
	fields := record.Fields()
	repeats := map[string]int{}
	for _, field := range fields {
		name := string(field.Name)
		// What 1C says of an object is not a field of it.
		if strings.HasPrefix(name, "#") {
			continue
		}
		own := o.fieldOf(parent, name)
		if own == nil {
			continue
		}
		own.IsList = own.IsList || field.Untyped().Opened().IsArray() || field.XML != nil && repeats[name] > 0
		_ = field.EachItem(func(item payload.Value) error { // The visitor never fails.
			repeats[name]++
			if repeats[name] <= mostOutlinedItems {
				o.addValue(own, item)
			}
			return nil
		})
		own.Items = max(own.Items, repeats[name])
	}
}

func (o *outliner) addValue(field *model.MessageField, value payload.Value) {
	if !value.IsRecord() && field.Example == "" {
		field.Example = shortened(value.Written())
		if text, err := value.Text(); err == nil && !value.IsNull() {
			field.Example = shortened(append([]byte{}, text...))
		}
	}
	o.add(field, value)
}

// fieldOf finds or adds a field. It returns nil once the outline is full.
func (o *outliner) fieldOf(parent *model.MessageField, name string) *model.MessageField {
	name = model.Storable(name)
	if i := slices.IndexFunc(parent.Fields, func(f *model.MessageField) bool { return f.Name == name }); i >= 0 {
		return parent.Fields[i]
	}
	if o.fields == mostOutlinedFields {
		parent.IsCut = true
		return nil
	}
	o.fields++
	field := &model.MessageField{Name: name, Path: strings.TrimPrefix(parent.Path+"/"+name, "/")}
	parent.Fields = append(parent.Fields, field)
	return field
}

// eachField visits the fields beneath one, each before its own.
func eachField(parent *model.MessageField, visit func(*model.MessageField)) {
	for _, field := range parent.Fields {
		visit(field)
		eachField(field, visit)
	}
}

// markUsed notes that a path, which starts at base, is read. Column is empty if it fills none.
func markUsed(object *model.MessageField, base string, s *selector, column string) {
	whole := path.Join(base, s.text)
	if s.text == "$body" {
		whole = "."
	} else if s.path == nil || s.scope != inObject {
		return
	}
	eachField(object, func(field *model.MessageField) {
		field.IsUsed = field.IsUsed || whole == "." || field.Path == whole || strings.HasPrefix(field.Path, whole+"/")
		if field.Path == whole && column != "" {
			field.Columns = append(field.Columns, column)
		}
	})
}

// choicesAt lists the paths from base to each field. Those that need not go up come first.
func choicesAt(object *model.MessageField, base string) []model.PathChoice {
	var within, outside []model.PathChoice
	eachField(object, func(field *model.MessageField) {
		choice := model.PathChoice{Path: pathFrom(base, field.Path), Field: field}
		if strings.HasPrefix(choice.Path, "..") {
			outside = append(outside, choice)
		} else {
			within = append(within, choice)
		}
	})
	return append(within, outside...)
}

// pathFrom returns the path that leads from one field of an object to another.
func pathFrom(base, target string) string {
	if base == "" || base == "." {
		return target
	}
	from := strings.Split(base, "/")
	to := strings.Split(target, "/")
	for len(from) > 0 && len(to) > 0 && from[0] == to[0] {
		from = from[1:]
		to = to[1:]
	}
	if len(from)+len(to) == 0 {
		return "."
	}
	return strings.Join(append(slices.Repeat([]string{".."}, len(from)), to...), "/")
}
