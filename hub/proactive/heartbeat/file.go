package heartbeat

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"tendril/internal/bom"
	"tendril/internal/disk"
)

const maxFile = 8 << 10

// Read returns a workspace's checklist as editors save it, or nothing if there is none.
// It follows no link out of the workspace.
func Read(workspace string) (string, error) {
	file, err := disk.OpenIn(workspace, File)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(bom.NewReader(file), maxFile+1))
	if len(text) > maxFile {
		return "", fmt.Errorf("%s is over %d bytes, too much to send at every beat", File, maxFile)
	}
	return bom.Text(text), err
}
