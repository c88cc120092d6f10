package fleet

import (
	"errors"
	"runtime"
	"slices"
	"testing"

	"tendril/internal/store"
	"tendril/nodeproto"
)

func TestSpecsAreKeptOnceAndOnlyWhileOffered(t *testing.T) {
	db, err := store.Open(t.TempDir(), store.Small)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	m := newManifests(db)
	offer := func(node string, commands ...string) *nodeproto.Manifest {
		offered := nodeproto.Manifest{Labels: []string{node}}
		for _, name := range commands {
			offered.Commands = append(offered.Commands, nodeproto.Offer{Spec: &nodeproto.Spec{Name: name, Tier: nodeproto.Low}, Devices: []string{node}})
		}
		shared, o, err := m.share(offered)
		if err = errors.Join(err, m.byNode.Put(node, o)); err != nil {
			t.Fatal(err)
		}
		return shared
	}
	offer("a", "common", "dropped")
	a, b := offer("a", "common"), offer("b", "own", "common")
	if a.Commands[0].Spec != b.Commands[1].Spec {
		t.Error("two nodes have their own copies of one spec")
	}

	runtime.GC()
	var stored []string
	err = errors.Join(m.sweep(), m.specs.Each("", func(_ string, spec *nodeproto.Spec) { stored = append(stored, spec.Name) }))
	if slices.Sort(stored); err != nil || !slices.Equal(stored, []string{"common", "own"}) {
		t.Errorf("stored %v, %v", stored, err)
	}
	loaded := map[string]string{}
	err = newManifests(db).load(func(node string, manifest *nodeproto.Manifest, _ string) { loaded[node] = digest(manifest) })
	if err != nil || loaded["a"] != digest(a) || loaded["b"] != digest(b) {
		t.Errorf("what was loaded differs: %v, %v", loaded, err)
	}
}
