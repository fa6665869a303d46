package acceptance

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"tidemark/internal/dev/testenv"
)

// silentPort accepts connections and never answers a request. With a certificate, it first completes the TLS handshake.
func (r *rig) silentPort(certificate *testenv.Certificate) string {
	r.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate.Raw}, PrivateKey: certificate.Key}}})
	}
	r.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(io.Discard, conn) // It ends when the client hangs up.
			}()
		}
	}()
	return listener.Addr().String()
}

func (b *browser) lacks(selector string, parts ...string) {
	b.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if strings.Contains(text, part) {
			b.Errorf("%q is in:\n%s", part, text)
		}
	}
}

const (
	longName = "erp.production.accumulation-registers.goods-in-warehouses-by-characteristics-and-series.changes.v2"
	// avroOrderWithCurrency is the next version of avroOrder.
	avroOrderWithCurrency = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"note","type":["null","string"]},` +
		`{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":38,"scale":2}},` +
		`{"name":"made_at","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"due","type":{"type":"int","logicalType":"date"}},` +
		`{"name":"currency","type":"string","default":"RUB","doc":"<b>Валюта</b>"}]}`
)

func TestAClusterIsLookedIntoInTheConsole(t *testing.T) {
	t.Parallel()
	r := newRig(t, connectKfake(t, []kfake.Opt{kfake.NumBrokers(3), kfake.BrokerConfigs(map[string]string{
		"log.retention.ms": "129600000", "ssl.keystore.password": "s3cret-of-a-keystore",
	})}))
	registry := srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("shop/orders-value", 1, 1, sr.Schema{Schema: avroOrder})
	registry.SeedSchema("shop/orders-value", 2, 2, sr.Schema{Schema: avroOrderWithCurrency})
	registry.SeedSchema(longName, 1, 3, sr.Schema{Schema: protobufShared, Type: sr.TypeProtobuf})
	r.createTopic("~t", 3)
	r.createTopic(longName, 1, "retention.ms", "5400000")
	r.fill("~t", 3, 200)
	r.commit("~g", 1)
	r.consume(appends)
	console := r.serve()
	b := r.signedInBrowser(console)

	namedStep(r, b, "a group's state is translated", func(r *rig, b *browser) {
		b.open(console.url + "/groups")
		b.click("button[name=language][value=ru]")
		b.text("html[lang=ru] #groups")
		b.lacks("main", "Empty")
		b.click("#groups th a")
		b.text("#offsets")
		b.lacks("main", "Empty")
		r.contains(b.text("#group-state"), "Нет участников")
		b.click("button[name=language][value=en]")
		b.text("html[lang=en]")
	})

	namedStep(r, b, "a time-out on a TLS port does not blame TLS", func(r *rig, b *browser) {
		authority := r.certificate("authority", nil)
		afterHandshake, beforeHandshake := r.silentPort(r.certificate("broker", authority)), r.silentPort(nil)
		r.apply(fmt.Sprintf(`clusters: [{name: silent, nodes: [%q, %q], parameters: {security.protocol: SSL, ssl.ca.pem: %q, socket.timeout.ms: 1000}}]`,
			afterHandshake, beforeHandshake, authority.PEM()))
		b.open(console.url + "/clusters/" + r.query(`select id from tidemark.clusters where name = 'silent'`))
		b.click("[value=test]")
		b.awaitText("#diagnoses", beforeHandshake)
		b.lacks("#diagnoses", "TLS: failed")
		r.equal("the stages that fail", b.on("#diagnoses", `[...e.querySelectorAll("[data-failed] .badge")].map(badge => badge.innerText).join("; ")`),
			"Broker's answer: failed; Broker's answer: failed")
		b.photograph("connection-test-silent")
	})

	namedStep(r, b, "a list opens before Kafka answers", func(r *rig, b *browser) {
		answer := make(chan struct{})
		release := sync.OnceFunc(func() { close(answer) })
		defer release()
		r.fake.ControlKey(int16(kmsg.DescribeLogDirs), func(kmsg.Request) (kmsg.Response, error, bool) {
			r.fake.DropControl()
			r.fake.SleepControl(func() { <-answer })
			return nil, nil, false
		})
		b.open(console.url + "/topics?cluster=1")
		b.awaitText("#live", "Waiting for the cluster's answer")
		release()
		b.awaitText("#topics", "600", "KiB", "90 min")
		b.photograph("topics")
	})

	namedStep(r, b, "brokers and their settings", func(r *rig, b *browser) {
		b.follow("Brokers")
		b.awaitText("main", "3 / 3", "Every partition has a leader", "KiB")
		b.inspect("brokers")
		b.follow("Broker 1")
		b.awaitText("#broker-settings", "129600000", "36 h", "ssl.keystore.password", "Sensitive, never shown")
		if strings.Contains(b.on("html", "e.outerHTML"), "s3cret") {
			r.Error("the broker's page has a secret")
		}
		b.inspect("broker")
		b.fill("name", " LOG.Retention.ms ")
		b.click("[data-action=filter]")
		r.equal("the filtered settings", b.on("#broker-settings", `e.querySelectorAll("tbody tr").length`), "1")
		r.equal("a broker that does not exist", r.status(http.MethodGet, console.url+"/brokers/1/7", ""), "404")
	})

	namedStep(r, b, "ACLs", func(r *rig, b *browser) {
		_, err := r.kadm.CreateACLs(r.Context(), kadm.NewACLs().Topics("erp.").ResourcePatternType(kadm.ACLPatternPrefixed).
			Allow("User:CN=reporting,OU=Analytics,O=Example Trading Company,L=Yekaterinburg,C=RU").AllowHosts().Operations(kadm.OpRead))
		r.check(err)
		_, err = r.kadm.CreateACLs(r.Context(), kadm.NewACLs().Groups("billing").ResourcePatternType(kadm.ACLPatternLiteral).
			Deny("User:<b>intern</b>").DenyHosts("192.0.2.7").Operations(kadm.OpAll))
		r.check(err)
		b.follow("ACLs")
		b.awaitText("#acls", "User:<b>intern</b>", "Deny", "192.0.2.7", "begins with erp.")
		b.inspect("acls")
		b.fill("name", longName)
		b.click("[data-action=filter]")
		b.awaitText("#acls", "begins with erp.")
		b.lacks("#acls", "billing")
	})

	namedStep(r, b, "subjects, versions and differences", func(r *rig, b *browser) {
		b.follow("Schemas")
		b.awaitText("main", "add schema.registry.url")
		b.photograph("no-registry")
		r.apply(fmt.Sprintf(`clusters: [{name: main, nodes: [%q], parameters: {schema.registry.url: %q}}]`, r.address, registry.URL()))
		b.follow("Schemas")
		b.awaitText("#subjects", "shop/orders-value\tAvro\t2\t2", "Protobuf")
		b.inspect("subjects")
		b.follow("shop/orders-value")
		b.awaitText("main", "Changes from version 1 to version 2")
		changed := func(tag string) string {
			return b.on("#changes", fmt.Sprintf(`[...e.querySelectorAll(%q)].map(line => line.innerText).join("\n")`, tag))
		}
		r.contains(changed("ins"), `"precision": 38`, `"doc": "<b>Валюта</b>"`)
		r.equal("the removed lines", strings.Join(strings.Fields(changed("del")), " "), `− "precision": 30,`)
		b.awaitText("#schema", "logicalType", "Валюта")
		r.equal("the first highlighted name", b.text("#schema .syntax-name"), `"type"`)
		b.inspect("subject")
		r.equal("the download", r.page(b.on("#schema a.button", "e.href")), avroOrderWithCurrency)
		b.fill("version", "1", "base", "2")
		b.click("[data-action=filter]")
		b.awaitText("main", "Changes from version 2 to version 1")
		r.contains(changed("del"), "currency")
		r.equal("a version that does not exist", r.status(http.MethodGet, console.url+"/schemas/1?subject=shop%2Forders-value&version=3", ""), "404")
		b.open(console.url + "/schemas/1?subject=" + longName)
		r.equal("a keyword of Protobuf", b.on("#schema", `[...e.querySelectorAll(".syntax-keyword")].some(word => word.innerText == "message")`), "true")
	})

	namedStep(r, b, "a registry that refuses says why", func(r *rig, _ *browser) {
		for status, cause := range map[int]string{
			http.StatusUnauthorized: "check schema.registry.username", http.StatusForbidden: "lacks the right to read this: the list of subjects",
			http.StatusNotFound: "check the path in schema.registry.url", http.StatusBadGateway: "does not answer: HTTP 502",
		} {
			registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool { http.Error(w, "s3cret", status); return true })
			page := plainText(r.page(console.url + "/schemas?cluster=1"))
			r.contains(page, cause)
			if strings.Contains(page, "s3cret") {
				r.Errorf("the registry's answer shows in:\n%s", page)
			}
			registry.ClearInterceptors()
		}
	})

	settings := console.url + r.named("/topics/1/~t/settings")
	group := console.url + r.named("/groups/1?name=~g")
	namedStep(r, b, "a change in Kafka that changes nothing says so", func(r *rig, b *browser) {
		for _, change := range []struct{ value, banner string }{{"", "Nothing was changed"}, {"60000000", "Saved"}, {"60000000", "Nothing was changed"}} {
			b.open(settings)
			b.fill("setting", "retention.ms", "value", change.value)
			b.click("[value=set]")
			b.awaitText("#notice", change.banner)
		}
		b.open(console.url + r.named("/groups/1/reset?name=~g&strategy=current&scope=~t:0"))
		b.click("[data-action=apply]")
		b.awaitText("#notice", "Nothing was changed", "already at these offsets")
		r.expect(`select count(*) from tidemark.journal where kind = 'kafka'`, "1")
	})

	namedStep(r, b, "a page keeps its title and what is stored when Kafka goes down", func(r *rig, b *browser) {
		r.tidemark("run ~g")
		r.apply(fmt.Sprintf(`clusters: [{name: main, nodes: [%q], parameters: {socket.timeout.ms: 1000}}]`, r.address))
		r.fake.Close()
		response, page := r.request(http.MethodPost, settings, "do=set&setting=retention.ms&value=70000000")
		r.contains(response.Status+page, "503", "does not answer", `value="70000000"`)
		b.open(settings)
		b.awaitText("main", "Partitions and settings", r.named("Buses that read this topic: ~g"), "does not answer")
		b.open(group)
		b.awaitText("main", r.named("Kafka group ~g"), r.named("Positions of bus ~g"), "does not answer")
		b.open(console.url + r.named("/topics/1/~t/0/5"))
		b.awaitText("main", r.named("~t:0 #5"), "does not answer", "Processed")
		for path, title := range map[string]string{
			"/groups/1/reset?name=~g": "offsets of group ~g", "/groups/1/delete?name=~g": "Delete: group ~g", "/topics/1/~t/produce?partition=0&offset=5": "Produce to ~t",
		} {
			_, page := r.request(http.MethodGet, console.url+r.named(path), "")
			r.contains(page, title, "does not answer")
		}
	})

	namedStep(r, b, "lists name a cluster that is down", func(r *rig, b *browser) {
		b.follow("Brokers")
		b.awaitText("#live", "does not answer")
		b.photograph("brokers-down")
		r.contains(r.page(console.url+"/acls"), `name="cluster"`, "does not answer")
	})
}

