//go:build unix

package disk

import "golang.org/x/sys/unix"

func measure(path string) (Space, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	block := uint64(stat.Bsize)
	return Space{Total: stat.Blocks * block, Free: stat.Bavail * block}, err
}
