package acceptance

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
)

func (r *rig) writeFile(content string) string {
	r.Helper()
	path := filepath.Join(r.TempDir(), "file")
	r.check(os.WriteFile(path, []byte(r.named(content)), 0o600))
	return path
}

func (r *rig) commit(group string, positions ...int64) {
	r.Helper()
	var offsets kadm.Offsets
	for partition, position := range positions {
		offsets.AddOffset(r.named("~t"), int32(partition), position, -1)
	}
	r.check(r.kadm.CommitAllOffsets(r.Context(), r.named(group), offsets))
}

func TestEachStrategyKeepsWithinTheBounds(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.fill("~t", 1, 100)
		r.expire(20)
		r.consume(appends)
		r.equal("never read", r.listed("reset ~g --all-topics --shift-by 5", "from", "to", "skipped"), "null 25 5")
		r.tidemark("reset ~g --topic ~t:0 --to-offset 60 --execute")
		r.commit("~old", 45)

		for strategy, want := range map[string]string{
			"--to-earliest": "20 40 0 null", "--to-latest": "100 0 40 null", "--to-offset 30": "30 30 0 null", "--to-current": "60 0 0 null",
			"--shift-by -100": "20 40 0 Clamped: -40 is outside the bounds", "--to-datetime 2999-01-01T00:00": "100 0 40 null",
			"--by-duration P1D": "20 40 0 null", "--from-group ~old": "45 15 0 null", "--forget": "null 40 0 The position is deleted",
			"--shift-by 9223372036854775807": "100 0 40 Clamped: 9223372036854775807 is outside the bounds",
		} {
			r.equal(strategy, r.listed("reset ~g --all-topics "+strategy, "to", "read_again", "skipped", "note"), want)
		}
		r.equal("the position after previews", r.positions("position"), "60")
		r.refused(r.try("reset ~g --all-topics --from-group ~nobody", ""), "has committed no offsets")
		r.refused(r.try("reset ~g --topic ~t:1 --to-latest", ""), "has no partition 1")
		r.refused(r.try("reset ~g --from-file - --execute", "~t,0,30\n~other,0,1"), "bus ~g does not read topic ~other")

		r.tidemark("reset ~g --all-topics --forget --execute")
		r.tidemark("run ~g")
		r.expect(`select min(kafka_offset), count(*) from app.calls`, "20 80")
		r.contains(r.listed("journal", "message"), "Positions reset: ~t:0 60 → -", "Positions reset: ~t:0 - → 60")
	})
}

var planRow = regexp.MustCompile(`(?m)^\S+,\d+,\d+$`)

func planRows(text string) string {
	return strings.Join(slices.Sorted(slices.Values(planRow.FindAllString(text, -1))), " ")
}

func TestResetsAgreeWithKafkasOwnTool(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 3)
	began := time.Now().Add(-100 * time.Hour).Truncate(time.Second)
	var hourly []*kgo.Record
	for i := range 150 {
		hourly = append(hourly, &kgo.Record{Partition: int32(i / 100), Value: []byte("x"), Timestamp: began.Add(time.Duration(i%100)*time.Hour + 30*time.Minute)})
	}
	r.produce(hourly...)
	r.expire(20)
	r.transaction("left open")
	r.consume(appends)
	r.commit("~g", 60, 10, 0)
	r.tidemark("reset ~g --all-topics --from-group ~g --execute")

	tool := func(line string) string {
		output, err := testenv.SharedApacheKafka(t).ConsumerGroups(t.Context(), strings.Fields(r.named("--group ~g --reset-offsets --export "+line))...)
		r.check(err)
		return r.unnamed(output)
	}
	for _, line := range []string{
		"--all-topics --to-earliest", "--all-topics --to-latest", "--all-topics --to-current", "--topic ~t:0,1 --to-offset 55", "--topic ~t --shift-by -15",
		"--all-topics --by-duration P1DT6H", "--all-topics --to-datetime " + began.Add(40*time.Hour).In(time.FixedZone("", 3*3600)).Format("2006-01-02T15:04:05.000-07:00"),
		"--from-file " + r.writeFile("~t,0,5\n~t,1,7\n~t,1,999\n"),
	} {
		theirs := tool("--dry-run " + line)
		if planRows(theirs) == "" {
			t.Fatalf("%s printed no plan: %s", line, theirs)
		}
		r.equal(line, planRows(r.tidemark("reset ~g --export "+line)), planRows(theirs))
		r.equal("their plan, read here", planRows(r.succeeds(r.try("reset ~g --export --from-file -", theirs))), planRows(theirs))
	}
	tool("--execute --from-file " + r.writeFile(r.tidemark("reset ~g --all-topics --shift-by 7 --export")))
	r.equal("our plan, applied there", r.listed("reset ~g --all-topics --from-group ~g", "to"), "67; 17; 0")
}

