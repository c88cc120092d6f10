//go:build unix

package edge

import (
	"os"
	"syscall"
)

// harmless are sent when the log's reader goes away, and by Ctrl-Z.
var harmless = []os.Signal{syscall.SIGPIPE, syscall.SIGTSTP}
