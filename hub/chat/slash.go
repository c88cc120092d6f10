package chat

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"tendril/hub/approvals"
	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// order is a slash command as a person typed it.
type order struct {
	turn.Message
	rest string // what follows the command's name
}

type command struct {
	name, usage, about string
	// run is nil for those that take their turn in the session's queue.
	run func(*Service, context.Context, order) (turn.Outcome, error)
}

func commands() []command {
	return []command{
		{"stop", "", "cancel what is running and waiting in this session", (*Service).stop},
		{"new", "", "start afresh", nil},
		{"reset", "", "the same as /new", nil},
		{"status", "", "show the model, the nodes and what is waiting", (*Service).status},
		{"call", "NODE COMMAND [KEY=VALUE ...] [--yes]", "run a command, with no model", (*Service).call},
		{"approve", "[ID] [--yes] [PERIOD]", "approve a request, and with a period such as 1h, more like it", (*Service).approve},
		{"deny", "[ID]", "deny a request", (*Service).deny},
		{"halt", "[NODE]", "put outputs in their safe state and keep them there", (*Service).halt},
		{"resume", "[NODE]", "end a halt", (*Service).resume},
		{"help", "", "list these commands", (*Service).help},
	}
}

// A path such as /etc/hosts is no command.
var slashPattern = regexp.MustCompile(`(?s)^\s*/([A-Za-z]+)(?:\s+(.*))?$`)

// slash finds a command, but only in a person's own message.
func slash(message turn.Message) (name, rest string, ok bool) {
	match := slashPattern.FindStringSubmatch(message.Text)
	if match == nil || message.From.Origin != nodeproto.Person {
		return "", "", false
	}
	return strings.ToLower(match[1]), strings.TrimSpace(match[2]), true
}

// Stops reports whether text is a command that must wait behind nothing.
func Stops(text string) bool {
	match := slashPattern.FindStringSubmatch(text)
	return match != nil && (strings.EqualFold(match[1], "stop") || strings.EqualFold(match[1], "halt"))
}

// isReset is true of /new and /reset. With words after them they would drop those words.
func isReset(name, rest string) bool { return (name == "new" || name == "reset") && rest == "" }

func (s *Service) command(ctx context.Context, message turn.Message, name, rest string) turn.Outcome {
	all := commands()
	var outcome turn.Outcome
	var err error
	switch i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); {
	case i < 0:
		var names []string
		for _, c := range all {
			names = append(names, "/"+c.name)
		}
		err = nodeproto.Refuse(nodeproto.CodeUnknownCommand, "unknown command /%.40s%s", name, suggest.Hint("/"+name, names))
	case all[i].run == nil:
		err = usage(name)
	default:
		outcome, err = all[i].run(s, ctx, order{message, rest})
	}
	outcome.ID, outcome.Status, outcome.Error = message.ID, turn.Answered, nodeproto.AsError(err)
	if err != nil {
		outcome.Status = turn.Failed
	}
	return outcome
}

func usage(name string) error {
	all := commands()
	c := all[slices.IndexFunc(all, func(c command) bool { return c.name == name })]
	return nodeproto.Refuse(nodeproto.CodeBadRequest, "usage: %s", strings.TrimSpace("/"+c.name+" "+c.usage))
}

func say(format string, args ...any) (turn.Outcome, error) {
	return turn.Outcome{Reply: fmt.Sprintf(format, args...)}, nil
}

func (s *Service) help(context.Context, order) (turn.Outcome, error) {
	var lines []string
	for _, c := range commands() {
		lines = append(lines, strings.TrimSpace("/"+c.name+" "+c.usage)+": "+c.about)
	}
	return say("%s", strings.Join(lines, "\n"))
}

func (s *Service) stop(_ context.Context, o order) (turn.Outcome, error) {
	if count := s.Stop(o.From, o.Session); count > 0 {
		return say("Stopped (%d running or waiting).", count)
	}
	return say("Nothing to stop: this session is idle.")
}

