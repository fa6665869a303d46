//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/cli"
	"tidemark/internal/dev/testenv"
)

var (
	shellWord      = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	exampleComment = regexp.MustCompile(`(?m) +# .*$`)
	yamlFileName   = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	// tableRule is the line that psql draws under a result's header.
	tableRule = regexp.MustCompile(`(?m)^-[-+]*\n`)
)

// learner follows a page from top to bottom, as a person would. It saves each YAML example under the name in its first
// line, and runs the SQL and the commands. A text example is what the step before it must print.
type learner struct {
	*testing.T
	databaseURL string
	// dir holds the saved files and the secret key.
	dir string
	// addresses puts the test's own servers in place of those that the page names.
	addresses *strings.Replacer
}

func (l learner) follow(page string) {
	l.Helper()
	var (
		printed string
		// lookAgain repeats the last step. It is nil if that step changes something.
		lookAgain func() string
	)
	for _, block := range fencedBlock.FindAllStringSubmatch(readPage(l.T, page), -1) {
		text := l.addresses.Replace(block[2])
		switch block[1] {
		case "yaml":
			name := yamlFileName.FindStringSubmatch(text)
			if name == nil {
				l.Fatalf("%s: this example does not begin with its file's name:\n%s", page, text)
			}
			l.save(name[1], text)
		case "sql":
			printed = l.runSQL(text)
			lookAgain = nil
			if strings.HasPrefix(text, "select ") {
				lookAgain = func() string { return l.runSQL(text) }
			}
		case "sh":
			for line := range strings.Lines(exampleComment.ReplaceAllString(text, "")) {
				printed = l.runCommand(strings.TrimSpace(line))
				lookAgain = nil
				if strings.HasPrefix(line, "tidemark messages ") {
					lookAgain = func() string { return l.runCommand(line) }
				}
			}
		case "text":
			// A started bus works in the background, so a person may have to look twice.
			testenv.Eventually(l, func() error {
				if matchesExample(printed, text) {
					return nil
				}
				err := fmt.Errorf("%s shows:\n%s\nbut the step printed:\n%s", page, text, printed)
				if lookAgain == nil {
					l.Fatal(err)
				}
				printed = lookAgain()
				return err
			})
		}
	}
}

// matchesExample compares output with an example of it. Spacing does not count, and … stands for any part of a line.
func matchesExample(printed, example string) bool {
	squeeze := func(text string) (squeezed string) {
		for line := range strings.Lines(text) {
			squeezed += strings.Join(strings.Fields(line), " ") + "\n"
		}
		return squeezed
	}
	pattern := regexp.QuoteMeta(squeeze(tableRule.ReplaceAllString(example, "")))
	return regexp.MustCompile("^" + strings.ReplaceAll(pattern, "…", ".*") + "$").MatchString(squeeze(printed))
}

func (l learner) save(name, text string) {
	l.Helper()
	testenv.Require(l, os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o600))
}

// runSQL returns the last statement's result, with its header and with bars between values, as psql prints it.
func (l learner) runSQL(sql string) string {
	l.Helper()
	conn, err := pgconn.Connect(l.Context(), l.databaseURL)
	testenv.Require(l, err)
	defer conn.Close(l.Context())
	results, err := conn.Exec(l.Context(), sql).ReadAll()
	if err != nil {
		l.Fatalf("%s\n%v", sql, err)
	}
	last := results[len(results)-1]
	var names []string
	for _, field := range last.FieldDescriptions {
		names = append(names, field.Name)
	}
	lines := []string{strings.Join(names, " | ")}
	for _, row := range last.Rows {
		var values []string
		for _, value := range row {
			values = append(values, string(value))
		}
		lines = append(lines, strings.Join(values, " | "))
	}
	return strings.Join(lines, "\n")
}