func TestAResetOfARunningBusIsRefusedUnlessItInterrupts(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.send("a", "b")
		r.consume(appends)
		r.serveStarted()
		r.await(bodies, "a b")
		r.refused(r.try("reset ~g --all-topics --to-earliest --execute", ""), "stop it first")
		r.equal("the position", r.positions("position"), "2")
		r.tidemark("reset ~g --all-topics --to-earliest --execute --interrupt")
		r.await(bodies, "a b a b")
	})
}

func TestARewindCancelsTheUnfinishedEntriesThatItReadsAgain(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume("order: key, " + appends)
	r.send("k=a", "j=bad", "k=bad", "k=d")
	r.tidemark("run ~g")
	r.tidemark("block c --processing")
	r.send("e", "f")
	r.tidemark("run ~g")

	r.equal("the preview", r.listed("reset ~g --all-topics --to-offset 5", "cancels"), "1")
	r.tidemark("reset ~g --all-topics --to-offset 5 --execute")
	r.tidemark("unblock c --processing")
	r.tidemark("run ~g")
	r.expect(bodies, "a e f")

	r.equal("the second preview", r.listed("reset ~g --all-topics --to-offset 2 --execute", "cancels"), "2")
	r.expect(`select string_agg(status, ' ' order by stored_at, kafka_offset) from tidemark.inbox`, "processed failed cancelled cancelled processed cancelled processed")
	r.expect(`select sum(backlog) from tidemark.partition_totals`, "1")
	r.contains(r.listed("journal", "details"), `"count":2,"offsets":"{[2,4)}"`)
}

var stepsField = regexp.MustCompile(`name="steps" value="([^"]*)"`)

// previewed opens a preview, and returns the form that its Apply button posts.
func (r *rig) previewed(address string) string {
	r.Helper()
	_, page := r.request(http.MethodGet, address, "")
	r.contains(page, `name="steps"`)
	return "steps=" + url.QueryEscape(r.named(html.UnescapeString(stepsField.FindStringSubmatch(page)[1])))
}

