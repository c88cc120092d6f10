package edge

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// Signals takes over the signals that would end or freeze this process with its
// outputs on. SIGQUIT and SIGABRT end the context that it returns, and print the
// stacks; SIGHUP goes to the channel, which is for [Options.Reload].
func Signals(ctx context.Context) (context.Context, <-chan os.Signal) {
	hangups, quits := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Notify(quits, syscall.SIGQUIT, syscall.SIGABRT)
	// These are caught rather than ignored, which programs started later would inherit.
	signal.Notify(make(chan os.Signal, 1), harmless...)
	ctx, quit := context.WithCancel(ctx)
	go func() {
		<-quits
		signal.Stop(quits) // a second one is obeyed at once
		quit()
		stacks := make([]byte, 1<<20)
		_, _ = os.Stderr.Write(stacks[:runtime.Stack(stacks, true)])
	}()
	return ctx, hangups
}
