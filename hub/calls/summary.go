package calls

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tendril/internal/lazy"
	"tendril/nodeproto"
)

// mostMedia is how many of a set's pictures or other files go into one reply.
const mostMedia = 4

// Some lists the first of names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Report is the results of a set as one reply, in about room bytes. The text is
// in the error if no node succeeded, or if it is not known what one did.
func Report(results []Result, room int) (text string, media []nodeproto.Blob, _ error) {
	var from []string
	files := 0
	for _, r := range results {
		if r.Media != nil {
			if files++; files <= mostMedia {
				media, from = append(media, *r.Media), append(from, r.Node)
			}
		}
	}
	if files > 0 {
		text = fmt.Sprintf("\nAttached are %d of %d files, from %s.", len(media), files, strings.Join(from, ", "))
	}
	text = Summary(results, room-len(text)) + text

	sent := func(outcome nodeproto.Outcome) int {
		return slices.IndexFunc(results, func(r Result) bool { return !r.OK && r.Error.Outcome == outcome })
	}
	i := sent(nodeproto.Unknown)
	if i < 0 && slices.ContainsFunc(results, func(r Result) bool { return r.OK }) {
		return text, media, nil
	} else if i < 0 {
		i = max(sent(nodeproto.Failed), 0)
	}
	failure := *results[i].Error
	failure.Message = text
	return "", media, &failure
}

// group is the nodes that had the same result.
type group struct {
	ok    bool
	text  string
	names []string
}

// Summary groups the nodes that had the same result, failures first, in about room
// bytes. It says how many it had to leave out.
func Summary(results []Result, room int) string {
	groups, succeeded := gather(results)
	head := fmt.Sprintf("%d of %d nodes succeeded.", succeeded, len(results))
	var text string
	for _, detail := range []struct{ names, chars int }{{len(results), room}, {len(results), 300}, {30, 300}, {8, 200}, {3, 120}} {
		var whole bool
		if text, whole = write(groups, detail.names, detail.chars, room-len(head)); whole {
			break
		}
	}
	return head + text
}

var word = lazy.Regexp(`[\w.-]*\w`)

func gather(results []Result) (groups []*group, succeeded int) {
	byText := map[string]*group{}
	for _, r := range results {
		// A device's words stay on their own line, so they cannot pass for another node's result.
		text := "ok " + strings.NewReplacer("\n", " ", "\r", " ").Replace(string(r.Data))
		if r.OK {
			succeeded++
		} else {
			message := word().ReplaceAllStringFunc(r.Error.Message, func(word string) string {
				if word == r.Node {
					return "NODE"
				}
				return word
			})
			text = fmt.Sprintf("%s: %q", r.Error.Outcome, message)
		}
		if byText[text] == nil {
			byText[text] = &group{ok: r.OK, text: text}
			groups = append(groups, byText[text])
		}
		byText[text].names = append(byText[text].names, r.Node)
	}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Or(rank[a.ok]-rank[b.ok], len(b.names)-len(a.names)) })
	return groups, succeeded
}

// write gives each group a line with so many names and characters, until room is used up.
func write(groups []*group, names, chars, room int) (_ string, whole bool) {
	const lastLine = 100
	var text strings.Builder
	omitted := 0
	for _, g := range groups {
		shown := fmt.Sprintf("%.*s", max(chars, 0), g.text)
		if len(shown) < len(g.text) {
			shown += "… (cut)"
		}
		if line := fmt.Sprintf("\n%s: %s", Some(g.names, names), shown); omitted == 0 && text.Len()+len(line) <= room-lastLine {
			text.WriteString(line)
		} else {
			omitted += len(g.names)
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&text, "\nThe results of %d more nodes are not shown, for lack of room.", omitted)
	}
	return text.String(), omitted == 0
}
