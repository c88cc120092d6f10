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

// Release frees what is held or latched by the reflexes that have cleared.
func (b *Bank) Release(cleared func(reflex string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, o := range b.outputs {
		for _, reflex := range []*string{&o.holder, &o.latched} {
			if *reflex != "" && cleared(*reflex) {
				*reflex = ""
			}
		}
	}
}
