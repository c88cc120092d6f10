package nodeproto_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"tendril/nodeproto"
)

var manifest = nodeproto.Manifest{Commands: []nodeproto.Offer{
	{Spec: nodeproto.OutputSet, Devices: []string{"fan", "7"}},
	{Spec: nodeproto.CameraSnap, Devices: []string{"cam"}},
	{Spec: nodeproto.SystemRun},
}}

func TestResolveGivesOneCanonicalForm(t *testing.T) {
	for _, c := range []struct{ command, args, want string }{
		{"output.set", `{"value":1.0,"device":"fan"}`, `{"device":"fan","value":1}`},
		{"output.set", `{"DEVICE":"7","value":"ON","for":"1d 2h"}`, `{"device":"7","for":"1d 2h","value":1}`},
		{"output.set", `{"device":"fan","value":false,"for":null}`, `{"device":"fan","value":0}`},
		{"camera.snap", ``, `{"device":"cam"}`},
		{"camera.snap", `{"maxwidth":"640"}`, `{"device":"cam","maxWidth":640}`},
		{"system.run", `{"command":"true"}`, `{"command":["true"]}`},
		{"system.run", `{"command":"[\"a\",\"b && c\"]"}`, `{"command":["a","b && c"]}`},

		{"output.set", `{"value":1}`, "bad_args"},
		{"output.set", `{"device":"fan","Device":"7","value":1}`, "bad_args"},
		{"output.set", `{"device":7,"value":1}`, "bad_args"},
		{"output.set", `{"device":"fan","value":"Inf"}`, "bad_args"},
		{"output.set", `{"device":"fan","value":1,"for":"-1s"}`, "bad_args"},
		{"camera.snap", `{"maxWidth":true}`, "bad_args"},
		{"camera.snap", `{"device":"fan"}`, "unknown_device"},
		{"system.run", `{"command":[]}`, "bad_args"},
		{"system.run", `{"command":["` + strings.Repeat("x", nodeproto.MaxArgs) + `"]}`, "too_large"},
		{"reboot", ``, "unknown_command"},
	} {
		args, err := nodeproto.ParseArgs([]byte(c.args))
		var action nodeproto.Action
		if err == nil {
			action, err = manifest.Resolve(c.command, args)
		}
		got := string(action.Raw)
		if err != nil {
			got = string(nodeproto.AsError(err).Code)
		}
		if got != c.want {
			t.Errorf("%s %.80s = %.80s (%v), want %s", c.command, c.args, got, err, c.want)
		}
	}
}

func TestAManifestMeansTheSameAfterTheWire(t *testing.T) {
	text, err := json.Marshal(manifest)
	var received nodeproto.Manifest
	if err = errors.Join(err, json.Unmarshal(text, &received), received.Validate()); err != nil {
		t.Fatal(err)
	}
	action, err := received.Resolve("output.set", nodeproto.Args{"device": "fan", "value": "off"})
	if err != nil || string(action.Raw) != `{"device":"fan","value":0}` || !action.Changes || action.Tier != nodeproto.Medium {
		t.Errorf("action = %+v, %v", action, err)
	}
}

func TestANodesSchemaCannotCrashItsReader(t *testing.T) {
	for _, schema := range []string{`{"$ref":"#"}`, `{"\u0024ref":"#"}`, `{"properties":{"a":{"$dynamicRef":"#"}}}`, `{"properties":{"a":null}}`, `{"type":5}`, ``} {
		spec := &nodeproto.Spec{Name: "odd", Args: json.RawMessage(schema)}
		if _, err := spec.Check(nodeproto.Args{"a": 1.0}); err == nil || spec.Usage() != "{}" {
			t.Errorf("%s: error %v, usage %s", schema, err, spec.Usage())
		}
	}
}

func TestAHaltEndsOnlyWithANewerResume(t *testing.T) {
	halted, running := nodeproto.Halt{Halted: true, Epoch: 5}, nodeproto.Halt{Epoch: 5}
	for _, c := range []struct{ state, order, want nodeproto.Halt }{
		{halted, nodeproto.Halt{}, halted},
		{halted, running, halted},
		{halted, nodeproto.Halt{Epoch: 6}, nodeproto.Halt{Epoch: 6}},
		{running, nodeproto.Halt{Halted: true, Epoch: 1}, halted},
	} {
		if got := c.state.Merge(c.order); got != c.want {
			t.Errorf("%+v then %+v = %+v", c.state, c.order, got)
		}
	}
}

func TestAnInviteSurvivesPastingAndShowsAnyDamage(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for range 20 {
		invite := nodeproto.Invite{Addresses: []string{"192.0.2.7:8883", "[2001:db8::1]:1"}}
		_, _ = random.Read(invite.Pin[:])
		_, _ = random.Read(invite.Secret[:])
		text := invite.String()
		if got, err := nodeproto.ParseInvite("“" + text[:50] + "\r\n " + text[50:] + "”\n"); err != nil || !reflect.DeepEqual(got, invite) {
			t.Fatalf("got %+v, %v", got, err)
		}
		for i := range text {
			changed := []byte(text)
			changed[i] ^= 1
			for _, damaged := range []string{text[:i], string(changed)} {
				if _, err := nodeproto.ParseInvite(damaged); !nodeproto.Is(err, nodeproto.CodeBadInvite) {
					t.Fatalf("%s: %v", damaged, err)
				}
			}
		}
	}
}

func TestAFrameLeavesWhatFollowsUnread(t *testing.T) {
	var stream bytes.Buffer
	if err := nodeproto.WriteFrame(&stream, nodeproto.StreamAnswer{Offset: 7}); err != nil || stream.String() != "\x00\x0c"+`{"offset":7}` {
		t.Fatalf("wrote %q, %v", &stream, err)
	}
	stream.WriteString("content")
	var answer nodeproto.StreamAnswer
	if err := nodeproto.ReadFrame(&stream, &answer); err != nil || answer.Offset != 7 || stream.String() != "content" {
		t.Errorf("read %+v, %v, leaving %q", answer, err, &stream)
	}
	if err := nodeproto.ReadFrame(strings.NewReader("\xff\xff"), &answer); !nodeproto.Is(err, nodeproto.CodeTooLarge) {
		t.Errorf("an oversized frame: %v", err)
	}
}

func TestABatchCanBeCutAnywhere(t *testing.T) {
	batch := nodeproto.Batch[int]{Run: nodeproto.Run{First: 4}, Records: []int{4, 5, 6}}
	for seen, want := range map[uint64]string{0: "4 [4 5 6]", 3: "4 [4 5 6]", 4: "5 [5 6]", 6: "7 []", 99: "7 []"} {
		if rest := batch.After(seen); fmt.Sprint(rest.First, " ", rest.Records) != want {
			t.Errorf("after %d: %+v", seen, rest)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "1.5d": 36 * time.Hour, "1d 30M": 1470 * time.Minute, "5": -1, "": -1, "d": -1, "-1s": -1} {
		if got, err := nodeproto.ParseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q = %v, %v", text, got, err)
		}
	}
}

func TestWrappingKeepsAnErrorsMeaning(t *testing.T) {
	got := nodeproto.AsError(fmt.Errorf("fan: %w", nodeproto.Lose(nodeproto.CodeOffline, "gone")))
	if want := (nodeproto.Error{Code: nodeproto.CodeOffline, Outcome: nodeproto.Unknown, Message: "fan: gone"}); *got != want {
		t.Errorf("got %+v", got)
	}
}
