package stage

import (
	"crypto/rand"
	_ "embed" // for the viewer's script
	"fmt"

	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

//go:embed viewer.js
var script string

// Viewer is one run of the dashboard's watch function.
type Viewer struct {
	t    rig.T
	page *browser.Page
	// ID is that of its container, and the name of its record in JavaScript.
	ID string
}

// Frame is a picture that a viewer showed, with a time other than the last one's.
type Frame struct {
	Path, Format string
	// SinceStartMs counts from the call of watch, and AgeMs from the picture's capture.
	SinceStartMs, AgeMs int64
}

// Watch watches the camera cam of a node, in a page that is signed in.
func Watch(t rig.T, page *browser.Page, node string) *Viewer {
	t.Helper()
	v := &Viewer{t, page, "viewer" + rand.Text()}
	browser.Eval[bool](page, fmt.Sprintf("(%s)(%q, {node: %q, device: 'cam', command: 'camera.live'})", script, v.ID, node))
	return v
}

// Frames waits until count more pictures have been shown from path, which is relay
// or direct, and returns them. It fails if any picture so far was damaged.
func (v *Viewer) Frames(path string, count int) []Frame {
	v.t.Helper()
	from := browser.Eval[int](v.page, v.ID+".frames.length")
	return v.await(fmt.Sprintf("%s.frames.slice(%d).filter(f => f.path === %q)", v.ID, from, path), count)
}

// First returns the first picture.
func (v *Viewer) First() Frame {
	v.t.Helper()
	return v.await(v.ID+".frames", 1)[0]
}

func (v *Viewer) await(list string, count int) []Frame {
	v.t.Helper()
	// Waiting in the page keeps the polling out of what is measured.
	frames := browser.Eval[[]Frame](v.page, fmt.Sprintf(`new Promise((done, fail) => {
		const check = () => %[1]s.length >= %[2]d ? done(%[1]s) : setTimeout(check, 50);
		check();
		setTimeout(() => fail(new Error(JSON.stringify([%[3]s.state, %[3]s.damaged, %[3]s.frames.slice(-2)]))), 30000);
	})`, list, count, v.ID))
	if damaged := browser.Eval[int](v.page, v.ID+".damaged"); damaged > 0 {
		v.t.Fatalf("%d pictures showed no clock", damaged)
	}
	return frames[:count]
}

// AwaitFailure waits until the viewer reports a failure with these words, and shows no picture.
func (v *Viewer) AwaitFailure(words string) {
	v.t.Helper()
	v.page.Await(fmt.Sprintf("%[1]s.state.phase === 'failed' && %[1]s.state.detail.includes(%[2]q) && !%[1]s.box.querySelector('canvas, video')", v.ID, words))
}

// Stop stops watching, which must empty the container.
func (v *Viewer) Stop() {
	v.t.Helper()
	if left := browser.Eval[int](v.page, fmt.Sprintf("%[1]s.stop(), %[1]s.leftBehind", v.ID)); left > 0 {
		v.t.Fatalf("%d elements stayed in the container", left)
	}
}
