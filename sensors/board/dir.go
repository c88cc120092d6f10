// Package board is what the drivers of a Linux board's own hardware share.
package board

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Root is the folder above /sys and /dev. Tests use one of their own.
const Root Dir = "/"

// maxAttribute is the most that is read of an attribute, in bytes.
const maxAttribute = 4096

// Dir is a folder of the kernel's attributes. Each is opened anew for each use,
// so hardware that was replugged is picked up.
type Dir string

// In returns the folder at path below d.
func (d Dir) In(path string) Dir { return Dir(filepath.Join(string(d), path)) }

// Name is the last part of d's path.
func (d Dir) Name() string { return filepath.Base(string(d)) }

// Glob lists what matches pattern below d, in order.
func (d Dir) Glob(pattern string) (found []Dir) {
	paths, _ := filepath.Glob(string(d.In(pattern))) // the patterns are our own
	for _, path := range paths {
		found = append(found, Dir(path))
	}
	return found
}

// Has reports whether path exists below d.
func (d Dir) Has(path string) bool {
	_, err := os.Stat(string(d.In(path)))
	return err == nil
}

// Parent names the device that d belongs to, such as "1-0048". Unlike the number
// in d's own name, it does not depend on the order in which drivers start.
func (d Dir) Parent() string {
	path, err := filepath.EvalSymlinks(string(d))
	if err != nil {
		return ""
	}
	parent := filepath.Dir(path)
	if strings.HasPrefix(d.Name(), filepath.Base(parent)) { // the class's folder, as in hwmon/hwmon3
		parent = filepath.Dir(parent)
	}
	return filepath.Base(parent)
}

// Read returns an attribute without the space around it.
func (d Dir) Read(attribute string) (string, error) {
	f, err := os.Open(string(d.In(attribute)))
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxAttribute))
	return strings.TrimSpace(string(text)), err
}

// Text is [Dir.Read] for an attribute that may be missing.
func (d Dir) Text(attribute string) string {
	text, _ := d.Read(attribute)
	return text
}

// Number reads an attribute that holds a finite number.
func (d Dir) Number(attribute string) (float64, error) {
	text, err := d.Read(attribute)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%s holds %.40q, which is not a number", d.In(attribute), text)
	}
	return n, nil
}

// Write sets an attribute, and never creates one.
func (d Dir) Write(attribute string, value int64) error {
	f, err := os.OpenFile(string(d.In(attribute)), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, value)
	return errors.Join(err, f.Close())
}
