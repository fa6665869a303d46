// Package reset moves a bus's positions on a person's word: first a plan, then exactly that plan.
package reset

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/model"
)

// Strategy says how new positions are chosen.
type Strategy string

// The strategies.
const (
	Earliest Strategy = "earliest"
	Latest   Strategy = "latest"
	Current  Strategy = "current"
	Offset   Strategy = "offset"
	Shift    Strategy = "shift"
	Datetime Strategy = "datetime"
	Duration Strategy = "duration"
	File     Strategy = "file"
	Group    Strategy = "group"
	Forget   Strategy = "forget"
)

// Strategies lists every Strategy.
func Strategies() []Strategy {
	return []Strategy{Earliest, Latest, Current, Offset, Shift, Datetime, Duration, File, Group, Forget}
}

// Request is a reset as a person asks for it.
type Request struct {
	Strategy Strategy
	// Scope is empty for the whole bus. With File, Moves set the scope.
	Scope []Scope
	Moves []model.Move

	number int64
	at     time.Time
	group  string
}

// Time is the instant that Datetime or Duration goes to.
func (r Request) Time() time.Time { return r.at }

// Scope is a topic, or some of its partitions.
type Scope struct {
	Topic      string
	Partitions []int32
}

// ParseScope reads topic or topic:0,1.
func ParseScope(text string) (Scope, error) {
	topic, list, chosen := strings.Cut(strings.TrimSpace(text), ":")
	scope := Scope{Topic: topic}
	for item := range strings.SplitSeq(list, ",") {
		partition, err := strconv.ParseUint(strings.TrimSpace(item), 10, 31)
		if chosen && err != nil {
			return scope, model.Refuse(model.Invalid, "%v does not name partitions; write their numbers as in orders:0,1", text)
		} else if chosen {
			scope.Partitions = append(scope.Partitions, int32(partition))
		}
	}
	return scope, nil
}

// NewRequest reads a strategy's argument, if it takes one. A time without a zone is taken in location.
func NewRequest(strategy Strategy, argument string, location *time.Location) (Request, error) {
	r, argument := Request{Strategy: strategy}, strings.TrimSpace(argument)
	var err error
	switch strategy {
	case Offset, Shift:
		if r.number, err = strconv.ParseInt(strings.Join(strings.Fields(argument), ""), 10, 64); err != nil {
			err = model.RefuseField(string(strategy), "give a whole number, such as 1200 or -50")
		}
	case Datetime:
		var ok bool
		if r.at, ok = model.ParseTime(argument, location); !ok {
			err = model.RefuseField(string(strategy), "give a time, such as 2026-03-02 14:00 or 2026-03-02T14:00:00.000+03:00")
		}
	case Duration:
		ago, ok := parseDuration(argument)
		if r.at = time.Now().Add(-ago); !ok {
			err = model.RefuseField(string(strategy), "give days, hours, minutes and seconds in ISO 8601, such as PT30M or P1DT12H")
		}
	case Group:
		r.group, err = argument, model.Require(string(strategy), argument != "")
	default:
		err = model.RequireOneOf("strategy", strategy, Strategies()...)
	}
	return r, err
}

// isoDuration has no weeks, months or years, like Java's.
var isoDuration = regexp.MustCompile(`^p(?:(\d{1,5})d)?(?:t((?:\d+h)?(?:\d+m)?(?:\d+(?:\.\d+)?s)?))?$`)

func parseDuration(text string) (time.Duration, bool) {
	parts := isoDuration.FindStringSubmatch(strings.ToLower(text))
	if parts == nil || parts[1]+parts[2] == "" {
		return 0, false
	}
	days, _ := strconv.Atoi(parts[1]) // It is digits, or empty for none.
	duration, err := time.ParseDuration(strconv.Itoa(24*days) + "h" + parts[2])
	return duration, err == nil
}

// Undo asks for the positions that a reset replaced.
func Undo(moves []model.Move) Request {
	r := Request{Strategy: File}
	for _, move := range moves {
		r.Moves = append(r.Moves, model.Move{TopicPartition: move.TopicPartition, To: move.From})
	}
	return r
}
