// Package labtest tests serial instruments and scripts on the real programs.
package labtest
