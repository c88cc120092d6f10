// Package v4l2 captures from Video4Linux devices, such as USB webcams.
package v4l2
