// Package historytest tests events, readings and pushed reflexes on the real programs.
package historytest
