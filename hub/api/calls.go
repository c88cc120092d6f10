package api

import (
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"tendril/hub/access"
	"tendril/hub/calls"
	"tendril/hub/httpx"
	"tendril/nodeproto"
)

func (s *Server) serveCalls() {
	const confirming = ". The body is its arguments; add ?confirm=true for a high-tier one"
	s.route(operation{
		pattern: "POST /api/v1/nodes/{node}/commands/{command}", summary: "Run a command" + confirming,
		output: reflect.TypeFor[calls.Result](), mediaType: "application/json",
	}, s.call)
	s.route(operation{
		pattern: "POST /api/v1/labels/{labels}/commands/{command}", summary: "Run a command on each node that has all of the labels" + confirming,
		output: reflect.TypeFor[[]calls.Result](), mediaType: "application/json",
	}, s.callOn)
	s.route(operation{
		pattern: "POST /api/v1/files", summary: "Upload the body, to name it in a command's arguments or a message",
		output: reflect.TypeFor[nodeproto.Blob](), mediaType: "application/json",
	}, s.upload)
	s.route(operation{pattern: "GET /api/v1/files/{sha256}", summary: "Download a file", mediaType: "application/octet-stream"}, s.download)
}

func readCall(w http.ResponseWriter, r *http.Request, caller access.Caller) (calls.Request, error) {
	request := calls.Request{Caller: caller, Node: r.PathValue("node"), Command: r.PathValue("command"), Confirmed: r.URL.Query().Get("confirm") == "true"}
	body, err := httpx.Body(w, r, nodeproto.MaxArgs)
	if err == nil {
		request.Args, err = nodeproto.ParseArgs(body)
	}
	return request, err
}

func (s *Server) call(w http.ResponseWriter, r *http.Request, caller access.Caller) error {
	request, err := readCall(w, r, caller)
	if err != nil {
		return err
	}
	result := s.Calls.Run(r.Context(), request)
	return httpx.Write(w, httpx.Status(result.Error), result)
}

func (s *Server) callOn(w http.ResponseWriter, r *http.Request, caller access.Caller) error {
	request, err := readCall(w, r, caller)
	if err != nil {
		return err
	}
	results, err := s.Calls.RunOn(r.Context(), Labelled{On: r.PathValue("labels")}.Labels(), request)
	if err != nil {
		return err
	}
	return httpx.Write(w, http.StatusOK, results)
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request, _ access.Caller) error {
	if r.ContentLength > nodeproto.MaxBlob {
		return nodeproto.Refuse(nodeproto.CodeTooLarge, "the file is %d bytes; the limit is %d", r.ContentLength, nodeproto.MaxBlob)
	}
	file, err := s.Blobs.Put(r.Body, r.Header.Get("Content-Type"))
	if err != nil {
		return err
	}
	return httpx.Write(w, http.StatusOK, file)
}

func (s *Server) download(w http.ResponseWriter, r *http.Request, _ access.Caller) error {
	file, err := s.Blobs.Open(nodeproto.Blob{SHA256: r.PathValue("sha256")})
	if err != nil {
		return err
	}
	defer file.Close()
	// A device's file may be shown as media, but never run as a page.
	head := make([]byte, 512)
	n, _ := io.ReadFull(file, head)
	mediaType := http.DetectContentType(head[:n])
	if kind, _, _ := strings.Cut(mediaType, "/"); kind != "image" && kind != "video" && kind != "audio" {
		mediaType = "application/octet-stream"
	}
	w.Header().Set("Content-Type", mediaType)
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}
