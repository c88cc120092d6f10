// Package companiontest drives the phone companion in a real Chromium with fake devices.
// With TENDRIL_SHOTS set to a folder, it also saves a picture of each state there.
package companiontest
