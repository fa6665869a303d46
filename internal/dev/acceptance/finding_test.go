package acceptance

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// sees waits until the elements that a selector finds have these texts, joined by semicolons.
func (r *rig) sees(b *browser, selector, want string) {
	r.Helper()
	r.awaitEqual(selector, func() string {
		return r.unnamed(b.on("html", fmt.Sprintf(`[...e.querySelectorAll(%q)].map(e => e.textContent.trim()).join("; ")`, selector)))
	}, want)
}

// copied presses a button of the body's bar, and returns what it has put on the clipboard.
func (b *browser) copied(what string) string {
	b.Helper()
	b.script(`(window.clipboard = null, navigator.clipboard.writeText = async text => { window.clipboard = text }, "")`)
	b.click("[data-copy=" + what + "]")
	return b.script(`window.clipboard.toString()`)
}

const (
	listedOffsets = ".record-head > a"
	inboxOffsets  = "#messages th .strong"
)

func TestMessagesAreFoundAndRead(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1, "retention.ms", "-1")
	r.exec(`create table app.items (id bigint primary key, name text, total numeric); create table app.lines (item bigint, sku text)`)
	r.apply(r.file(`rules: [{name: rules, objects: [{table: app.items, key: [id], columns: {id: id, name: customer/name, total: total},
		rows: [{path: lines, table: app.lines, parent: {item: id}, columns: {sku: sku}}]}]}]`,
		`topics: [{topic: ~t, start: "2026-03-02T10:00:00Z", conversion: {rules: rules}}]`))
	// The browser is in Moscow, where this is 14:00:00.
	second := time.Date(2026, 3, 2, 11, 0, 0, 0, time.UTC)
	longKey := strings.Repeat("a-long-key-", 30) + "END"
	messages := records(
		`early={"id":1}`,
		`7={"id":9007199254740993,"customer":{"name":"\u0418\u0432\u0430\u043d\u043e\u0432"},"total":2.50,"lines":[{"sku":"A"}]}`,
		`7={"id":9007199254740993,"customer":{"name":"Петров \u0026 Co"},"total":2.50,"lines":[{"sku":"A"},{"sku":"B"}],"paid":true}`,
		longKey+`=<Заказ номер="17"><Строка><Цена>2.50</Цена></Строка></Заказ>`)
	for i, at := range []time.Duration{-2 * time.Hour, 500 * time.Millisecond, time.Second, time.Minute} {
		messages[i].Timestamp = second.Add(at)
	}
	messages[3].Headers = []kgo.RecordHeader{{Key: "trace", Value: []byte(longKey)}}
	r.produce(messages...)
	r.tidemark("run ~g")
	console := r.serve()
	b := r.signedInBrowser(console)
	message := func(offset int) string {
		return "/inbox/messages/" + strings.Split(r.listed("inbox list --consumer c", "id"), "; ")[offset-1]
	}

	namedStep(r, b, "a search decodes and ignores case", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t?text=иванов"))
		r.sees(b, listedOffsets, "0 #1")
		r.sees(b, ".record mark", "Иванов")
		b.open(console.url + "/inbox?text=иванов&columns=customer/name,total")
		r.sees(b, inboxOffsets, "#1")
		r.sees(b, "#messages :is(.key, mark)", "7; Иванов; 2.50; Иванов")
		b.inspectAsItIs("inbox-search")
		b.follow("Process again…")
		b.awaitText("main", "Messages that this applies to: 1")
	})
	namedStep(r, b, "commands find escaped text and keep case", func(r *rig, _ *browser) {
		for _, command := range []string{"messages main ~t", "inbox list --consumer c"} {
			for flags, want := range map[string]string{"Иванов": "1", "иванов": "", "иванов --ignore-case": "1"} {
				r.equal(command+" "+flags, r.listed(command+" --contains "+flags, "offset"), want)
			}
		}
	})
	namedStep(r, b, "a field alone is any value, and a value alone is refused", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t?field=paid&columns=lines/sku"))
		r.sees(b, listedOffsets, "0 #2")
		r.sees(b, ".record-fields dd", "A, B; true")
		b.open(console.url + r.named("/topics/1/~t?value=7"))
		b.awaitText("#field-error", "the field that must have this value")
	})
	namedStep(r, b, "until includes its second", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t?view=time&from=2026-03-02T13:00&until=2026-03-02T14:00:00"))
		r.sees(b, listedOffsets, "0 #1")
		b.open(console.url + "/inbox?produced_until=2026-03-02T14:00")
		r.sees(b, inboxOffsets, "#1")
	})
	namedStep(r, b, "a badge says what became of the message", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t?columns=id,customer/name"))
		r.sees(b, ".readers", "~g: Failed; ~g: Processed; ~g: Processed; ~g: passed over or expired")
	})
	namedStep(r, b, "pages go back", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t?size=1"))
		for _, move := range []struct{ rel, shows string }{{"next", "2"}, {"next", "1"}, {"prev", "2"}, {"prev", "3"}} {
			b.click("[rel=" + move.rel + "]")
			r.sees(b, listedOffsets, "0 #"+move.shows)
		}
		r.sees(b, "[rel=prev]", "")
	})
	namedStep(r, b, "a long key and header open", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t/0/3"))
		for _, place := range []string{".properties", "#headers"} {
			b.click(place + " summary")
			b.awaitText(place, longKey)
		}
	})
	namedStep(r, b, "XML gives its paths and values", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~t/0/3"))
		b.click(".document .syntax-attribute")
		r.equal("an attribute", b.copied("path")+" "+b.copied("value"), "@номер 17")
		b.click(".document [data-value='2.50']")
		r.equal("an element", b.copied("path"), "Строка/Цена")
		b.click("[data-fold=true]")
		r.equal("folded", b.on("[data-value='2.50']", "e.checkVisibility()"), "false")
		b.photograph("xml-message")
	})
	namedStep(r, b, "JSON folds, and is compared with the key's previous message", func(r *rig, b *browser) {
		for _, page := range []string{"/topics/1/~t/0/2", message(2)} {
			b.open(console.url + r.named(page))
			r.sees(b, "#changed-values tbody :is(th, td)", `customer/name; "Иванов"; "Петров & Co"; lines[2]/sku; not given; "B"; paid; not given; true`)
		}
		b.inspectAsItIs("json-message")
		b.click(".document [data-path=id]")
		r.equal("a number", b.copied("value"), "9007199254740993")
		b.click(".document summary[data-path=customer]")
		r.equal("folded", b.on("[data-path='customer/name']", "e.checkVisibility()"), "false")
		r.equal("an object", b.copied("value"), "{\n  \"name\": \"Петров & Co\"\n}")
	})
	namedStep(r, b, "a processed message leads to its rows", func(r *rig, b *browser) {
		b.open(console.url + message(1))
		b.follow("Rows in tables")
		r.sees(b, "main td", "9007199254740993; Петров & Co; 2.50; 9007199254740993; A; 9007199254740993; B")
		b.inspect("addressed-rows")
	})
	namedStep(r, b, "on a phone, actions are in sight and no table scrolls sideways", func(r *rig, b *browser) {
		b.open(console.url + "/inbox")
		b.do(chromedp.EmulateViewport(390, 800))
		defer b.do(chromedp.EmulateViewport(1280, 800))
		r.equal("in sight", b.on("#causes a.button", "e.getBoundingClientRect().right <= 390"), "true")
		r.awaitEqual("the list's hidden width", func() string { return b.on("#messages", "e.scrollWidth - e.clientWidth") }, "0")
		r.equal("a cell's label", b.on("#messages td.key", `getComputedStyle(e, "::before").content`), `"Key"`)
	})
	namedStep(r, b, "a long key and reason leave room for the other columns", func(r *rig, b *browser) {
		b.open(console.url + "/inbox")
		r.awaitEqual("the list's hidden width", func() string { return b.on("#messages", "e.scrollWidth - e.clientWidth") }, "0")
	})
	namedStep(r, b, "an open list follows a status", func(r *rig, b *browser) {
		b.open(console.url + "/inbox")
		r.sees(b, "#messages .badge", "Failed; Processed; Processed")
		r.tidemark("inbox skip --consumer c")
		r.sees(b, "#messages .badge", "Cancelled; Processed; Processed")
	})
	namedStep(r, b, "an open message follows its status", func(r *rig, b *browser) {
		b.open(console.url + message(2))
		r.sees(b, "#status", "Processed")
		r.tidemark("inbox again --execute --consumer c --id " + strings.TrimPrefix(message(2), "/inbox/messages/"))
		r.sees(b, "#status, #history .badge", "New; New; Processed")
	})
	namedStep(r, b, "a key's history is paged", func(r *rig, b *browser) {
		for n := range 55 {
			r.send(fmt.Sprintf(`7={"id":9007199254740993,"total":%d}`, n))
		}
		r.tidemark("run ~g")
		b.open(console.url + message(2))
		b.awaitText("#changes", "Иванов")
		b.follow("Next")
		r.sees(b, "#history th .strong", "#8; #7; #6; #5; #4; #2; #1")
	})
	namedStep(r, b, "CSV is safe and unambiguous", func(r *rig, b *browser) {
		r.createTopic("~csv", 1)
		for _, record := range records("-5=", "+a="+tombstone, "'+a==1+1", "\xfb\xff") {
			record.Topic = "~csv"
			r.produce(record)
		}
		b.open(console.url + r.named("/topics/1/~csv"))
		address := b.on("a[href*='messages.csv']", "e.href")
		rows, err := csv.NewReader(strings.NewReader(r.page(address))).ReadAll()
		r.check(err)
		var got []string
		for _, row := range rows[1:] {
			got = append(got, strings.Join(append(row[3:5:5], row[7:]...), ","))
		}
		r.equal("key, value, value_base64, key_is_null, tombstone, apostrophe_added", strings.Join(got, " "),
			"-5,,,false,false, '+a,,,false,true,key '+a,'=1+1,,false,false,value ,,'+/8=,true,false,value_base64")
	})
}

