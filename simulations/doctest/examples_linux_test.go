//go:build real

package doctest

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"tendril/simulations/netlab"
	"tendril/simulations/rig"
)

func TestMain(m *testing.M) { netlab.RunIsolated(m) }

// excepted are the examples that are not run, and why.
var excepted = map[string]string{
	"sudo tendril-edge service install":                                            "it needs root and systemd; TestRealInstallsFromAGitURL runs it in a copy of the system",
	"tendril firmware flash garage garage.yaml --via bench --image RPI_PICO_W.uf2": "it needs a board; TestRealMpremoteMakesABoardANodeAndLeaksNoSecret flashes a stand-in",
	"tendril nodes approve ID":                                                     "it needs OpenClaw, which is slow to start; TestRealHeadlessNode runs it",
	"tendril call build-box system.which bins=git":                                 "likewise; TestRealHeadlessNode runs it, for sh",
	"bin/tendril-sim bench --json reflex":                                          "it needs an idle machine and the peers of `make bench`, which runs it",
}

var (
	// lasting are the lines that do not end by themselves, with what each prints once it works.
	lasting = map[string]string{" hub": "ready", "tendril-edge run": "connected", " --follow": ""}
	// reports are the commands within sentences that only look, and need no more than the usual stage.
	reports = regexp.MustCompile(`^((\w+ )*(list|standing|leases|invites|pending|explain|audit)|(config )?status|usage|deliveries|rules|channels|models)( --|$)` +
		`|^route --|^(readings|history|events --node) greenhouse`)
	omissible = regexp.MustCompile(` \[(--[^\]]+|[A-Z]+)\]`)
	// assignment is a line that only sets a variable.
	assignment = regexp.MustCompile(`^(export )?\w+=(\S+|'.*'|\$\(.*\))$`)
)

func TestRealEveryExampleRuns(t *testing.T) {
	pages := manual(t)
	// Most pages spend their time waiting, so more run at once than t.Parallel would allow.
	var running errgroup.Group
	running.SetLimit(5)
	run := func(name string, test func(*testing.T)) {
		running.Go(func() error { t.Run(name, test); return nil })
	}
	var all []string
	for _, p := range pages {
		lines := scriptOf(p)
		for _, line := range lines {
			if isExample(line) {
				all = append(all, remark.ReplaceAllString(line.text, ""))
			}
		}
		switch name := strings.TrimPrefix(p.path, "docs/"); {
		case p.isGuide():
			run(name, func(t *testing.T) { followGuide(t, p) })
		case slices.ContainsFunc(lines, isExample):
			run(name, func(t *testing.T) { newStage(t, p).play(lines) })
		case stages[name] != nil:
			t.Errorf("%s has a stage, and no example", name)
		}
	}
	run("sentences", func(t *testing.T) { newStage(t, page{}).play(reportsIn(t, pages)) })
	_ = running.Wait() // each has reported for itself
	t.Logf("%d examples, of which %d are excepted", len(all), len(excepted))
	for line := range excepted {
		if !slices.Contains(all, line) {
			t.Errorf("the manual no longer has the excepted line %q", line)
		}
	}
}

// isExample reports whether a line runs one of Tendril's programs, or curl.
func isExample(line piece) bool {
	calls, err := callsIn(line.text)
	if err != nil { // it is a program's output, or else an example that the shell will refuse too
		calls = [][]string{strings.Fields(line.text)}
	}
	return slices.ContainsFunc(calls, func(words []string) bool {
		return len(words) > 0 && slices.Contains([]string{"tendril", "tendril-edge", "tendril-sim", "curl"}, path.Base(words[0]))
	})
}

// scriptOf gives a page's examples without what is [optional], and the lines that set their variables.
func scriptOf(p page) (script []piece) {
	for _, line := range p.lines() {
		if line.text = omissible.ReplaceAllString(line.text, ""); isExample(line) || assignment.MatchString(line.text) {
			script = append(script, line)
		}
	}
	return script
}

func reportsIn(t *testing.T, pages []page) (script []piece) {
	for _, u := range usesOf(t, "tendril", pages) {
		line := strings.Join(u.args, " ")
		u.text = "tendril " + line
		if u.mention && reports.MatchString(line) && !slices.Contains(u.args, "--follow") && !slices.ContainsFunc(u.args, placeholder.MatchString) &&
			!slices.ContainsFunc(script, func(p piece) bool { return p.text == u.text }) {
			script = append(script, u.piece)
		}
	}
	return script
}

// play types a page's lines in order, and then stops those that are still running.
func (s *stage) play(script []piece) {
	var left []*rig.Process
	for _, line := range script {
		s.t.Log(line)
		command := remark.ReplaceAllString(line.text, "")
		s.cue(command)
		switch sign, lasts := signOf(command); {
		case excepted[command] != "":
			s.t.Logf("not run: %s", excepted[command])
		case !isExample(line):
			s.profile += s.typed(command) + "\n"
		case lasts:
			p := s.start(s.typed(command), sign)
			rig.Await(s.t, command+" to print", func() bool { return p.Log() != "" })
			s.t.Logf("$ %s\n%s", command, p.Log())
			left = append(left, p)
		default:
			s.enter(line.text)
		}
	}
	for _, p := range slices.Backward(left) {
		p.Stop()
	}
	for key := range s.cues {
		s.t.Errorf("no line has the cue %q", key)
	}
	s.expect(s.seen, s.shows...)
	for _, text := range s.hides {
		if strings.Contains(s.seen, text) {
			s.t.Errorf("the output has %q", text)
		}
	}
}

func signOf(command string) (sign string, lasts bool) {
	for ending, sign := range lasting {
		if strings.HasSuffix(command, ending) {
			return sign, true
		}
	}
	return "", false
}
