package modbus

import (
	"cmp"
	"fmt"
	"slices"

	protocol "github.com/simonvetter/modbus"
)

// maxBlock is the most registers that one request may read.
const maxBlock = 125

// block is a run of addresses that one request reads.
type block struct {
	table      table
	start, end int
	points     []point
}

// plan joins points that touch. It never bridges a gap: many units refuse a
// request that includes an address they lack, and reading some registers clears them.
func plan(points []point) (blocks []block) {
	for _, p := range slices.SortedFunc(slices.Values(points), func(a, b point) int {
		return cmp.Or(cmp.Compare(a.table, b.table), a.address-b.address)
	}) {
		n := len(blocks) - 1
		if n < 0 || blocks[n].table != p.table || p.address > blocks[n].end || p.end()-blocks[n].start > maxBlock {
			blocks, n = append(blocks, block{table: p.table, start: p.address}), n+1
		}
		blocks[n].end, blocks[n].points = max(blocks[n].end, p.end()), append(blocks[n].points, p)
	}
	return blocks
}

func (b block) String() string {
	if b.end-b.start == 1 {
		return fmt.Sprintf("%s %d", b.table, b.start)
	}
	return fmt.Sprintf("%s %d to %d", b.table, b.start, b.end-1)
}

func (b block) read(client *protocol.ModbusClient) ([]uint16, error) {
	start, count := uint16(b.start), uint16(b.end-b.start)
	readBits := client.ReadCoils
	switch b.table {
	case holdings:
		return client.ReadRegisters(start, count, protocol.HOLDING_REGISTER)
	case inputs:
		return client.ReadRegisters(start, count, protocol.INPUT_REGISTER)
	case discretes:
		readBits = client.ReadDiscreteInputs
	}
	bits, err := readBits(start, count)
	words := make([]uint16, len(bits))
	for i, set := range bits {
		if set {
			words[i] = 1
		}
	}
	return words, err
}
