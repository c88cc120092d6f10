package board

// Hardware is something attached to this machine.
type Hardware struct {
	Path string
	// Entry is a line for the list of devices in a config.
	Entry string
	// Passive is true if using it neither watches anyone nor changes anything.
	Passive bool
}
