package picture

import (
	"fmt"
	"io"
)

var errTooManyBytes = fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, MaxBytes>>20)

// Read reads a picture file to its end, and gives up past [MaxBytes].
func Read(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, errTooManyBytes
	}
	return data, err
}
