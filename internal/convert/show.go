package convert

import (
	"slices"

	"tidemark/internal/model"
)

// Show lists what Apply writes, for a person who is trying rules out.
func (r *Rows) Show() []model.Effect {
	var effects []model.Effect
	for _, row := range r.rows {
		t, action := row.target, model.Say("rows are added")
		shown := t.key
		switch {
		case row.delete:
			action = model.Say("rows are deleted by key")
		case t.upserts:
			action = model.Say("rows are added, or updated by key")
		}
		if !row.delete {
			shown = nil
			for _, c := range t.table.Columns {
				if i := t.indexOf(c.Name); i >= 0 {
					shown = append(shown, i)
				}
			}
		}
		var (
			names  []string
			values []model.Shown
		)
		for _, i := range shown {
			cell := r.cellsOf(row)[i]
			names, values = append(names, t.columns[i].Name), append(values, model.Shown{Text: string(cell.text), Null: cell.text == nil, Absent: !cell.present})
		}
		at := slices.IndexFunc(effects, func(e model.Effect) bool {
			return e.Table == t.table.Name && e.Action.Format == action.Format && slices.Equal(e.Columns, names)
		})
		if at < 0 {
			at, effects = len(effects), append(effects, model.Effect{Table: t.table.Name, Action: action, Columns: names})
		}
		if effects[at].Count++; len(effects[at].Rows) < model.MostShown {
			effects[at].Rows = append(effects[at].Rows, values)
		}
	}
	return effects
}
