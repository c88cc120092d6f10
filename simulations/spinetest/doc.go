// Package spinetest tests the main job on the real programs: a message, an agent,
// a device, and the guarantees that hold when any of them breaks.
package spinetest
