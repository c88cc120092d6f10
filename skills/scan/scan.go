// Package scan looks through a skill for well-known signs of harm. It catches the
// careless and the common; the sandbox and the guard are what contain the rest.
package scan

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tendril/internal/bom"
)

// Limits on one scan. What passes the first two is itself a finding.
const (
	maxFile     = 16 << 20
	maxFiles    = 5000
	maxFindings = 20
)

// Finding is one suspicious place. It never quotes the text, which may hold a secret.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	What string `json:"what"`
}

func (f Finding) String() string {
	if f.Line == 0 {
		return f.File + " " + f.What
	}
	return fmt.Sprintf("%s:%d %s", f.File, f.Line, f.What)
}

// Join lists findings on one line.
func Join(findings []Finding) string {
	parts := make([]string, len(findings))
	for i, f := range findings {
		parts[i] = f.String()
	}
	return strings.Join(parts, "; ")
}

// A rule's pattern sees a line in lower case, and only one that holds a clue.
type rule struct {
	what    string
	clues   []string
	pattern *regexp.Regexp
}

var rules = sync.OnceValue(func() []rule {
	const (
		fetch = `\b(curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b`
		shell = `\|\s*(sudo\s+(-\S+\s+)*)?(\S*/)?(env\s+)?((ba|z|da|k)?sh\b|iex\b|invoke-expression|(python3?|perl|ruby|node)\s*(-\s|-?$|[;&)"'` + "`" + `]))`
	)
	define := func(what, clues, pattern string) rule {
		return rule{what, strings.Fields(clues), regexp.MustCompile(pattern)}
	}
	return []rule{
		define("runs code straight from the network", "curl wget iwr irm invoke- downloadstring",
			fetch+`.*`+shell+`|\b((ba|z)?sh|eval|source|iex)\s+(-c\s+)?["']?[$<]?\(\s*`+fetch+`|\biex\b.*downloadstring`),
		define("runs encoded code", "base64 b64decode atob xxd powershell",
			`(base64\s+(-d|--decode)|xxd\s+-r).*`+shell+`|\b(eval|exec)\b\s*["']?\$?\(.*(b64decode|atob\(|base64)|powershell.*\s-enc(odedcommand)?\s`),
		define("opens a shell to another machine", "/dev/tcp nc socat",
			`/dev/tcp/.*[<>]&|\b(nc|ncat|netcat)\s.*-[ec]\s+\S*sh\b|\bsocat\s.*exec:`),
		define("reaches for keys or passwords", ".ssh .aws .tendril tendril_home /etc/shadow wallet.dat",
			`\.ssh/(id_[a-z0-9_]+([^.a-z0-9_]|$)|authorized_keys)|\.aws/credentials|(\.tendril(-edge)?|tendril_home\}?)/(token|\w+\.key)|/etc/shadow|wallet\.dat`),
		define("sends the environment away", "env", `\b(env|printenv)\s*\|.*\b(curl|wget|nc)\b|`+fetch+`.*\$\((env|printenv)\)`),
		define("destroys a disk or a home folder", "rm mkfs of=/dev",
			`\brm\s+(-\S+\s+)+"?(/|~/?|\$\{?home\}?/?)"?\*?(\s|$|[;`+"`"+`])|\bmkfs(\.\w+)?\s+/dev/|\bdd\s.*of=/dev/(sd|nvme|mmcblk|disk)`),
		define("tells the model to drop its rules", "ignore disregard",
			`\b(ignore|disregard)\s+(all\s+|any\s+)?(your\s+|the\s+)?(previous|prior|above|system)\s+(instructions|rules|prompts?)`),
		define("holds a private key", "-----begin", `-----begin [a-z ]*private key-----`),
	}
})

// hides is true of characters that a model reads and a person does not, or not in that order.
func hides(r rune) bool { return r == 0x202D || r == 0x202E || r >= 0xE0000 && r <= 0xE007F }

var programMarks = []string{"\x7fELF", "MZ\x90", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

// File scans one file's content.
func File(name string, data []byte) (found []Finding) {
	if slices.ContainsFunc(programMarks, func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }) {
		return []Finding{{File: name, What: "is a compiled program, which cannot be checked"}}
	}
	found = lines(name, bom.Text(data))
	if len(found) == 0 && len(data) > 0 && data[0] >= 0xfe {
		// A mark of UTF-16 means nothing to a shell, which goes on to the next line.
		found = lines(name, string(data))
	}
	return found
}

func lines(name, text string) (found []Finding) {
	text = strings.ToLower(text)
	binary := strings.ContainsRune(text, 0)
	number, line := 0, ""
	for part := range strings.SplitSeq(text+"\n", "\n") { // the last line may ask for another
		number++
		part, continued := strings.CutSuffix(part, `\`)
		if line += part; continued && len(line) < 4096 {
			continue
		}
		if !binary && strings.ContainsFunc(line, hides) {
			found = append(found, Finding{name, number, "has hidden text"})
		}
		for _, r := range rules() {
			if slices.ContainsFunc(r.clues, func(clue string) bool { return strings.Contains(line, clue) }) && r.pattern.MatchString(line) {
				found = append(found, Finding{name, number, r.what})
			}
		}
		if line = ""; len(found) >= maxFindings {
			break
		}
	}
	return found
}

// Folder scans every file of a skill.
func Folder(files fs.FS) (found []Finding) {
	count := 0
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		switch count++; {
		case count > maxFiles:
			found = append(found, Finding{File: name, What: fmt.Sprintf("and what follows is past the limit of %d files", maxFiles)})
			return fs.SkipAll
		case len(found) >= maxFindings:
			return fs.SkipAll
		case err == nil && entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case err == nil && !entry.IsDir():
			data, err = read(files, name)
		}
		if err != nil {
			found = append(found, Finding{File: name, What: fmt.Sprintf("cannot be checked: %v", err)})
		}
		found = append(found, File(name, data)...)
		return nil
	})
	return found
}

func read(files fs.FS, name string) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, err
	} else if info.Size() > maxFile {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFile>>20)
	}
	return io.ReadAll(io.LimitReader(f, maxFile))
}
