//go:build !lean

package picture

import (
	_ "image/gif" // registers the format

	_ "golang.org/x/image/bmp"  // likewise
	_ "golang.org/x/image/webp" // likewise
)

const formats = "JPEG, PNG, GIF, BMP or WebP"