func TestWhatIsAppliedIsWhatWasPreviewed(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 2)
	r.fill("~t", 2, 5)
	r.consume(appends)
	r.tidemark("run ~g")
	bus := r.busURL(r.serve())
	r.fill("~t", 2, 2)

	toLatest := r.previewed(bus + "/reset?strategy=latest")
	r.fill("~t", 2, 1)
	r.request(http.MethodPost, bus+"/reset/apply", toLatest)
	r.equal("the end as it was previewed", r.positions("position", "latest"), "7 8; 7 8")

	undo := r.previewed(bus + "/reset?undo=" + r.query(`select id from tidemark.journal where kind = 'reset'`))
	r.tidemark("reset ~g --topic ~t:1 --to-offset 6 --execute")
	response, page := r.request(http.MethodPost, bus+"/reset/apply", undo)
	r.contains(response.Status+page, "409", "partition 1 has moved since the preview")
	r.equal("all or nothing", r.positions("position"), "7; 6")
	r.request(http.MethodPost, bus+"/reset/apply", r.previewed(bus+"/reset?undo="+r.query(`select min(id) from tidemark.journal where kind = 'reset'`)))
	r.equal("undone", r.positions("position"), "5; 5")

	// The bus passes a move forward before it is applied, which must not read anything twice.
	r.tidemark("start ~g")
	r.await(`select count(*) from app.calls`, "16")
	skip := r.previewed(bus + "/reset?strategy=latest&scope=" + r.named("~t:0"))
	rewind := r.previewed(bus + "/reset?strategy=shift&shift=-1&scope=" + r.named("~t:1"))
	r.fill("~t", 2, 1)
	r.await(`select count(*) from app.calls`, "18")
	r.request(http.MethodPost, bus+"/reset/apply", skip+"&do=interrupt")
	r.request(http.MethodPost, bus+"/reset/apply", rewind+"&do=interrupt")
	r.await(`select partition, count(*) from app.calls group by 1 order by 1`, "0 9; 1 11")
	r.expect(`select author, started from tidemark.journal, tidemark.buses where kind = 'reset' order by at desc limit 1`, "the admin t")
}

func TestACorrectionLinksToTheResetThatReadsWhatItPassed(t *testing.T) {
	r := onKfake(t)
	r.consume(appends)
	r.recreate(50)
	r.tidemark("run ~g")
	console := r.serve()
	link := "/buses/1/reset?strategy=offset&offset=0&scope=~t%3A0"
	r.contains(r.busForm(console), link, "Acknowledge")
	r.request(http.MethodPost, r.busURL(console)+"/reset/apply", r.previewed(console.url+r.named(link)))
	r.request(http.MethodPost, fmt.Sprintf("%s/warnings/%s/acknowledge", r.busURL(console), r.query(`select id from tidemark.journal where kind = 'correction'`)), "")
	r.tidemark("run ~g")
	r.expect(`select count(*) from app.calls`, "150")
	if strings.Contains(r.busForm(console), "Acknowledge") {
		t.Error("the warning is still on the form")
	}
}

func TestTheRegisterPageFiltersEditsAndDeletes(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 2)
	r.fill("~t", 2, 5)
	r.consume(appends)
	r.tidemark("run ~g")
	r.exec(`set local tidemark.own_write = on; update tidemark.buses set name = '=1+1';
		delete from tidemark.positions where position = 0; update tidemark.positions set period = '2026-01-10 12:00Z';
		insert into tidemark.positions (period, bus_id, topic, partition, position) values ('2026-01-10 11:00Z', 1, '~t', 0, 2)`)
	console := r.serve()
	_, file := r.request(http.MethodGet, console.url+"/register.csv?partition=0&from=2026-01-10T11:30", "")
	r.contains(file, "2026-01-10T12:00:00Z,'=1+1,main,~g,~t,0,5,", "2026-01-10T11:00:00Z,'=1+1,main,~g,~t,0,2,")
	_, file = r.request(http.MethodGet, console.url+"/register.csv?current=true", "")
	r.equal("lines", fmt.Sprint(strings.Count(file, "\n")), "3")

	row := fmt.Sprintf("%s/buses/1/register?topic=%s&partition=0&period=%d", console.url, r.named("~t"), time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC).UnixMicro())
	_, page := r.request(http.MethodGet, row, "")
	r.contains(page, "reading goes back to 2")
	r.request(http.MethodPost, row, "seen=5&position=4")
	_, page = r.request(http.MethodPost, row, "seen=5&do=delete")
	r.contains(page, "this row has changed")
	r.request(http.MethodPost, row, "seen=4&do=delete")
	r.expect(`select position from tidemark.current_positions order by partition`, "2; 5")
	r.expect(`select count(*) from tidemark.journal where author = 'the admin' and message like 'The register was edited%'`, "2")
}
