package configfile_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory/configfile"
)

var keyring = secret.Keyring{Key: "a key for tests"}

func resolve(t *testing.T, source string, options configfile.Options, present *model.Directory) *model.Directory {
	t.Helper()
	file, err := configfile.Read(strings.NewReader(source), options)
	if err != nil {
		t.Fatal(err)
	}
	d, err := file.Resolve(present, keyring)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestTheEnvironmentIsReadOnlyWhenAskedFor(t *testing.T) {
	t.Setenv("WHO", "the process")
	const source = `rules: [{name: "${WHO} $${WHO}", objects: [{table: t, columns: {c: {default: "${WHO}", map: {a: "${WHO}"}}}}]}]`
	lookup := func(name string) (string, bool) { return "given", name == "WHO" }
	for want, options := range map[string]configfile.Options{"${WHO}": {}, "given": {LookupEnv: lookup}} {
		rules := resolve(t, source, options, &model.Directory{}).RuleSets[0]
		column := rules.Objects[0].Columns[0]
		if rules.Name != want+" ${WHO}" || *column.Default != want || *column.Map["a"] != want {
			t.Errorf("got %q, %q and %q, want %q in each", rules.Name, *column.Default, *column.Map["a"], want)
		}
	}

	objects, err := configfile.ParseObjects(`- {table: "${WHO}"}`)
	if err != nil || objects[0].Table != "${WHO}" {
		t.Errorf("the editor's rules give %+v, %v", objects, err)
	}
}

func TestAnyNameSurvivesWritingAndReading(t *testing.T) {
	unset := configfile.Options{LookupEnv: func(string) (string, bool) { return "", false }}
	for _, name := range []string{"007", "1.10", "null", "~", "true", "a: b #c", "${HOME}", "$${", "заказы", " padded ", "two\nlines", `"\`} {
		var written strings.Builder
		if err := configfile.Export(&model.Directory{Dispatchers: []model.Dispatcher{{Name: name}}}).Write(&written); err != nil {
			t.Fatal(err)
		}
		for _, options := range []configfile.Options{{}, unset} {
			if got := resolve(t, written.String(), options, &model.Directory{}).Dispatchers[0].Name; got != name {
				t.Errorf("%q comes back as %q from:\n%s", name, got, &written)
			}
		}
	}
}

func TestAnErrorGivesTheLineAndNoneOfTheFile(t *testing.T) {
	const source = "# a comment\r\nclusters:\r\n  - {name: a, parameters: {sasl.password: s3cret}, nodse: []}\r\n"
	_, err := configfile.Read(strings.NewReader(source), configfile.Options{})
	if err == nil || err.Error() != `line 3: unknown field "nodse"` {
		t.Errorf("got %v", err)
	}
}

func TestAStoredSecretStaysUnlessTheFileChangesIt(t *testing.T) {
	sealed, err := keyring.Seal("old")
	if err != nil {
		t.Fatal(err)
	}
	stored := model.Parameter{Key: "sasl.password", Sealed: sealed}
	present := &model.Directory{Clusters: []model.Cluster{{ID: 1, Name: "main", Parameters: model.Parameters{{Key: "client.id", Value: "x"}, stored}}}}
	for written, want := range map[string]model.Parameters{
		`{}`:                   {stored},
		`{sasl.password: old}`: {stored},
		`{sasl.password: new}`: {{Key: "sasl.password", Value: "new"}},
		`{sasl.password: ""}`:  {},
	} {
		got := resolve(t, "clusters: [{name: main, parameters: "+written+"}]", configfile.Options{}, present).Clusters[0].Parameters
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v", written, got, want)
		}
	}
}

func TestRulesSurviveFormattingAndParsing(t *testing.T) {
	want := []model.ObjectRule{{
		Type: "Документ.Заказ", Table: "app.orders", Key: []string{"id"}, Mode: "patch", DeleteWhen: "Пометка",
		Columns: []model.ColumnRule{
			{Column: "at", Path: "time", Epoch: "ms"},
			{Column: "id", Path: "@id", Default: new("")},
			{Column: "kind", Path: "../Вид", Map: map[string]*string{"001": new("a, b"), "true": new("1.10"), "x: y": new(""), "-": nil, "word": new("null")}},
		},
		Rows: []model.SectionRule{{
			Path: "Товары/Строка", Table: "app.lines",
			Parent:  []model.ParentLink{{Column: "order_id", Parent: "id"}},
			Columns: []model.ColumnRule{{Column: "n", Path: "$index"}},
		}},
	}}
	source := configfile.FormatObjects(want)
	got, err := configfile.ParseObjects(source)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v from:\n%s", got, err, source)
	}
}

func TestAnUnquotedPasswordThatLooksLikeSyntaxIsNotRepeated(t *testing.T) {
	for _, password := range []string{"*s3cret", "|s3cret", ">s3cret", "!!bool s3cret", "&s3cret", "!s3cret", "{s3cret}", "[s3cret]", "%s3cret"} {
		for _, text := range []string{
			"clusters:\n- name: a\n  parameters:\n    sasl.password: %s\n  nodes: [b]\n",
			"alerts:\n  telegram_token: %s\n  language: en\n",
		} {
			if _, err := configfile.Read(strings.NewReader(fmt.Sprintf(text, password)), configfile.Options{}); err != nil && strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%s: %v", password, err)
			}
		}
	}
}

func TestATaggedValueInThePlaceOfAListIsRefused(t *testing.T) {
	_, rulesErr := configfile.ParseObjects("[{table: t, key: !x id}]")
	_, fileErr := configfile.Read(strings.NewReader("clusters: !x a"), configfile.Options{})
	for _, err := range []error{rulesErr, fileErr} {
		if err == nil || !strings.Contains(err.Error(), "put it in quotes") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTwoConditionsOnOnePathAreRefused(t *testing.T) {
	if _, err := configfile.ParseConditions("{a, a}"); err == nil || !strings.Contains(err.Error(), "a has two conditions") {
		t.Errorf("got %v", err)
	}
}
