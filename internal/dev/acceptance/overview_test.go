package acceptance

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
)

// pointAt moves the mouse to the middle of an element.
func (b *browser) pointAt(selector string) {
	b.Helper()
	b.on(selector, `e.scrollIntoView({block: "center"})`)
	middle := func(edge, size string) float64 {
		n, err := strconv.ParseFloat(b.on(selector, fmt.Sprintf("(r => r.%s + r.%s / 2)(e.getBoundingClientRect())", edge, size)), 64)
		b.check(err)
		return n
	}
	move := input.DispatchMouseEventParams{Type: "mouseMoved", X: middle("x", "width"), Y: middle("y", "height")}
	_, err := chromedp.Call(b.tab, input.DispatchMouseEvent, move)
	b.check(err)
}

// overviewExchange has a bus in each condition that a test of the overview needs. The troubled ones come last by name.
const overviewExchange = `
    producers: [{name: out, cluster: main, topics: [{topic: ~receipts}, {topic: ~items, table: app.goods}]}]
buses:
  - {name: x-failing, cluster: main, group_id: x-failing, schedule: 1h}
  - {name: y-blocked, cluster: main, group_id: y-blocked, schedule: 1h}
rules: [{name: goods, objects: [{table: app.goods, key: [id]}]}]`

const hungConsumer = "hung-while-loading-the-orders-of-the-eastern-warehouses-with-all-kinds-of-lines"

