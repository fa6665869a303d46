package i18n

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidemark/internal/model"
)

// formatArgument says which argument of a function is a phrase's format.
var formatArgument = map[string]int{"Say": 0, "Refuse": 1, "RefuseField": 1, "t": 1}

var sqlSentence = regexp.MustCompile(`sentence\s+constant text := '(.*)';`)

// formatsInSource finds every format that the program can render, in Go and in migrations.
func formatsInSource(t *testing.T) map[string]bool {
	t.Helper()
	formats := map[string]bool{}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && entry.Name() != "..":
			return fs.SkipDir
		case strings.HasSuffix(path, ".sql"):
			text, err := os.ReadFile(path)
			for _, match := range sqlSentence.FindAllSubmatch(text, -1) {
				formats[string(match[1])] = true
			}
			return err
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			return addGoFormats(path, formats)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return formats
}

func addGoFormats(path string, formats map[string]bool) error {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	for node := range ast.Preorder(file) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		name, _ := call.Fun.(*ast.Ident)
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			name = selector.Sel
		}
		if name == nil {
			continue
		}
		if index, says := formatArgument[name.Name]; says && index < len(call.Args) {
			if literal, ok := call.Args[index].(*ast.BasicLit); ok {
				format, _ := strconv.Unquote(literal.Value)
				formats[format] = true
			}
		}
	}
	return nil
}

var (
	verb   = regexp.MustCompile(`%(\[\d\])?[vs]`)
	letter = regexp.MustCompile(`\pL`)
)

func TestTheRussianCatalogueIsComplete(t *testing.T) {
	formats := formatsInSource(t)
	for _, format := range slices.Sorted(maps.Keys(formats)) {
		translated, ok := russian()[format]
		switch {
		case !ok && letter.MatchString(verb.ReplaceAllString(format, "")):
			t.Errorf("missing: %q", format)
		case ok && len(verb.FindAllString(translated, -1)) != len(verb.FindAllString(format, -1)):
			t.Errorf("%q and %q take different arguments", format, translated)
		}
	}
	for format := range russian() {
		if !formats[format] {
			t.Errorf("unused: %q", format)
		}
	}
}

func TestPhrasesWithinPhrasesAreTranslated(t *testing.T) {
	phrase := model.Say("Created: %v", model.Bus{Name: "Stop"}.Title())
	if got, want := Russian.Render(phrase), "Создано: шина Stop"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheUsersChoiceBeatsTheBrowsers(t *testing.T) {
	for _, c := range []struct {
		chosen, accepted string
		want             Language
	}{
		{"", "", English}, {"", "ru-RU,ru;q=0.9,en;q=0.8", Russian}, {"en", "ru", English}, {"ru", "de", Russian}, {"nonsense!", "de", English},
	} {
		if got := Choose(c.chosen, c.accepted); got != c.want {
			t.Errorf("Choose(%q, %q) = %v, want %v", c.chosen, c.accepted, got, c.want)
		}
	}
}

func TestFormat1ReasonsAreTranslatedAsFarAsTheyAreTidemarks(t *testing.T) {
	for stored, want := range map[string]string{
		"Message already processed": "Сообщение уже обработано",
		"field Name does not fit column n (numeric(5,2)): numeric field overflow; the value is 100%": "поле Name не подходит для колонки n (numeric(5,2)): numeric field overflow; значение: 100%",
		"the handler's own words": "the handler's own words",
	} {
		if got := Russian.Reason(model.NewReason(model.ReasonText, stored)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
