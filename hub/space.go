package hub

import (
	"context"
	"time"

	"tendril/hub/api"
	"tendril/hub/checkup"
	"tendril/hub/history"
	"tendril/hub/space"
)

// openSpace reads the limits, which the parts that store things are built with.
func (h *hub) openSpace() error {
	security, err := checkup.ReadOptions(h.settings.Security)
	if err != nil {
		return err
	}
	opts, err := space.ReadOptions(h.settings.Disk, defaultLog, space.Limit{MaxSize: space.Size(security.Trace.MaxSize)})
	h.space = space.New(h.home, opts, h.log)
	h.Blobs = h.space.Blobs
	return err
}

// buildSpace keeps the home to its limits, and watches its disk.
func (h *hub) buildSpace() error {
	k := h.space
	k.History, k.SentBefore = h.history, h.Chat.Sessions.Sent
	k.Busy = append(k.Busy, h.Chat.Inbox.BusySince)
	h.sweepers = append(h.sweepers, k.Blobs.Prune)
	if age := k.Requests.MaxAge; age != 0 {
		h.sweepers = append(h.sweepers, func() error { return h.Chat.Sessions.Sweep(time.Duration(age)) })
	}
	if age := k.Transcripts.MaxAge; age.Ends() {
		h.Chat.Sessions.MaxAge = history.FormatPeriod(time.Duration(age))
		// A message that a crash would resume is known to have been answered only by its transcript.
		h.sweepers = append(h.sweepers, func() error { return h.Chat.Sessions.Expire(h.Chat.Inbox.BusySince().Add(-time.Duration(age))) })
	}
	if k.Audit.MaxAge.Ends() || k.Audit.MaxSize != 0 {
		h.sweepers = append(h.sweepers, func() error { return h.Audit.Expire(k.Audit.Bound()) })
	}
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeDisk(k) })
	h.starters = append(h.starters, func() error {
		h.background(func(ctx context.Context) { k.Gauge().Run(ctx, h.tellOfDisk) })
		return nil
	})
	return nil
}

func (h *hub) tellOfDisk(event string, data map[string]any) {
	h.log.Warn("the free space on the disk has passed its mark", "event", event, "freeMiB", data["freeMiB"])
	if err := h.history.Note(history.Hub, event, data); err != nil {
		h.log.Warn("cannot record that", "error", err)
	}
}
