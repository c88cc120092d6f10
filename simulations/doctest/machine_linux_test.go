//go:build real

package doctest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/creack/pty"

	"tendril/internal/peers"
	"tendril/simulations/netlab"
	"tendril/simulations/rig"
)

// tools are all that a machine has. Without sudo and systemctl, nothing leaves its home.
const tools = `sh cat chmod cp curl cut date dirname gzip id mkdir mktemp mv readlink rm sed sha256sum tar tr uname grep
	/usr/bin/python3 adb aplay chromium espeak-ng ffmpeg git mosquitto_pub openssl`

var (
	programs = []string{"tendril", "tendril-edge"}
	remark   = regexp.MustCompile(`\s+# (.*)$`)
	quoted   = regexp.MustCompile(`"([^"]+)"`)
)

// site is the machines of one page, on a LAN of their own, and the reader who types at them.
type site struct {
	t            *testing.T
	lab          *netlab.Lab
	machines     map[string]*machine
	tools, stick string
	// seen is all that the reader's terminals have shown.
	seen string
	// answers are what the reader types when a program's output ends in their key.
	answers map[string]string
	// words are those of the page that the reader types as something else.
	words map[string]func() string
}

func newSite(t *testing.T) *site {
	s := &site{t: t, machines: map[string]*machine{}, tools: t.TempDir(), stick: t.TempDir()}
	s.answers, s.words = map[string]string{"[y/N] ": "y"}, map[string]func() string{}
	for tool := range strings.FieldsSeq(tools) {
		rig.Check(t, os.Symlink(peers.Program(t, tool), filepath.Join(s.tools, filepath.Base(tool))))
	}
	s.lab = netlab.New(t)
	s.recall("INVITE", `(tendril1_\S+)`)
	s.swap("/media/stick", s.stick)
	s.swap("linux-amd64", "linux-"+runtime.GOARCH)
	return s
}

func (s *site) swap(written, typed string) {
	s.words[written] = func() string { return typed }
}

// recall has a word stand for the group of pattern, where that was last seen.
func (s *site) recall(written, pattern string) {
	s.words[written] = func() string { return s.lastSeen(pattern) }
}

func (s *site) lastSeen(pattern string) string {
	all := regexp.MustCompile(pattern).FindAllStringSubmatch(s.seen, -1)
	if all == nil {
		s.t.Fatalf("the reader has seen nothing like %s", pattern)
	}
	return all[len(all)-1][1]
}

func (s *site) typed(line string) string {
	var pairs []string
	for written, typed := range s.words {
		if strings.Contains(line, written) {
			pairs = append(pairs, written, typed())
		}
	}
	return strings.NewReplacer(pairs...).Replace(line)
}

// wrap writes a script that runs a program.
func (s *site) wrap(script, program, flags string) {
	rig.Write(s.t, script, fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\" %s\n", program, flags))
	rig.Check(s.t, os.Chmod(script, 0o755))
}

type machine struct {
	*site
	host *netlab.Host
	home string
	// profile is run before each line.
	profile string
}

// on returns a machine, which has Tendril's programs from its first use.
func (s *site) on(name string) *machine {
	if s.machines[name] == nil {
		m := s.bare(name)
		for _, program := range programs {
			m.link(".local/bin/"+program, rig.Program(s.t, program))
		}
	}
	return s.machines[name]
}

func (s *site) bare(name string) *machine {
	s.machines[name] = &machine{site: s, host: s.lab.Add(), home: s.t.TempDir()}
	return s.machines[name]
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) write(name, content string) { rig.Write(m.t, m.path(name), content) }

func (m *machine) link(name, target string) {
	rig.Check(m.t, errors.Join(os.MkdirAll(filepath.Dir(m.path(name)), 0o700), os.Symlink(target, m.path(name))))
}

func (m *machine) export(assignments string) { m.profile += "export " + assignments + "\n" }

// shell prepares a line to be run in the machine's home.
func (m *machine) shell(line string) *rig.Process {
	env := []string{"HOME=" + m.home, "PATH=" + m.path(".local/bin") + ":" + m.tools, "OLLAMA_NO_CLOUD=1"}
	p := rig.NewProcess(m.t, env, "sh", "-ec", "cd\n"+m.profile+line)
	p.Host = m.host
	return p
}

// start leaves a program running.
func (m *machine) start(line string, awaited ...string) *rig.Process {
	m.t.Helper()
	p := m.shell("exec " + line)
	p.Spawn()
	for _, text := range awaited {
		rig.Await(m.t, line+" to say "+text, func() bool { return !p.Alive() || strings.Contains(p.Log(), text) })
		if !p.Alive() {
			m.t.Fatalf("%s has ended:\n%s", line, p.Log())
		}
	}
	return p
}

// await repeats a line until it prints text.
func (m *machine) await(line, text string) {
	m.t.Helper()
	p := m.shell(line)
	rig.Await(m.t, line+" to say "+text, func() bool { return strings.Contains(p.CLI(p.Argv[1:]...).Stdout, text) })
}

// enter types a line of a page, which must print what its comment has in quotes, and again and again
// if the comment begins with "soon". It must succeed, unless the comment begins with "fails".
func (m *machine) enter(line string) {
	m.t.Helper()
	comment := strings.TrimLeft(remark.FindString(line), " #")
	line = m.typed(remark.ReplaceAllString(line, ""))
	var wanted []string
	for _, match := range quoted.FindAllStringSubmatch(comment, -1) {
		wanted = append(wanted, match[1])
	}
	if program, background := strings.CutSuffix(line, "&"); background {
		m.start(program, wanted...)
		return
	}
	code := 0
	if strings.HasPrefix(comment, "fails") {
		code = 1
	} else if strings.HasPrefix(comment, "soon") {
		for _, text := range wanted {
			m.await(line, text)
		}
	}
	shown, got := m.atTerminal(line)
	if m.t.Logf("$ %s\n%s", line, shown); got != code {
		m.t.Fatalf("exit code %d, want %d", got, code)
	}
	m.seen += shown
	m.expect(shown, wanted...)
}

func (s *site) expect(shown string, wanted ...string) {
	s.t.Helper()
	for _, text := range wanted {
		if !strings.Contains(shown, text) {
			s.t.Fatalf("the output lacks %q", text)
		}
	}
}

// atTerminal runs a line to its end, and answers its questions.
func (m *machine) atTerminal(line string) (shown string, code int) {
	m.t.Helper()
	reader, terminal, err := pty.Open()
	rig.Check(m.t, err)
	defer reader.Close()
	p := m.shell(line)
	p.Argv = append([]string{"timeout", fmt.Sprint(2 * rig.Patience.Seconds())}, p.Argv...) // which ends a whole pipeline
	command := p.Command(p.Argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	rig.Check(m.t, errors.Join(pty.Setsize(reader, &pty.Winsize{Rows: 50, Cols: 200}), command.Start(), terminal.Close()))
	for buffer := make([]byte, 4096); err == nil; {
		var n int
		n, err = reader.Read(buffer) // it fails once the last program has left the terminal
		shown += strings.ReplaceAll(string(buffer[:n]), "\r", "")
		for question, answer := range m.answers {
			if n > 0 && strings.HasSuffix(shown, question) {
				_, err = reader.WriteString(answer + "\r")
			}
		}
	}
	_ = command.Wait() // the code says it all
	return shown, command.ProcessState.ExitCode()
}
