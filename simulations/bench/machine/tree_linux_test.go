package machine

import (
	"os"
	"testing"

	"tendril/simulations/rig"
)

func TestTreeCoversDescendants(t *testing.T) {
	shell := rig.NewProcess(t, nil, "sh", "-c", "sh -c 'sleep 60 & wait' & wait")
	shell.Spawn()
	var tree Tree
	t.Cleanup(func() { tree.Signal(os.Kill) })
	rig.Await(t, "a grandchild", func() bool {
		tree = TreeOf(shell.PID())
		return len(tree) == 3
	})
	if root, all := tree[:1].RSS(), tree.RSS(); root.Anonymous <= 0 || root.Total <= root.Anonymous || all.Total <= root.Total {
		t.Errorf("the root has %+v, and the whole tree %+v", root, all)
	}
	tree.Signal(os.Kill)
	rig.Await(t, "the whole tree to end", func() bool { return tree.RSS() == RSS{} })
}
