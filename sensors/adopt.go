package sensors

import (
	"context"

	"tendril/nodeproto"
)

// MaxAdoptees is how many devices one [Adopter] may bring.
const MaxAdoptees = 5000

// Adopter is a device that finds further devices while the node runs. The node
// treats them as it does those in its file.
type Adopter interface {
	// Kinds lists the kinds of device that it can find.
	Kinds() []string
	// Remembered lists those that it knew when it last ran. It needs no hardware.
	Remembered() []Adoptee
	// Adopt keeps family up to date until ctx ends.
	Adopt(ctx context.Context, family Family)
}

// Adoptee is a device that an [Adopter] has found.
type Adoptee struct {
	// Device has an id that starts with the adopter's and a dot; a further dot makes
	// it a part of another. The node fills in Driver, Via and Writable.
	nodeproto.Device
	// Output is nil unless it can be set. If the device has choices, the level is
	// the place of one, from zero.
	Output Output
}

// Family is the node's side of an [Adopter].
type Family interface {
	// Replace makes all the whole set, and returns once they are the node's.
	Replace(all []Adoptee)
	// Sink takes the news of one adoptee. It ignores them while the id is not adopted.
	Sink(id string) Sink
}
