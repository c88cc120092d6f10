package browser

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"

	"tendril/simulations/rig"
)

// Open loads a page.
func (p *Page) Open(url string) {
	p.t.Helper()
	Run(p, "open "+url, chromedp.Navigate(url))
}

// SignIn opens the dashboard with the link that `tendril dashboard` prints.
func (p *Page) SignIn(hub *rig.Hub) {
	p.t.Helper()
	p.Open(hub.CLI("dashboard").OK().Stdout)
	p.Await(`document.body.dataset.signedIn === "true"`)
}

// Await waits until a JavaScript expression is truthy. One that throws is not.
func (p *Page) Await(expression string) {
	p.t.Helper()
	rig.Await(p.t, expression, func() bool {
		truthy, _ := try(p, chromedp.Evaluate[bool]("Promise.resolve("+expression+").then(Boolean)", chromedp.EvalAwaitPromise))
		return truthy
	})
}

// AwaitText waits until the first element that matches selector shows text.
func (p *Page) AwaitText(selector, text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("%s.innerText.includes(%s)", find(selector), quote(text)))
}

// AwaitGone waits until nothing visible matches selector.
func (p *Page) AwaitGone(selector string) {
	p.t.Helper()
	p.Await("!" + find(selector) + "?.checkVisibility()")
}

// aim returns where to click an element, or null if it is not ready. A live page can move
// before the click lands, so it also sets a guard that swallows a click that misses.
const aim = `(e => {
	e.scrollIntoView({block: "center"});
	const box = e.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
	if (e.matches(":disabled, [aria-busy=true]") || !e.contains(document.elementFromPoint(...at))) return null;
	removeEventListener("click", window.clickGuard, true);
	window.clickMissed = e.localName !== "iframe"; // whose clicks stay inside it
	window.clickGuard = click => {
		window.clickMissed = !e.contains(click.target);
		if (window.clickMissed) click.preventDefault(), click.stopPropagation();
	};
	if (window.clickMissed) addEventListener("click", window.clickGuard, {capture: true, once: true});
	return at;
})`

// Click clicks with the mouse, once the element is enabled and nothing covers it.
func (p *Page) Click(selector string) {
	p.t.Helper()
	rig.Await(p.t, selector+" to be clickable", func() bool {
		at, _ := try(p, chromedp.Evaluate[[]float64](aim+"("+find(selector)+")"))
		if at == nil {
			return false
		}
		Run(p, "click "+selector, chromedp.MouseClickXY(at[0], at[1]))
		missed, _ := try(p, chromedp.Evaluate[bool]("window.clickMissed")) // a click that left the page did not miss
		return !missed
	})
}

// Type replaces the content of a field by typing keys. "\r" is Enter.
func (p *Page) Type(selector, keys string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("(e => (e.focus(), e.select(), document.activeElement === e))(%s)", find(selector)))
	p.Press(keys)
}

// Press sends keys to whatever has the focus. Package chromedp/kb names the special ones.
func (p *Page) Press(keys string) {
	p.t.Helper()
	Run(p, "press "+keys, chromedp.KeyEvent(keys))
}

// Button selects the button, link or switch with this text or label. It is XPath, so
// it can follow another, as in "//dialog" + Button("Cancel").
func Button(name string) string {
	return fmt.Sprintf(`//*[self::button or self::a or self::input or self::summary][normalize-space()=%q or @aria-label=%[1]q][not(ancestor-or-self::*[@hidden])]`, name)
}

// find is JavaScript for the first element that matches selector.
func find(selector string) string {
	if strings.HasPrefix(selector, "/") {
		return "document.evaluate(" + quote(selector) + ", document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue"
	}
	return "document.querySelector(" + quote(selector) + ")"
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // any string encodes
	return string(quoted)
}
