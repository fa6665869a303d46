package acceptance

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestATopicIsCreatedChangedAndDeletedInTheConsole(t *testing.T) {
	r := onApache(t)
	r.consume(appends)
	console := r.serve()
	b := r.signedInBrowser(console)
	b.open(console.url + r.named("/topics?name=~"))
	b.inspect("empty-topics")
	b.follow("New topic")
	b.inspect("new-topic")
	b.fill("name", r.named("~t"), "partitions", "2", "replicas", "3", "retention", "2")
	b.save("Kafka refused", "replication factor")
	b.fill("replicas", "")
	b.save("Created: topic")
	r.awaitPartitions("~t", 2)

	settings := console.url + r.named("/topics/1/~t/settings")
	b.open(settings)
	b.awaitText("main", "retention.ms\t\n172800000", "Buses that read this topic: "+r.named("~g"))
	b.inspect("topic")
	b.fill("partitions", "1")
	b.click("[value=grow]")
	b.awaitText("main", "Kafka refused")
	b.fill("partitions", "3")
	b.click("[value=grow]")
	b.awaitText("main", "Saved")
	r.awaitPartitions("~t", 3)
	b.fill("setting", "retention.ms", "value", "soon")
	b.click("[value=set]")
	b.awaitText("main", "Kafka refused", "soon")
	b.fill("value", "60000")
	b.click("[value=set]")
	b.awaitText("main", "Saved")
	// Brokers learn of a change a moment after the controller has taken it.
	r.awaitContains(func() string { return plainText(r.page(settings)) }, "retention.ms 60000")

	b.fill("name", "another")
	b.click("[value=delete]")
	b.awaitText("main", "the topic's name exactly")
	b.fill("name", r.named("~t"))
	b.click("[value=delete]")
	b.awaitText("main", "Deleted: topic")
	r.awaitEqual("the topic's page", func() string { return r.status(http.MethodGet, settings, "") }, "404")
	r.expect(`select author, message from tidemark.journal where kind = 'kafka' order by id`,
		"the admin Created: topic ~t (cluster main); the admin Changed: topic ~t (cluster main); the admin Changed: topic ~t (cluster main); the admin Deleted: topic ~t (cluster main)")
}

func TestResendingKeepsEveryByte(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 2)
	originals := []*kgo.Record{
		{Key: []byte("k"), Value: []byte("line\nline\n"), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a", Value: []byte("x: y")}}},
		{Key: []byte{}, Value: []byte("\r\n"), Headers: []kgo.RecordHeader{{Key: "b"}, {Key: "c", Value: []byte{0, 7}}}},
		{Key: []byte{0xff}},
		{Value: []byte{}, Headers: []kgo.RecordHeader{{Key: "padded", Value: []byte(" ")}}},
	}
	r.produce(originals...)
	r.apply(r.file(""))
	console := r.serve()
	b := r.signedInBrowser(console)
	produce := console.url + r.named("/topics/1/~t/produce")
	for offset := range originals {
		b.open(fmt.Sprint(produce, "?partition=0&offset=", offset))
		b.save("Message produced")
	}
	lines := strings.Split(regexp.MustCompile(`"offset":\d+,"timestamp":"[^"]+"`).ReplaceAllString(r.tidemark("messages main ~t --from 0 --json"), ""), "\n")
	r.equal("the copies", strings.Join(lines[4:8], "\n"), strings.Join(lines[:4], "\n"))

	for form, cause := range map[string]string{"partition=2": "has no partition 2", "headers=plain": "name: value", "base64=true&body=!": "base64"} {
		response, page := r.request(http.MethodPost, produce, form)
		r.contains(response.Status+page, "422", cause)
	}
	r.equal("a tombstone", r.status(http.MethodPost, produce, "partition=1&key=gone&body=ignored&tombstone=true"), "303")
	r.equal("partition 1", r.listed("messages main ~t --partition 1", "key", "value"), "gone null")
}

func TestTextIsProducedAsTheTopicsConsumersReadIt(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(`topics: [{topic: ~t, encoding: windows-1251, handler: {module: app, method: append}}]`)
	produce := r.serve().url + r.named("/topics/1/~t/produce")
	r.contains(r.page(produce), `value="windows-1251"`)
	r.equal("producing", r.status(http.MethodPost, produce, "body=Ёж"), "303")
	r.tidemark("run ~g")
	r.expect(`select body from app.calls`, "Ёж")
}