func TestTheOverviewSaysWhatFlowsAndWhatIsStuck(t *testing.T) {
	testenv.SkipIfShort(t)
	r := onKfake(t)
	r.exec(`create table app.goods (id int primary key);
		create table app.released ();
		create function app.hang(m tidemark.message) returns void language plpgsql as $$
		begin
		    while not exists (select from app.released) loop perform pg_sleep(0.2); end loop;
		end $$`)
	defer r.exec(`insert into app.released default values`)
	for _, topic := range []string{"~t", "~quiet", "~receipts", "~items"} {
		r.createTopic(topic, 1)
	}
	r.send("bad", "b", "c")
	consumer := func(name, topic, more string) string {
		return fmt.Sprintf("name: of-%s, group_id: %[1]s, %s%s", name, more, strings.Replace(appends, "~t", topic, 1))
	}
	apply := func(quietBus string) {
		r.apply(r.file(overviewExchange[1:], "name: quiet, group_id: "+quietBus+", topics: [{topic: ~quiet, conversion: {rules: goods}}]",
			consumer("x-failing", "~absent", ""), consumer("y-blocked", "~t", ""), consumer("z-stalled", "~t", "order: strict, "),
			"name: "+hungConsumer+", group_id: z-hung, topics: [{topic: ~t, handler: {module: app, method: hang}}]"))
	}
	apply("a-quiet")
	r.tidemark("block of-y-blocked --reading")
	for _, bus := range []string{"a-quiet", "out", "x-failing", "y-blocked", "z-hung", "z-stalled"} {
		r.tidemark("start " + bus)
	}
	r.exec(`update tidemark.buses set next_run_at = now() where name = 'x-failing'`)
	console := r.serve()
	b := r.signedInBrowser(console)

	id := func(bus string) string { return r.query(`select id from tidemark.buses where name = '` + bus + `'`) }
	const names = `[...e.querySelectorAll(".bus-name")].map(a => a.innerText).join(" ")`

	r.await(`select count(*) from tidemark.runs where outcome = 'failed'`, "1")
	r.await(`select count(*) from tidemark.topic_samples where still_since is not null and read = 3 and handled = 0`, "1")
	r.await(`select count(*) from tidemark.exceptions where status = 'failed'`, "1")
	r.await(`select count(*) from tidemark.topic_samples where topic = '~quiet' and lag = 0 and finish_rate = 0`, "1")
	r.exec(`update tidemark.topic_samples set still_since = still_since - interval '5 minutes'`)
	b.open(console.url)

	namedStep(r, b, "a bus whose scheduled runs fail says so", func(r *rig, b *browser) {
		r.contains(b.text("#bus-"+id("x-failing")), "Runs fail", "absent")
	})
	namedStep(r, b, "a blocked consumer shows between scheduled runs", func(r *rig, b *browser) {
		r.contains(b.text("#bus-"+id("y-blocked")), "Blocked", "has reading blocked")
	})
	namedStep(r, b, "a stalled consumer shows", func(r *rig, b *browser) {
		r.contains(b.text("#bus-"+id("z-hung")), "Stalled", "has processed nothing")
		r.contains(b.text("#bus-"+id("z-stalled")), "Stalled", "keeps strict order")
	})
	namedStep(r, b, "a long name does not hide the reason", func(r *rig, b *browser) {
		note := "#lane-" + id("z-hung") + " .wide .hub .node-note"
		r.contains(b.text(note), "hung-whil…of-lines has processed nothing")
		r.contains(b.on(note, "e.parentElement.title"), hungConsumer)
	})
	namedStep(r, b, "they sort first, in states that scripts know", func(r *rig, b *browser) {
		r.equal("the rows", b.on("#buses", names), "x-failing z-hung z-stalled y-blocked a-quiet out")
		r.equal("the states", r.listed("status", "state", "health"), "waiting stuck; waiting stuck; waiting stuck; blocked stuck; running idle; running idle")
	})
	namedStep(r, b, "an idle bus says why", func(r *rig, b *browser) {
		r.contains(b.text("#bus-"+id("a-quiet")), "No new messages")
		r.contains(b.text("#bus-"+id("out")), "No new messages")
	})
	namedStep(r, b, "the picture marks trouble where it is, and has rates", func(r *rig, b *browser) {
		troubled := func(bus string) string { return b.text("#lane-" + id(bus) + " .wide .spoke.troubled") }
		r.contains(troubled("y-blocked"), r.named("~t"), "Reading blocked", "Lag 3")
		r.contains(troubled("z-stalled"), "app.append", "Stalled")
		r.contains(b.text("#health-stuck"), "4")
		produced := 0
		// One message gives a rate for only one sample, which a slow browser could miss. So they keep coming.
		r.awaitEqual("a rate on both links", func() string {
			produced++
			r.produce(&kgo.Record{Topic: "~quiet", Value: fmt.Appendf(nil, `{"id": %d}`, produced)})
			return b.on("#lane-"+id("a-quiet"), `[...e.querySelectorAll(".wide .rate")].map(rate => parseFloat(rate.textContent) > 0)`)
		}, "true,true")
		b.awaitText("#lane-"+id("a-quiet"), "Flowing", "app.goods")
		b.awaitText("#lane-"+id("out"), "app.goods", "tidemark.send")
		b.inspect("overview-in-trouble")
	})
	namedStep(r, b, "filters are in the address", func(r *rig, b *browser) {
		b.fill("text", " APP.Goods")
		b.click("[data-action=filter]")
		r.equal("those with the table", b.on("#buses", names), "a-quiet out")
		b.click("#health-stuck")
		b.awaitText("#no-buses", "No bus matches")
		r.contains(b.on("html", "location.search"), "health=stuck", "Goods")
	})
	namedStep(r, b, "rows do not move under the pointer", func(r *rig, b *browser) {
		b.open(console.url)
		row := "#bus-" + id("y-blocked")
		const top = "e.getBoundingClientRect().top"
		b.pointAt(row + " button")
		before := b.on(row, top)
		r.tidemark("stop x-failing")
		b.awaitText("#bus-"+id("x-failing"), "Stopped")
		r.equal("the row's place", b.on(row, top), before)
		b.pointAt("h1")
		r.awaitEqual("the rows once the pointer has left", func() string { return b.on("#buses", names) }, "z-hung z-stalled y-blocked x-failing a-quiet out")
	})
	namedStep(r, b, "a node opens its page from the keyboard", func(_ *rig, b *browser) {
		b.open(console.url)
		b.on("#lane-"+id("z-hung")+" .wide .spoke", "e.focus()")
		b.do(chromedp.KeyEvent("\t\r"))
		b.awaitText("h1", "z-hung")
	})
	namedStep(r, b, "caught up means that everything is processed", func(r *rig, b *browser) {
		b.open(console.url + "/buses/" + id("z-stalled") + "?offsets")
		r.equal("with a backlog", b.text("#lag")+" "+b.text("#catch-up"), "0 Read, not all processed")
		b.open(console.url + "/buses/" + id("a-quiet") + "?offsets")
		r.equal("without one", b.text("#catch-up"), "Caught up")
	})
	namedStep(r, b, "a bus's journal has the changes to its consumers", func(r *rig, b *browser) {
		b.open(console.url + "/journal?bus=" + id("y-blocked"))
		r.contains(b.text("main"), "Created: consumer of-y-blocked", "Changed: consumer of-y-blocked")
		apply("b-moved")
		for _, bus := range []string{"a-quiet", "b-moved"} {
			b.open(console.url + "/journal?bus=" + id(bus))
			r.contains(b.text("main"), "Changed: consumer quiet")
			r.equal("entries about another bus's consumer", b.on("main", `e.innerText.includes("of-y-blocked")`), "false")
		}
	})
}
