package vmtest

import "fmt"

// archive is an initramfs: a cpio archive in the "newc" format.
type archive []byte

// add appends an executable file to the root folder.
func (a *archive) add(name string, content []byte) {
	const mode, links = 0o100755, 1
	*a = append(*a, "070701"...)
	// Inode, mode, owner, group, links, time, size, four device numbers, name size, checksum.
	for _, field := range []int{0, mode, 0, 0, links, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0} {
		*a = fmt.Appendf(*a, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name + "\x00"), content} {
		*a = append(*a, part...)
		*a = append(*a, make([]byte, -len(*a)&3)...) // align to four bytes
	}
}

func (a *archive) finish() []byte {
	a.add("TRAILER!!!", nil)
	return *a
}