func TestReadingSaysWhatWentWrongAndGoesOn(t *testing.T) {
	r, registry := withRegistry(t, "")
	r.produce(&kgo.Record{Value: r.avroOrder(2)})
	r.tidemark("run ~g")
	r.createTopic("~long", 1)
	r.fill("~long", 1, 600)
	console := r.serve()
	b := r.signedInBrowser(console)

	// The proxy can answer htmx as a gateway does that has timed out. While it does, Kafka is slow, so a search needs several requests.
	var failing atomic.Bool
	direct, err := url.Parse(console.url)
	r.check(err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: direct.Scheme, Host: direct.Host})
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if failing.Load() && request.Header.Get("HX-Request") != "" {
			w.WriteHeader(http.StatusRequestTimeout)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	t.Cleanup(proxy.Close)
	t.Cleanup(func() { b.open("about:blank") })
	console.url = proxy.URL + direct.Path
	r.fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		if failing.Load() {
			r.fake.SleepControl(func() { time.Sleep(600 * time.Millisecond) })
		}
		return nil, nil, false
	})

	namedStep(r, b, "a search names the registry's outage", func(r *rig, b *browser) {
		registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		defer registry.ClearInterceptors()
		b.open(console.url + "/inbox?text=567890.25")
		b.awaitText("#list", "cannot be searched", "the schema registry does not answer")
		b.open(console.url + r.named("/topics/1/~t?field=id&value=2"))
		b.awaitText("#progress", "the schema registry does not answer", "The search is incomplete")
		registry.ClearInterceptors()
		r.awaitEqual("after Try again", func() string {
			return b.on("main", `(e.querySelector("[data-action=continue]")?.click(), e.querySelectorAll(".record").length)`)
		}, "1")
		b.open(console.url + "/inbox?text=567890.25")
		r.sees(b, inboxOffsets, "#0")
	})
	namedStep(r, b, "a search outlasts a failed request", func(r *rig, b *browser) {
		failing.Store(true)
		defer failing.Store(false)
		b.open(console.url + r.named("/topics/1/~long?text=k37"))
		b.awaitText("#progress", "Reading is interrupted")
		failing.Store(false)
		b.awaitText("#progress", "Messages: 6. Offsets looked at: 600.")
		r.sees(b, "#notice, #scan-failure", "")
	})
	namedStep(r, b, "a tail outlasts a failed request", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~long?view=tail"))
		failing.Store(true)
		defer failing.Store(false)
		b.awaitText("#progress", "Reading is interrupted")
		r.produce(&kgo.Record{Topic: "~long", Value: []byte("meanwhile")})
		failing.Store(false)
		b.awaitText(".record", "meanwhile")
		r.equal("the failure is shown", b.on("#scan-failure", "e.checkVisibility()"), "false")
	})
	namedStep(r, b, "a tail's skipped count outlasts its rows", func(r *rig, b *browser) {
		b.open(console.url + r.named("/topics/1/~long?view=tail&size=300"))
		b.click("[data-action=pause]")
		b.text("[data-action=continue]")
		r.fill("~long", 1, 1000)
		b.click("[data-action=continue]")
		b.awaitText("#progress", "left out so far: 700")
	})
}

