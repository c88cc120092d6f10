// Package edgetest tests what a node does by itself, on the real programs.
package edgetest
