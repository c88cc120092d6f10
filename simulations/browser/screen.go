package browser

import (
	"context"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"tendril/simulations/rig"
)

// Viewport is a screen's size in CSS pixels.
type Viewport struct {
	Name          string
	Width, Height int64
	Touch         bool
}

// The screens that every page must suit.
var (
	Desktop = Viewport{Name: "desktop", Width: 1280, Height: 800}
	Phone   = Viewport{Name: "phone", Width: 390, Height: 844, Touch: true}
)

// Resize changes the screen.
func (p *Page) Resize(to Viewport) {
	p.t.Helper()
	var options []chromedp.EmulateViewportOption
	if to.Touch {
		options = append(options, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	Run(p, "resize", chromedp.EmulateViewport(to.Width, to.Height, options...))
}

// Dark sets whether the user prefers dark colours.
func (p *Page) Dark(dark bool) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "light"}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	if dark {
		features[0].Value = "dark"
	}
	Run(p, "set the colours", func(ctx context.Context, tab *chromedp.Target) (cdp.Empty, error) {
		return cdp.Call(ctx, tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	})
}

// Screenshot saves what is in view as a PNG file, making its folder if need be.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	Eval[chromedp.Void](p, "new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
	rig.Check(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Check(p.t, os.WriteFile(path, Run(p, "take a screenshot", chromedp.CaptureScreenshot()), 0o644))
}
