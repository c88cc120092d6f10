package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/child"
	"tendril/sensors/share"
)

// maxOutputFile is the largest file that goes to the caller. It passes through memory.
const maxOutputFile = 32 << 20

// command is a program that callers run, one at a time.
type command struct {
	*program
	*declaration
	id   string
	spec *nodeproto.Spec
	turn share.Turn
}

func newCommand(c sensors.Config, p *program, d *declaration) (sensors.Device, error) {
	spec, err := d.spec(p.timeout)
	if err == nil {
		err = d.checkArgv(p.argv)
	}
	if err != nil {
		return nil, err
	}
	// Text can be a path, and so can what is in a file.
	reaches := slices.ContainsFunc(d.Args, func(a argument) bool { return a.free() || a.Type == "file" })
	p.confined = p.confined || reaches && !p.unconfined
	cmd := &command{program: p, declaration: d, id: c.ID, spec: spec, turn: share.NewTurn()}
	if err := loading.add(cmd); err != nil {
		return nil, err
	}
	return cmd, nil
}

func (*command) Fields() []nodeproto.Field { return nil }

func (c *command) Commands() []sensors.Command {
	loading.remove(c)
	return []sensors.Command{sensors.Handle(c.spec, c.run)}
}

func (c *command) Close() error {
	loading.remove(c)
	return nil
}

func (c *command) run(ctx context.Context, args map[string]json.RawMessage, req sensors.Request) (sensors.Reply, error) {
	if err := c.turn.Take(ctx, false); err != nil {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBusy, "%s was still busy with another call: %v", c.id, err)
	}
	defer c.turn.Give()
	run, remove, err := c.prepare()
	if err != nil {
		return sensors.Reply{}, err
	}
	defer remove()
	values := map[string]string{outputName: filepath.Join(run.Dir, c.Output)}
	for _, a := range c.Args {
		if err := a.bind(ctx, values, args[a.Name], run.Dir, req); err != nil {
			return sensors.Reply{}, err
		}
	}
	if run.Argv, err = c.fill(run.Argv, values); err != nil {
		return sensors.Reply{}, err
	}
	result, err := c.capture(ctx, run)
	if err != nil {
		return sensors.Reply{}, err
	}
	return c.reply(result, run.Dir)
}

// bind adds the argument's word to values, if it has one. A file is saved in dir.
func (a argument) bind(ctx context.Context, values map[string]string, raw json.RawMessage, dir string, req sensors.Request) error {
	var given any
	if json.Unmarshal(raw, &given) != nil && a.Default != nil {
		given = *a.Default
	}
	switch value := given.(type) {
	case nil:
	case float64:
		values[a.Name] = strconv.FormatFloat(value, 'f', -1, 64)
	case map[string]any:
		values[a.Name] = filepath.Join(dir, "in", a.Name+a.Extension)
		if err := fetch(ctx, req, raw, values[a.Name]); err != nil {
			return nodeproto.Refuse(nodeproto.CodeTransfer, "%s: %v", a.Name, err)
		}
	default:
		if word := fmt.Sprint(value); a.Flag == "" {
			values[a.Name] = word
		} else if word == "true" {
			values[a.Name] = a.Flag
		}
	}
	return nil
}

func fetch(ctx context.Context, req sensors.Request, raw json.RawMessage, path string) error {
	var file nodeproto.Blob
	if err := json.Unmarshal(raw, &file); err != nil {
		return err
	}
	content, err := req.Fetch(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()
	return save(path, content, 0o600)
}

func (c *command) reply(result child.Result, dir string) (reply sensors.Reply, err error) {
	reply.Data = result
	if c.Result == "json" {
		if err := whole(result); err != nil {
			return sensors.Reply{}, err
		} else if !json.Valid([]byte(result.Stdout)) {
			return sensors.Reply{}, fmt.Errorf("%s printed %.80q, which is not JSON", c.argv[0], strings.TrimSpace(result.Stdout))
		}
		reply.Data = json.RawMessage(result.Stdout)
	}
	if c.Output != "" {
		if reply.Media, err = collect(dir, c.Output); err != nil {
			return sensors.Reply{}, fmt.Errorf("the output of %s: %w", c.argv[0], err)
		}
		reply.MediaType = cmp.Or(c.MediaType, http.DetectContentType(reply.Media))
	}
	return reply, nil
}

// collect takes only an ordinary file: the node can read what a confined program
// can merely link to. None of its processes is left to swap the file.
func collect(dir, name string) ([]byte, error) {
	switch info, err := os.Lstat(filepath.Join(dir, name)); {
	case err != nil || !info.Mode().IsRegular():
		return nil, fmt.Errorf("it left no ordinary file %s", name)
	case info.Size() > maxOutputFile:
		return nil, nodeproto.Fail(nodeproto.CodeTooLarge, "%s is over the limit of %d MiB", name, maxOutputFile>>20)
	}
	return os.ReadFile(filepath.Join(dir, name))
}
