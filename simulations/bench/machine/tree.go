package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tendril/simulations/rig"
)

// tick is the unit of CPU times in /proc.
const tick = 10 * time.Millisecond

// Tree is the ids of a process and of all its descendants.
type Tree []int

// TreeOf returns the tree under pid as it is now.
func TreeOf(pid int) Tree {
	children := map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		var child int
		if _, err := fmt.Sscanf(path, "/proc/%d", &child); err == nil {
			parent, _ := stat(child)
			children[parent] = append(children[parent], child)
		}
	}
	tree := Tree{pid}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
	}
	return tree
}

// stat returns zeros for a process that has ended.
func stat(pid int) (parent int, cpu time.Duration) {
	line := rig.Read(fmt.Sprintf("/proc/%d/stat", pid))
	// The name before these fields may hold anything, even spaces and brackets.
	fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
	var user, system int64
	if len(fields) > 12 {
		_, _ = fmt.Sscan(fields[1]+" "+fields[11]+" "+fields[12], &parent, &user, &system)
	}
	return parent, time.Duration(user+system) * tick
}

// CPU is the processor time that the tree has used.
func (t Tree) CPU() (total time.Duration) {
	for _, pid := range t {
		_, cpu := stat(pid)
		total += cpu
	}
	return total
}

// RSS is resident memory, in bytes.
type RSS struct{ Total, Anonymous float64 }

// RSS adds up the tree's. It has the kernel count pages, as the figures in
// /proc/PID/status are only estimates.
func (t Tree) RSS() (sum RSS) {
	for _, pid := range t {
		rollup := rig.Read(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		sum.Total += size(rollup, "Rss")
		sum.Anonymous += size(rollup, "Anonymous")
	}
	return sum
}

// Signal signals each process that has not ended meanwhile.
func (t Tree) Signal(signal os.Signal) {
	for _, pid := range t {
		if process, err := os.FindProcess(pid); err == nil {
			_, _ = process.Signal(signal), process.Release()
		}
	}
}
