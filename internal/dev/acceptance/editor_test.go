package acceptance

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var versionField = regexp.MustCompile(`name="version" value="([^"]*)"`)

// opened returns the part of a form that says which version of its entry was seen.
func (r *rig) opened(address string) string {
	r.Helper()
	_, page := r.request(http.MethodGet, address, "")
	return "version=" + url.QueryEscape(versionField.FindStringSubmatch(page)[1])
}

const (
	consumerFields = "&dispatcher=d&cluster=main&wait_timeout_ms=500&order=partition"
	topicFields    = "&topics.0.topic=~t&topics.0.kind=handler&topics.0.module=app&topics.0.method=append&topics.0.start=earliest"
)

func TestAnyNameOpensItsOwnPageAndShowsLiterally(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	console := r.serve()
	for _, name := range []string{"a/b", "a%2Fb", "a#b", "<b>x</b>", "=1+1", "группа"} {
		typed := url.QueryEscape(name)
		r.equal(name, r.status(http.MethodPost, console.url+"/consumers/new", "name="+typed+"&group_id="+typed+consumerFields+topicFields), "303")
		_, list := r.request(http.MethodGet, console.url+"/consumers", "")
		for section, heading := range map[string]string{"consumers": "Consumer ", "buses": ""} {
			link := regexp.MustCompile(`href="(/` + section + `/\d+)">` + regexp.QuoteMeta(html.EscapeString(name)) + `</a>`).FindStringSubmatch(list)
			if link == nil {
				t.Fatalf("no link to %s among the %s", name, section)
			}
			_, page := r.request(http.MethodGet, console.url+link[1], "")
			r.contains(page, "<h1>"+heading+html.EscapeString(name)+"</h1>")
		}
		r.tidemark("run " + name)
	}
}

func TestThousandsOfTopicsAreSuggestedByOneRequest(t *testing.T) {
	r := onKfake(t)
	for i := range 3000 {
		r.check(r.fake.CreateTopic(fmt.Sprint("topic-", i), 1, nil))
	}
	r.check(errors.Join(r.fake.CreateTopic("__consumer_offsets", 1, map[string]string{"kfake.is_internal": "true"}), r.fake.CreateTopic("_schemas", 1, nil)))
	r.apply(r.file(""))
	console := r.serve()
	var requests atomic.Int32
	r.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.Key() != kmsg.ApiVersions.Int16() {
			requests.Add(1)
		}
		return nil, nil, false
	})
	_, list := r.request(http.MethodGet, console.url+"/consumers/topics?cluster=main", "")
	r.equal("options, requests", fmt.Sprint(strings.Count(list, "<option"), requests.Load()), "3000 1")
	r.contains(list, `"topic-2999"`)
}

func TestARefusedFormKeepsWhatWasTypedAndMarksEachField(t *testing.T) {
	r := onKfake(t)
	r.consume(appends)
	console := r.serve()
	for _, c := range []struct {
		path, form string
		marks      []string
	}{
		{"/dispatchers/new", "name=&transport_threads=0&processing_threads=999", []string{"name-error", "transport_threads-error", `value="999"`, "999 is not a number from 1 to 256"}},
		{"/dispatchers/new", "name=d&transport_threads=1&processing_threads=1", []string{"name-error", "this name is taken"}},
		{"/clusters/new", "name=x&nodes=kafka", []string{"nodes-error", ">kafka</textarea>"}},
		{"/clusters/new", "name=x&nodes=k:1&parameters.0.key=clientid&parameters.0.value=me&parameters.1.key=sasl.password&parameters.1.value=s3cret",
			[]string{"the nearest is client.id", ">me</textarea>", "Kept encrypted"}},
		{"/consumers/new", "name=x&group_id=" + consumerFields + strings.Replace(topicFields, "~t", "no+spaces", 1), []string{"group_id-error", "topics.0.topic-error", `value="no spaces"`}},
		{"/consumers/new", "name=x&group_id=g" + consumerFields + strings.Replace(topicFields, "append", "absent", 1), []string{"topics.0.method-error", "does not exist"}},
		{"/consumers/new", "name=x&group_id=~g" + strings.Replace(consumerFields, "partition", "key", 1) + topicFields, []string{"topics.0.topic-error", "consumer c shares this topic"}},
		{"/buses/1/settings", r.opened(console.url+"/buses/1/settings") + "&name=b&schedule=daily&past_end=end", []string{"schedule-error"}},
		{"/settings", "backlog_limit=x&position_history=1&message_retention=-1&hash_retention=0,5&journal_retention=1", []string{"backlog_limit-error", "message_retention-error"}},
		{"/clusters/new", "name=" + strings.Repeat("x", 10<<20), []string{"larger than 10 MiB"}},
	} {
		response, page := r.request(http.MethodPost, console.url+c.path, c.form)
		r.contains(page, c.marks...)
		if response.Status[0] != '4' || strings.Contains(page, "s3cret") {
			t.Errorf("%s: %s, or the password is shown", c.path, response.Status)
		}
	}
	r.expect(`select count(*) from tidemark.journal where author = 'the admin'`, "0")
}

