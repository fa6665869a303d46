package form

import (
	"cmp"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
	"tidemark/internal/service/trial"
)

// RuleSet is the rules editor, with the sample message beside it.
type RuleSet struct {
	Head
	Name     string `schema:"name"`
	Timezone string `schema:"timezone"`
	// Objects is YAML, as in a configuration file.
	Objects string `schema:"objects"`

	Cluster string `schema:"cluster"`
	Topic   string `schema:"topic"`
	Key     string `schema:"key"`
	Body    string `schema:"body"`
	// Headers is the sample's, packed. Table is the one to draft a rule for.
	Headers string `schema:"headers"`
	Table   string `schema:"table"`
}

// RuleSetOf fills the form.
func RuleSetOf(r model.RuleSet) RuleSet {
	return RuleSet{Head: Head{ID: int64(r.ID), Version: directory.VersionOf(r)}, Name: r.Name, Timezone: r.Timezone, Objects: configfile.FormatObjects(r.Objects)}
}

// Model returns the rule set as it was typed.
func (f *RuleSet) Model() (r model.RuleSet, err error) {
	r = model.RuleSet{ID: model.RuleSetID(f.ID), Name: strings.TrimSpace(f.Name), Timezone: strings.TrimSpace(f.Timezone)}
	r.Objects, err = configfile.ParseObjects(f.Objects)
	return r, model.InField("objects", err)
}

// SetSample puts a real message in the sample's fields.
func (f *RuleSet) SetSample(sample trial.Sample) error {
	text, err := sample.Text()
	if err != nil {
		return err
	}
	f.Key = text.Key
	f.Body = text.Body
	f.Headers = string(text.Headers.Pack())
	return nil
}

// Sample is the message as it is typed.
func (f *RuleSet) Sample() trial.TextSample {
	headers, _ := model.UnpackHeaders([]byte(f.Headers)) // The field is hidden, and empty unless a real message filled it.
	return trial.TextSample{Topic: f.Topic, Key: f.Key, Body: f.Body, Headers: headers}
}

// AddDraft appends a drafted rule, with comments on what it could not match.
func (f *RuleSet) AddDraft(draft trial.Draft, say func(model.Phrase) string) {
	objects := strings.TrimLeft(strings.TrimRight(f.Objects, "\n")+"\n", "\n") + configfile.FormatObjects([]model.ObjectRule{draft.Rule})
	if len(draft.Unfilled) > 0 {
		objects += "# " + say(model.Say("Columns with no field: %v", strings.Join(draft.Unfilled, ", "))) + "\n"
	}
	if len(draft.Unused) > 0 {
		objects += "# " + say(model.Say("Fields with no column:")) + "\n"
	}
	for _, path := range draft.Unused {
		objects += "#   " + strings.ReplaceAll(path, "\n", " ") + "\n"
	}
	f.Objects = objects
	f.Name = cmp.Or(f.Name, f.Topic)
}
