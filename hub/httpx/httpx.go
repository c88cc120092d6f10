// Package httpx is how all of the hub's handlers read requests and write answers.
package httpx

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"tendril/hub/access"
	"tendril/nodeproto"
)

// Handler serves a request whose caller has been authenticated. If it returns an
// error, it has written nothing.
type Handler func(w http.ResponseWriter, r *http.Request, caller access.Caller) error

// Failure is the body of every error. OpenAI's clients read this shape too.
type Failure struct {
	OK    bool             `json:"ok"`
	Error *nodeproto.Error `json:"error"`
}

var statuses = map[nodeproto.Code]int{
	nodeproto.CodeBadRequest:     http.StatusBadRequest,
	nodeproto.CodeBadArgs:        http.StatusBadRequest,
	nodeproto.CodeTooLarge:       http.StatusRequestEntityTooLarge,
	nodeproto.CodeUnauthorized:   http.StatusUnauthorized,
	nodeproto.CodeDenied:         http.StatusForbidden,
	nodeproto.CodeBadGrant:       http.StatusForbidden,
	nodeproto.CodeNeedsApproval:  http.StatusForbidden,
	nodeproto.CodeNotFound:       http.StatusNotFound,
	nodeproto.CodeUnknownNode:    http.StatusNotFound,
	nodeproto.CodeUnknownCommand: http.StatusNotFound,
	nodeproto.CodeUnknownDevice:  http.StatusNotFound,
	nodeproto.CodeNeedsConfirm:   http.StatusConflict,
	nodeproto.CodeConflict:       http.StatusConflict,
	nodeproto.CodePending:        http.StatusConflict,
	nodeproto.CodeHalted:         http.StatusConflict,
	nodeproto.CodeInterlock:      http.StatusConflict,
	nodeproto.CodeCancelled:      http.StatusConflict,
	nodeproto.CodeBusy:           http.StatusTooManyRequests,
	nodeproto.CodeOffline:        http.StatusServiceUnavailable,
	nodeproto.CodeUnavailable:    http.StatusServiceUnavailable,
	nodeproto.CodeDiskFull:       http.StatusInsufficientStorage,
	nodeproto.CodeTimeout:        http.StatusGatewayTimeout,
	nodeproto.CodeExpired:        http.StatusGatewayTimeout,
}

// Status is the HTTP status for failure, or 200 for nil.
func Status(failure *nodeproto.Error) int {
	if failure == nil {
		return http.StatusOK
	}
	if status, ok := statuses[failure.Code]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// Fail writes err.
func Fail(w http.ResponseWriter, err error) {
	failure := nodeproto.AsError(err)
	if failure.Outcome != nodeproto.NotRun {
		// OpenAI's clients repeat failed requests unless told not to, and a turn
		// that failed half-way may already have used a device.
		w.Header().Set("X-Should-Retry", "false")
	}
	_ = Write(w, Status(failure), Failure{Error: failure}) // a Failure always encodes
}

// Write writes value as JSON.
func Write(w http.ResponseWriter, status int, value any) error {
	body, err := nodeproto.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has left needs no answer
	return nil
}

// Body reads a request's body, up to limit bytes.
func Body(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, nodeproto.Refuse(nodeproto.CodeTooLarge, "the request's body is too large: the limit is %d bytes", limit)
	} else if err != nil {
		return nil, nodeproto.Refuse(nodeproto.CodeBadRequest, "cannot read the request's body: %v", err)
	}
	return body, nil
}

// Read decodes a request's JSON body. An empty one leaves into as it is.
func Read(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	body, err := Body(w, r, limit)
	if err != nil || len(body) == 0 {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return nodeproto.Refuse(nodeproto.CodeBadRequest, "the request's body is not the JSON that is expected: %v", err)
	}
	return nil
}

// Stream writes JSON values as they come.
type Stream struct {
	w              http.ResponseWriter
	prefix, suffix string
}

// Lines starts a stream with one value on each line.
func Lines(w http.ResponseWriter) Stream { return start(w, "application/x-ndjson", "", "\n") }

// Events starts a stream of server-sent events.
func Events(w http.ResponseWriter) Stream { return start(w, "text/event-stream", "data: ", "\n\n") }

func start(w http.ResponseWriter, mediaType, prefix, suffix string) Stream {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the stream back
	return Stream{w: w, prefix: prefix, suffix: suffix}
}

// Send writes a value. A client that has left ends the request's context, so
// there is no error to return.
func (s Stream) Send(value any) {
	text, _ := nodeproto.Marshal(value)
	s.SendText(string(text))
}

// SendText writes one line as it is.
func (s Stream) SendText(line string) { _, _ = io.WriteString(s.w, s.prefix+line+s.suffix) }

// Flush pushes out what has been written.
func (s Stream) Flush() { _ = http.NewResponseController(s.w).Flush() }
