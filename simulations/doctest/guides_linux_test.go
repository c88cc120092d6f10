//go:build real

package doctest

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"tendril/internal/peers"
)

// where is the first line of each block of a guide: a machine, and perhaps a file to write.
var where = regexp.MustCompile(`^# On (\w+)(?:: (\S+))?\n`)

func (p page) isGuide() bool { return path.Dir(p.path) == "docs/guides" }

// followGuide does all that a guide's blocks say.
func followGuide(t *testing.T, p page) {
	s := newSite(t)
	if prepare := prerequisites[path.Base(p.path)]; prepare != nil {
		prepare(s)
	}
	for _, block := range p.blocks {
		heading := where.FindStringSubmatch(block.text)
		if heading == nil {
			t.Fatalf("%v: the block does not begin with `# On MACHINE`", block)
		}
		m := s.on(heading[1])
		if file := heading[2]; file != "" {
			m.write(strings.TrimPrefix(file, "~/"), block.text)
			continue
		}
		for _, line := range linesOf(block)[1:] {
			t.Log(line)
			m.enter(line.text)
		}
	}
}

// prerequisites are what each guide's prose says that the reader has, or its stand-in.
var prerequisites = map[string]func(*site){
	"home.md": func(s *site) {
		shed := s.on("shed")
		shed.write("broker.conf", "user root\nlistener 1883 127.0.0.1\nallow_anonymous true\n")
		shed.start(peers.Program(s.t, "mosquitto")+" -c broker.conf", "running")
	},
	"voice.md": func(s *site) { s.on("gpu").whisper() },
	"offline.md": func(s *site) {
		s.bare("hub")
		s.bare("attic").link(".local/bin/ollama", peers.Program(s.t, "ollama"))
		laptop, library := s.on("laptop"), "manifests/registry.ollama.ai/library/"
		laptop.link(".ollama/models/blobs", peers.File(s.t, "ollama-models/blobs"))
		laptop.link(".ollama/models/"+library+"qwen3/4b", peers.File(s.t, "ollama-models/"+library+"tendril-test/latest"))
		laptop.dist()
	},
}
