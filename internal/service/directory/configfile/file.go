// Package configfile reads and writes the directory as YAML: the file of `tidemark apply` and `tidemark export`,
// and the syntax of rules, which the console's editor shares. It stores nothing and does not validate entries;
// package directory does both.
package configfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/internal/model"
)

// maxFileBytes is the largest configuration file that is read.
const maxFileBytes = 10 << 20

// File is a configuration file.
type File struct {
	Clusters    []clusterEntry    `yaml:"clusters,omitempty"`
	Buses       []busEntry        `yaml:"buses,omitempty"`
	Dispatchers []dispatcherEntry `yaml:"dispatchers,omitempty"`
	Modules     []moduleEntry     `yaml:"modules,omitempty"`
	Rules       []rulesEntry      `yaml:"rules,omitempty"`
	Settings    *settingsEntry    `yaml:"settings,omitempty"`
	Alerts      *alertsEntry      `yaml:"alerts,omitempty"`
}

type clusterEntry struct {
	Name       text    `yaml:"name"`
	Nodes      []text  `yaml:"nodes,flow"`
	Parameters mapping `yaml:"parameters,omitempty"`
}

type busEntry struct {
	Name             text    `yaml:"name"`
	Cluster          text    `yaml:"cluster"`
	GroupID          text    `yaml:"group_id"`
	Schedule         text    `yaml:"schedule,omitempty"`
	PastEnd          text    `yaml:"past_end"`
	PublishPositions flag    `yaml:"publish_positions"`
	TimeLagLimit     text    `yaml:"time_lag_limit,omitempty"`
	Parameters       mapping `yaml:"parameters,omitempty"`
}

type dispatcherEntry struct {
	Name              text            `yaml:"name"`
	TransportThreads  *number         `yaml:"transport_threads"`
	ProcessingThreads *number         `yaml:"processing_threads"`
	Consumers         []consumerEntry `yaml:"consumers,omitempty"`
	Producers         []producerEntry `yaml:"producers,omitempty"`
}

type consumerEntry struct {
	Name          text    `yaml:"name"`
	Cluster       text    `yaml:"cluster"`
	GroupID       text    `yaml:"group_id"`
	WaitTimeoutMS *number `yaml:"wait_timeout_ms"`
	Binary        flag    `yaml:"binary"`
	Idempotent    flag    `yaml:"idempotent"`
	Order         text    `yaml:"order"`
	RetryFor      text    `yaml:"retry_for,omitempty"`
	Retention     *span   `yaml:"retention,omitempty"`
	// A block that is left out stays as it is, so that applying a file never undoes an operator's block.
	ReadingBlocked    *flag        `yaml:"reading_blocked,omitempty"`
	ProcessingBlocked *flag        `yaml:"processing_blocked,omitempty"`
	Parameters        mapping      `yaml:"parameters,omitempty"`
	Topics            []topicEntry `yaml:"topics,omitempty"`
}

type topicEntry struct {
	Topic      text             `yaml:"topic"`
	Start      text             `yaml:"start"`
	Encoding   text             `yaml:"encoding"`
	Decode     flag             `yaml:"decode,omitempty"`
	Handler    *handlerEntry    `yaml:"handler,omitempty"`
	Conversion *conversionEntry `yaml:"conversion,omitempty"`
}

type handlerEntry struct {
	Module text `yaml:"module"`
	Method text `yaml:"method"`
}

type conversionEntry struct {
	Rules  text `yaml:"rules"`
	Format text `yaml:"format,omitempty"`
}

type moduleEntry struct {
	Name        text       `yaml:"name"`
	URL         text       `yaml:"url"`
	Timeout     text       `yaml:"timeout"`
	Rate        numeral    `yaml:"rate,omitempty"`
	Batch       numeral    `yaml:"batch,omitempty"`
	SuccessWhen conditions `yaml:"success_when,omitempty"`
	Headers     mapping    `yaml:"headers,omitempty"`
}

// mapping is a YAML mapping whose keys the user chooses.
type mapping map[string]text

