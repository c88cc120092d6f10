package netcam

import (
	"bufio"
	"bytes"
	"io"
	"mime/multipart"
	"strconv"
	"time"

	"tendril/internal/picture"
	"tendril/sensors/video/feed"
)

// readMJPEG sends each part of a multipart stream as a frame. It returns nil if
// the stream ends in good order, which some cameras do after every few frames.
func readMJPEG(body io.Reader, declared string, sink feed.Sink) error {
	stream := bufio.NewReader(body)
	parts := multipart.NewReader(stream, boundary(stream, declared))
	for count := 0; ; count++ {
		part, err := parts.NextRawPart()
		if err == io.EOF && count > 0 { //nolint:errorlint // a wrapped EOF is a broken stream
			return nil
		} else if err != nil {
			return err
		}
		asked := time.Now()
		var content io.Reader = part
		// With a length there is no need to wait for the next boundary, which
		// comes only with the next frame.
		if length, _ := strconv.ParseInt(part.Header.Get("Content-Length"), 10, 64); length > 0 {
			content = io.LimitReader(part, length)
		}
		data, err := picture.Read(content)
		if err != nil {
			return err
		}
		sink.Send(feed.Frame{Codec: feed.MJPEG, Data: data, Asked: asked})
	}
}

// boundary prefers the one that the stream starts with: many cameras declare
// theirs with two dashes too many.
func boundary(stream *bufio.Reader, declared string) string {
	const longest = 80 // the standard allows 70, and any frame is longer
	start, _ := stream.Peek(longest)
	line, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	if used, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("--")); ok {
		return string(used)
	}
	return declared
}
