package reset

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/internal/model"
)

const maxFileBytes = 10 << 20

// WriteCSV prints the plan as kafka-consumer-groups.sh exports one for a single group.
func (p Plan) WriteCSV(w io.Writer) error {
	var text bytes.Buffer
	for _, step := range p {
		if step.To == nil {
			return model.Refuse(model.Invalid, "a plan that deletes positions cannot be written as a file")
		}
		fmt.Fprintf(&text, "%s,%d,%d\n", step.Topic, step.Partition, *step.To)
	}
	_, err := text.WriteTo(w)
	return err
}

// ReadCSV reads a plan as kafka-consumer-groups.sh exports it, or as a spreadsheet saves that.
// From a plan for several groups it takes the rows of groupID. Of two rows for one partition, the last wins.
func ReadCSV(r io.Reader, groupID string) ([]model.Move, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFileBytes:
		return nil, model.Refuse(model.Invalid, "the file is larger than 10 MiB; split it, and apply each part")
	case bytes.IndexByte(data, 0) >= 0:
		return nil, model.Refuse(model.Invalid, "the file is not text; save the plan as CSV in UTF-8")
	}
	if !utf8.Valid(data) {
		// Topic names and digits read the same in any one-byte encoding. Windows-1251 is assumed because it also
		// gives a Russian header, and the non-breaking space that a spreadsheet puts within a number.
		data, _ = charmap.Windows1251.NewDecoder().Bytes(data)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))

	// Each separator is tried until one finds a row. The comma comes last, since it also turns up within numbers.
	var refusal error
	for _, separator := range "\t;|," {
		byGroup, err := readRows(text, separator)
		switch {
		case len(byGroup) == 0:
			refusal = cmp.Or(refusal, err)
			continue
		case err != nil:
			return nil, err
		case len(byGroup) > 1 && byGroup[groupID] == nil:
			return nil, model.Refuse(model.Invalid, "the plan is for several groups, and %v is not one of them; keep one group's rows", groupID)
		}
		for group, moves := range byGroup {
			if len(byGroup) == 1 || group == groupID {
				return moves, nil
			}
		}
	}
	return nil, cmp.Or(refusal, model.Refuse(model.Invalid, "the file has no rows of topic, partition and offset, such as: orders,0,1200"))
}

// readRows returns the moves of each group; rows that name no group are under the empty name.
// On an error it also returns the rows before it, which tell the caller that the separator was right.
func readRows(text string, separator rune) (map[string][]model.Move, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.Comment = '#'
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	var (
		byGroup = map[string][]model.Move{}
		header  []string
	)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return byGroup, nil
		} else if err != nil {
			return byGroup, model.Refuse(model.Invalid, "the file is not CSV: %v", err)
		}
		for i := range cells {
			cells[i] = strings.Trim(strings.TrimSpace(cells[i]), `"`)
		}
		filled := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
		if len(byGroup) == 0 && len(filled) > 0 && (len(filled) == 1 || !slices.ContainsFunc(filled, startsLikeNumber.MatchString)) {
			header = cells // A title above the header also lands here, and the header then replaces it.
			continue
		}
		if len(filled) == 0 || slices.Equal(cells, header) {
			continue
		}
		group, move, ok := parseRow(arrange(cells, filled, header))
		if !ok {
			line, _ := reader.FieldPos(0)
			return byGroup, model.Refuse(model.Invalid, "line %v: %v", line,
				model.Say("%v is not a topic, a partition and an offset written out in digits, such as: orders,0,1200", strings.Join(filled, string(separator))))
		}
		byGroup[group] = append(byGroup[group], move)
	}
}

// arrange puts cells in the order group, topic, partition, offset. It goes by the header's names if it has them,
// and otherwise takes the filled cells as they come. The group may be left out.
func arrange(cells, filled, header []string) []string {
	var arranged []string
	for _, names := range [][]string{{"group", "группа"}, {"topic", "топик"}, {"partition", "раздел"}, {"offset", "new-offset", "position", "смещение", "позиция"}} {
		column := slices.IndexFunc(header, func(name string) bool { return slices.Contains(names, strings.ToLower(name)) })
		switch {
		case column >= 0 && column < len(cells):
			arranged = append(arranged, cells[column])
		case len(arranged) == 0:
			arranged = append(arranged, "")
		case len(filled) == 3:
			return append([]string{""}, filled...)
		default:
			return filled
		}
	}
	return arranged
}

var (
	startsLikeNumber = regexp.MustCompile(`^-?\d`)
	// wholeNumber takes digits that may be grouped by spaces, and a zero fraction. It refuses 1.200 and 1,200,
	// which could be thousands or a fraction, and 1.2E+11, which has lost digits.
	wholeNumber = regexp.MustCompile(`^(-?\d+|-?\d{1,3}(?:\p{Zs}\d{3})+)(?:[.,]0{1,2})?$`)
)

func parseNumber(cell string) (int64, bool) {
	parts := wholeNumber.FindStringSubmatch(cell)
	if parts == nil {
		return 0, false
	}
	n, err := strconv.ParseInt(strings.Join(strings.Fields(parts[1]), ""), 10, 64)
	return n, err == nil
}

func parseRow(cells []string) (group string, move model.Move, ok bool) {
	if len(cells) != 4 {
		return "", move, false
	}
	partition, partitionOK := parseNumber(cells[2])
	offset, offsetOK := parseNumber(cells[3])
	move = model.Move{TopicPartition: model.TopicPartition{Topic: cells[1], Partition: int32(partition)}, To: &offset}
	partitionFits := partition >= 0 && partition <= math.MaxInt32
	return cells[0], move, partitionOK && partitionFits && offsetOK && model.IsTopicName(cells[1])
}
