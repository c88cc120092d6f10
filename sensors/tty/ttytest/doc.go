// Package ttytest makes serial ports for tests, out of pseudo-terminals.
package ttytest
