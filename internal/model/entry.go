package model

// Entry is anything in the directory.
type Entry interface {
	// Title names the entry in errors and in the journal.
	Title() Phrase
}

// Title implements Entry.
func (c Cluster) Title() Phrase { return Say("cluster %v", c.Name) }

// Title implements Entry.
func (b Bus) Title() Phrase { return Say("bus %v", b.Name) }

// Title implements Entry.
func (d Dispatcher) Title() Phrase { return Say("dispatcher %v", d.Name) }

// Title implements Entry.
func (c Consumer) Title() Phrase { return Say("consumer %v", c.Name) }

// Title implements Entry.
func (r RuleSet) Title() Phrase { return Say("rule set %v", r.Name) }

// Title implements Entry.
func (m Module) Title() Phrase { return Say("module %v", m.Name) }

// Title implements Entry.
func (s Subscription) Title() Phrase { return Say("topic %v", s.Topic) }
