//go:build lean

package picture

const formats = "JPEG or PNG; this lean build leaves out GIF, BMP and WebP"
