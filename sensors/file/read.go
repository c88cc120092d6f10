package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/scalar"
)

const (
	// maxSize is the largest file that is read, in bytes.
	maxSize = 64 << 10
	// lastPause ends the retries of a read, after 127 ms in all.
	lastPause = 64 * time.Millisecond
)

// Read retries content that makes no sense for a moment: it may have caught a
// writer between truncating the file and filling it.
func (d *device) Read(ctx context.Context) (sensors.Values, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		content, err := d.content()
		if err != nil {
			return nil, nodeproto.Fail(nodeproto.CodeUnavailable, "%v", err)
		}
		value, err := d.parse(content)
		if err == nil {
			return sensors.Values{"value": value}, nil
		}
		if pause > lastPause {
			return nil, nodeproto.Fail(nodeproto.CodeUnavailable, "%s: %v", d.path, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (d *device) parse(content []byte) (any, error) {
	text, err := scalar.Decode(string(content))
	if err != nil {
		return nil, err
	}
	if text = strings.Trim(text, " \t\r\n\x00"); text == "" { // device-tree strings end in NUL
		return nil, errors.New("the file is empty")
	}
	return d.format.Parse(text)
}

func (d *device) content() ([]byte, error) {
	f, err := d.open(os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if len(content) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", d.path, maxSize)
	}
	return content, err
}
