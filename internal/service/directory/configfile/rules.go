package configfile

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"tidemark/internal/model"
)

type rulesEntry struct {
	Name     text          `yaml:"name"`
	Timezone text          `yaml:"timezone,omitempty"`
	Objects  []objectEntry `yaml:"objects"`
}

type objectEntry struct {
	Type         text           `yaml:"type,omitempty"`
	Table        text           `yaml:"table"`
	Key          []text         `yaml:"key,omitempty,flow"`
	Mode         text           `yaml:"mode,omitempty"`
	DeleteWhen   text           `yaml:"delete_when,omitempty"`
	DeletionType text           `yaml:"deletion_type,omitempty"`
	OnTombstone  text           `yaml:"on_tombstone,omitempty"`
	Columns      columnEntries  `yaml:"columns,omitempty"`
	Rows         []sectionEntry `yaml:"rows,omitempty"`
}

type sectionEntry struct {
	Path    text          `yaml:"path"`
	Table   text          `yaml:"table"`
	Parent  mapping       `yaml:"parent,omitempty,flow"`
	Columns columnEntries `yaml:"columns,omitempty"`
}

type columnEntries map[string]columnEntry

// columnEntry is written either as a bare path, or as a mapping of these fields.
type columnEntry struct {
	Path    text     `yaml:"path,omitempty"`
	Epoch   text     `yaml:"epoch,omitempty"`
	Default *text    `yaml:"default"`
	Map     valueMap `yaml:"map,omitempty"`
}

// UnmarshalYAML implements yaml.NodeUnmarshalerContext.
func (c *columnEntry) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		node = anchor.Value
	}
	if _, long := node.(ast.MapNode); !long {
		return c.Path.UnmarshalYAML(ctx, node)
	}
	type fields columnEntry
	return yaml.NewDecoder(bytes.NewReader(nil), yaml.Strict()).DecodeFromNodeContext(ctx, node, (*fields)(c))
}

// MarshalYAML implements yaml.BytesMarshaler.
func (c columnEntry) MarshalYAML() ([]byte, error) {
	if c.Epoch == "" && c.Default == nil && len(c.Map) == 0 {
		return c.Path.MarshalYAML()
	}
	var fields, pairs []string
	for _, from := range slices.Sorted(maps.Keys(c.Map)) {
		to := "null"
		if c.Map[from] != nil {
			to = text(*c.Map[from]).written()
		}
		pairs = append(pairs, text(from).written()+": "+to)
	}
	if c.Path != "" {
		fields = append(fields, "path: "+c.Path.written())
	}
	if c.Epoch != "" {
		fields = append(fields, "epoch: "+c.Epoch.written())
	}
	if c.Default != nil {
		fields = append(fields, "default: "+c.Default.written())
	}
	if pairs != nil {
		fields = append(fields, "map: {"+strings.Join(pairs, ", ")+"}")
	}
	return []byte("{" + strings.Join(fields, ", ") + "}"), nil
}

// valueMap keeps its keys as they were written, so that 001 is not 1. Nil is null.
type valueMap map[string]*string

// UnmarshalYAML implements yaml.NodeUnmarshalerContext.
func (m *valueMap) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	pairs, ok := node.(ast.MapNode)
	if !ok {
		return refuseAt(node, model.Say("a map is written as {from: to, from: to}"))
	}
	*m = valueMap{}
	for pair := pairs.MapRange(); pair.Next(); {
		from, err := scalar(ctx, pair.Key())
		if err != nil {
			return err
		}
		var to *string
		if pair.Value().Type() != ast.NullType {
			written, err := scalar(ctx, pair.Value())
			if err != nil {
				return err
			}
			to = &written
		}
		(*m)[composed(text(from))] = to
	}
	return nil
}

// composed puts a name in Unicode's composed form (NFC), which messages use. Text copied on a Mac can have й as
// two characters, which would silently match nothing.
func composed(name text) string { return norm.NFC.String(string(name)) }

func (entries columnEntries) resolve() (rules []model.ColumnRule) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		c := entries[name]
		rules = append(rules, model.ColumnRule{Column: name, Path: composed(c.Path), Epoch: string(c.Epoch), Default: (*string)(c.Default), Map: c.Map})
	}
	return rules
}

func exportColumns(rules []model.ColumnRule) columnEntries {
	entries := columnEntries{}
	for _, c := range rules {
		entries[c.Column] = columnEntry{Path: text(c.Path), Epoch: text(c.Epoch), Default: (*text)(c.Default), Map: c.Map}
	}
	return entries
}

func resolveObjects(entries []objectEntry) (rules []model.ObjectRule) {
	for _, o := range entries {
		rule := model.ObjectRule{
			Type: composed(o.Type), Table: string(o.Table), Key: convertAll[string](o.Key), Mode: model.Mode(o.Mode),
			DeleteWhen: composed(o.DeleteWhen), DeletionType: composed(o.DeletionType), OnTombstone: model.OnTombstone(o.OnTombstone),
			Columns: o.Columns.resolve(),
		}
		for _, s := range o.Rows {
			section := model.SectionRule{Path: composed(s.Path), Table: string(s.Table), Columns: s.Columns.resolve()}
			for _, column := range slices.Sorted(maps.Keys(s.Parent)) {
				section.Parent = append(section.Parent, model.ParentLink{Column: column, Parent: string(s.Parent[column])})
			}
			rule.Rows = append(rule.Rows, section)
		}
		rules = append(rules, rule)
	}
	return rules
}

func exportObjects(rules []model.ObjectRule) (entries []objectEntry) {
	for _, o := range rules {
		entry := objectEntry{
			Type: text(o.Type), Table: text(o.Table), Key: convertAll[text](o.Key), Mode: text(o.Mode),
			DeleteWhen: text(o.DeleteWhen), DeletionType: text(o.DeletionType), OnTombstone: text(o.OnTombstone),
			Columns: exportColumns(o.Columns),
		}
		for _, s := range o.Rows {
			parent := mapping{}
			for _, link := range s.Parent {
				parent[link.Column] = text(link.Parent)
			}
			entry.Rows = append(entry.Rows, sectionEntry{Path: text(s.Path), Table: text(s.Table), Parent: parent, Columns: exportColumns(s.Columns)})
		}
		entries = append(entries, entry)
	}
	return entries
}

// ParseObjects reads a rule set's objects as the console's editor has them. ${NAME} stays as written.
func ParseObjects(source string) ([]model.ObjectRule, error) {
	var entries []objectEntry
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	if err := yaml.UnmarshalWithOptions([]byte(source), &entries, yaml.Strict()); err != nil {
		return nil, model.Refuse(model.Invalid, "%v", withLineNumber(err))
	}
	return resolveObjects(entries), nil
}

// FormatObjects reverses ParseObjects.
func FormatObjects(rules []model.ObjectRule) string {
	if len(rules) == 0 {
		return ""
	}
	source, _ := yaml.Marshal(exportObjects(rules)) // These types always encode.
	return string(source)
}

// FormatObjectInline writes one object on a single line, as the journal shows it.
func FormatObjectInline(rule model.ObjectRule) string {
	entry := exportObjects([]model.ObjectRule{rule})[0]
	source, _ := yaml.MarshalWithOptions(entry, yaml.Flow(true)) // These types always encode.
	return strings.TrimSpace(string(source))
}
