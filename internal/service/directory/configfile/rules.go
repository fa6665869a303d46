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
	Name        text          `yaml:"name"`
	Envelope    text          `yaml:"envelope,omitempty"`
	Timezone    text          `yaml:"timezone,omitempty"`
	KeyFormat   text          `yaml:"key_format,omitempty"`
	EmptyValues text          `yaml:"empty_values,omitempty"`
	Decimal     text          `yaml:"decimal,omitempty"`
	DateOrder   text          `yaml:"date_order,omitempty"`
	Objects     []objectEntry `yaml:"objects"`
}

func (e rulesEntry) conventions() model.Conventions {
	return model.Conventions{
		Envelope: model.Envelope(e.Envelope), KeyFormat: model.KeyFormat(e.KeyFormat), EmptyValues: model.EmptyValues(e.EmptyValues),
		Decimal: string(e.Decimal), DateOrder: model.DateOrder(e.DateOrder),
	}
}

func exportRules(r model.RuleSet) rulesEntry {
	return rulesEntry{
		Name: text(r.Name), Envelope: text(r.Envelope), Timezone: text(r.Timezone), KeyFormat: text(r.KeyFormat),
		EmptyValues: text(r.EmptyValues), Decimal: text(r.Decimal), DateOrder: text(r.DateOrder), Objects: exportObjects(r.Objects),
	}
}

type objectEntry struct {
	Type         text           `yaml:"type,omitempty"`
	When         conditions     `yaml:"when,omitempty"`
	Root         text           `yaml:"root,omitempty"`
	Table        text           `yaml:"table,omitempty"`
	Create       flag           `yaml:"create,omitempty"`
	Key          []text         `yaml:"key,omitempty,flow"`
	Merge        flag           `yaml:"merge,omitempty"`
	Mode         text           `yaml:"mode,omitempty"`
	Version      text           `yaml:"version,omitempty"`
	InsertOnly   []text         `yaml:"insert_only,omitempty,flow"`
	DeleteWhen   *deleteWhen    `yaml:"delete_when,omitempty"`
	DeletionType text           `yaml:"deletion_type,omitempty"`
	OnTombstone  text           `yaml:"on_tombstone,omitempty"`
	MatchRest    flag           `yaml:"match_rest,omitempty"`
	Columns      columnEntries  `yaml:"columns,omitempty"`
	Rows         []sectionEntry `yaml:"rows,omitempty"`
}

type sectionEntry struct {
	Path      text           `yaml:"path"`
	Table     text           `yaml:"table"`
	Parent    mapping        `yaml:"parent,omitempty,flow"`
	MatchRest flag           `yaml:"match_rest,omitempty"`
	Columns   columnEntries  `yaml:"columns,omitempty"`
	Rows      []sectionEntry `yaml:"rows,omitempty"`
}

type columnEntries map[string]columnEntry

// columnEntry is written either as a bare path, or as a mapping of these fields.
type columnEntry struct {
	Path     text         `yaml:"path,omitempty"`
	Epoch    text         `yaml:"epoch,omitempty"`
	Default  *text        `yaml:"default"`
	Map      valueMap     `yaml:"map,omitempty"`
	Unmapped text         `yaml:"unmapped,omitempty"`
	Required flag         `yaml:"required,omitempty"`
	SQL      text         `yaml:"sql,omitempty"`
	Lookup   *lookupEntry `yaml:"lookup,omitempty"`
}

type lookupEntry struct {
	Table   text `yaml:"table"`
	By      text `yaml:"by"`
	Take    text `yaml:"take"`
	Missing text `yaml:"missing"`
}

// UnmarshalYAML implements yaml.NodeUnmarshalerContext. It takes the null in "missing: null" for the word.
func (l *lookupEntry) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	type fields lookupEntry
	err := yaml.NewDecoder(bytes.NewReader(nil), yaml.Strict()).DecodeFromNodeContext(ctx, node, (*fields)(l))
	if pairs, ok := withoutAnchor(node).(ast.MapNode); ok {
		for pair := pairs.MapRange(); pair.Next(); {
			if pair.Key().GetToken().Value == "missing" && pair.Value().Type() == ast.NullType {
				l.Missing = text(model.MissingNull)
			}
		}
	}
	return err
}

func (l *lookupEntry) written() string {
	fields := "table: " + l.Table.written() + ", by: " + l.By.written() + ", take: " + l.Take.written()
	if l.Missing != "" {
		fields += ", missing: " + l.Missing.written()
	}
	return "{" + fields + "}"
}

func withoutAnchor(node ast.Node) ast.Node {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		return anchor.Value
	}
	return node
}

// UnmarshalYAML implements yaml.NodeUnmarshalerContext.
func (c *columnEntry) UnmarshalYAML(ctx context.Context, node ast.Node) error {
	node = withoutAnchor(node)
	if _, long := node.(ast.MapNode); !long {
		return c.Path.UnmarshalYAML(ctx, node)
	}
	type fields columnEntry
	return yaml.NewDecoder(bytes.NewReader(nil), yaml.Strict()).DecodeFromNodeContext(ctx, node, (*fields)(c))
}

