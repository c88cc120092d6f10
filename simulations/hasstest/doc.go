// Package hasstest tests Home Assistant's MQTT discovery in both directions, with
// the real programs, Mosquitto and Home Assistant. It needs the build tag real.
package hasstest
