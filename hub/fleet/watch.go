package fleet

// Watch has changed called with a node's name whenever it joins, is admitted or
// removed, comes online, goes offline, changes its manifest, or confirms a halt or
// a resume. A stranger is no node until it is approved. Calls can overlap, so
// changed should ask [Fleet.Get] how the node stands now. It must
// not block. Watch may be called only before any node connects.
func (f *Fleet) Watch(changed func(name string)) { f.watchers = append(f.watchers, changed) }

func (f *Fleet) changed(name string) {
	for _, watcher := range f.watchers {
		watcher(name)
	}
}
