// Package openclawtest tests the real hub against OpenClaw nodes: a stand-in that
// can misbehave and, with the tag "real", OpenClaw's own headless node.
package openclawtest