func (s *Service) status(_ context.Context, o order) (turn.Outcome, error) {
	entries, err := s.Sessions.Read(o.Session)
	if err != nil {
		return turn.Outcome{}, err
	}
	var used llm.Usage
	for _, entry := range entries {
		used = used.Add(entry.Usage)
	}
	overview := s.Overview()
	lines := []string{
		fmt.Sprintf("Session: %s, %d running or waiting, %d tokens in and %d out lately", o.Session, s.Inbox.Load(only(o.Session)), used.Input, used.Output),
		"Model: " + cmp.Or(overview.Models[o.Session.Agent], "none chosen yet"),
		fmt.Sprintf("Nodes: %d of %d online, %d halted", overview.Online, overview.Nodes, overview.Halted),
	}
	for _, request := range s.Calls.Approvals.Waiting() {
		lines = append(lines, fmt.Sprintf("Waiting for /approve %s: %s", request.ID, request))
	}
	return say("%s", strings.Join(lines, "\n"))
}

// takeYes removes --yes from words, also as a phone's keyboard rewrites it.
func takeYes(words []string) (rest []string, found bool) {
	rest = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "--yes" || word == "—yes" })
	return rest, len(rest) < len(words)
}

var callPattern = regexp.MustCompile(`(?s)^(\S+)\s+(\S+)\s*(\{.*\})?(.*)$`)

func (s *Service) call(ctx context.Context, o order) (turn.Outcome, error) {
	match := callPattern.FindStringSubmatch(o.rest)
	if match == nil {
		return turn.Outcome{}, usage("call")
	}
	words, err := shellquote.Split(match[4])
	words, yes := takeYes(words)
	if err != nil || match[3] != "" && len(words) > 0 {
		return turn.Outcome{}, usage("call")
	}
	args, err := nodeproto.ParsePairs(words)
	if match[3] != "" {
		args, err = nodeproto.ParseArgs([]byte(match[3]))
	}
	if err != nil {
		return turn.Outcome{}, err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.direct.Store(&cancel, o.Session)
	defer s.direct.Delete(&cancel)
	result := s.Calls.Run(ctx, calls.Request{Caller: o.From, Session: o.Session.String(), Node: match[1], Command: match[2], Args: args, Confirmed: yes})
	outcome := turn.Outcome{Reply: string(result.Data)}
	if result.Media != nil {
		outcome.Media = append(outcome.Media, *result.Media)
	}
	return outcome, result.Err()
}

// request finds the id that a person means. They may leave it out only when just
// one request from their own session is waiting.
func (s *Service) request(o order, id string) (string, error) {
	if id != "" {
		return id, nil
	}
	own := slices.DeleteFunc(s.Calls.Approvals.Waiting(), func(r approvals.Request) bool { return r.Session != o.Session.String() })
	if len(own) != 1 {
		return "", nodeproto.Refuse(nodeproto.CodeNotFound, "%d requests from this session are waiting, so give the id; /status lists them", len(own))
	}
	return own[0].ID, nil
}

func (s *Service) approve(_ context.Context, o order) (turn.Outcome, error) {
	words, confirmed := takeYes(strings.Fields(o.rest))
	yes := approvals.Yes{Confirmed: confirmed}
	if len(words) > 0 {
		if period, err := nodeproto.ParseDuration(words[len(words)-1]); err == nil {
			yes.Stand, words = period, words[:len(words)-1]
		}
	}
	if len(words) > 1 {
		return turn.Outcome{}, usage("approve")
	}
	id, err := s.request(o, strings.Join(words, ""))
	if err != nil {
		return turn.Outcome{}, err
	}
	request, err := s.Calls.Approvals.Approve(o.From, id, yes)
	if nodeproto.Is(err, nodeproto.CodeNeedsConfirm) {
		return say("%v", err)
	} else if err != nil {
		return turn.Outcome{}, err
	}
	return say("Approved: %s", request)
}

func (s *Service) deny(_ context.Context, o order) (turn.Outcome, error) {
	id, err := s.request(o, o.rest)
	if err != nil {
		return turn.Outcome{}, err
	}
	request, err := s.Calls.Approvals.Deny(o.From, id)
	if err != nil {
		return turn.Outcome{}, err
	}
	return say("Denied: %s", request)
}

func (s *Service) halt(_ context.Context, o order) (turn.Outcome, error) {
	return confirmations(s.Halt(o.From, o.rest))
}

func (s *Service) resume(_ context.Context, o order) (turn.Outcome, error) {
	return confirmations(s.Resume(o.From, o.rest))
}

func confirmations(report fleet.HaltReport, err error) (turn.Outcome, error) {
	return turn.Outcome{Reply: report.String()}, cmp.Or(err, report.Err())
}
