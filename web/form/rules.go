package form

import (
	"cmp"
	"strings"
	"time"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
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

// SetSample takes a message, with its body as it is after any schema.
func (f *RuleSet) SetSample(m model.Message, body []byte, encoding payload.Encoding) error {
	const largest = 1 << 20
	text, err := encoding.Text(body)
	if err != nil {
		return model.RefuseField("body", "%v", err)
	} else if len(text) > largest {
		return model.RefuseField("body", "this message is too large for the editor; try the rules from the consumer's form")
	}
	f.Key, f.Body, f.Headers = model.Storable(string(m.Key)), payload.Indented(text), string(m.Headers.Pack())
	return nil
}

// Sample is the message as it is typed. Its byte order mark overrides any encoding that its XML still declares.
func (f *RuleSet) Sample() (model.Message, error) {
	m := model.Message{ProducedAt: time.Now(), Body: []byte("\uFEFF" + f.Body)}
	if f.Key != "" {
		m.Key = []byte(f.Key)
	}
	m.Headers, _ = model.UnpackHeaders([]byte(f.Headers)) // A typed message has none.
	return m, model.Require("body", strings.TrimSpace(f.Body) != "")
}

// AddDraft appends a drafted rule, with comments on what it could not match.
func (f *RuleSet) AddDraft(draft convert.Draft, say func(model.Phrase) string) {
	source := strings.TrimLeft(strings.TrimRight(f.Objects, "\n")+"\n", "\n") + configfile.FormatObjects([]model.ObjectRule{draft.Rule})
	if len(draft.Unfilled) > 0 {
		source += "# " + say(model.Say("Columns with no field: %v", strings.Join(draft.Unfilled, ", "))) + "\n"
	}
	if len(draft.Unused) > 0 {
		source += "# " + say(model.Say("Fields with no column:")) + "\n"
	}
	for _, path := range draft.Unused {
		source += "#   " + strings.ReplaceAll(path, "\n", " ") + "\n"
	}
	f.Objects, f.Name = source, cmp.Or(f.Name, f.Topic)
}
