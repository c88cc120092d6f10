package skills

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tendril/hub/calls"
	"tendril/hub/tools"
	"tendril/internal/disk"
	"tendril/nodeproto"
	"tendril/skills"
	"tendril/skills/scan"
)

type saveArgs struct {
	Name        string `json:"name" jsonschema:"such as water-seedlings"`
	Description string `json:"description" jsonschema:"one line: what it does and when to use it"`
	Body        string `json:"body" jsonschema:"the steps, in Markdown"`
}

func (e *equipment) save(ctx context.Context, args saveArgs, call tools.Call) (tools.Result, error) {
	name, body := skills.Slug(args.Name, "-"), strings.TrimSpace(args.Body)
	description := strings.Join(strings.Fields(args.Description), " ")
	content := fmt.Appendf(nil, "---\nname: %q\ndescription: %q\n---\n%s\n", name, description, body)
	if name == "" || body == "" {
		return tools.Result{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "a skill needs a name and a body")
	} else if len(content) > skills.MaxFile {
		return tools.Result{}, nodeproto.Refuse(nodeproto.CodeTooLarge, "a skill may be %d bytes at most", skills.MaxFile)
	} else if fault := skills.Parse(name, content).Fault; fault != "" {
		return tools.Result{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "%s", fault)
	} else if found := append(scan.File("the description", []byte(description)), scan.File("the body", []byte(body))...); found != nil {
		return tools.Result{}, nodeproto.Refuse(nodeproto.CodeDenied, "not saved, because it looks dangerous: %s", scan.Join(found))
	}

	file, note := filepath.Join("skills", name, skills.File), "This adds a skill, which the agent will follow in later turns."
	if old, err := e.set.View().Find(name); err == nil {
		note = "This takes the place of the skill of that name in the " + old.Source + " source."
		if old.Skill.Root.Base == e.outfit.Workspace && old.Skill.Root.Below == "skills" {
			file = filepath.Join("skills", filepath.FromSlash(old.Skill.Path))
		}
	}
	path := filepath.Join(e.outfit.Workspace, file)
	if err := call.Clear(ctx, calls.Deed{Tier: nodeproto.Medium, Changes: true, Lasting: true, Paths: []string{path}, Note: note}); err != nil {
		return tools.Result{}, err
	}
	defer e.set.Reload()
	if err := replace(e.outfit.Workspace, file, content); err != nil {
		return tools.Result{}, err
	}
	return tools.Result{Text: "Saved as " + strconv.Quote(name) + ". A person runs it with /skill " + name + "."}, nil
}

// replace writes a file whole, and through no link that leaves the workspace.
func replace(workspace, file string, content []byte) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return disk.FillIn(root, file, 0o600, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
