package bench

import (
	"fmt"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
	"tendril/simulations/browser"
	"tendril/simulations/livetest/stage"
	"tendril/simulations/rig"
)

// liveVideo times each way that video can take from a camera to a real browser.
func liveVideo(l *lab) (rows []report.Row) {
	hub := rig.StartHub(l, stage.OnLoopback)
	page := browser.Start(l)
	page.SignIn(hub)
	mjpeg := stage.StartMJPEG(l)
	for i, way := range []struct {
		name, format string
		ffmpeg       bool
		source       func() string
	}{
		{"JPEG", "jpeg", false, func() string { return mjpeg.URL }},
		{"encoded by ffmpeg", "h264", true, func() string { return mjpeg.URL }},
		// Every frame is a keyframe, so there is no wait for one.
		{"H.264 passed through", "h264", false, func() string { return stage.StartRTSP(l, 1) }},
	} {
		edge := stage.StartEdge(l, hub, fmt.Sprint("camera", i), stage.Camera(way.source()), way.ffmpeg)
		rows = append(rows,
			under("First live frame, "+way.name+", p50", 0.5, firstFrames(l, hub, page, edge), 50),
			under("From capture to display, "+way.name+", p95", 0.15, frameAges(l, page, edge, way.format), 95))
		edge.Stop()
	}
	return rows
}

// firstFrames restarts the edge each time, so that neither capture nor encoder is running.
func firstFrames(l *lab, hub *rig.Hub, page *browser.Page, edge *rig.Edge) []time.Duration {
	return repeat(1, 9, func(int) time.Duration {
		edge.Stop()
		hub.AwaitOnline(edge.Name, false)
		edge.Spawn()
		hub.AwaitOnline(edge.Name, true)
		viewer := stage.Watch(l, page, edge.Name)
		defer viewer.Stop()
		return time.Duration(viewer.First().SinceStartMs) * time.Millisecond
	})
}

func frameAges(l *lab, page *browser.Page, edge *rig.Edge, format string) []time.Duration {
	const warmUp, count = stage.FPS, 10 * stage.FPS
	viewer := stage.Watch(l, page, edge.Name)
	defer viewer.Stop()
	frames := viewer.Frames("direct", warmUp+count)
	return repeat(warmUp, count, func(i int) time.Duration {
		if frames[i].Format != format {
			l.Fatalf("the video came as %s, not %s", frames[i].Format, format)
		}
		return time.Duration(frames[i].AgeMs) * time.Millisecond
	})
}

// under is a row of Tendril's alone, with a bound in seconds.
func under(what string, bound float64, times []time.Duration, percentile float64) report.Row {
	return report.Row{
		What: what, Unit: report.Seconds, Target: report.Target{Bound: bound, Relation: report.Under},
		Figures: []report.Figure{{Who: contender.Tendril, Value: report.Percentile(times, percentile)}},
	}
}
