//go:build unix

package acceptance

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/dev/testenv"
)

var (
	helpCommands = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	helpUsage    = regexp.MustCompile(`Usage:\n +tidemark((?: [a-z]+)*(?: [A-Z]+)*)`)
	// helpFlag finds a flag's short name, its long name, and the name of its value if it takes one.
	helpFlag   = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  `)
	metricType = regexp.MustCompile(`(?m)^# TYPE (tidemark_\w+ \w+)$`)
	metricLine = regexp.MustCompile(`(?m)^(tidemark_\w+\{.*\}) `)
)

// surface lists what a script can use in a running installation, an item to a line: commands and their flags, the
// fields of --json, metrics, and the columns of the documented tables, views and types. It only looks from outside, so it
// works on any version. The routes, the Kafka parameters, the environment and the Go API have tests in their own packages.
func (i installation) surface(run func(line string) string, console server) []string {
	items := commandsOf(run, "")
	for _, line := range []string{
		"status", "positions erp", "positions erp --history", "reset erp --all-topics --to-earliest",
		"inbox list --consumer sales", "messages main orders", "journal",
	} {
		for text := range strings.Lines(run(line + " --json")) {
			items = append(items, i.fieldsOf("json of "+line+": ", []byte(text))...)
		}
	}
	metrics := i.page(console.url + "/metrics")
	for _, found := range slices.Concat(metricType.FindAllStringSubmatch(metrics, -1), metricLine.FindAllStringSubmatch(metrics, -1)) {
		items = append(items, "metric "+found[1])
	}
	// A column's number counts, because a script may use select * or an insert with no list of columns.
	columns := i.query(`
		select format('column %s of %s: %s %s', attnum, attrelid::regclass, attname, format_type(atttypid, atttypmod)) from pg_attribute
		where attnum > 0 and attrelid = any('{tidemark.inbox, tidemark.positions, tidemark.current_positions, tidemark.message}'::regclass[])
		union all
		select format('function %s returns %s', oid::regprocedure, prorettype::regtype) from pg_proc
		where pronamespace = 'tidemark'::regnamespace and proname = 'header'`)
	items = append(items, strings.Split(columns, "; ")...)
	slices.Sort(items)
	return slices.Compact(items)
}

// commandsOf reads the help of a command and of those under it.
func commandsOf(run func(line string) string, command string) []string {
	help := run("help" + command)
	items := []string{"command tidemark" + helpUsage.FindStringSubmatch(help)[1]}
	for _, flag := range helpFlag.FindAllStringSubmatch(help, -1) {
		value := ""
		if flag[3] != "" {
			value = " VALUE"
		}
		for _, name := range flag[1:3] {
			if name != "" {
				items = append(items, "flag of tidemark"+command+": "+name+value)
			}
		}
	}
	if listed := helpCommands.FindStringSubmatch(help); listed != nil {
		for line := range strings.Lines(listed[1]) {
			items = append(items, commandsOf(run, command+" "+strings.Fields(line)[0])...)
		}
	}
	return items
}

// fieldsOf lists a JSON object's fields, with those of the objects inside it. A field that is not null also gives its type.
func (i installation) fieldsOf(prefix string, text []byte) (items []string) {
	var object map[string]json.RawMessage
	i.check(json.Unmarshal(text, &object))
	for name, value := range object {
		field := prefix + name
		items = append(items, field)
		switch value[0] {
		case 'n':
		case '{':
			items = append(items, i.fieldsOf(field+".", value)...)
		case '[':
			items = append(items, field+" is a list")
		case '"':
			items = append(items, field+" is a string")
		case 't', 'f':
			items = append(items, field+" is a boolean")
		default:
			items = append(items, field+" is a number")
		}
	}
	return items
}

// awaitSurface checks that today's program has everything in a release's list. It may have to wait, because a lag is
// unknown until it has been sampled.
func (i installation) awaitSurface(release string, console server) {
	i.Helper()
	recorded := strings.Split(strings.TrimSpace(i.read(release, "surface.txt")), "\n")
	testenv.Eventually(i, func() error {
		present := i.surface(i.tidemark, console)
		recorded = slices.DeleteFunc(recorded, func(item string) bool { return slices.Contains(present, item) })
		if len(recorded) > 0 {
			return fmt.Errorf("the release had these, and they are gone:\n%s", strings.Join(recorded, "\n"))
		}
		return nil
	})
}
