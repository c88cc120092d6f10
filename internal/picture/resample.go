package picture

// weightBits is the most that lets a byte be weighted twice within 32 bits.
const weightBits = 12

// span is the run of source samples that one output sample covers.
type span struct {
	first   int
	weights []uint32 // they add up to 1<<weightBits
}

func spans(from, to int) []span {
	// Positions are in units of 1/to of a source sample, so that all are whole.
	n, m := int64(from), int64(to)
	all := make([]span, to)
	weights := make([]uint32, 0, from+to)
	for i := range m {
		start, end, offset := i*n, (i+1)*n, len(weights)
		var given uint32
		for sample := start / m; sample*m < end; sample++ {
			covered := uint32((min((sample+1)*m, end) - start) << weightBits / n)
			weights, given = append(weights, covered-given), covered
		}
		all[i] = span{first: int(start / m), weights: weights[offset:]}
	}
	return all
}

// resample gives each pixel of dst the mean of the area of src that it covers.
// That reads each source pixel about once, and keeps thin lines and small text.
func resample(dst, src plane) {
	columns := spans(src.width, dst.width)
	sums := make([]uint32, src.width*src.depth)
	for y, rows := range spans(src.height, dst.height) {
		clear(sums)
		for i, weight := range rows.weights {
			addRow(sums, src.row(rows.first+i), weight)
		}
		narrowRow(dst.row(y), sums, columns, src.depth)
	}
}

func addRow(sums []uint32, row []byte, weight uint32) {
	sums = sums[:len(row)] // spares a bounds check per sample
	for x, sample := range row {
		sums[x] += weight * uint32(sample)
	}
}

func narrowRow(out []byte, sums []uint32, columns []span, depth int) {
	const half = 1 << (2*weightBits - 1)
	for channel := range depth {
		for x, column := range columns {
			sum, at := uint32(half), column.first*depth+channel
			for _, weight := range column.weights {
				sum += weight * sums[at]
				at += depth
			}
			out[x*depth+channel] = byte(sum >> (2 * weightBits))
		}
	}
}
