package outputs

// Latches maps each output that was cut off at its maxOn to the reflex that held it on.
func (b *Bank) Latches() map[string]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	latches := map[string]string{}
	for id, o := range b.outputs {
		if o.latched != "" {
			latches[id] = o.latched
		}
	}
	return latches
}

// Latch restores what [Bank.Latches] returned before a restart.
func (b *Bank) Latch(latches map[string]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id, o := range b.outputs {
		o.latched = latches[id]
	}
}

// Release says that a reflex has cleared: it holds and latches nothing any more.
func (b *Bank) Release(reflex string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, o := range b.outputs {
		if o.latched == reflex {
			o.latched = ""
		}
		if o.holder == reflex {
			o.holder = ""
		}
	}
}