// runCommand runs one line of a shell example in this process, and returns its standard output.
func (l learner) runCommand(line string) string {
	l.Helper()
	switch line {
	case "tar -xzf tidemark-*.tar.gz", "mkdir -p ~/.local/bin", "cp tidemark-*/tidemark ~/.local/bin",
		"GOBIN=~/.local/bin go install ./cmd/tidemark", "export PATH=~/.local/bin:$PATH",
		"tidemark demo --data-dir /tmp/tidemark-tutorial",
		"export TIDEMARK_DATABASE_URL=$(cat /tmp/tidemark-tutorial/database-url)",
		`psql "$(cat /tmp/tidemark-tutorial/database-url)"`:
		// The test has done the same for itself, in a directory of its own.
		return ""
	}
	command, redirect, isRedirected := strings.Cut(line, " > ")
	words := shellWord.FindAllString(command, -1)
	if words[0] != "tidemark" {
		l.Fatalf("the test cannot follow this line: %s", line)
	}
	for i, word := range words {
		switch {
		case strings.HasSuffix(word, ".yaml"):
			words[i] = filepath.Join(l.dir, word)
		case word[0] == '\'' || word[0] == '"':
			words[i] = word[1 : len(word)-1]
		}
	}
	var out, errOut testenv.Output
	words = append(words, "--database-url", l.databaseURL, "--data-dir", l.dir)
	if status := cli.Run(l.Context(), words[1:], cli.Streams{Out: &out, Err: &errOut}); status != 0 {
		l.Fatalf("%s: exit status %d\n%s%s", line, status, &out, &errOut)
	}
	if isRedirected {
		l.save(redirect, out.String())
	}
	return out.String()
}

func TestTheTutorialAndThenTheRecipesPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	var posts atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost && request.URL.Path == "/kafka/products" {
			posts.Add(1)
		}
	}))
	defer site.Close()
	dataDir := t.TempDir()
	spawnEmbedded(t, "demo", dataDir)
	databaseURL, err := os.ReadFile(filepath.Join(dataDir, "database-url"))
	testenv.Require(t, err)

	l := learner{T: t, databaseURL: strings.TrimSpace(string(databaseURL)), dir: t.TempDir(), addresses: strings.NewReplacer("http://127.0.0.1:8090", site.URL)}
	l.follow("docs/tutorial.md")
	l.follow("docs/recipes.md")
	if got := posts.Load(); got != 5 {
		t.Errorf("the HTTP service got %d of the tutorial's 5 messages", got)
	}
}

func TestTheKafkaConnectPageTakesOverWhereTheConnectorStopped(t *testing.T) {
	r := onKfake(t)
	r.createTopic("customers", 1)
	customer := func(id int, name string) {
		const schema = `{"type":"struct","fields":[{"field":"fullName","type":"string"},{"field":"city","type":"string"}]}`
		record := records(fmt.Sprintf(`{"schema":%s,"payload":{"fullName":%q,"city":"Oslo"}}`, schema, name))[0]
		record.Topic = "customers"
		record.Key = fmt.Appendf(nil, `{"schema":{"type":"int64"},"payload":%d}`, id)
		if name == "" {
			record.Value = nil
		}
		r.produce(record)
	}
	customer(1, "Read by the connector")
	customer(2, "Ada")
	customer(3, "Deleted next")
	customer(3, "")
	var committed kadm.Offsets
	committed.AddOffset("customers", 0, 1, -1)
	r.check(r.kadm.CommitAllOffsets(t.Context(), "connect-customers-sink", committed))

	l := learner{T: t, databaseURL: r.database.URL, dir: r.dataDir, addresses: strings.NewReplacer("127.0.0.1:9092", r.address)}
	l.follow("docs/kafka-connect.md")
	r.expect(`select * from public.customers`, "2 Ada Oslo crm")
}

func TestTheRussianPagesHaveTheExamplesOfTheEnglish(t *testing.T) {
	t.Parallel()
	// Only a comment at the end of a line may be translated.
	examplesOf := func(page string) string {
		return exampleComment.ReplaceAllString(strings.Join(fencedBlock.FindAllString(readPage(t, page), -1), "\n"), "")
	}
	for _, page := range []string{"README", "docs/concepts", "docs/tutorial"} {
		english := examplesOf(page + ".md")
		russian := examplesOf(page + ".ru.md")
		if russian != english {
			t.Errorf("%s.ru.md has:\n%s\nbut %[1]s.md has:\n%[3]s", page, russian, english)
		}
	}
}
