package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// centreOf returns the point of the window at which a user would press an element.
func (b *browser) centreOf(selector string) (x, y float64) {
	b.Helper()
	point := b.on(selector, `(e.scrollIntoView({block: "center"}), (r => [r.x + r.width / 2, r.y + r.height / 2].join(" "))(e.getBoundingClientRect()))`)
	_, err := fmt.Sscan(point, &x, &y)
	b.check(err)
	return x, y
}

// slowDoubleClick makes the second click only when the first has put another button there. It returns the number of
// requests that the second one made.
func (b *browser) slowDoubleClick(selector, replacement string) string {
	b.Helper()
	x, y := b.centreOf(selector)
	b.do(chromedp.MouseClickXY(x, y))
	x, y = b.centreOf(replacement)
	b.script(`(window.posts = 0, document.addEventListener("submit", () => posts++, true), "")`)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	return b.script(`String(posts)`)
}

func (b *browser) allowScripts(allowed bool) {
	b.Helper()
	_, err := chromedp.Call(b.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allowed})
	b.check(err)
}

func (b *browser) isVisible(selector string) string {
	b.Helper()
	return b.on(selector, `e.checkVisibility({visibilityProperty: true})`)
}

func TestOneGestureDoesOneThing(t *testing.T) {
	r := onKfake(t)
	r.basePath = basePathOr("/tidemark")
	r.createTopic("~t", 1)
	r.createTopic("~loose", 1)
	r.send("a", "b", "k=bad")
	r.consume(appends)
	r.tidemark("run ~g")
	r.succeeds(r.try("user add olga --role admin", "the first one"))
	console := r.serve()
	bus := r.busURL(console)
	b := newBrowser(t, r.basePath)
	signIn := func(b *browser, password string) {
		b.fill("name", "olga", "password", password)
		b.click(`form[action$="/sign-in"] button`)
	}

	namedStep(r, b, "a new password unlocks a user", func(r *rig, b *browser) {
		r.signIn(console, "olga", "a wrong one")
		r.exec(`update tidemark.attempts set count = 50`)
		b.open(console.url + "/sign-in")
		signIn(b, "the first one")
		b.awaitText("main", "many wrong passwords")
		user := console.url + "/users/" + r.query(`select id from tidemark.users where name = 'olga'`)
		r.equal("the new password", r.status(http.MethodPost, user, "name=olga&role=admin&revision=1&password=the+second+one&repeated=the+second+one"), "303")
		signIn(b, "the second one")
		b.awaitText(".account", "olga")
	})
	r.exec(`delete from tidemark.attempts`)

	namedStep(r, b, "an expired session returns to the page that was open", func(r *rig, b *browser) {
		b.open(console.url + "/sign-in?back=" + strings.TrimPrefix(bus, console.url) + "%3Foffsets%3D1")
		signIn(b, "the second one")
		b.on("#head", "e")
		r.exec(`delete from tidemark.sessions where expires_at < 'infinity'`)
		signIn(b, "the second one")
		r.equal("the page", b.on(".frame #head", "location.href"), bus+"?offsets=1")
	})

	namedStep(r, b, "a double click is one action", func(r *rig, b *browser) {
		b.open(bus)
		r.equal("second clicks on Start", b.slowDoubleClick("[data-action=start]", "[data-action=stop]"), "0")
		r.equal("second clicks on Stop", b.slowDoubleClick("[data-action=stop]", "[data-action=start]"), "0")
		b.open(console.url + "/consumers/1")
		r.equal("second clicks on Block", b.slowDoubleClick("[data-action=block-reading]", "[name=blocked][value=false] ~ button"), "0")
		r.expect(`select started, reading_blocked from tidemark.buses, tidemark.consumers`, "f t")
	})
	r.tidemark("stop ~g")
	r.exec(`update tidemark.consumers set reading_blocked = false`)

	produce := console.url + "/topics/1/" + r.named("~loose") + "/produce"
	const produced = `select count(*) from tidemark.journal where kind = 'kafka'`
	namedStep(r, b, "a tombstone does not drop a typed body", func(r *rig, b *browser) {
		b.open(produce)
		b.fill("key", "k", "body", "typed with care")
		b.click("#tombstone")
		b.save("tombstone has no body")
		r.equal("the body", b.on("#body", "e.value"), "typed with care")
		r.expect(produced, "0")
	})

	namedStep(r, b, "a form that is sent twice acts once", func(r *rig, b *browser) {
		r.exec(`delete from tidemark.journal where kind = 'kafka'`)
		b.open(produce)
		b.fill("body", "once")
		// The first request is answered before the second leaves, so a build that acts twice cannot pass by luck.
		b.on("main form", `(fetch(e.action, {method: "POST", body: new URLSearchParams(new FormData(e)), redirect: "manual"}).then(() => e.requestSubmit()), "")`)
		b.awaitText("#notice", "offset")
		r.expect(produced, "1")
	})

	namedStep(r, b, "an action that changes nothing says so", func(r *rig, b *browser) {
		b.open(console.url + "/dispatchers/1")
		b.save("Nothing was changed", "dispatcher d")
		r.equal("success banners", b.on("#notice", `e.querySelectorAll(".tone-good").length`), "0")
		b.open(bus + "/reset?strategy=current")
		b.click("[data-action=apply]")
		b.awaitText("#notice", "Nothing was changed", "already at these positions")
		// This is what a page sends when someone else has stopped the bus since its last refresh.
		b.on("#head", fmt.Sprintf(`(htmx.ajax("POST", %q, {source: "#notice"}), "")`, bus+"/stop"))
		b.awaitText("#notice", "already stopped")
		b.on("#head", fmt.Sprintf(`(htmx.ajax("POST", %q, {source: "#notice"}), "")`, bus+"/warnings/1/acknowledge"))
		b.awaitText("#notice", "Nothing was changed", "already acknowledged")
	})

	namedStep(r, b, "skipping shows its messages, and says if they are gone", func(r *rig, b *browser) {
		b.open(console.url + "/inbox/actions/skip?status=failed")
		shown := b.text("main")
		b.photograph("skip-confirmation")
		r.tidemark("inbox skip --consumer c")
		r.contains(shown, "cannot take bad")
		b.click("[data-action=confirm]")
		b.awaitText("#notice", "Nothing was changed")
	})

	namedStep(r, b, "a preview goes when its inputs change", func(r *rig, b *browser) {
		for _, withScripts := range []bool{true, false} {
			b.allowScripts(withScripts)
			defer b.allowScripts(true)
			b.open(bus + "/reset?strategy=earliest")
			r.equal("Apply shows at first", b.isVisible("[data-action=apply]"), "true")
			b.do(chromedp.MouseClickXY(b.centreOf("[name=strategy][value=latest]")))
			r.equal("Apply shows after a change", b.isVisible("[data-action=apply]"), "false")
		}
		b.photograph("reset-outdated")
	})

	namedStep(r, b, "undoing a rewind skips nothing", func(r *rig, b *browser) {
		b.open(bus + "/reset?strategy=earliest")
		b.click("[data-action=apply]")
		b.awaitText("#notice", "positions are reset")
		b.open(bus + "/reset?undo=" + r.query(`select max(id) from tidemark.journal where kind = 'reset'`))
		headings := b.text("#preview thead")
		b.click("[data-action=apply]")
		b.awaitText("#notice", "positions are reset")
		r.contains(headings, "Already read")
	})

	namedStep(r, b, "a click during a redraw waits its turn", func(_ *rig, b *browser) {
		b.open(console.url + "/consumers/1")
		b.on("[value=add-topic]", `(e.click(), e.click(), "")`)
		b.on(`[name="topics.2.topic"]`, "e")
	})

	namedStep(r, b, "another language or theme keeps what was typed", func(r *rig, b *browser) {
		b.open(console.url + "/consumers/1")
		b.click("[value=add-topic]")
		b.fill("topics.1.topic", "half typed", "name", "renamed")
		b.click("[name=theme][value=dark]")
		b.on("html[data-theme=dark]", "e")
		b.click("[name=language][value=ru]")
		r.equal("the new row", b.on(`html[lang=ru] [name="topics.1.topic"]`, "e.value"), "half typed")
		r.expect(`select name from tidemark.consumers`, "c")
		b.open(produce)
		b.fill("body", "a draft")
		b.click("[name=language][value=en]")
		r.equal("the body", b.on("html[lang=en] #body", "e.value"), "a draft")
	})

	namedStep(r, b, "the search box goes to names and keys", func(r *rig, b *browser) {
		find := func(text string) {
			b.open(console.url + "/journal")
			b.do(chromedp.KeyEvent("/"))
			// Unlike a keyboard, the driver types the slash even though the page has taken the key.
			b.on("#search-dialog[open] input:focus", "e.select()")
			b.do(chromedp.KeyEvent(r.named(text)))
		}
		find("~G" + kb.Enter)
		r.equal("the bus", b.on("#head", "location.href"), bus)
		find("LOOSE" + kb.Enter)
		b.awaitText("h1", r.named("~loose"))
		find("k")
		// The rows that were found for the driver's slash offer a key too.
		b.text(`#search-results [data-found-for="k"]`)
		b.awaitText("#search-results", "Key in the inbox")
		b.do(chromedp.KeyEvent(kb.ArrowUp + kb.Enter))
		b.awaitText("#messages", "k")
		find("~")
		b.awaitText("#search-results", "Bus · main", r.named("~loose"))
		b.inspectAsItIs("search-dialog")

		b.open(console.url + "/search?q=" + r.named("~"))
		b.inspect("search")
		_, page := r.request(http.MethodGet, console.url+"/search?q=loose&kafka=true", "")
		r.contains(page, `href="/topics/1/~loose"`)
	})

	namedStep(r, b, "another group id offers to carry the positions over", func(r *rig, b *browser) {
		b.open(console.url + "/consumers/1")
		b.fill("group_id", r.named("~new"))
		b.save("read again from their start", "what becomes of the positions")
		b.inspectAsItIs("regrouping")
		b.click("#positions-carry")
		b.save("Saved: consumer c")
		r.send("d")
		r.tidemark("run ~new")
		r.expect(bodies, "a b d")
	})

	namedStep(r, b, "a bus with no consumers is deleted with its positions", func(r *rig, b *browser) {
		r.consume("group_id: ~new, " + appends)
		r.tidemark("start ~g")
		b.open(bus)
		b.follow("Delete the bus…")
		b.awaitText("main", "positions are deleted too (partitions: 1)", "stopped first")
		b.photograph("bus-deletion")
		b.click("[data-action=delete]")
		b.awaitText("#notice", "Deleted: bus")
		r.expect(`select name from tidemark.buses`, "~new")
		r.equal("a bus with a consumer", r.status(http.MethodPost, console.url+"/buses/2/delete", "with_positions=true"), "409")
	})

	namedStep(r, b, "the search box names a cluster that is down", func(r *rig, b *browser) {
		r.fake.Close()
		b.open(console.url + "/search?q=" + r.named("~"))
		b.awaitText("main", "Bus · main", "were not searched")
		b.photograph("search-down")
	})
}