func TestAnInactiveGroupIsResetAndDeleted(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 2)
		r.fill("~t", 2, 10)
		r.commit("~g", 4, 9)
		r.consume(appends)
		console := r.serve()
		b := r.signedInBrowser(console)
		b.open(console.url + r.named("/groups?name=~"))
		b.inspect("groups")
		b.click("#groups th a")
		b.awaitText("main", "not Tidemark's positions", "Lag: 7")
		b.inspect("group")
		b.follow("Reset…")
		b.fill("strategy", "earliest")
		b.click("[data-action=preview]")
		b.text("[data-action=apply]")
		b.inspect("group-reset")
		b.click("[data-action=apply]")
		b.awaitText("main", "Kafka's offsets reset", "Lag: 20")
		r.expect(`select count(*) from tidemark.positions`, "0")

		group := console.url + "/groups/1%s?name=" + r.named("~g")
		previewed := r.previewed(fmt.Sprintf(group, "/reset") + "&strategy=latest")
		r.tidemark("start ~g")
		r.await(`select count(*) from app.calls`, "20")
		r.contains(plainText(r.page(fmt.Sprintf(group, ""))), "tidemark", "Partitions: 2")
		for _, action := range []string{"/reset/apply", "/delete"} {
			_, page := r.request(http.MethodPost, fmt.Sprintf(group, action), previewed+"&name=~g")
			r.contains(page, "group has members")
		}
		r.tidemark("stop ~g")
		r.commit("~g", 1, 1)
		_, page := r.request(http.MethodPost, fmt.Sprintf(group, "/reset/apply"), previewed+"&name=~g")
		r.contains(page, "has moved since the preview")

		b.follow("Delete…")
		b.click("[data-action=delete]")
		b.awaitText("main", "Deleted: group")
		r.equal("the group's page", r.status(http.MethodGet, fmt.Sprintf(group, ""), ""), "404")
		r.equal("positions", r.positions("position"), "10; 10")
	})
}

func TestAGroupOfTheNewerProtocolShowsItsMembers(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 2)
	r.apply(r.file(""))
	r.newClient(t, kgo.ConsumerGroup(r.named("~g")), kgo.ConsumeTopics(r.named("~t")), kgo.ClientID("newer"), kgo.ServerSideBalancer())
	group := r.serve().url + r.named("/groups/1?name=~g")
	r.awaitContains(func() string { _, page := r.request(http.MethodGet, group, ""); return plainText(page) }, "newer", "Partitions: 2")
}

func TestEachGroupOpensItsOwnPage(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.apply(r.file(""))
		names := []string{"a/b", "a%2Fb", "a#b", "<b>x</b>", "=1+1", "группа", "..", "a b&c"}
		for i, name := range names {
			r.commit("~"+name, int64(100+i))
		}
		console := r.serve()
		links := map[string]string{}
		for _, match := range regexp.MustCompile(`<a class="strong" href="(/groups/[^"]+)">([^<]+)</a>`).FindAllStringSubmatch(r.page(console.url+"/groups?name=~"), -1) {
			links[html.UnescapeString(match[2])] = html.UnescapeString(match[1])
		}
		for i, name := range names {
			r.contains(plainText(r.page(console.url+links["~"+name])), "Kafka group ~"+name+" ", fmt.Sprint("~t 0 ", 100+i))
		}
	})
}

func TestListsAskAboutTheirOwnRowsOnly(t *testing.T) {
	t.Parallel()
	topics := make([]string, 3000)
	for i := range topics {
		topics[i] = fmt.Sprintf("topic-%04d", i)
	}
	r := newRig(t, connectKfake(t, []kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(1, topics...)}))
	var offsets kadm.Offsets
	offsets.AddOffset(topics[0], 0, 0, -1)
	for i := range 5000 {
		r.check(r.kadm.CommitAllOffsets(t.Context(), fmt.Sprintf("group-%04d", i), offsets))
	}
	r.apply(r.file(""))
	console := r.serve()
	var requests, subjects atomic.Int64
	r.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		requests.Add(1)
		switch request := request.(type) {
		case *kmsg.ListOffsetsRequest:
			subjects.Add(int64(len(request.Topics)))
		case *kmsg.DescribeConfigsRequest:
			subjects.Add(int64(len(request.Resources)))
		case *kmsg.DescribeGroupsRequest:
			subjects.Add(int64(len(request.Groups)))
		}
		return nil, nil, false
	})
	for path, want := range map[string]string{
		"/topics": "topic-0049", "/topics?page=59": "topic-2999", "/topics?name=" + url.QueryEscape("C-2345"): "topic-2345",
		"/groups": "group-0049", "/groups?page=99": "group-4999",
	} {
		requests.Store(0)
		subjects.Store(0)
		if r.contains(r.page(console.url+path), want); requests.Load() > 15 || subjects.Load() > 4*51 {
			t.Errorf("%s makes %d requests about %d topics or groups", path, requests.Load(), subjects.Load())
		}
	}
}

func TestListsOpenWhileTheClusterIsDown(t *testing.T) {
	r := onKfake(t)
	console := r.serve()
	r.contains(r.page(console.url+"/topics"), "Add one")
	r.apply(r.file(""))
	r.fake.Close()
	for _, path := range []string{"/topics", "/groups"} {
		r.contains(r.page(console.url+path), `name="cluster"`, r.address)
	}
}
