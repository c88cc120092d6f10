package screen

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors/video/feed"
	"tendril/sensors/video/program"
)

// waylandSource runs grim once for each frame.
func waylandSource(display, output string) feed.Source {
	runtime := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	args := []string{"-t", "ppm", "-"}
	if output != "" {
		args = append([]string{"-o", output}, args...)
	}
	return func(ctx context.Context, sink feed.Sink) error {
		for sink.Wanted() == nil {
			frame := feed.Frame{Codec: feed.RGBA, Asked: time.Now()}
			err := program.Program{
				Name: "grim", Args: args, Env: []string{"WAYLAND_DISPLAY=" + display, "XDG_RUNTIME_DIR=" + runtime},
				Output: func(r io.Reader) error { return readPPM(bufio.NewReader(r), &frame) },
			}.Run(ctx)
			switch {
			case errors.Is(err, exec.ErrNotFound):
				return nodeproto.Fail(nodeproto.CodeUnavailable, "grim is needed to capture a Wayland screen and is not on the PATH; install it on the node")
			case err != nil:
				return nodeproto.Fail(nodeproto.CodeUnavailable, "display %s: %v", display, err)
			case frame.Data == nil:
				return nodeproto.Fail(nodeproto.CodeUnavailable, "display %s: grim gave no picture", display)
			}
			sink.Send(frame)
		}
		return ctx.Err()
	}
}

// readPPM leaves frame empty if the file is, since grim's exit then says why.
func readPPM(file *bufio.Reader, frame *feed.Frame) error {
	if _, err := file.Peek(1); errors.Is(err, io.EOF) {
		return nil
	}
	if _, err := fmt.Fscanf(file, "P6\n%d %d\n255\n", &frame.Width, &frame.Height); err != nil {
		return fmt.Errorf("grim's picture is not PPM: %w", err)
	}
	if err := picture.CheckSize(frame.Width, frame.Height); err != nil {
		return err
	}
	row := make([]byte, 3*frame.Width)
	frame.Data = make([]byte, 0, 4*frame.Width*frame.Height)
	for range frame.Height {
		if _, err := io.ReadFull(file, row); err != nil {
			return fmt.Errorf("grim's picture is cut short: %w", err)
		}
		for pixels := row; len(pixels) >= 3; pixels = pixels[3:] {
			frame.Data = append(frame.Data, pixels[0], pixels[1], pixels[2], 0xff)
		}
	}
	return nil
}
