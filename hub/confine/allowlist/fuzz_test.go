package allowlist

import (
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzVettedScriptsStayAsTheyAre(f *testing.F) {
	var echo Entry
	if err := echo.UnmarshalText([]byte("echo *")); err != nil {
		f.Fatal(err)
	}
	list := List{Entries: []Entry{echo}}
	fuzztest.Run(f, func(t *testing.T, script string) {
		_ = new(Entry).UnmarshalText([]byte(script))
		vetted, err := list.Vet(script)
		if err != nil || len(vetted) > maxScript {
			return
		} else if again, err := list.Vet(vetted); again != vetted {
			t.Errorf("%q is read again as %q, %v", vetted, again, err)
		}
	}, `echo c\ d`, `echo "a'b" 2>&1 | (echo e && env echo f); sh -c 'echo g'`, "echo $(a) `b` $'c' >d")
}
