package system

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/child"
)

// maxNotice is the limit on a notification's title and body together, in bytes.
const maxNotice = 4096

// notifier is a desktop's own tool for notifications.
type notifier struct {
	program string
	args    func(title, body string) []string
}

func findNotifier() (notifier, bool) {
	for _, n := range []notifier{{"osascript", appleScriptArgs}, {"notify-send", notifySendArgs}} {
		if _, err := exec.LookPath(n.program); err == nil {
			return n, true
		}
	}
	return notifier{}, false
}

// appleScriptArgs passes the text as arguments of a fixed script, never as part of it.
func appleScriptArgs(title, body string) []string {
	return []string{
		"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run",
		"--", title, body,
	}
}

// notifySendArgs escapes the body, in which notify-send expands backslashes and
// the desktop reads markup.
func notifySendArgs(title, body string) []string {
	escaper := strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;")
	return []string{"--app-name=Tendril", "--", title, escaper.Replace(body)}
}

func (n notifier) notify(ctx context.Context, args nodeproto.SystemNotifyArgs, _ sensors.Request) (sensors.Reply, error) {
	if size := len(args.Title) + len(args.Body); size > maxNotice {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeTooLarge, "the text is %d bytes; the limit is %d", size, maxNotice)
	}
	cmd := exec.CommandContext(ctx, n.program, n.args(cmp.Or(args.Title, "Tendril"), args.Body)...)
	cmd.Env = child.Environment("HOME", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
	var complaint child.Capped
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	if err := cmd.Run(); err != nil {
		return sensors.Reply{}, nodeproto.Fail(nodeproto.CodeUnavailable, "%s: %v: %.300s", n.program, err, complaint.String())
	}
	return sensors.Reply{Data: map[string]any{"ok": true}}, nil
}