// MarshalYAML implements yaml.BytesMarshaler.
func (c columnEntry) MarshalYAML() ([]byte, error) {
	if c.Epoch == "" && c.Default == nil && len(c.Map) == 0 && !bool(c.Required) && c.SQL == "" && c.Lookup == nil {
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
	if c.Unmapped != "" {
		fields = append(fields, "unmapped: "+c.Unmapped.written())
	}
	if c.SQL != "" {
		fields = append(fields, "sql: "+c.SQL.written())
	}
	if c.Lookup != nil {
		fields = append(fields, "lookup: "+c.Lookup.written())
	}
	if c.Required {
		fields = append(fields, "required: true")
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
		rule := model.ColumnRule{
			Column: name, Path: composed(c.Path), Epoch: string(c.Epoch), Default: (*string)(c.Default), Map: c.Map,
			Unmapped: model.Unmapped(c.Unmapped), Required: bool(c.Required), SQL: string(c.SQL),
		}
		if l := c.Lookup; l != nil {
			rule.Lookup = &model.Lookup{Table: string(l.Table), By: string(l.By), Take: string(l.Take), Missing: model.Missing(l.Missing)}
		}
		rules = append(rules, rule)
	}
	return rules
}

func exportColumns(rules []model.ColumnRule) columnEntries {
	entries := columnEntries{}
	for _, c := range rules {
		entry := columnEntry{
			Path: text(c.Path), Epoch: text(c.Epoch), Default: (*text)(c.Default), Map: c.Map,
			Unmapped: text(c.Unmapped), Required: flag(c.Required), SQL: text(c.SQL),
		}
		if l := c.Lookup; l != nil {
			entry.Lookup = &lookupEntry{Table: text(l.Table), By: text(l.By), Take: text(l.Take), Missing: text(l.Missing)}
		}
		entries[c.Column] = entry
	}
	return entries
}

func resolveObjects(entries []objectEntry) (rules []model.ObjectRule) {
	for _, o := range entries {
		deletes := valueOr(o.DeleteWhen, deleteWhen{})
		rules = append(rules, model.ObjectRule{
			Type: composed(o.Type), When: o.When, Root: composed(o.Root), Table: string(o.Table), Create: bool(o.Create),
			Key: convertAll[string](o.Key), Merge: bool(o.Merge), Mode: model.Mode(o.Mode),
			Version: string(o.Version), InsertOnly: convertAll[string](o.InsertOnly),
			DeleteWhen: composed(deletes.path), DeleteIf: deletes.conditions, DeletionType: composed(o.DeletionType), OnTombstone: model.OnTombstone(o.OnTombstone),
			Columns: o.Columns.resolve(), MatchRest: bool(o.MatchRest), Rows: resolveSections(o.Rows),
		})
	}
	return rules
}

func resolveSections(entries []sectionEntry) (rules []model.SectionRule) {
	for _, s := range entries {
		section := model.SectionRule{
			Path: composed(s.Path), Table: string(s.Table), Columns: s.Columns.resolve(), MatchRest: bool(s.MatchRest), Rows: resolveSections(s.Rows),
		}
		for _, column := range slices.Sorted(maps.Keys(s.Parent)) {
			section.Parent = append(section.Parent, model.ParentLink{Column: column, Parent: string(s.Parent[column])})
		}
		rules = append(rules, section)
	}
	return rules
}

func exportObjects(rules []model.ObjectRule) (entries []objectEntry) {
	for _, o := range rules {
		entry := objectEntry{
			Type: text(o.Type), When: o.When, Root: text(o.Root), Table: text(o.Table), Create: flag(o.Create),
			Key: convertAll[text](o.Key), Merge: flag(o.Merge), Mode: text(o.Mode),
			Version: text(o.Version), InsertOnly: convertAll[text](o.InsertOnly),
			DeletionType: text(o.DeletionType), OnTombstone: text(o.OnTombstone),
			Columns: exportColumns(o.Columns), MatchRest: flag(o.MatchRest), Rows: exportSections(o.Rows),
		}
		if o.DeleteWhen != "" || len(o.DeleteIf) > 0 {
			entry.DeleteWhen = &deleteWhen{path: text(o.DeleteWhen), conditions: o.DeleteIf}
		}
		entries = append(entries, entry)
	}
	return entries
}

func exportSections(rules []model.SectionRule) (entries []sectionEntry) {
	for _, s := range rules {
		parent := mapping{}
		for _, link := range s.Parent {
			parent[link.Column] = text(link.Parent)
		}
		entries = append(entries, sectionEntry{
			Path: text(s.Path), Table: text(s.Table), Parent: parent,
			Columns: exportColumns(s.Columns), MatchRest: flag(s.MatchRest), Rows: exportSections(s.Rows),
		})
	}
	return entries
}

// ParseObjects reads a rule set's objects as the console's editor has them. ${NAME} stays as written.
func ParseObjects(source string) (_ []model.ObjectRule, err error) {
	defer recoverFromParser(&err)
	var entries []objectEntry
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	if nestsTooDeeply([]byte(source)) {
		return nil, model.Refuse(model.Invalid, "the rules nest more than %v levels deep; check that their brackets are closed", maxNesting)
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