var onceToken = regexp.MustCompile(`name="once" value="(\w+)"`)

func TestAFormActsOnceAcrossProcesses(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	consoles := []server{r.serve(), r.serve()}
	tokenOf := func(path string) string {
		return "&once=" + onceToken.FindStringSubmatch(r.page(consoles[0].url + path))[1]
	}

	produce := r.named("/topics/1/~t/produce")
	form := "body=x" + tokenOf(produce)
	var sending sync.WaitGroup
	for i := range 6 {
		sending.Go(func() {
			if got := r.status(http.MethodPost, consoles[i%2].url+produce, form); got != "303" {
				t.Errorf("request %d: status %s", i, got)
			}
		})
	}
	sending.Wait()
	r.equal("messages from one form", fmt.Sprint(r.latest()), "1")
	for _, other := range []string{form + "&key=edited", "body=x", "body=x"} {
		r.status(http.MethodPost, consoles[0].url+produce, other)
	}
	r.equal("after an edited form and a script's two", fmt.Sprint(r.latest()), "4")

	// The browser shows only the second answer, so that must have the secret too.
	form = "name=ci&role=viewer" + tokenOf("/tokens/new")
	_, first := r.request(http.MethodPost, consoles[0].url+"/tokens/new", form)
	r.exec(`update tidemark.submissions set expires_at = 'infinity'`)
	_, second := r.request(http.MethodPost, consoles[1].url+"/tokens/new", form)
	r.contains(first, "tmk_")
	r.equal("the repeat's answer", second, first)
	r.expect(`select count(*) from tidemark.submissions where position('tmk_' in answer) > 0`, "0")
}

// A page drops its request when another of its buttons is pressed.
func TestAnActionOutlivesItsRequest(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	console := r.serve()
	lock, err := r.admin.Begin(t.Context())
	r.check(err)
	defer func() { _ = lock.Rollback(t.Context()) }()
	_, err = lock.Exec(t.Context(), `select from tidemark.consumers for update`)
	r.check(err)

	ctx, drop := context.WithCancel(t.Context())
	defer drop()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, console.url+"/consumers/1/block", strings.NewReader("stage=reading&blocked=true"))
	r.check(err)
	request.AddCookie(&http.Cookie{Name: "tidemark_session", Value: r.session})
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("HX-Request", "true")
	var sending sync.WaitGroup
	sending.Go(func() {
		if response, err := http.DefaultTransport.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	})
	r.await(`select count(*) > 0 from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'`, "t")
	drop()
	sending.Wait()
	r.page(console.url + "/journal")
	r.check(lock.Rollback(t.Context()))
	r.await(`select reading_blocked from tidemark.consumers`, "t")
}
