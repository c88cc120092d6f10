//go:build amd64 || arm

package sandbox

// The older architectures also have calls that take a path and no folder.

func byPath(number uint32, change changer) fileCall {
	return fileCall{number: number, dir: none, path: 0, flags: none, rest: 1, change: change}
}

func byLink(number uint32, change changer) fileCall {
	call := byPath(number, change)
	call.noFollow = true
	return call
}