// Options change how a file is read.
type Options struct {
	// LookupEnv fills in each ${NAME}, as os.LookupEnv would. By default it is nil, and ${NAME} stays as written.
	// Set it only for a file from the person who started this process: anyone else could read the server's secrets.
	LookupEnv func(name string) (value string, set bool)
}

// Read parses a configuration file in UTF-8, or in UTF-16 with a byte order mark. An unknown field is refused.
func Read(r io.Reader, options Options) (_ *File, err error) {
	defer recoverFromParser(&err)
	data, err := readText(r)
	if err != nil {
		return nil, err
	}
	ctx := context.WithValue(context.Background(), optionsKey{}, options)
	decoder := yaml.NewDecoder(bytes.NewReader(data), yaml.Strict())
	var file File
	err = decoder.DecodeContext(ctx, &file)
	if errors.Is(err, io.EOF) {
		return nil, model.Refuse(model.Invalid, "the file is empty; it should list clusters, dispatchers or rules")
	}
	if err != nil {
		return nil, withLineNumber(err)
	}
	if err := decoder.DecodeContext(ctx, &File{}); !errors.Is(err, io.EOF) {
		return nil, model.Refuse(model.Invalid, "the file holds several YAML documents; join them into one")
	}
	return &file, nil
}

// readText returns the whole input as UTF-8, with CRLF turned into LF.
func readText(r io.Reader) ([]byte, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileBytes:
		return nil, model.Refuse(model.Invalid, "the file is larger than 10 MiB; split it, and apply each part")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return nil, model.Refuse(model.Invalid, "the file is not UTF-8 text; save it as UTF-8")
	case nestsTooDeeply(data):
		return nil, model.Refuse(model.Invalid, "the file nests more than %v levels deep; check that its brackets are closed", maxNesting)
	}
	// 1C indents JSON with tabs, which the parser refuses. In JSON, a tab can only stand between values.
	if json.Valid(data) {
		data = bytes.ReplaceAll(data, []byte("\t"), []byte(" "))
	}
	// The parser counts a CRLF in a comment as two lines, which would put wrong line numbers in errors.
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), nil
}

// maxNesting is far beyond any real file. The parser's memory grows with the square of the depth.
const maxNesting = 1000

// nestsTooDeeply is a rough count, which takes brackets within text for real ones.
func nestsTooDeeply(data []byte) bool {
	depth := 0
	for _, b := range data {
		switch b {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxNesting {
			return true
		}
	}
	return bytes.Contains(data, bytes.Repeat([]byte("- "), maxNesting+1))
}

// quotesAValue matches the parser's messages that repeat a value. They come of a password that begins with *, |, > or !!.
var quotesAValue = regexp.MustCompile(`^(could not find alias|invalid header option|cannot convert):? "`)

// recoverFromParser turns a panic of the YAML library into a refusal. It has one where a list is expected, and a
// single value with a tag is found. Defer it directly, with the address of the function's error.
func recoverFromParser(err *error) {
	if recover() != nil {
		*err = model.Refuse(model.Invalid, "the YAML cannot be read; look for a value that begins with !, and put it in quotes")
	}
}

// withLineNumber keeps an error's line and drops the parser's excerpt of the file, which could show a password.
func withLineNumber(err error) error {
	if parsing, ok := errors.AsType[yaml.Error](err); ok && parsing.GetToken() != nil {
		message := model.Verbatim(parsing.GetMessage())
		if quotesAValue.MatchString(parsing.GetMessage()) {
			message = model.Say("a value that begins with *, |, > or ! must be in quotes; an alias needs an anchor above it")
		}
		if _, mismatched := errors.AsType[*yaml.UnexpectedNodeTypeError](err); mismatched {
			message = model.Say("%v; a list item begins with a hyphen, and a field is name: value", message)
		}
		return model.Refuse(model.Invalid, "line %v: %v", parsing.GetToken().Position.Line, message)
	}
	return err
}

// Write prints the file as YAML.
func (f *File) Write(w io.Writer) error {
	return yaml.NewEncoder(w, yaml.IndentSequence(true)).Encode(f)
}
