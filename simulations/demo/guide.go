package demo

import (
	"context"
	_ "embed"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/kballard/go-shellquote"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/internal/cli"
)

//go:embed guide.txt
var guideText string

// guide is what guide.txt is filled in with.
type guide struct {
	names
	Home, Dir string
	// Hardware lists this machine's devices, and Camera is one of them or empty.
	Hardware, Camera string
	Model            model
	// Setup makes a new terminal fit for running Tendril.
	Setup   []string
	Tendril string
	Invite  string
	// Guest is true in another's hub, and Local if the invite works only on this machine.
	Guest, Halted, Local bool
}

func (d *demo) printGuide(ctx context.Context, nodes names, m model) error {
	invitation, inviteErr := client.Do(ctx, d.hub, api.Invite, api.InviteOptions{})
	machine, machineErr := client.Do(ctx, d.hub, api.GetNode, api.Named{Node: nodes.Machine})
	greenhouse, greenhouseErr := client.Do(ctx, d.hub, api.GetNode, api.Named{Node: nodes.Greenhouse})
	if err := errors.Join(inviteErr, machineErr, greenhouseErr); err != nil {
		return err
	}
	g := guide{
		names: nodes, Home: d.Home, Dir: d.dir, Model: m, Invite: invitation.Invite,
		Guest: d.hubProcess == nil, Halted: greenhouse.Halted, Local: !slices.ContainsFunc(invitation.Addresses, public),
	}
	var ids []string
	for _, device := range machine.Manifest.Devices {
		if ids = append(ids, device.ID); device.Driver == "camera" && g.Camera == "" {
			g.Camera = device.ID
		}
	}
	g.Hardware = strings.Join(ids, ", ")
	g.Setup, g.Tendril = d.invocation()

	var text strings.Builder
	if err := template.Must(template.New("").Parse(guideText)).Execute(&text, g); err != nil {
		return err
	}
	cli.Printf("%s", strings.TrimSpace(text.String()))
	return nil
}

func public(address string) bool {
	parsed, _ := netip.ParseAddrPort(address) // a name counts as public
	return !parsed.Addr().IsLoopback()
}

// invocation returns a short way to run tendril, and the lines that must come first.
func (d *demo) invocation() (setup []string, tendril string) {
	tendril = d.programs.hub
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, tendril); err == nil && filepath.IsLocal(relative) && filepath.Dir(relative) != "." {
		setup, tendril = []string{shellquote.Join("cd", here)}, relative
	}
	if os.Getenv("TENDRIL_HOME") != "" {
		setup = append(setup, "export TENDRIL_HOME="+shellquote.Join(d.Home))
	}
	return setup, shellquote.Join(tendril)
}
