// Package gpiotest tests the drivers of a board's own hardware as a node uses
// them, and against a real kernel.
package gpiotest
