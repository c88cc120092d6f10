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

// Click clicks with the mouse, once the element is enabled and nothing covers it.
func (p *Page) Click(selector string) {
	p.t.Helper()
	var at []float64
	rig.Await(p.t, selector+" to be clickable", func() bool {
		at, _ = try(p, chromedp.Evaluate[[]float64](`(e => {
			e.scrollIntoView({block: "center"});
			const box = e.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
			return !e.matches(":disabled, [aria-busy=true]") && e.contains(document.elementFromPoint(...at)) ? at : null;
		})(`+find(selector)+`)`))
		return at != nil
	})
	Run(p, "click "+selector, chromedp.MouseClickXY(at[0], at[1]))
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
