// Package livetest tests live video and clips on the real programs.
package livetest
