package configfile

import (
	"context"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"tidemark/internal/model"
)

// conditions are written as {path: value, path: [value, value]}.
type conditions []model.Condition

// UnmarshalYAML implements yaml.NodeUnmarshalerContext.
func (c *conditions) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	pairs, ok := withoutAnchor(node).(ast.MapNode)
	if !ok {
		return refuseAt(node, model.Say("conditions are written as {path: value, path: [value, value]}"))
	}
	for pair := pairs.MapRange(); pair.Next(); {
		path, err := scalar(ctx, pair.Key())
		if err != nil {
			return err
		}
		items := []ast.Node{pair.Value()}
		if list, isList := withoutAnchor(pair.Value()).(*ast.SequenceNode); isList {
			items = list.Values
		}
		if len(items) == 0 {
			return refuseAt(pair.Value(), model.Say("an empty list matches nothing; give at least one value"))
		}
		condition := model.Condition{Path: composed(text(path))}
		if slices.ContainsFunc(*c, func(earlier model.Condition) bool { return earlier.Path == condition.Path }) {
			return refuseAt(pair.Key(), model.Say("%v has two conditions; give it one, with a list of values", condition.Path))
		}
		for _, item := range items {
			if item.Type() == ast.NullType {
				condition.Values = append(condition.Values, nil)
				continue
			}
			value, err := scalar(ctx, item)
			if err != nil {
				return err
			}
			condition.Values = append(condition.Values, new(composed(text(value))))
		}
		*c = append(*c, condition)
	}
	return nil
}

// MarshalYAML implements yaml.BytesMarshaler.
func (c conditions) MarshalYAML() ([]byte, error) {
	var pairs []string
	for _, condition := range c {
		var values []string
		for _, value := range condition.Values {
			if value == nil {
				values = append(values, "null")
			} else {
				values = append(values, text(*value).written())
			}
		}
		written := strings.Join(values, ", ")
		if len(values) > 1 {
			written = "[" + written + "]"
		}
		pairs = append(pairs, text(condition.Path).written()+": "+written)
	}
	return []byte("{" + strings.Join(pairs, ", ") + "}"), nil
}

// ParseConditions reads conditions as a form has them: in braces, or one on each line. ${NAME} stays as written.
func ParseConditions(source string) (_ []model.Condition, err error) {
	defer recoverFromParser(&err)
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	var parsed conditions
	if err := yaml.UnmarshalWithOptions([]byte(source), &parsed, yaml.Strict()); err != nil {
		return nil, model.Refuse(model.Invalid, "%v", withLineNumber(err))
	}
	return parsed, nil
}

// FormatConditions reverses ParseConditions, on one line.
func FormatConditions(written []model.Condition) string {
	if len(written) == 0 {
		return ""
	}
	source, _ := conditions(written).MarshalYAML() // It never fails.
	return string(source)
}

// deleteWhen is written either as a path, or as conditions.
type deleteWhen struct {
	path       text
	conditions conditions
}

// UnmarshalYAML implements yaml.NodeUnmarshalerContext.
func (d *deleteWhen) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	if _, isMap := withoutAnchor(node).(ast.MapNode); isMap {
		return d.conditions.UnmarshalYAML(ctx, node)
	}
	return d.path.UnmarshalYAML(ctx, node)
}

// IsZero tells the YAML library whether to leave the field out.
func (d *deleteWhen) IsZero() bool { return d == nil }

// MarshalYAML implements yaml.BytesMarshaler.
func (d *deleteWhen) MarshalYAML() ([]byte, error) {
	if len(d.conditions) > 0 {
		return d.conditions.MarshalYAML()
	}
	return d.path.MarshalYAML()
}
