package nodeproto

import (
	"encoding/hex"
	"strings"
)

// Blob names a file by its content.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	// Type is a media type, such as "image/jpeg".
	Type string `json:"type,omitempty"`
}

// Validate checks that b is well formed, which makes its hash safe as a file name.
func (b Blob) Validate() error {
	if sum, err := hex.DecodeString(b.SHA256); err != nil || len(sum) != 32 || strings.ToLower(b.SHA256) != b.SHA256 {
		return Refuse(CodeBadRequest, "%.80q is not a SHA-256 sum in lower-case hex", b.SHA256)
	}
	if b.Size < 0 || b.Size > MaxBlob {
		return Refuse(CodeTooLarge, "the file is %d bytes; the limit is %d", b.Size, MaxBlob)
	}
	return nil
}

var extensions = map[string]string{
	"image/jpeg": ".jpg", "image/png": ".png", "video/mp4": ".mp4", "video/webm": ".webm", "audio/wav": ".wav", "audio/webm": ".webm",
}

// Extension is a file name's ending for b. A node chooses the type, so only
// those of media get their own.
func (b Blob) Extension() string {
	if extension, ok := extensions[b.Type]; ok {
		return extension
	}
	return ".bin"
}