func (c apiClient) tourBrokersAndSchemas() {
	registry := srfake.New()
	c.Cleanup(registry.Close)
	registry.SeedSchema("shop/orders", 1, 1, sr.Schema{Schema: `"int"`})
	registry.SeedSchema("shop/orders", 2, 2, sr.Schema{Schema: `"long"`})
	c.refuses("GET /clusters/main/subjects", "", "404 not_found", "schema.registry.url")
	c.apply(fmt.Sprintf(`clusters: [{name: registered, nodes: [%q], parameters: {schema.registry.url: %q}}]`, c.address, registry.URL()))
	c.gives("GET /clusters/registered/subjects", "", "items.0.name items.0.type items.0.latest_version", "shop/orders AVRO 2")
	c.gives("GET /clusters/registered/subjects/shop%2Forders", "", "base changes.*.text changes.*.after", `1 "int" "long" <nil> 1`)

	c.gives("GET /clusters/main/brokers", "", "brokers.*.state offline size_problem", "online online online 0 <nil>")
	c.gives("GET /clusters/main/brokers/1/settings?contains=broker.id", "", "items.0.value items.0.sensitive", "1 false")
	_, err := c.kadm.CreateACLs(c.Context(), kadm.NewACLs().Topics("shop.").ResourcePatternType(kadm.ACLPatternPrefixed).
		Allow("User:erp").AllowHosts().Operations(kadm.OpRead))
	c.check(err)
	c.gives("GET /clusters/main/acls?contains=shop.orders", "", "items.*.principal items.*.operation items.*.prefixed", "User:erp READ true")
}
