package openclaw

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"tendril/hub/proxy"
	"tendril/nodeproto"
)

// filming are the commands that are of no use without a file.
var filming = []*nodeproto.Spec{nodeproto.CameraSnap, nodeproto.CameraClip, nodeproto.ScreenSnapshot, nodeproto.ScreenRecord}

// unpack takes the files out of a result, so that no base64 reaches a model as text.
// A reply has room for one, and says how many more there were.
func unpack(spec *nodeproto.Spec, payload []byte) (reply proxy.Reply, err error) {
	if len(payload) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(payload))
		decoder.UseNumber()
		if err := decoder.Decode(&reply.Data); err != nil {
			return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeFailed, "the command ran, but its result is not JSON: %.200v", err)
		}
	}
	files := extract(reply.Data)
	if len(files) == 0 {
		if slices.Contains(filming, spec) {
			return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeTransfer, "the node's result holds no file, and the hub follows no link that a node gives")
		}
		return reply, nil
	}
	if reply.Media, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(files[0], "=\r\n")); err != nil {
		return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeTransfer, "the command ran, but its file is not base64: %v", err)
	}
	if data, ok := reply.Data.(object); ok && len(files) > 1 {
		data["omittedFiles"] = len(files) - 1
	}
	// The bytes decide the type, and nothing passes for a page or a script.
	reply.MediaType = http.DetectContentType(reply.Media)
	if kind, _, _ := strings.Cut(reply.MediaType, "/"); kind != "image" && kind != "video" && kind != "audio" {
		reply.MediaType = "application/octet-stream"
	}
	return reply, nil
}

// extract removes the encoded files from value and returns them: fields such as base64
// and screenshotBase64, and the data of MCP's pictures and sounds.
func extract(value any) (files []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			files = append(files, extract(item)...)
		}
	case object:
		isMedia := value["type"] == "image" || value["type"] == "audio"
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if text, _ := value[key].(string); text != "" && (strings.HasSuffix(strings.ToLower(key), "base64") || isMedia && key == "data") {
				files = append(files, text)
				delete(value, key)
			} else {
				files = append(files, extract(value[key])...)
			}
		}
	}
	return files
}