func TestTheInboxHasOneGroupForEachCause(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	r.send(`bad customer "Acme"`, `bad customer "Ёж"`, `bad customer "Zed"`, `bad field: "inn"`, `bad field: "inn"`, `bad field: "kpp"`)
	r.tidemark("run ~g")
	console := r.serve()
	b := r.signedInBrowser(console)
	b.open(console.url + "/inbox")
	r.sees(b, "#causes td:is(.prose, .number)", `cannot take bad customer …; 3; cannot take bad field: "inn"; 2; cannot take bad field: "kpp"; 1`)
}

func TestAKeyThatIsTooLongAddressesNoOtherRow(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app."Коды" ("the code" varchar(3) primary key, note text)`)
	r.apply(r.file(`rules: [{name: rules, objects: [{table: 'app."Коды"', key: [the code], columns: {the code: code, note: note}}]}]`,
		`topics: [{topic: ~t, conversion: {rules: rules}}]`))
	r.sendBodies(`{"code": "abc", "note": "of the first"}`, `{"code": "abcd", "note": "of the second"}`)
	r.try("run ~g", "")
	console := r.serve()
	rowsOf := func(status string) string {
		id := strings.TrimSpace(r.listed("inbox list --consumer c --status "+status, "id"))
		_, page := r.request(http.MethodGet, console.url+"/inbox/messages/"+id+"/rows", "")
		return page
	}
	r.contains(rowsOf("processed"), "of the first")
	r.contains(rowsOf("failed"), "too long")
}
