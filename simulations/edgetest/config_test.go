package edgetest

import (
	"fmt"
	"strings"
	"testing"

	"tendril/simulations/rig"
)

func TestMistakesNameThePlaceAndASuggestion(t *testing.T) {
	e := alone(t, "")
	for text, words := range map[string][]string{
		config("", "{id: r, when: tmp.value > 30}"):                                 {"edge.yaml:8: reflexes[0].when", "temp.value"},
		config("", `{id: r, when: 'temp.value > "hot"'}`):                           {"reflexes[0].when: column"},
		config("", "{id: r, wen: temp.value > 30}"):                                 {"reflexes[0].wen", `did you mean "when"`},
		config("", "{id: r, on: x, do: [{command: output.set, args: {value: 1}}]}"): {"reflexes[0].do[0]", "choose from fan, bell"},
		config("", hot, hot): {"reflexes[1].id", "another reflex"},
		config("guard: {rules: [{device: fan, tier: high}]}", hot):                      {"reflexes[0].do[1]", "high tier"},
		config("guard: {rules: [{device: fna, tier: deny}]}"):                           {"edge.yaml:6: guard.rules[0].device", `"fan"`},
		config("guard: {rules: [{command: system.run, argv: /bin/rm -r, tier: deny}]}"): {"guard.rules[0].argv", "item of a list"},
		config("position: {latitude: 60}"):                                              {"position", "longitude"},
		config("  - {id: p, driver: file, path: p, maxOn: 1m}"):                         {"devices[3]", "writable: true"},
		config("  - {id: p, driver: file, path: p, writable: true, neverWith: [fann]}"): {"devices[3].neverWith", `"fan"`},
		config("  - {id: p, driver: flie}"):                                             {"devices[3].driver", `"file"`},
	} {
		e.Configure(text)
		e.CLI("check").Exits(1, words...)
	}
	e.CLI("run").Exits(1, "edge.yaml:")
}

func TestReload(t *testing.T) {
	s := start(t, config("", hot))
	s.sense(31)
	s.AwaitValue("fan", "1")

	s.Configure(config("", "{id: hot, when: tmp.value > 50}"))
	if refusal := s.await("config.refused", 1)[0]; !strings.Contains(fmt.Sprint(refusal.Data), "temp.value") {
		t.Errorf("the refusal is %v", refusal)
	}
	s.sense(20)
	s.AwaitValue("fan", "0")
	s.sense(31)
	s.AwaitValue("fan", "1")

	// New reflexes disturb nothing, not even the pulse that is under way.
	s.then("reflexes reloaded", func() { s.Configure(config("", hot, "{id: warm, when: temp.value > 25}")) })
	s.has("warm", 1)
	s.is("bell", "1")

	// Any other change restarts the node, but keeps its crossings and whoever is emitting.
	lines := s.Command("emit", "tick", "--stdin")
	input, err := lines.StdinPipe()
	rig.Check(t, err)
	emitted := rig.Begin(t, lines)
	fmt.Fprintln(input, "{}")
	s.await("tick", 1)
	s.then("connected to the hub", func() { s.Configure(config("labels: [new]", hot)) })
	fmt.Fprintln(input, "{}")
	rig.Check(t, input.Close())
	emitted().OK()
	s.AwaitValue("fan", "1")
	s.is("bell", "0")
	s.has("hot", 2)
	s.has("tick", 2)
}

func TestPushedReflexesAnswerToTheGuard(t *testing.T) {
	const rules = "guard: {rules: [{command: output.set, device: %s, tier: high}]}"
	s := start(t, config(fmt.Sprintf(rules, "bell")))
	push := func(id, step string) rig.Output {
		return s.hub.CLI("call", "n", "reflex.add", "--args", fmt.Sprintf(`{"reflex": {"id": %q, "when": "temp.value > 30", "do": [%s]}}`, id, step))
	}
	const set = `{"command": "output.set", "args": {"device": %q, "value": 1}}`
	push("r", fmt.Sprintf(set, "bell")).Exits(1, "high tier")
	push("r", `{"command": "reflex.remove", "args": {"id": "r"}}`).Exits(1, "may not run")
	push("synced", fmt.Sprintf(set, "fan")).Exits(1, "own file")
	push("r", fmt.Sprintf(set, "fan")).OK()
	s.Kill()
	s.start()
	s.sense(31)
	s.AwaitValue("fan", "1")

	s.then("connected to the hub", func() { s.Configure(config(fmt.Sprintf(rules, "fan"))) })
	s.sense(32)
	s.hub.CLI("call", "n", "reflex.list", "--json").Exits(0, `"status":"invalid"`)
	s.is("fan", "0")
}
