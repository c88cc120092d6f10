package provision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/firmware-tools/release"
	"tendril/internal/config"
	"tendril/internal/disk"
)

const plainConfig = "devices:\n  - {id: system, driver: system, every: 10s}\n"

// Wishes make up the devices' edge.yaml.
type Wishes struct {
	// File is the config to start from.
	File   string
	Labels []string
	// ReleaseKeys and ConfigKeys are minisign public keys, or files that hold one.
	ReleaseKeys, ConfigKeys []string
}

// Config returns the text of edge.yaml, which tendril-edge has accepted, or "" if there are no wishes.
func (w Wishes) Config(ctx context.Context) (string, error) {
	if w.File == "" && len(w.Labels)+len(w.ReleaseKeys)+len(w.ConfigKeys) == 0 {
		return "", nil
	}
	releases, err := readKeys(w.ReleaseKeys)
	configs, configErr := readKeys(w.ConfigKeys)
	if err = errors.Join(err, configErr); err != nil {
		return "", err
	}
	text := []byte(plainConfig)
	if w.File != "" {
		// It is checked as it was written too, for errors that name its own lines.
		if text, err = disk.ReadArgument(w.File, config.MaxSize); err != nil {
			return "", err
		} else if err := validate(ctx, w.File, text); err != nil {
			return "", err
		}
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return "", fmt.Errorf("%s is empty", w.File)
	}
	root := document.Content[0]
	extend(root, w.Labels, "labels")
	extend(root, releases, "trust", "releases")
	extend(root, configs, "trust", "config")
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(&document), encoder.Close()); err != nil {
		return "", err
	}
	return out.String(), validate(ctx, "the config with its labels and keys", out.Bytes())
}

// extend adds to the list at path those of items that it lacks.
func extend(node *yaml.Node, items []string, path ...string) {
	if len(items) == 0 {
		return
	}
	if node.Kind == yaml.AliasNode { // what shares it must not change
		*node = *node.Alias
		node.Anchor, node.Content = "", slices.Clone(node.Content)
	}
	if len(path) == 0 {
		if lone := *node; lone.Kind == yaml.ScalarNode {
			*node = yaml.Node{Content: []*yaml.Node{&lone}}
		}
		node.Kind = yaml.SequenceNode
		for _, item := range items {
			if !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Value == item }) {
				node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: item})
			}
		}
		return
	}
	node.Kind = yaml.MappingNode
	i := 0
	for i < len(node.Content) && !strings.EqualFold(node.Content[i].Value, path[0]) {
		i += 2
	}
	if i == len(node.Content) {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: path[0]}, &yaml.Node{})
	}
	extend(node.Content[i+1], items, path[1:]...)
}

func readKeys(given []string) (keys []string, _ error) {
	for _, key := range given {
		text := key
		if content, err := disk.ReadArgument(key, disk.MaxText); err == nil {
			text = string(content)
		}
		parsed, err := release.ParseKeys(text)
		if err != nil { // which may quote a secret key
			return nil, fmt.Errorf("%.16q... is neither a minisign public key nor a file that holds one", key)
		}
		keys = append(keys, parsed[0].String())
	}
	return keys, nil
}

// validate asks the node's own program, since only that knows the drivers.
func validate(ctx context.Context, name string, text []byte) error {
	self, _ := os.Executable()
	program, err := exec.LookPath(filepath.Join(filepath.Dir(self), "tendril-edge"))
	if err != nil {
		if program, err = exec.LookPath("tendril-edge"); err != nil {
			return errors.New("checking a node's config needs tendril-edge, beside this program or in PATH")
		}
	}
	home, err := os.MkdirTemp("", "tendril-provision-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	path := filepath.Join(home, "edge.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	check := exec.CommandContext(ctx, program, "validate")
	check.Env = append(os.Environ(), "TENDRIL_EDGE_HOME="+home)
	if output, err := check.CombinedOutput(); err != nil {
		complaint := strings.TrimPrefix(strings.TrimSpace(string(output)), "tendril-edge: ")
		return errors.New(strings.NewReplacer(path, name, "edge.yaml:", name+":").Replace(cmp.Or(complaint, err.Error())))
	}
	return nil
}
