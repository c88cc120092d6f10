package transfer

import (
	"strings"
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzPlace(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		if p, ok := ParsePlace(text); ok && (!strings.HasPrefix(text, p.Node+":"+p.Folder) || strings.ContainsAny(p.Node, `/\`) || p.Path == "") {
			t.Errorf("it is taken for %+v", p)
		}
	}, "lab:box/a/../b/", ":box", `C:\Users`, "./lab:box")
}
