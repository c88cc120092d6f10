package control

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tendril/edge/outbox"
	"tendril/nodeproto"
)

// maxBadLines is how many bad lines are described.
const maxBadLines = 10

// EmitLines hands in one event called name for each JSON object on a line of
// input, and counts those that the node has. A bad line is reported and the rest
// go on. With a key, repeating the same input stores nothing twice.
func (c *Client) EmitLines(name, key string, input io.Reader) (stored int, err error) {
	lines := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), 2*nodeproto.MaxEventData)
	var waiting []nodeproto.Event
	var problems []error
	bad := 0
	for number := 1; err == nil; number++ {
		var line []byte
		line, err = lines.ReadSlice('\n')
		event, mistake := parseLine(name, line)
		for errors.Is(err, bufio.ErrBufferFull) {
			mistake = fmt.Errorf("it is over the limit of %d bytes", nodeproto.MaxEventData)
			_, err = lines.ReadSlice('\n')
		}
		if mistake != nil {
			if bad++; bad <= maxBadLines {
				problems = append(problems, fmt.Errorf("line %d: %w", number, mistake))
			}
		} else if len(event.Data) > 0 {
			waiting = append(waiting, event)
		}

		// Whatever has been read goes in before waiting for more, so a slow source is not delayed.
		ahead, _ := lines.Peek(lines.Buffered())
		for len(waiting) > 0 && (len(waiting) >= 1000 || bytes.IndexByte(ahead, '\n') < 0) {
			piece := outbox.Piece(waiting)
			if err := c.Emit(Request{Key: outbox.Key{Name: key, Last: uint64(stored + len(piece))}, Events: piece}); err != nil {
				return stored, errors.Join(append(problems, fmt.Errorf("after %d events: %w", stored, err))...)
			}
			stored, waiting = stored+len(piece), waiting[len(piece):]
		}
	}
	if bad > 0 {
		problems = append(problems, fmt.Errorf("%d lines were left out, and the other %d are stored", bad, stored))
	}
	if !errors.Is(err, io.EOF) {
		problems = append(problems, err)
	}
	return stored, errors.Join(problems...)
}

// parseLine returns an event with no data for a blank line.
func parseLine(name string, line []byte) (nodeproto.Event, error) {
	var data bytes.Buffer
	if line = bytes.TrimSpace(line); len(line) > 0 {
		if err := json.Compact(&data, line); err != nil {
			return nodeproto.Event{}, fmt.Errorf("it is not JSON: %w", err)
		}
	}
	event := nodeproto.Event{Name: name, Data: data.Bytes()}
	return event, event.Validate()
}
