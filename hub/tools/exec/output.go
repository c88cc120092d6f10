package exec

import (
	"fmt"
	"strings"

	"tendril/internal/lazy"
)

const (
	// A job's first and last bytes are kept.
	keptHead = 8 << 10
	keptTail = 128 << 10
	// maxOutput is how much a job may print before it is killed.
	maxOutput = 256 << 20
)

// output is the start and the end of a stream.
type output struct {
	head, tail  []byte
	total, read int
}

func (o *output) add(p []byte) {
	o.total += len(p)
	o.head = append(o.head, p[:min(len(p), keptHead-len(o.head))]...)
	if o.tail = append(o.tail, p...); len(o.tail) > 2*keptTail {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-keptTail:]...)
	}
}

// unread returns what has come since the last time, or if that is over room, its two ends.
func (o *output) unread(room int) (text string, whole bool) {
	from, fresh := o.read, o.total-o.read
	o.read = o.total
	if room = min(room, keptTail); fresh <= room {
		return string(o.tail[len(o.tail)-fresh:]), true
	}
	start := o.head[min(from, len(o.head)):]
	if fresh <= len(o.tail) {
		start = o.tail[len(o.tail)-fresh:]
	}
	start, end := start[:min(len(start), room/3)], o.tail[len(o.tail)-room/2:]
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", start, fresh-len(start)-len(end), end), false
}

// escapes are a terminal's colours, movements and titles.
var escapes = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[()][0-9A-Z]|[=>])`)

func printable(text string) string {
	text = strings.ReplaceAll(escapes().ReplaceAllString(strings.ToValidUTF8(text, "?"), ""), "\r\n", "\n")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r < ' ' && r != '\n' && r != '\t':
			return -1
		}
		return r
	}, text)
}
