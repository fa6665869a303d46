package convert

import (
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// Draft is a first version of a rule, for a person to finish.
type Draft struct {
	Rule model.ObjectRule
	// Unfilled lists the columns that no field matched, and Unused the paths that no column did.
	Unfilled, Unused []string
}

// synonyms gives the names that 1C has for the commonest English column names, folded.
var synonyms = map[string][]string{
	"ref": {"ссылка"}, "id": {"ссылка", "ref"}, "number": {"номер"}, "date": {"дата"}, "name": {"наименование", "description"}, "code": {"код"},
	"total": {"сумма"}, "amount": {"сумма"}, "quantity": {"количество"}, "price": {"цена"}, "comment": {"комментарий"}, "inn": {"инн"},
}

// DraftRule matches a table, and those whose foreign keys refer to it, with the object in a body that suits it best.
func DraftRule(table Table, referrers []Referrer, catalog Catalog, text []byte) (Draft, error) {
	var (
		draft Draft
		paths []string
	)
	err := new(envelope.Reader).Objects(text, func(o envelope.Object) error {
		found := leafPaths(o.Value, "", nil)
		if columns := matchColumns(table, found, ""); paths == nil || len(columns) > len(draft.Rule.Columns) {
			draft.Rule, paths = model.ObjectRule{Type: o.Type, Table: table.Name, Columns: columns}, found
		}
		return nil
	})
	if err != nil {
		return draft, model.Refuse(model.Invalid, "%v", err)
	}
	filled := func(column string) bool {
		return slices.ContainsFunc(draft.Rule.Columns, func(c model.ColumnRule) bool { return c.Column == column })
	}
	for _, key := range table.UniqueKeys {
		if draft.Rule.Key == nil && !slices.ContainsFunc(key, func(column string) bool { return !filled(column) }) {
			draft.Rule.Key = key
		}
	}
	for _, c := range table.Columns {
		if !filled(c.Name) {
			draft.Unfilled = append(draft.Unfilled, c.Name)
		}
	}
	draft.Unused = withoutUsed(paths, "", draft.Rule.Columns)
	return draft, draft.addSections(referrers, catalog)
}

func (d *Draft) addSections(children []Referrer, catalog Catalog) error {
	for _, child := range children {
		if len(child.Links) != len(d.Rule.Key) || slices.ContainsFunc(child.Links, func(l model.ParentLink) bool { return !slices.Contains(d.Rule.Key, l.Parent) }) {
			continue
		}
		table, err := catalog(child.Table)
		if err != nil {
			return err
		}
		table.Columns = slices.DeleteFunc(table.Columns, func(c Column) bool {
			return slices.ContainsFunc(child.Links, func(l model.ParentLink) bool { return l.Column == c.Name })
		})
		best := model.SectionRule{Table: table.Name, Parent: child.Links}
		for _, path := range d.Unused {
			// A section's own fields lie directly under it.
			if end := strings.LastIndex(path, "/"); end > 0 {
				if columns := matchColumns(table, directlyUnder(d.Unused, path[:end+1]), path[:end+1]); len(columns) > len(best.Columns) {
					best.Path, best.Columns = path[:end], columns
				}
			}
		}
		if best.Path == "" {
			continue
		}
		d.Unused = withoutUsed(d.Unused, best.Path+"/", best.Columns)
		for _, c := range table.Columns {
			if slices.Contains([]string{"line", "lineno", "linenumber", "n"}, foldName(c.Name)) &&
				!slices.ContainsFunc(best.Columns, func(rule model.ColumnRule) bool { return rule.Column == c.Name }) {
				best.Columns = append(best.Columns, model.ColumnRule{Column: c.Name, Path: "$index"})
			}
		}
		d.Rule.Rows = append(d.Rule.Rows, best)
	}
	return nil
}

func directlyUnder(paths []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		rest, under := strings.CutPrefix(path, prefix)
		return !under || strings.Contains(rest, "/")
	})
}

func withoutUsed(paths []string, prefix string, used []model.ColumnRule) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(used, func(c model.ColumnRule) bool { return prefix+c.Path == path })
	})
}

// leafPaths lists the distinct paths that end in a plain value.
func leafPaths(value payload.Value, path string, paths []string) []string {
	const most = 300
	_ = value.EachItem(func(item payload.Value) error { // Nothing here fails.
		for _, field := range item.Fields() {
			paths = leafPaths(field.Value, strings.TrimPrefix(path+"/"+string(field.Name), "/"), paths)
		}
		if !item.IsRecord() && path != "" && len(paths) < most && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// matchColumns gives each column the shallowest path that ends in its name, without prefix.
func matchColumns(table Table, paths []string, prefix string) (columns []model.ColumnRule) {
	for _, c := range table.Columns {
		best := ""
		for _, path := range paths {
			name, last := foldName(c.Name), foldName(path[strings.LastIndex(path, "/")+1:])
			matches := name == last || name == foldName(strings.ReplaceAll(path, "/", "")) || slices.Contains(synonyms[name], last)
			if matches && (best == "" || strings.Count(path, "/") < strings.Count(best, "/")) {
				best = path
			}
		}
		if best != "" {
			columns = append(columns, model.ColumnRule{Column: c.Name, Path: strings.TrimPrefix(best, prefix)})
		}
	}
	return columns
}
