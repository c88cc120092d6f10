package endpoint

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
)

// MaxValue is the most bytes in one line of a stream, or in a reply that is not streamed.
const MaxValue = 4 << 20

// Lines yields each line of r, valid until the next, and then any error.
func Lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, MaxValue)
		// After a failed read, Scan would pass off half a line as a whole one.
		for scanner.Scan() && scanner.Err() == nil {
			if !yield(scanner.Bytes(), nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, ErrTooLong)
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// Decode is [json.Unmarshal] for what a provider sent.
func Decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}
