package acceptance

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"tidemark/internal/dev/testenv"
)

// screenshotDir names a directory in which browser.inspect leaves pictures of the pages.
const screenshotDir = "TIDEMARK_SCREENSHOTS"

// browser is one tab of a real Chromium. Anything that a page reports to the browser's console fails the test.
type browser struct {
	*testing.T
	tab context.Context //nolint:containedctx // This is how chromedp names a tab.
	// basePath is the console's. A page that reaches outside it fails the test when it is inspected.
	basePath string
}

// harmless matches what is logged for a refused form, and for a refresh that a click cut short.
var harmless = regexp.MustCompile(`status of 4\d\d|Error Code 4\d\d|^htmx:(sendAbort|afterRequest)`)

// findChromium prefers the build that has no windows of its own, which takes half the processor time.
func findChromium() (string, error) {
	for _, name := range []string{"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("chromium is %w; install Chromium or Google Chrome", testenv.ErrMissing)
}

// chromium is the package's one browser, since starting one costs more than most tests do.
var chromium = sync.OnceValues(func() (context.Context, error) {
	path, err := findChromium()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.StartTimeout(2*time.Minute),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("lang", "en"), chromedp.Env("TZ=Europe/Moscow"))
	allocator, endProcess := chromedp.NewExecAllocator(context.Background(), options...)
	firstTab, closeFirstTab := chromedp.NewContext(allocator)
	testenv.AtExit(func() {
		closeFirstTab()
		endProcess()
	})
	return firstTab, chromedp.Do(firstTab)
})

// newBrowser opens a window that shares no cookies, storage or cache with another test's.
func newBrowser(t *testing.T, basePath string) *browser {
	t.Helper()
	testenv.SkipIfShort(t)
	shared, err := chromium()
	testenv.Require(t, err)
	tab, closeTab := chromedp.NewContext(shared, chromedp.WithNewBrowserContext())
	b := &browser{T: t, tab: tab, basePath: basePath}
	t.Cleanup(closeTab)
	b.check(chromedp.Do(tab, chromedp.EmulateViewport(1280, 800)))

	complaints, heard := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range complaints {
			if err == nil && !harmless.MatchString(message.Text) && tab.Err() == nil {
				t.Errorf("the page reports: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-heard })
	return b
}

// namedStep runs part of a test that shares a rig and a browser. If it fails, the steps after it still run.
func namedStep(r *rig, b *browser, name string, do func(r *rig, b *browser)) {
	r.Run(name, func(t *testing.T) {
		ownRig, ownBrowser := *r, *b
		ownRig.T = t
		ownBrowser.T = t
		do(&ownRig, &ownBrowser)
	})
}

func (b *browser) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, 90*time.Second)
	defer cancel()
	b.check(chromedp.Do(ctx, steps...))
}

func (b *browser) open(url string) {
	b.Helper()
	b.do(chromedp.Navigate(url))
}

// script evaluates an expression until it gives text without throwing, which outlasts a page that is still loading.
func (b *browser) script(expression string) (result string) {
	b.Helper()
	testenv.Eventually(b, func() (err error) {
		if result, err = chromedp.Run(b.tab, chromedp.Evaluate[string](expression)); err != nil {
			page, _ := chromedp.Run(b.tab, chromedp.Evaluate[string]("document.body.innerText"))
			return fmt.Errorf("%s: %w\n%s", expression, err, page)
		}
		return nil
	})
	return result
}

// on evaluates an expression about e, the element that a selector finds once the page has loaded.
func (b *browser) on(selector, expression string) string {
	b.Helper()
	return b.script(fmt.Sprintf(`(e => { if (!e || window.leaving || document.readyState != "complete") throw "absent"; return String(%s) })(document.querySelector(%q))`,
		expression, selector))
}

func (b *browser) text(selector string) string {
	b.Helper()
	return b.on(selector, "e.innerText")
}

// click presses an element once a user could.
func (b *browser) click(selector string) {
	b.Helper()
	b.on(selector+":not(:disabled)", `e.checkVisibility() ? (addEventListener("beforeunload", () => window.leaving = true), e.click()) : null.hidden`)
}

// fill types into controls, given as name, value, name, value. A select takes the value of an option.
func (b *browser) fill(pairs ...string) {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		typed := b.on(fmt.Sprintf(`[name=%q]:not(:disabled)`, pairs[i]), fmt.Sprintf(
			`(e.checkVisibility() || null.hidden, e.value = %q, ["input", "change"].map(kind => e.dispatchEvent(new Event(kind, {bubbles: true}))), e.value)`, pairs[i+1]))
		if typed != pairs[i+1] {
			b.Fatalf("%s does not take %q", pairs[i], pairs[i+1])
		}
	}
}

