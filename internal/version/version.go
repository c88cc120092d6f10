// Package version says which build is running.
package version

// Number is set by the Makefile at link time.
var Number = "dev"
