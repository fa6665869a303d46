package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
)

// line is a row of a listing: marshalled with --json, and as its cells without.
type line interface{ cells() []string }

// listing prints rows as they come, as JSON Lines or as a table.
type listing struct {
	out     *bufio.Writer
	encoder *json.Encoder
	table   *tabwriter.Writer
	rows    int
}

func jsonFlag(command *cobra.Command, asJSON *bool) {
	command.Flags().BoolVar(asJSON, "json", false, "print JSON Lines")
}

// list prints what fill adds.
func list(out io.Writer, asJSON bool, headings []string, fill func(*listing) error) error {
	l := &listing{out: bufio.NewWriter(out)}
	l.table = tabwriter.NewWriter(l.out, 0, 0, 2, ' ', 0)
	if asJSON {
		l.encoder = json.NewEncoder(l.out)
		l.encoder.SetEscapeHTML(false)
	} else {
		fmt.Fprintln(l.table, strings.Join(headings, "\t"))
	}
	return errors.Join(fill(l), l.table.Flush(), l.out.Flush())
}

// listAll prints a line for each item.
func listAll[T any, L line](out io.Writer, asJSON bool, headings []string, items []T, lineOf func(T) L) error {
	return list(out, asJSON, headings, func(l *listing) (err error) {
		for i := 0; err == nil && i < len(items); i++ {
			err = l.add(lineOf(items[i]))
		}
		return err
	})
}

func (l *listing) add(row line) error {
	const rowsAlignedTogether = 1000
	if l.encoder != nil {
		return l.encoder.Encode(row)
	}
	cells := row.cells()
	for i := range cells {
		cells[i] = printable(cells[i])
	}
	_, err := fmt.Fprintln(l.table, strings.Join(cells, "\t"))
	l.rows++
	if err == nil && l.rows%rowsAlignedTogether == 0 {
		err = l.table.Flush()
	}
	return err
}

// printable keeps a message's own text from breaking the table or steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

const unknown = "-"

func numberCell[N int32 | int64](n *N) string {
	if n == nil {
		return unknown
	}
	return strconv.FormatInt(int64(*n), 10)
}

func timeCell(at *time.Time) string {
	if at == nil {
		return unknown
	}
	return at.UTC().Format(time.RFC3339)
}

func secondsCell(seconds *float64) string {
	if seconds == nil {
		return unknown
	}
	return (time.Duration(*seconds) * time.Second).String()
}

func textCell(text *string) string {
	if text == nil {
		return unknown
	}
	return *text
}

// keyCell shows a key that is not text in hexadecimal.
func keyCell(text *string, data []byte) string {
	if data != nil {
		return fmt.Sprintf("%#x", data)
	}
	return textCell(text)
}