func TestTwoPeopleEditingOneEntryGetAConflict(t *testing.T) {
	r := onKfake(t)
	r.consume(appends)
	console := r.serve()
	for path, fields := range map[string]string{
		"/dispatchers/1":    "&name=d&transport_threads=1&processing_threads=",
		"/clusters/1":       "&name=main&nodes=" + url.QueryEscape(r.address) + "&parameters.0.key=client.id&parameters.0.value=",
		"/consumers/1":      "&group_id=~g" + consumerFields + topicFields + "&name=",
		"/buses/1/settings": "&past_end=end&name=",
		"/settings":         "&backlog_limit=9&message_retention=1&hash_retention=0,5&journal_retention=1&position_history=",
	} {
		seen := r.opened(console.url + path)
		r.equal("the first edit of "+path, r.status(http.MethodPost, console.url+path, seen+fields+"7"), "303")
		response, page := r.request(http.MethodPost, console.url+path, seen+fields+"8")
		r.contains(response.Status+page, "409", "someone else changed this")
	}
	r.expect(`select hash_retention, position_history from tidemark.settings`, "12:00:00 7")
}

func TestRenamingMovingAndDeletingKeepThePositions(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.send("bad")
	r.consume(appends)
	r.tidemark("run ~g")
	console := r.serve()
	post := func(path, form string) string {
		response, page := r.request(http.MethodPost, console.url+path, form)
		return response.Status + plainText(page)
	}
	r.contains(post("/clusters/1", r.opened(console.url+"/clusters/1")+"&name=renamed&nodes="+r.address), "303")
	r.contains(post("/dispatchers/1", r.opened(console.url+"/dispatchers/1")+"&name=old&transport_threads=1&processing_threads=1"), "303")
	r.contains(post("/dispatchers/new", "name=new&transport_threads=1&processing_threads=1"), "303")
	r.contains(post("/dispatchers/1/delete", ""), "409", "consumer c depends on it")
	r.contains(post("/consumers/1/move", "dispatcher=new"), "303")
	r.contains(post("/dispatchers/1/delete", ""), "303")
	r.contains(post("/buses/1/settings", r.opened(console.url+"/buses/1/settings")+"&name=~g&past_end=end&schedule=0+3+*+*+*&timezone=Asia/Omsk"), "303")
	r.contains(r.tidemark("export"), "cluster: renamed", "name: new", `schedule: "CRON_TZ=Asia/Omsk 0 3 * * *"`)
	r.equal("the position", r.positions("position"), "1")

	r.contains(post("/consumers/1/delete", ""), "409", "unfinished messages")
	r.tidemark("reset ~g --all-topics --to-earliest --execute")
	r.contains(post("/consumers/1/delete", ""), "303")
	r.contains(post("/clusters/1/delete", ""), "409", "bus ~g depends on it")
	r.contains(post("/buses/1/delete", ""), "409", "has positions")
	r.exec(`delete from tidemark.positions`)
	r.contains(post("/buses/1/delete", "")+post("/clusters/1/delete", ""), "303 See Other303")
}
