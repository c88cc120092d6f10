package blob

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// abandonedAfter is how long an untouched partial file waits to be resumed.
const abandonedAfter = time.Hour

// prune keeps the newest blobs that fit the limit. A failure only postpones it.
func (s *Store) prune() {
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, file := range files {
		total += file.Size()
		abandoned := strings.HasSuffix(file.Name(), partialSuffix) && time.Since(file.ModTime()) > abandonedAfter
		if abandoned || total > s.limit && i > 0 {
			_ = os.Remove(filepath.Join(s.dir, file.Name()))
			if abandoned {
				total -= file.Size()
			}
		}
	}
}