// follow opens the link that has a text.
func (b *browser) follow(text string) {
	b.Helper()
	b.open(b.on("body", fmt.Sprintf(`[...e.querySelectorAll("a")].find(a => a.innerText.trim() == %q || a.title == %[1]q).href`, text)))
}

// save submits the page's form, and waits for the page that answers.
func (b *browser) save(answer ...string) {
	b.Helper()
	b.click("[data-action=save]")
	b.awaitText("main", answer...)
}

func (b *browser) awaitText(selector string, parts ...string) {
	b.Helper()
	testenv.Eventually(b, func() error { return missing(b.text(selector), parts...) })
}

// inspect checks that the page fits both widths and passes axe-core, and on request takes pictures. It reloads the page
// in Russian, and then in English again.
func (b *browser) inspect(name string) {
	b.Helper()
	for _, language := range []string{"ru", "en"} {
		b.click(`button[name=language][value=` + language + `]`)
		b.on(`html[lang=`+language+`]`, "e")
		b.inspectAsItIs(name + "-" + language)
	}
}

// inspectAsItIs is inspect for a page that reloading would change, such as a refused form.
func (b *browser) inspectAsItIs(name string) {
	b.Helper()
	if strays := b.outsideBasePath(); strays != "" {
		b.Errorf("%s reaches outside the base path %s: %s", name, b.basePath, strays)
	}
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		if overflow := b.on("html:not(:has(.htmx-request))", "e.scrollWidth - e.clientWidth"); overflow != "0" {
			b.Errorf("%s at %d px is %s px too wide", name, width, overflow)
		}
		for _, theme := range []string{"dark", "light"} {
			b.on("html", fmt.Sprintf("e.dataset.theme = %q", theme))
			b.photograph(fmt.Sprintf("%s-%s-%d", name, theme, width))
			if options := audits[look{theme, width}]; options != "" && b.on("html", "e.lang") == "en" {
				if found := b.audit(options); found != "" {
					b.Errorf("%s, %s at %d px:\n%s", name, theme, width, found)
				}
			}
		}
	}
}

// outsideBasePath lists the page's links, forms and past requests that go to its own host but not under the base path,
// and its cookies whose path is another.
func (b *browser) outsideBasePath() string {
	b.Helper()
	strays := b.on("html", fmt.Sprintf(`[...e.querySelectorAll("*")].flatMap(element => [...element.attributes])
		.filter(attribute => /^(href|src|(form)?action|hx-(get|post))$/.test(attribute.name)).map(attribute => attribute.value)
		.concat(performance.getEntriesByType("resource").map(request => request.name))
		.map(address => new URL(address, location)).filter(url => url.origin == location.origin && !(url.pathname + "/").startsWith(%q)).join(" ")`,
		b.basePath+"/"))
	jar, err := chromedp.Call(b.tab, network.GetCookies, network.GetCookiesParams{})
	b.check(err)
	for _, cookie := range jar.Cookies {
		if !strings.HasPrefix(cookie.Path+"/", b.basePath+"/") {
			strays += " cookie " + cookie.Name
		}
	}
	return strays
}

func (b *browser) photograph(name string) {
	b.Helper()
	if dir := os.Getenv(screenshotDir); dir != "" {
		picture, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
		b.check(err)
		b.check(os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}
