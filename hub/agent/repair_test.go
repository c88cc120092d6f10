package agent

import (
	"cmp"
	"testing"

	"tendril/nodeproto"
)

func TestFlattenedAndWrappedArgumentsAreRepaired(t *testing.T) {
	spec := nodeproto.Declare[struct {
		Node string         `json:"node"`
		Args nodeproto.Args `json:"args,omitempty"`
	}](&nodeproto.Spec{Name: "call"})
	const right = `{"args":{"device":"fan","value":1},"node":"a"}`
	for given, want := range map[string]string{ // "" is unchanged
		right:                                   "",
		`{"node":"a"}`:                          "",
		`{"node":"a","device":"fan","value":1}`: right,
		`{"node":"a","device":"fan","args":{"value":1}}`:      right,
		`{"node":"a","arguments":{"device":"fan","value":1}}`: right,
		`{"parameters":` + right + `}`:                        right,
		`{"args":{"node":"a","device":"fan","value":1}}`:      right,
		`{"args":{"value":1},"node":"a","value":0}`:           "",
		`{"args":"{}","node":"a","value":0}`:                  "",
	} {
		args, err := nodeproto.ParseArgs([]byte(given))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := nodeproto.Marshal(repair(spec, args)); string(got) != cmp.Or(want, given) {
			t.Errorf("%s became %s", given, got)
		}
	}
}
