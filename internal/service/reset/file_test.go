package reset

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/dev/fuzzing"
	"tidemark/internal/model"
)

func read(text string) (string, error) {
	moves, err := ReadCSV(strings.NewReader(text), "erp")
	var rows []string
	for _, move := range moves {
		rows = append(rows, fmt.Sprint(move.Topic, ":", move.Partition, "=", *move.To))
	}
	return strings.Join(rows, " "), err
}

func TestAPlanAsPeopleSaveItIsTheSamePlan(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("topic\tpartition\toffset\r\norders\t0\t1200\r\n1c.docs\t11\t0\r\n")
	windows, _ := charmap.Windows1251.NewEncoder().String("Топик;Раздел;Смещение\r\norders;0;1\u00a0200\r\n1c.docs;11;0\r\n")
	for name, text := range map[string]string{
		"clean":            "orders,0,1200\n1c.docs,11,0\n",
		"a spreadsheet's":  "\uFEFFtopic;partition;offset\r\n\r\norders;0;1200\r\n;;\r\n1c.docs;11;0\r\n\r\n",
		"with the group":   "other,orders,0,1200\nother,1c.docs,11,0",
		"several groups":   "other,orders,0,7\nerp,orders,0,1200\nerp,1c.docs,11,0",
		"quoted":           `"orders","0","1200"` + "\r" + `"1c.docs", "11", "0"`,
		"padded":           "sep=;\nPlan for 2 March;;;\n;orders ; 0 ; 1 200 ;\n;1c.docs;11,0;0,00;",
		"columns moved":    "Offset,Note,Topic,Partition\n1200,first,orders,0\n0,,1c.docs,11",
		"UTF-16 with tabs": utf16,
		"windows-1251":     windows,
	} {
		if got, err := read(text); got != "orders:0=1200 1c.docs:11=0" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestADoubtfulPlanIsRefusedWithItsLine(t *testing.T) {
	for text, cause := range map[string]string{
		"orders;0;1,23457E+11":         "line 1: orders;0;1,23457E+11 is not",
		"orders;0;1.200":               "line 1",
		"orders,0,5\n\norders,1":       "line 3",
		"orders,0,5\norders,one,two":   "line 2",
		"orders,-1,5":                  "line 1",
		"topic,partition,offset\n":     "no rows",
		"a,orders,0,1\nb,orders,0,1":   "erp is not one of them",
		"PK\x03\x04\x00\x00":           "save the plan as CSV",
		strings.Repeat("\n", 10<<20+1): "larger than 10 MiB",
	} {
		if got, err := read(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: got %q, %v; want %s", text, got, err, cause)
		}
	}
}

func TestDurationsAreISO8601(t *testing.T) {
	for text, want := range map[string]time.Duration{"PT0H30M0S": 30 * time.Minute, "p1dt12h": 36 * time.Hour, "P2D": 48 * time.Hour, "PT1.5S": 1500 * time.Millisecond} {
		if got, ok := parseDuration(text); !ok || got != want {
			t.Errorf("%s: got %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "P", "PT", "P1M", "P1W", "30", "-PT1H", "PT99999999999H"} {
		if got, ok := parseDuration(text); ok {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

// FuzzPlan checks that whatever is read as a plan is read the same once it is written out.
func FuzzPlan(f *testing.F) {
	f.Add("topic;partition;offset\r\norders;0;1 200\n")
	f.Add("g,orders,0,5\nerp,orders,1,7")
	f.Add(`"0,0",0,0`)
	f.Fuzz(func(t *testing.T, text string) {
		moves, err := ReadCSV(strings.NewReader(text), "erp")
		if err != nil {
			return
		}
		var plan Plan
		for _, move := range moves {
			plan = append(plan, Step{Move: move})
		}
		var written strings.Builder
		first, _ := read(text)
		if err := plan.WriteCSV(&written); err != nil {
			t.Fatal(err)
		}
		if second, err := read(written.String()); first != second {
			t.Errorf("%q, then %q, %v", first, second, err)
		}
	})
}

// FuzzSpreadsheets writes a plan with encoding/csv in each way that a spreadsheet might, and expects the same plan back.
func FuzzSpreadsheets(f *testing.F) {
	f.Add("orders", uint16(0), uint32(1200), uint8(0))
	f.Add("1c.docs", uint16(11), uint32(1234567), uint8(255))
	f.Fuzz(func(t *testing.T, topic string, partition uint16, offset uint32, style uint8) {
		topic = fuzzing.Within("abcdefghijklmnopqrstuvwxyz0123456789._-", topic)
		if !model.IsTopicName(topic) {
			return
		}
		has := func(bit int) bool { return style>>bit&1 == 1 }
		number := fmt.Sprint(offset)
		for at := len(number) - 3; has(2) && at > 0; at -= 3 {
			number = number[:at] + "\u00a0" + number[at:]
		}
		if has(3) {
			number += ",00"
		}
		rows := [][]string{{"Group", "Topic", "Partition", "Offset"}, {"erp", topic, fmt.Sprint(partition), number}, {"erp", "last", "1", "2"}}
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma = rune(",;\t|"[style%4])
		writer.UseCRLF = has(4)
		for i, row := range rows {
			if has(5) {
				row = row[1:]
			}
			if has(6) && has(7) {
				slices.Reverse(row)
			}
			if i > 0 || has(6) {
				_ = writer.Write(row) // A builder takes everything.
			}
		}
		writer.Flush()
		if got, err := read(file.String()); got != fmt.Sprint(topic, ":", partition, "=", offset, " last:1=2") {
			t.Fatalf("%q gives %q, %v", file.String(), got, err)
		}
	})
}

// FuzzDurations compares ISO 8601's durations with a sum in math/big.
func FuzzDurations(f *testing.F) {
	f.Add("P1DT2H3M4.5S")
	f.Add("P99999DT999999H")
	part := regexp.MustCompile(`([\d.]+)([DHMS])`)
	units := map[string]time.Duration{"D": model.Day, "H": time.Hour, "M": time.Minute, "S": time.Second}
	f.Fuzz(func(t *testing.T, text string) {
		text = fuzzing.Within("0123456789.PDTHMS", text)
		got, ok := parseDuration(text)
		if !ok {
			return
		}
		rest := big.NewRat(int64(got), 1)
		for _, found := range part.FindAllStringSubmatch(text, -1) {
			amount, _ := new(big.Rat).SetString(found[1])
			rest.Sub(rest, amount.Mul(amount, big.NewRat(int64(units[found[2]]), 1)))
		}
		if days, _, _ := strings.Cut(text, "T"); strings.Contains(days, "M") || rest.Abs(rest).Cmp(big.NewRat(1, 1)) > 0 {
			t.Fatalf("%s gives %v", text, got)
		}
	})
}
