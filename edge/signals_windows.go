package edge

import (
	"os"
	"syscall"
)

var harmless = []os.Signal{syscall.SIGPIPE}
