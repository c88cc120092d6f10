package disk

import "io/fs"

// Space is the size of a file system, in bytes.
type Space struct {
	Total uint64
	// Free leaves out what the file system reserves for other users.
	Free uint64
}

// Usage measures the file system that holds path.
func Usage(path string) (Space, error) {
	space, err := measure(path)
	if err != nil {
		return Space{}, &fs.PathError{Op: "measure", Path: path, Err: err}
	}
	return space, nil
}
